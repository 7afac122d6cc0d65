package report

import (
	"cmp"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// subjectsOf names the clients that a run is about: the plain Flight client and
// any of the user's own or, with none of these, each but the baseline.
func subjectsOf(p results.Plan) (subjects []string) {
	var others []string
	for _, client := range p.Clients {
		switch {
		case client.Class == results.BaselineClass || client.Reference:
		case client.Name == summary.RolesOf(p).Subject || client.Custom || client.Class == results.UnknownClass:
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

// takesAway reports whether a variant shows the adapter without one of its parts. Any other is a choice that a user has.
func takesAway(variant results.Client) bool {
	return slices.Contains(variant.Needs, results.NeedsPageScan)
}

// variantsOf returns the Flight clients with an option that are not subjects themselves.
func variantsOf(p results.Plan) []results.Client {
	subjects := subjectsOf(p)
	return slices.DeleteFunc(slices.Clone(p.Clients), func(client results.Client) bool {
		return client.Variant == "" || slices.Contains(subjects, client.Name)
	})
}

// entrantsOf names the clients that get rows in the answer: the subjects, and the variants that a user might choose.
func entrantsOf(p results.Plan) []string {
	entrants := subjectsOf(p)
	for _, variant := range slices.DeleteFunc(variantsOf(p), takesAway) {
		entrants = append(entrants, variant.Name)
	}
	return entrants
}

// A race sets a client against the fastest ordinary client other than itself.
type race struct {
	summary.Case
	by      results.Metric
	rival   string
	speedup stats.Estimate
}

func raceOf(c summary.Case, by results.Metric, client string) race {
	rival := c.FastestStandard(by, client)
	return race{c, by, rival, c.Speedup(client, rival, by)}
}

func racesOf(cases []summary.Case, client string) (races []race) {
	for _, c := range cases {
		for _, by := range c.ID.PrimaryMetrics() {
			if r := raceOf(c, by, client); r.speedup.N > 0 {
				races = append(races, r)
			}
		}
	}
	return races
}

// certainlyAhead reports whether the whole interval of a speed-up is above 1×.
func certainlyAhead(speedup stats.Estimate) bool {
	return speedup.HasInterval() && speedup.Low > 1
}

func (r race) won() bool  { return certainlyAhead(r.speedup) }
func (r race) lost() bool { return certainlyAhead(r.speedup.Inverse()) }

// byOutcome sorts races into those that were won, lost and neither.
func byOutcome(races []race) (won, lost, unclear []race) {
	for _, r := range races {
		switch {
		case r.won():
			won = append(won, r)
		case r.lost():
			lost = append(lost, r)
		default:
			unclear = append(unclear, r)
		}
	}
	return won, lost, unclear
}

// margin is how many times faster, or slower, the client was.
func (r race) margin() float64 {
	return max(r.speedup.Median, 1/r.speedup.Median)
}

func byMargin(a, b race) int { return cmp.Compare(a.margin(), b.margin()) }

// words says "faster" or "slower" only of an interval that clears 1×.
func (r race) words() string {
	switch {
	case r.won():
		return digits(r.margin()) + "× faster than " + r.rival
	case r.lost():
		return digits(r.margin()) + "× slower than " + r.rival
	case !r.speedup.HasInterval():
		return factor(r.speedup) + " the speed of " + r.rival
	}
	return fmt.Sprintf("unclear: %s the speed of %s", factor(r.speedup), r.rival)
}

func span(low, high float64) string {
	if digits(low) == digits(high) {
		return digits(low) + "×"
	}
	return digits(low) + "× to " + digits(high) + "×"
}

func medianRange(races []race) string {
	order := func(a, b race) int { return cmp.Compare(a.speedup.Median, b.speedup.Median) }
	return span(slices.MinFunc(races, order).speedup.Median, slices.MaxFunc(races, order).speedup.Median)
}

func marginRange(races []race) string {
	return span(slices.MinFunc(races, byMargin).margin(), slices.MaxFunc(races, byMargin).margin())
}
