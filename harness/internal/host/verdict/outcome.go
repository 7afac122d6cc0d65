package verdict

import (
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

// An Outcome sums up a verdict.
type Outcome string

// The outcomes, as summary.json spells them.
const (
	Reproduced       Outcome = "reproduced"
	DifferentFigures Outcome = "different-figures"
	NotReproduced    Outcome = "not-reproduced"
	Inconclusive     Outcome = "inconclusive"
)

// WithConclusion returns the comparisons whose conclusion has a status.
func (v Verdict) WithConclusion(status Status) []Comparison {
	return slices.DeleteFunc(slices.Clone(v.Comparisons), func(c Comparison) bool { return c.Conclusion != status })
}

// WithFigure returns the comparisons whose figure has a status.
func (v Verdict) WithFigure(status Status) []Comparison {
	return slices.DeleteFunc(slices.Clone(v.Comparisons), func(c Comparison) bool { return c.Status != status })
}

// Undecided returns the comparisons that stand in the way of a clear outcome. Once any figure differs,
// an unclear figure can no longer change the outcome.
func (v Verdict) Undecided() []Comparison {
	anyDiffers := len(v.WithFigure(Differs)) > 0
	return slices.DeleteFunc(slices.Clone(v.Comparisons), func(c Comparison) bool {
		return c.Conclusion != Unclear && (c.Status != Unclear || anyDiffers)
	})
}

// Outcome sums up the answers to both questions.
func (v Verdict) Outcome() Outcome {
	switch {
	case len(v.WrongAnswers) > 0 || len(v.WithConclusion(Differs)) > 0:
		return NotReproduced
	case len(v.Comparisons) == 0 || len(v.Undecided()) > 0:
		return Inconclusive
	case len(v.WithFigure(Differs)) > 0:
		return DifferentFigures
	}
	return Reproduced
}

// OpenCases returns the measured cases in which more rounds could make an inconclusive outcome clear.
func (v Verdict) OpenCases() (cases []results.CaseID) {
	if v.Outcome() != Inconclusive {
		return nil
	}
	for _, c := range v.Undecided() {
		id := c.MeasuredCase
		id.Server = "" // A round spans all servers.
		if c.Reference.HasInterval() && c.Measured.N > 0 && !slices.Contains(cases, id) {
			cases = append(cases, id)
		}
	}
	return cases
}

// Failure returns the reason for an exit status of 1, or nil.
func (v Verdict) Failure() error {
	switch {
	case v.Outcome() == NotReproduced:
		return fmt.Errorf("%s was not reproduced", v.Reference.Name)
	case v.SameMachine && slices.ContainsFunc(v.Comparisons, Comparison.Worse):
		return errors.New("a speed-up got worse between two runs on one machine")
	case !v.TimesRequired:
		return nil
	case !v.SameMachine:
		return errors.New("-times needs two runs from one machine, with as many CPUs for each side")
	case slices.ContainsFunc(v.Times, Time.Slower):
		return errors.New("a time got slower between two runs on one machine")
	case !slices.ContainsFunc(v.Times, func(t Time) bool { return t.Change().HasInterval() }):
		return fmt.Errorf("-times needs a time that both runs have, over at least %d rounds", stats.MinRounds)
	}
	return nil
}
