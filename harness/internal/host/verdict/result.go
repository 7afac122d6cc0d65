package verdict

import (
	"cmp"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// A Result is a run or a table of figures.
type Result struct {
	Name  string
	Cases []summary.Case
	// Run is nil for a table, whose cases have one sample of each client.
	Run *results.Run
	// Dir is the run's folder, unless the run is built in or in a bundle.
	Dir string
	// Source is what is known of a table's origin.
	Source Source
	// Doubts say, in a sentence or two each, how a table may have been misread.
	Doubts []string
}

// FromRun makes a result of a run.
func FromRun(name string, run results.Run) Result {
	return Result{Name: name, Cases: summary.Cases(run), Run: &run}
}

// Title is what reports call the result: a run's label, or else the name that it was loaded by.
func (r Result) Title() string {
	return cmp.Or(r.Record().Label, r.Name)
}

// tableRun takes a table's clients for the built-in clients of the same names.
func tableRun(samples []results.Sample) results.Run {
	return results.Run{Record: results.Record{Plan: results.Plan{Clients: experiment.Catalogue()}}, Samples: samples}
}

// AsRun returns a table as a run of one round, which has no id.
func (r Result) AsRun() results.Run {
	var samples []results.Sample
	for _, c := range r.Cases {
		samples = append(samples, c.Samples...)
	}
	return tableRun(samples)
}

// Record returns what is known of where and how the result was measured.
func (r Result) Record() results.Record {
	if r.Run != nil {
		return r.Run.Record
	}
	return results.Record{Environment: r.Source.Environment}
}

// exact gives a table's figure an interval of no width. A table says nothing about its noise.
func (r Result) exact(estimate stats.Estimate) stats.Estimate {
	if r.Run == nil && estimate.N > 0 {
		estimate.Confidence = stats.Confidence
	}
	return estimate
}
