package verdict

import (
	"fmt"
	"slices"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// Unmatched lists the cases in which something could not be judged, for one reason.
type Unmatched struct {
	Reason string
	Cases  []results.CaseID
	// Extra marks figures that only the measured side has.
	Extra bool
}

// A matcher pairs two results' figures, like with like.
type matcher struct {
	reference, measured Result
	contests            []Contest
	unmatched           []Unmatched
	places              map[string]int // in unmatched, by reason and side
}

// match returns a contest for each query of each case in which any client has a time on both sides.
func match(reference, measured Result) ([]Contest, []Unmatched) {
	m := matcher{reference: reference, measured: measured, places: map[string]int{}}
	measuredCases, used := summary.ByID(measured.Cases), map[results.CaseID]bool{}
	for _, before := range reference.Cases {
		after, found := m.counterpart(before.ID, measuredCases)
		used[after.ID] = found
		switch {
		case !found:
			m.leaveOut(before.ID, Unmatched{Reason: "Only in " + reference.Name})
		case reference.Run != nil && measured.Run != nil && sqlDiffers(before.Workload, after.Workload):
			m.leaveOut(before.ID, Unmatched{Reason: "The workload has the same name but other SQL"})
		default:
			m.matchCase(before, after)
		}
	}
	for _, after := range measured.Cases {
		if !used[after.ID] {
			m.leaveOut(after.ID, Unmatched{Reason: "Only in " + measured.Name, Extra: true})
		}
	}
	return m.contests, m.unmatched
}

// counterpart finds the measured case for one of the reference. A table that
// was made on a Unix socket meets a run on one, or else a run on TCP.
func (m *matcher) counterpart(id results.CaseID, measured map[results.CaseID]summary.Case) (summary.Case, bool) {
	onTheirs := id
	if m.reference.Source.Network != "" {
		onTheirs.Network = m.reference.Source.Network
	} else if id.Network == m.measured.Source.Network {
		onTheirs.Network = ""
	}
	c, found := measured[onTheirs]
	if !found {
		c, found = measured[id]
	}
	return c, found
}

func (m *matcher) matchCase(before, after summary.Case) {
	for _, client := range before.Contenders() {
		if !hasFigure(after, client) {
			m.leaveOut(before.ID, Unmatched{Reason: whyAbsent(m.measured, after, client)})
		}
	}
	for _, client := range after.Contenders() {
		if !hasFigure(before, client) {
			m.leaveOut(before.ID, Unmatched{Reason: whyAbsent(m.reference, before, client), Extra: true})
		}
	}

	// The steadier figure is set only against its like.
	steady := before.HasSteady() && after.HasSteady()
	if steady {
		before, after = before.Steadied(), after.Steadied()
	}
	matched := false
	for _, query := range before.ID.PrimaryMetrics() {
		contest := Contest{
			Case:      before.ID,
			Query:     query,
			Steady:    steady && query == results.ReusedConnection,
			reference: side{before, query, m.reference.Run == nil},
			measured:  side{after, query, m.measured.Run == nil},
		}
		for _, client := range before.Contenders() {
			if times := (Times{client, before.Time(client, query), after.Time(client, query)}); times.Reference.N > 0 && times.Measured.N > 0 {
				contest.Times = append(contest.Times, times)
			}
		}
		if len(contest.Times) > 0 {
			contest.Baseline = baseline(before, contest.Times)
			m.contests, matched = append(m.contests, contest), matched || len(contest.Times) > 1
		}
	}
	if !matched {
		m.leaveOut(before.ID, Unmatched{Reason: "No two clients have the same query timed on both sides"})
	}
}

func hasFigure(c summary.Case, client string) bool {
	return c.Time(client, results.NewConnection).N+c.Time(client, results.ReusedConnection).N > 0
}

func whyAbsent(result Result, c summary.Case, client string) string {
	absent := fmt.Sprintf("%s has no figure for %s", result.Name, client)
	if len(c.Failures(client)) > 0 {
		return absent + " (it failed)"
	}
	for _, skip := range result.Record().Skips() {
		if skip.Client == client && (skip.Workload == "" || skip.Workload == c.ID.Workload) {
			return absent + " (" + skip.Reason + ")"
		}
	}
	if !slices.Contains(experiment.ClientNames(), client) {
		return absent + " (flightbench has no such client)"
	}
	return absent
}

func (m *matcher) leaveOut(id results.CaseID, why Unmatched) {
	key := fmt.Sprint(why.Extra, why.Reason)
	i, found := m.places[key]
	if !found {
		i, m.places[key], m.unmatched = len(m.unmatched), len(m.unmatched), append(m.unmatched, why)
	}
	m.unmatched[i].Cases = append(m.unmatched[i].Cases, id)
}

// baseline prefers the client marked as such, then any ordinary one, so that
// the ratios among ordinary clients do not depend on the adapter.
func baseline(c summary.Case, times []Times) string {
	if i := slices.IndexFunc(times, func(t Times) bool { return c.Client(t.Client).Reference }); i >= 0 {
		return times[i].Client
	}
	ordinary := slices.IndexFunc(times, func(t Times) bool { return c.Class(t.Client) == results.StandardClass })
	return times[max(ordinary, 0)].Client
}

// sqlDiffers trusts the name of a built-in workload whose SQL format 1 did not store.
func sqlDiffers(a, b results.Workload) bool {
	if a.Query == "" || b.Query == "" {
		return a.Custom != b.Custom
	}
	return !a.SameSQL(b)
}
