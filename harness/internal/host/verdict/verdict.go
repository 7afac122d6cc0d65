// Package verdict judges whether one result holds in another. It asks two questions of every case: does the
// conclusion hold, and does the figure hold? docs/statistics.md gives the rules and the reasons for them.
package verdict

import (
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// A Verdict compares a measured result with a reference. It is plain data that refers to neither result,
// so that it can be stored as verdict.json and shown again when the reference is gone.
type Verdict struct {
	Reference   Side    `json:"reference"`
	Measured    Side    `json:"measured"`
	Tolerance   float64 `json:"tolerance"`
	SameAdapter bool    `json:"same_adapter"`
	SameMachine bool    `json:"same_machine"`
	// TimesRequired makes a slower time a failure, as -times asks.
	TimesRequired bool `json:"times_required"`

	Comparisons  []Comparison  `json:"comparisons"`
	Times        []Time        `json:"times"`
	WrongAnswers []WrongAnswer `json:"wrong_answers"`
	Unmatched    []Unmatched   `json:"unmatched"`
	Differences  []Difference  `json:"differences"`
}

// A Side describes one of the two results.
type Side struct {
	Name string `json:"name"`
	// Table is set for a table of figures, which has no intervals.
	Table   bool            `json:"table"`
	Adapter results.Adapter `json:"adapter"`
	Cases   int             `json:"cases"`
	Credit  string          `json:"credit"`
	// Method lists a table's known differences in method, and Misreadings how it may have been misread.
	Method      []string `json:"method"`
	Misreadings []string `json:"misreadings"`
	Warnings    []string `json:"warnings"`
}

// A Figure is one quantity as both sides have it, with the answer to "does the figure hold?".
type Figure struct {
	Reference stats.Estimate `json:"reference"`
	Measured  stats.Estimate `json:"measured"`
	Status    Status         `json:"status"`
}

// Change estimates the measured figure divided by the reference's.
func (f Figure) Change() stats.Estimate {
	return stats.Change(f.Reference, f.Measured)
}

// A Subject says what a figure measures.
type Subject struct {
	// Case is the reference's name for the case. MeasuredCase differs from it only in a table's conditions.
	Case         results.CaseID `json:"case"`
	MeasuredCase results.CaseID `json:"measured_case"`
	Metric       results.Metric `json:"metric"`
	// Steady means that steady-state medians stand in for short times on a reused connection.
	Steady bool   `json:"steady"`
	Client string `json:"client"`
}

// A Comparison judges the speed-up of one client over another.
type Comparison struct {
	Subject
	Over string `json:"over"`
	Figure
	// Conclusion answers "does the conclusion hold?".
	Conclusion Status `json:"conclusion"`
}

// Worse reports whether the speed-up has clearly fallen by more than the tolerance.
func (c Comparison) Worse() bool {
	return c.Status == Differs && c.Measured.Median < c.Reference.Median
}

// A Time judges one client's seconds. Its status means something only if both sides are from one machine.
type Time struct {
	Subject
	Figure
}

// Slower reports whether the time has clearly grown by more than the tolerance.
func (t Time) Slower() bool {
	return t.Status == Differs && t.Measured.Median > t.Reference.Median
}

// A WrongAnswer names a client that failed the check of its answer.
type WrongAnswer struct {
	Result string         `json:"result"`
	Case   results.CaseID `json:"case"`
	Client string         `json:"client"`
}

// Judge compares measured with reference. A figure may grow or shrink by a factor of 1+tolerance.
func Judge(reference, measured Result, tolerance float64) Verdict {
	v := Verdict{
		Reference:    sideOf(reference),
		Measured:     sideOf(measured),
		Tolerance:    tolerance,
		SameAdapter:  sameAdapters(reference, measured),
		SameMachine:  sameMachine(reference, measured),
		WrongAnswers: slices.Concat(wrongAnswers(measured), wrongAnswers(reference)),
	}
	m := matcher{verdict: &v, reference: reference, measured: measured, places: map[omission]int{}}
	m.match()
	v.Differences = slices.Concat(differences(reference, measured), conditionDifferences(reference, measured, v.Times))
	return v
}

func sideOf(result Result) Side {
	side := Side{
		Name: result.Title(), Table: result.Run == nil, Adapter: result.Record().Environment.Adapter,
		Cases: len(result.Cases), Credit: result.Source.Credit, Method: result.Source.method(),
		Misreadings: result.Doubts,
	}
	if result.Run != nil {
		for _, warning := range summary.Warnings(*result.Run) {
			side.Warnings = append(side.Warnings, warning.String())
		}
	}
	return side
}

func wrongAnswers(result Result) (all []WrongAnswer) {
	isWrong := func(s results.Sample) bool { return s.Status == results.WrongAnswer }
	for _, c := range result.Cases {
		for _, client := range c.Clients {
			if slices.ContainsFunc(c.Failures(client), isWrong) {
				all = append(all, WrongAnswer{result.Title(), c.ID, client})
			}
		}
	}
	return all
}
