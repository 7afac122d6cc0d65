package verdict

import (
	"fmt"
	"slices"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// Unmatched lists the cases in which something could not be judged, for one reason.
type Unmatched struct {
	omission
	Cases []results.CaseID `json:"cases"`
}

type omission struct {
	Reason string `json:"reason"`
	// Client is empty if whole cases were not judged.
	Client string `json:"client,omitempty"`
	// Extra marks figures that only the measured side has.
	Extra bool `json:"extra,omitempty"`
}

// A matcher pairs the figures of two results, and adds their judgements to a verdict.
type matcher struct {
	verdict             *Verdict
	reference, measured Result
	places              map[omission]int // indexes verdict.Unmatched
}

func (m *matcher) match() {
	measuredCases, used := summary.ByID(m.measured.Cases), map[results.CaseID]bool{}
	for _, before := range m.reference.Cases {
		after, found := m.counterpart(before.ID, measuredCases)
		if !found {
			m.leaveOut(before.ID, omission{Reason: "Only in " + m.reference.Title()})
			continue
		}
		used[after.ID] = true
		if m.reference.Run != nil && m.measured.Run != nil && sqlDiffers(before.Workload, after.Workload) {
			m.leaveOut(before.ID, omission{Reason: "The workload has the same name but other SQL"})
			continue
		}
		m.matchCase(before, after)
	}
	for _, after := range m.measured.Cases {
		if !used[after.ID] {
			m.leaveOut(after.ID, omission{Reason: "Only in " + m.measured.Title(), Extra: true})
		}
	}
}

// counterpart finds the measured case for a case of the reference. A table of figures may state its conditions,
// and is then matched with the run's case that shares most of them and is otherwise at the defaults.
func (m *matcher) counterpart(id results.CaseID, measured map[results.CaseID]summary.Case) (summary.Case, bool) {
	candidates := []results.CaseID{m.reference.Source.apply(id)}
	for _, condition := range results.AllConditions() {
		value := condition.Value(candidates[0].Conditions)
		stated := value == condition.Value(m.reference.Source.Conditions) ||
			value == condition.Value(m.measured.Source.Conditions)
		if !stated || condition.IsDefault(candidates[0].Conditions) {
			continue
		}
		for _, candidate := range candidates {
			condition.Reset(&candidate.Conditions)
			candidates = append(candidates, candidate)
		}
	}
	for _, candidate := range candidates {
		if c, found := measured[candidate]; found {
			return c, true
		}
	}
	return summary.Case{}, false
}

func (m *matcher) matchCase(before, after summary.Case) {
	// A client that was planned but has no figure stays in, so that its failure leaves the verdict inconclusive.
	var clients []string
	for _, client := range before.RealClients() {
		switch {
		case !hasFigure(before, client):
		case slices.Contains(after.Clients, client) || after.Observed.Failure != "":
			clients = append(clients, client)
		default:
			m.leaveOut(before.ID, omission{Reason: whyAbsent(m.measured, after, client), Client: client})
		}
	}
	for _, client := range after.RealClients() {
		if !hasFigure(before, client) {
			why := whyAbsent(m.reference, before, client)
			m.leaveOut(before.ID, omission{Reason: why, Client: client, Extra: true})
		}
	}

	steady := before.HasSteady() && after.HasSteady()
	if steady {
		before, after = before.SteadyState(), after.SteadyState()
	}
	comparisons := len(m.verdict.Comparisons)
	for _, metric := range before.ID.PrimaryMetrics() {
		timed := slices.DeleteFunc(slices.Clone(clients), func(client string) bool {
			return before.Time(client, metric).N == 0 || m.measured.Run == nil && after.Time(client, metric).N == 0
		})
		m.judge(before, after, timed, Subject{
			Case: before.ID, MeasuredCase: after.ID,
			Metric: metric, Steady: steady && metric == results.ReusedConnection,
		})
	}
	if len(m.verdict.Comparisons) == comparisons {
		m.leaveOut(before.ID, omission{Reason: "No two clients were timed alike on both sides"})
	}
}

func (m *matcher) judge(before, after summary.Case, clients []string, subject Subject) {
	v := m.verdict
	figure := func(of func(summary.Case) stats.Estimate) Figure {
		return judgeFigure(m.reference.exact(of(before)), m.measured.exact(of(after)), v.Tolerance)
	}
	for _, subject.Client = range clients {
		time := figure(func(c summary.Case) stats.Estimate { return c.Time(subject.Client, subject.Metric) })
		v.Times = append(v.Times, Time{subject, time})
	}
	subjects, others := before.Split(clients)
	for _, subject.Client = range subjects {
		for _, over := range others {
			f := figure(func(c summary.Case) stats.Estimate { return c.Speedup(subject.Client, over, subject.Metric) })
			conclusion := judgeConclusion(f.Reference, f.Measured, v.Tolerance)
			v.Comparisons = append(v.Comparisons, Comparison{subject, over, f, conclusion})
		}
	}
}

func hasFigure(c summary.Case, client string) bool {
	return c.Time(client, results.NewConnection).N+c.Time(client, results.ReusedConnection).N > 0
}

func whyAbsent(result Result, c summary.Case, client string) string {
	absent := fmt.Sprintf("%s has no figure for %s", result.Title(), client)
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

func (m *matcher) leaveOut(id results.CaseID, why omission) {
	unmatched := &m.verdict.Unmatched
	if _, found := m.places[why]; !found {
		m.places[why] = len(*unmatched)
		*unmatched = append(*unmatched, Unmatched{omission: why})
	}
	entry := &(*unmatched)[m.places[why]]
	entry.Cases = append(entry.Cases, id)
}

// sqlDiffers trusts the name of a built-in workload whose SQL format 1 did not store.
func sqlDiffers(a, b results.Workload) bool {
	if a.Query == "" || b.Query == "" {
		return a.Custom != b.Custom
	}
	return !a.SameSQL(b)
}
