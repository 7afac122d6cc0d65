package verdict

import (
	"slices"

	"flightbench/harness/internal/host/results"
)

// A Tally counts claims by outcome.
type Tally struct{ Holds, Differs, Inconclusive int }

// Total is the number of claims.
func (t Tally) Total() int {
	return t.Holds + t.Differs + t.Inconclusive
}

func (t *Tally) add(claim Claim) {
	switch claim.Outcome {
	case Holds:
		t.Holds++
	case Inconclusive:
		t.Inconclusive++
	case Differs:
		t.Differs++
	}
}

// TalliesOf counts some of the claims, those about ratios apart from those about winners.
func (v Verdict) TalliesOf(counts func(Claim) bool) (ratios, winners Tally) {
	for _, contest := range v.Contests {
		for _, ratio := range contest.Ratios {
			if counts(ratio.Claim) {
				ratios.add(ratio.Claim)
			}
		}
		if counts(contest.Winner.Claim) {
			winners.add(contest.Winner.Claim)
		}
	}
	return ratios, winners
}

// Count is TalliesOf for ratios and winners together.
func (v Verdict) Count(counts func(Claim) bool) Tally {
	ratios, winners := v.TalliesOf(counts)
	return Tally{ratios.Holds + winners.Holds, ratios.Differs + winners.Differs, ratios.Inconclusive + winners.Inconclusive}
}

// Covered reports whether every figure of the reference was judged.
func (v Verdict) Covered() bool {
	return !slices.ContainsFunc(v.Unmatched, func(u Unmatched) bool { return !u.Extra })
}

// Failed reports whether a binding claim differs, or the times fail where they were required.
func (v Verdict) Failed() bool {
	return v.Count(Claim.Binding).Differs > 0 || v.TimesFailure != nil
}

// A Standing is the verdict on the claims, in a word or two.
type Standing string

// The standings. docs/statistics.md defines them.
const (
	Reproduced       Standing = "reproduced"
	ReproducedInPart Standing = "reproduced-in-part"
	NotReproduced    Standing = "not-reproduced"
	Undecided        Standing = "inconclusive"
	ComparedWith     Standing = "compared-with"
)

// Standing sums the claims up.
func (v Verdict) Standing() Standing {
	binding := v.Count(Claim.Binding)
	ratios, _ := v.TalliesOf(Claim.Binding)
	switch {
	case len(v.Contests) == 0:
		return Undecided
	case !v.SameAdapter || binding.Total() == 0:
		return ComparedWith
	case binding.Differs > 0:
		return NotReproduced
	case ratios.Holds == 0:
		return Undecided
	// A few claims that the reference cannot show are excused, but not a reference that shows little.
	case v.Count(Claim.Open).Total() > 0 || !v.fewAreInconclusive() || !v.Covered():
		return ReproducedInPart
	}
	return Reproduced
}

func (v Verdict) fewAreInconclusive() bool {
	binding := v.Count(Claim.Binding)
	return 4*binding.Inconclusive <= binding.Total()
}

// OpenCases returns the measured cases in which more rounds could turn "in part" into a plain answer.
// If much is inconclusive there are none: that takes a quieter machine, or more rounds for all.
func (v Verdict) OpenCases() (cases []results.CaseID) {
	if v.Standing() != ReproducedInPart || !v.fewAreInconclusive() {
		return nil
	}
	for _, contest := range v.Contests {
		id := contest.measured.ID
		id.Server = "" // a round spans all servers
		open := contest.Winner.Open() || slices.ContainsFunc(contest.Ratios, func(r Ratio) bool { return r.Open() })
		if open && !slices.Contains(cases, id) {
			cases = append(cases, id)
		}
	}
	return cases
}
