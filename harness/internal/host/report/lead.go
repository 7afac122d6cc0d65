package report

import (
	"cmp"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// subjectsOf names the clients that a run is about: the Flight clients without an option, and the user's clients.
// A run with none of these is about every client but libpq.
func subjectsOf(p results.Plan) (subjects []string) {
	var others []string
	for _, client := range p.Clients {
		switch {
		case client.Class == results.BaselineClass || client.Reference:
		case client.Custom || client.Class != results.StandardClass && client.Variant == "":
			subjects = append(subjects, client.Name)
		default:
			others = append(others, client.Name)
		}
	}
	if len(subjects) == 0 {
		return others
	}
	return subjects
}

// variantsOf returns the Flight clients with an option that are not subjects themselves.
func variantsOf(p results.Plan) []results.Client {
	subjects := subjectsOf(p)
	return filter(p.Clients, func(c results.Client) bool { return c.Variant != "" && !slices.Contains(subjects, c.Name) })
}

// isDiagnostic reports whether a variant shows the adapter without one of its parts, which no user would choose.
func isDiagnostic(variant results.Client) bool {
	return slices.Contains(variant.Needs, results.NeedsPageScan)
}

// featuredClients names the clients that get rows in the answer.
func featuredClients(p results.Plan) []string {
	clients := subjectsOf(p)
	for _, variant := range slices.DeleteFunc(variantsOf(p), isDiagnostic) {
		clients = append(clients, variant.Name)
	}
	return clients
}

// A lead is a client's speed-up over the fastest standard client other than itself. Below 1× it is a loss.
type lead struct {
	summary.Case
	metric       results.Metric
	client, over string
	speedup      stats.Estimate
}

func leadOf(c summary.Case, metric results.Metric, client string) lead {
	over := c.FastestStandard(metric, client)
	return lead{c, metric, client, over, c.Speedup(client, over, metric)}
}

// leadsOf returns those of a client's leads that were measured.
func leadsOf(client string, cases ...summary.Case) (leads []lead) {
	for _, c := range cases {
		for _, metric := range c.ID.PrimaryMetrics() {
			if l := leadOf(c, metric, client); l.speedup.N > 0 {
				leads = append(leads, l)
			}
		}
	}
	return leads
}

func (l lead) won() bool     { return l.speedup.Above(1) }
func (l lead) lost() bool    { return l.speedup.Below(1) }
func (l lead) unclear() bool { return !l.won() && !l.lost() }

// marked writes the speed-up, with a ? if it may be chance. A table of figures has no rounds, and so no mark.
func (l lead) marked() string { return bareFactor(l.speedup) + when(l.unclear() && l.Rounds > 0, "?") }

// speedupRange reads like "1.09× to 11.4×".
func speedupRange(leads []lead) string {
	order := func(a, b lead) int { return cmp.Compare(a.speedup.Median, b.speedup.Median) }
	low, high := bareFactor(slices.MinFunc(leads, order).speedup), bareFactor(slices.MaxFunc(leads, order).speedup)
	if low == high {
		return low
	}
	return low + " to " + high
}

// inReadingOrder brings together the cases of like conditions. A plan has them in the order of loading their data.
func inReadingOrder(cases []summary.Case) []summary.Case {
	place := func(c summary.Case) int {
		const plainRead, plainInsert, other, loadTest = 0, 1, 2, 3
		switch {
		case c.ID.Connections > 0:
			return loadTest
		case c.ID.Conditions != (results.Conditions{}):
			return other
		case c.Workload.Insert:
			return plainInsert
		}
		return plainRead
	}
	cases = slices.Concat(groupBy(cases, func(c summary.Case) results.Conditions { return c.ID.Conditions })...)
	slices.SortStableFunc(cases, func(a, b summary.Case) int { return place(a) - place(b) })
	return cases
}
