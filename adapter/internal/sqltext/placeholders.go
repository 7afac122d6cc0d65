package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// MostParameters is the protocol's limit.
const MostParameters = 65535

// ParameterCount is the largest n of any $n.
func (t Text) ParameterCount() (count int) {
	if !strings.Contains(t.SQL, "$") {
		return 0
	}
	for token := range t.tokens() {
		if token.kind == parameter {
			number, _ := strconv.Atoi(token.text[1:]) // too large gives the largest int
			count = max(count, number)
		}
	}
	return count
}

// beforeValues are the keywords that a value can follow.
var beforeValues = strings.Fields(`ALL AND ASYMMETRIC BETWEEN BOTH BY CASE DISTINCT ELSE ESCAPE FIRST FOR FROM GROUPS
	HAVING ILIKE IN LEADING LIKE LIMIT NEXT NOT OFFSET ON OR PASSING PLACING RANGE RETURNING ROWS SELECT SIMILAR
	SYMMETRIC THEN TO TRAILING VARIADIC WHEN WHERE ZONE`)

// NumberPlaceholders turns each ? that stands where a value belongs into $1, $2 and so on. One that
// follows a value is an operator such as jsonb's, and there ?? means ?, as in PostgreSQL's own JDBC
// driver. SQL that has a $n, or no placeholder, comes back unchanged. The numbering stops at the
// first placeholder beyond MostParameters.
func (t Text) NumberPlaceholders() string {
	if !strings.Contains(t.SQL, "?") || t.ParameterCount() > 0 {
		return t.SQL
	}
	var out strings.Builder
	count, copied := 0, 0
	replace := func(mark token, with string) {
		out.WriteString(t.SQL[copied:mark.start])
		out.WriteString(with)
		copied = mark.start + 1
	}
	var previous token
	valueDue := false
	for this := t.tokenAt(0); this.text != "" && count <= MostParameters; previous, this = this, t.after(this) {
		switch rest := t.SQL[this.start:]; {
		case this.text == "?" && valueDue:
			count++
			// The spaces keep the parameter apart from a word on either side.
			replace(this, " $"+strconv.Itoa(count)+" ")
			valueDue = false
		case strings.HasPrefix(rest, "??"):
			replace(this, "")
			this, valueDue = t.after(this), true
		case strings.HasPrefix(rest, "@?"):
			this, valueDue = t.after(this), true
		case this.kind == symbol:
			valueDue = !strings.Contains(")].", this.text)
		default:
			valueDue = this.kind == word && previous.text != "." && t.introducesValue(this)
		}
	}
	if count == 0 {
		return t.SQL
	}
	out.WriteString(t.SQL[copied:])
	return out.String()
}

// introducesValue tells a keyword from a column of the same name, as in zone ? 'key'.
func (t Text) introducesValue(name token) bool {
	mark := t.after(name)
	return mark.text == "?" && t.after(mark).kind != literal &&
		slices.ContainsFunc(beforeValues, func(keyword string) bool { return strings.EqualFold(keyword, name.text) })
}
