package runner

import (
	"testing"
	"time"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// The guesses were fitted to the reference run, so this shows that they and the
// forecast follow a run of mixed workloads, and on machines of other speeds.
func TestTheForecastIsWithinAThirdThroughoutTheReferenceRun(t *testing.T) {
	run, err := results.Open("../../../../results/published/reference-1.0")
	must(t, err)
	p := run.Plan // Format 1 stored no costs, so this release's are taken.
	p.Clients = experiment.Catalogue()
	for i, w := range p.Workloads {
		p.Workloads[i], err = experiment.StoredWorkload(p, w.Name)
		must(t, err)
	}
	end := run.Samples[len(run.Samples)-1].Started
	within := func(guess, truth float64) bool { return guess > truth*2/3 && guess < truth*4/3 }
	if guess, truth := experiment.Seconds(p), end.Sub(run.Started).Seconds(); !within(guess, truth) {
		t.Errorf("a dry run says %.0f s of %.0f", guess, truth)
	}
	for _, slowdown := range []float64{0.5, 1, 3} {
		r := Runner{Run: &results.Run{Record: results.Record{Plan: p}}}
		cases := map[results.CaseID]results.Case{}
		for _, c := range p.Cases {
			cases[c.ID()] = c
			r.expect(c, true)
		}
		for i, sample := range run.Samples[:len(run.Samples)-20] {
			c, next := cases[sample.Case()], run.Samples[i+1]
			taken := slowdown * next.Started.Sub(sample.Started).Seconds()
			if next.Case() != c.ID() {
				r.forecast.expect(c.ID(), 0)
				r.forecast.spendOnStaging(next.Case(), experiment.StagingSeconds(p, cases[next.Case()], true), taken)
				continue
			}
			r.forecast.spend(c.ID(), r.guess(c, []Turn{{Client: sample.Client}}), taken)
			settled := sample.Started.Sub(run.Started) > 2*time.Minute
			left, truth := r.forecast.estimate().Left.Seconds(), slowdown*end.Sub(next.Started).Seconds()
			if settled && !within(left, truth) {
				t.Fatalf("%g times as slow, at %s: %.0f s shown, %.0f to go", slowdown, sample.Case(), left, truth)
			}
		}
	}
}
