// Package summary turns a run's samples into figures, facts and warnings. It
// knows nothing of tables or charts.
package summary

import (
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

// A Case holds the samples of one case on one server.
type Case struct {
	ID       results.CaseID
	Workload results.Workload
	Observed results.ObservedCase
	// Rounds is how many were planned.
	Rounds int
	// Clients lists the clients and the baselines, with or without good samples.
	Clients []string
	Samples []results.Sample

	plan     *results.Plan
	byClient map[string][]results.Sample
}

// Cases returns the cases of a run: the planned ones first, then any others in
// the order that their samples appear.
func Cases(run results.Run) []Case {
	var cases []Case
	observed, places := run.Observed.ByCase(), map[results.CaseID]int{}
	add := func(id results.CaseID, rounds int, clients []string) {
		c := Case{
			ID: id, Workload: run.Plan.Workload(id.Workload), Observed: observed[id], Rounds: rounds, Clients: clients,
			plan: &run.Plan, byClient: map[string][]results.Sample{},
		}
		for _, client := range clients {
			c.byClient[client] = nil
		}
		places[id], cases = len(cases), append(cases, c)
	}
	for _, c := range run.Plan.Cases {
		for _, server := range run.Plan.Servers {
			add(c.On(server.Name), run.Plan.RoundsOf(c), observed[c.On(server.Name)].Serving(c))
		}
	}
	for _, sample := range run.Samples {
		if _, known := places[sample.Case()]; !known {
			add(sample.Case(), run.Plan.Rounds, nil)
		}
		c := &cases[places[sample.Case()]]
		if _, known := c.byClient[sample.Client]; !known {
			c.Clients = append(c.Clients, sample.Client)
		}
		c.Samples = append(c.Samples, sample)
		c.byClient[sample.Client] = append(c.byClient[sample.Client], sample)
	}
	return cases
}

// ByID indexes cases.
func ByID(cases []Case) map[results.CaseID]Case {
	index := make(map[results.CaseID]Case, len(cases))
	for _, c := range cases {
		index[c.ID] = c
	}
	return index
}

// Client returns the description of one of the case's clients.
func (c Case) Client(name string) results.Client {
	if c.plan == nil {
		return results.Plan{}.Client(name)
	}
	return c.plan.Client(name)
}

// Class returns a client's class.
func (c Case) Class(client string) results.Class {
	return c.Client(client).Class
}

// RealClients returns the case's clients without the baselines.
func (c Case) RealClients() []string {
	return slices.DeleteFunc(slices.Clone(c.Clients), func(client string) bool {
		return c.Class(client) == results.BaselineClass
	})
}

// Baselines returns the case's baselines.
func (c Case) Baselines() []string {
	return c.ofClass(results.BaselineClass)
}

func (c Case) ofClass(class results.Class) []string {
	return slices.DeleteFunc(slices.Clone(c.Clients), func(client string) bool { return c.Class(client) != class })
}

// Failures returns the client's samples that are not OK.
func (c Case) Failures(client string) []results.Sample {
	return slices.DeleteFunc(slices.Clone(c.byClient[client]), func(s results.Sample) bool {
		return s.Status == results.OK
	})
}

// A Figure is one number of a sample, and zero if that was not measured.
type Figure func(results.Sample) float64

// TimeOf is the figure of one metric's seconds.
func TimeOf(metric results.Metric) Figure {
	return func(s results.Sample) float64 { return s.Time(metric) }
}

// Values returns a figure of each of the client's good samples that measured it.
func (c Case) Values(client string, figure Figure) (values []float64) {
	for _, sample := range c.byClient[client] {
		if sample.Status == results.OK && figure(sample) > 0 {
			values = append(values, figure(sample))
		}
	}
	return values
}

// Median estimates the median of those values.
func (c Case) Median(client string, figure Figure) stats.Estimate {
	return stats.Median(c.Values(client, figure), stats.Confidence)
}

// Time estimates a client's median seconds.
func (c Case) Time(client string, metric results.Metric) stats.Estimate {
	return c.Median(client, TimeOf(metric))
}

// paired returns a figure of over's samples divided by that of under's, for each round in which both are good.
func paired(over, under []results.Sample, figure Figure) []float64 {
	measured := func(s results.Sample) bool { return s.Status == results.OK && figure(s) > 0 }
	byRound := map[int]float64{}
	for _, sample := range over {
		if measured(sample) {
			byRound[sample.Round] = figure(sample)
		}
	}
	var ratios []float64
	for _, sample := range under {
		if value, both := byRound[sample.Round]; both && measured(sample) {
			ratios = append(ratios, value/figure(sample))
		}
	}
	return ratios
}

// Speedup estimates the other client's time divided by this client's, round by round.
func (c Case) Speedup(client, other string, metric results.Metric) stats.Estimate {
	return stats.MedianRatio(paired(c.byClient[other], c.byClient[client], TimeOf(metric)), stats.Confidence)
}

// SpeedupOver estimates how many times faster the client is here than in the
// same case on another server, whose samples share their rounds with these.
func (c Case) SpeedupOver(other Case, client string, metric results.Metric) stats.Estimate {
	return stats.MedianRatio(paired(other.byClient[client], c.byClient[client], TimeOf(metric)), stats.Confidence)
}

// Fastest returns the client with the lowest median time, or "" if
// none has a time.
func (c Case) Fastest(clients []string, metric results.Metric) string {
	fastest, best := "", 0.0
	for _, client := range clients {
		if time := c.Time(client, metric); time.N > 0 && (fastest == "" || time.Median < best) {
			fastest, best = client, time.Median
		}
	}
	return fastest
}

// FastestStandard returns the fastest standard client other than this client, or "" if none has a time.
func (c Case) FastestStandard(metric results.Metric, except string) string {
	others := slices.DeleteFunc(c.ofClass(results.StandardClass), func(client string) bool { return client == except })
	return c.Fastest(others, metric)
}

// Split divides some of the case's clients into subjects and the built-in standard clients that each subject is
// compared with. If either part would be empty, all the clients are compared with libpq, or else with the first.
func (c Case) Split(clients []string) (subjects, others []string) {
	anchor := 0
	for i, name := range clients {
		client := c.Client(name)
		if client.Reference {
			anchor = i
		}
		if client.Class == results.StandardClass && !client.Custom {
			others = append(others, name)
		} else {
			subjects = append(subjects, name)
		}
	}
	if len(clients) > 0 && (len(subjects) == 0 || len(others) == 0) {
		return slices.Delete(slices.Clone(clients), anchor, anchor+1), []string{clients[anchor]}
	}
	return subjects, others
}
