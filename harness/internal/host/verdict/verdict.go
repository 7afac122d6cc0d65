// Package verdict judges whether one result's ratios hold in another.
// docs/statistics.md gives the rules and the reasons for them.
package verdict

import (
	"math"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// A Verdict sets a measured result against a reference.
type Verdict struct {
	Reference, Measured Result
	Tolerance           float64
	// SameAdapter is set if both sides measured one adapter. OnTrust lists those for which there is only a user's word.
	SameAdapter bool
	OnTrust     []results.Adapter
	// Strict is the lowest confidence at which any ratio could be called different.
	Strict      float64
	Contests    []Contest
	Unmatched   []Unmatched
	Differences []Difference
	// Departures say, a sentence or two each, how a typed table's procedure is known to differ.
	Departures []string

	// TimeChanges is empty unless both sides are runs from OneMachine.
	OneMachine  bool
	TimeChanges []TimeChange
	// TimesFailure is set only by RequireTimes.
	TimesFailure error

	sameCPUs bool
}

// A Contest is one query of one case, among the clients that both sides timed.
type Contest struct {
	Case  results.CaseID
	Query results.Metric
	// Steady means that the steadier figures stand in for short second queries.
	Steady   bool
	Baseline string
	Times    []Times
	// Ratios are those over the baseline, and then those over the fastest rival.
	Ratios []Ratio
	Winner Winner

	reference, measured side
}

// Times are a client's median seconds on each side.
type Times struct {
	Client              string
	Reference, Measured stats.Estimate
}

// A Claim is something that the reference says.
type Claim struct {
	Outcome   Outcome
	Exemption Exemption
	// Noisy means that the reference is too unsure of it for any rerun to be expected to confirm it.
	Noisy bool
	// moved means that the measured side points to a change beyond the tolerance, short of showing one.
	moved bool
}

// Binding reports whether the claim should be reproduced.
func (c Claim) Binding() bool { return c.Exemption == "" }

// Excused reports whether it should be, but only the reference's noise leaves it inconclusive.
func (c Claim) Excused() bool { return c.Binding() && c.Outcome == Inconclusive && c.Noisy && !c.moved }

// Open reports whether it binds, is inconclusive and has no such excuse.
func (c Claim) Open() bool { return c.Binding() && c.Outcome == Inconclusive && !c.Excused() }

// A Ratio is a client's speed-up over another.
type Ratio struct {
	Claim
	Client string
	// The other client is the baseline or, if OverRival, each side's fastest ordinary one.
	OverRival                   bool
	ReferenceOver, MeasuredOver string
	Reference, Measured         stats.Estimate
	Change                      stats.Estimate // Measured over Reference
}

// A Winner is the fastest client on each side. The claim holds if no client
// beats the reference's winner by more than the tolerance.
type Winner struct {
	Claim
	Reference, Measured string
}

// A side is one result's part in a contest.
type side struct {
	summary.Case
	query results.Metric
	typed bool
}

func (s side) speedups(client, baseline string) series {
	return series{values: s.Speedups(client, baseline, s.query), typed: s.typed}
}

func (s side) seconds(client string) series {
	return series{values: s.Values(client, summary.TimeOf(s.query)), typed: s.typed}
}

// Judge sets measured against reference. A ratio may grow or shrink by a
// factor of 1+tolerance.
func Judge(reference, measured Result, tolerance float64) Verdict {
	v := Verdict{
		Reference:   reference,
		Measured:    measured,
		Tolerance:   tolerance,
		SameAdapter: sameAdapters(reference.Record(), measured.Record()),
		Differences: differences(reference, measured),
		OneMachine:  oneMachine(reference, measured),
		sameCPUs:    sameCPUs(reference, measured),
	}
	if v.SameAdapter {
		v.OnTrust = onTrust(reference, measured)
	}
	v.Contests, v.Unmatched = match(reference, measured)
	if v.OneMachine {
		v.TimeChanges = judgeTimes(v.Contests, tolerance)
	}
	// A client alone has a time, but nothing to be set against.
	v.Contests = slices.DeleteFunc(v.Contests, func(c Contest) bool { return len(c.Times) < 2 })
	v.Departures = departures(reference, measured, v.Contests)

	claims := 0
	for i := range v.Contests {
		v.Contests[i].nameRatios()
		claims += len(v.Contests[i].Ratios) + 1 // and the winner
	}
	strict := strictConfidence(claims)
	v.Strict = strict
	for i := range v.Contests {
		v.judgeRatios(&v.Contests[i], strict)
		v.judgeWinner(&v.Contests[i], strict)
	}
	return v
}

func (c *Contest) clients() (names []string) {
	for _, times := range c.Times {
		names = append(names, times.Client)
	}
	return names
}

func (c *Contest) clientsOf(class results.Class) []string {
	return slices.DeleteFunc(c.clients(), func(client string) bool { return c.reference.Class(client) != class })
}

// nameRatios says which ratios there are to judge.
func (c *Contest) nameRatios() {
	for _, client := range c.clients() {
		if client != c.Baseline {
			c.Ratios = append(c.Ratios, Ratio{Client: client, ReferenceOver: c.Baseline, MeasuredOver: c.Baseline})
		}
	}
	ordinary := c.clientsOf(results.StandardClass)
	before, after := c.reference.Fastest(ordinary, c.Query), c.measured.Fastest(ordinary, c.Query)
	if before == "" || before == c.Baseline && after == c.Baseline {
		return
	}
	for _, client := range c.clientsOf(results.FlightClass) {
		c.Ratios = append(c.Ratios, Ratio{Client: client, OverRival: true, ReferenceOver: before, MeasuredOver: after})
	}
}

func (v *Verdict) judgeRatios(contest *Contest, strict float64) {
	within := toleranceBand(v.Tolerance)
	for i := range contest.Ratios {
		ratio := &contest.Ratios[i]
		before := contest.reference.speedups(ratio.Client, ratio.ReferenceOver)
		after := contest.measured.speedups(ratio.Client, ratio.MeasuredOver)
		ratio.Reference, ratio.Measured = before.estimate(stats.Confidence), after.estimate(stats.Confidence)
		ratio.Change = stats.Change(ratio.Reference, ratio.Measured)
		strictChange := change(before, after, strict)
		if strictChange.HasInterval() {
			v.Strict = min(v.Strict, strictChange.Confidence)
		}
		ratio.Claim = Claim{
			Outcome:   within.judge(ratio.Change, strictChange),
			Exemption: v.exemption(contest, ratio.Client, ratio.ReferenceOver, ratio.MeasuredOver),
			Noisy:     !ratio.Reference.HasInterval() || ratio.Reference.High/ratio.Reference.Low > within.high,
			moved:     within.leansOut(ratio.Change),
		}
	}
}

func (v *Verdict) judgeWinner(contest *Contest, strict float64) {
	clients := contest.clients()
	winner := Winner{
		Claim:     Claim{Outcome: Holds, Exemption: v.exemption(contest, clients...)},
		Reference: contest.reference.Fastest(clients, contest.Query),
		Measured:  contest.measured.Fastest(clients, contest.Query),
	}
	notBeaten := band{toleranceBand(v.Tolerance).low, math.Inf(1)}
	for _, other := range clients {
		if other == winner.Reference {
			continue
		}
		before := contest.reference.speedups(winner.Reference, other)
		after := contest.measured.speedups(winner.Reference, other)
		winner.Noisy = winner.Noisy || !notBeaten.holds(before.estimate(stats.Confidence))
		outcome := notBeaten.judge(after.estimate(stats.Confidence), after.estimate(strict))
		// A noisy reference may have had the wrong winner, so its lead must also have shrunk for certain.
		if lead := change(before, after, strict); outcome == Differs && (!lead.HasInterval() || lead.High >= 1) {
			outcome = Inconclusive
		}
		if outcome != Holds && winner.Outcome != Differs {
			winner.Outcome = outcome
		}
	}
	contest.Winner = winner
}
