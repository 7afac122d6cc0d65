package verdict

import (
	"errors"
	"fmt"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

// A TimeChange is what became of one client's time, between two runs on one machine.
type TimeChange struct {
	Case  results.CaseID
	Query results.Metric
	Times
	Change  stats.Estimate // Measured over Reference
	Outcome Outcome
}

// Slower reports whether the time grew by more than the tolerance, for certain.
func (t TimeChange) Slower() bool {
	return t.Outcome == Differs && t.Change.Median > 1
}

// oneMachine goes by the description, since a record holds no name of its machine.
func oneMachine(reference, measured Result) bool {
	if reference.Run == nil || measured.Run == nil {
		return false
	}
	a, b := reference.Run.Environment, measured.Run.Environment
	return alike(a.Machine, b.Machine) && (a.ServerHost == nil) == (b.ServerHost == nil) &&
		alike(serverHost(a).Machine, serverHost(b).Machine) && sameCPUs(reference, measured)
}

func alike(a, b results.Machine) bool {
	return a.CPUModel == b.CPUModel && a.Architecture == b.Architecture && a.CPUs == b.CPUs && a.Cores == b.Cores && a.SameMemory(b)
}

func judgeTimes(contests []Contest, tolerance float64) (changes []TimeChange) {
	count := 0
	for _, contest := range contests {
		count += len(contest.Times)
	}
	for _, contest := range contests {
		for _, times := range contest.Times {
			before, after := contest.reference.seconds(times.Client), contest.measured.seconds(times.Client)
			usual := change(before, after, stats.Confidence)
			outcome := toleranceBand(tolerance).judge(usual, change(before, after, strictConfidence(count)))
			changes = append(changes, TimeChange{contest.Case, contest.Query, times, usual, outcome})
		}
	}
	return changes
}

// RequireTimes makes a slower time a failure of the verdict, and so too times that cannot be judged.
func (v *Verdict) RequireTimes() {
	slower, judged := 0, 0
	for _, time := range v.TimeChanges {
		if time.Slower() {
			slower++
		}
		if time.Change.HasInterval() {
			judged++
		}
	}
	switch {
	case !v.OneMachine:
		v.TimesFailure = errors.New("-times needs two runs from one machine, with as many CPUs for each side")
	case slower > 0:
		v.TimesFailure = fmt.Errorf("%d of the times got slower", slower)
	case judged == 0:
		v.TimesFailure = fmt.Errorf("-times needs a time that both runs have, over at least %d rounds", stats.MinRounds)
	}
}
