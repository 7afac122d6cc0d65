package runner

import (
	"time"

	"flightbench/harness/internal/host/results"
)

// An Estimate says how far a run has come.
type Estimate struct {
	Done float64 // from 0 to 1
	Left time.Duration
}

// A pace compares the seconds that some work took with those that were guessed for it.
type pace struct{ guessed, taken float64 }

// factor starts at prior, and moves to the measured pace as that outweighs some seconds of guesses.
func (p pace) factor(prior, weight float64) float64 {
	return (p.taken + prior*weight) / (p.guessed + weight)
}

// A forecast corrects the guesses for what is left: those for the current case
// by its own pace, and the others by that of the run so far.
type forecast struct {
	left         map[results.CaseID]float64
	total        float64
	current      results.CaseID
	run, samples pace
}

// expect replaces the guess for what is left of a case.
func (f *forecast) expect(c results.CaseID, seconds float64) {
	if f.left == nil {
		f.left = map[results.CaseID]float64{}
	}
	f.total += seconds - f.left[c]
	f.left[c] = seconds
}

func (f *forecast) spendOnStaging(c results.CaseID, guessed, taken float64) {
	if c != f.current {
		f.current, f.samples = c, pace{}
	}
	f.run = pace{f.run.guessed + guessed, f.run.taken + taken}
}

// spend accounts for one sample of the case that was staged last.
func (f *forecast) spend(c results.CaseID, guessed, taken float64) {
	f.expect(c, max(f.left[c]-guessed, 0))
	f.run = pace{f.run.guessed + guessed, f.run.taken + taken}
	f.samples = pace{f.samples.guessed + guessed, f.samples.taken + taken}
}

func (f *forecast) estimate() Estimate {
	const runWeight, caseWeight = 30, 3
	overall, current := f.run.factor(1, runWeight), f.left[f.current]
	left := max(current*f.samples.factor(overall, caseWeight)+(f.total-current)*overall, 0)
	return Estimate{Done: f.run.taken / max(f.run.taken+left, 1), Left: time.Duration(min(left, 1e9)) * time.Second}
}
