package backend

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// keptPlans is how many prepared statements a backend keeps parsed and planned.
	keptPlans = 64
	// longestKeptSQL bounds the backend's memory for them.
	longestKeptSQL = 64 << 10
)

// PlanKey identifies, by its address, a statement that will be run again. It has a size because
// variables without one may share an address.
type PlanKey struct{ _ byte }

// clockLiteral does not look at quotes, since the word may be anywhere in a range, an array or a
// composite value. It leaves out the function now().
var clockLiteral = regexp.MustCompile(`(?i)(now|today|tomorrow|yesterday)([^a-z_(]|$)`)

// ReadsTheClock reports whether SQL may have a literal such as 'today', which PostgreSQL reads when it
// parses. A kept plan would go on using that moment, and another backend would use its own.
func ReadsTheClock(sql string) bool { return clockLiteral.MatchString(sql) }

// NewPlanKey returns nil for SQL that must be parsed for each execution.
func NewPlanKey(sql string) *PlanKey {
	if len(sql) > longestKeptSQL || ReadsTheClock(sql) {
		return nil
	}
	return new(PlanKey)
}

// plan is one of the backend's named statements.
type plan struct {
	name     string
	key      *PlanKey // nil if it cannot be used again
	types    []uint32
	lastUsed uint64
}

type plans struct {
	kept  []*plan
	clock uint64
	// settingsChanged is set if a setting may have changed in the open transaction.
	settingsChanged bool
}

// find returns where the request has been parsed, or else where to parse it.
func (p *plans) find(request Request) (found *plan, parsed bool) {
	if request.Key == nil {
		return &plan{name: statementName}, false
	}
	switch index := slices.IndexFunc(p.kept, func(kept *plan) bool { return kept.key == request.Key }); {
	case index >= 0:
		found, parsed = p.kept[index], slices.Equal(p.kept[index].types, request.Types)
	case len(p.kept) < keptPlans:
		found = &plan{name: statementName + "_" + strconv.Itoa(len(p.kept))}
		p.kept = append(p.kept, found)
	default:
		found = slices.MinFunc(p.kept, func(a, b *plan) int { return cmp.Compare(a.lastUsed, b.lastUsed) })
	}
	p.clock++
	found.key, found.types, found.lastUsed = request.Key, request.Types, p.clock
	return found, parsed
}

// forget is due whenever a setting may have changed. PostgreSQL would keep a plan, and what it made
// of the literals, under a new time zone or new costs.
func (p *plans) forget() {
	for _, kept := range p.kept {
		kept.key, kept.lastUsed = nil, 0
	}
	p.settingsChanged = true
}

// endTransaction forgets the plans that may have been made under a SET LOCAL.
func (p *plans) endTransaction() {
	if p.settingsChanged {
		p.forget()
	}
	p.settingsChanged = false
}

// noteCommand is due for each command that completes. COMMIT AND CHAIN ends a transaction too.
func (p *plans) noteCommand(tag pgconn.CommandTag) {
	if tag.String() == "COMMIT" {
		p.endTransaction()
	} else if !keepsSettings(tag) {
		p.forget()
	}
}

// keepsSettings reports whether a command is one of the common ones that change no setting.
func keepsSettings(tag pgconn.CommandTag) bool {
	return tag.Select() || tag.Insert() || tag.Update() || tag.Delete() ||
		slices.Contains([]string{"BEGIN", "COMMIT", "SAVEPOINT", "RELEASE"}, tag.String())
}

// ForgetPlans is for a caller that changes a setting by other means than SET.
func (c *Conn) ForgetPlans() { c.plans.forget() }
