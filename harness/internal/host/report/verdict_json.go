package report

import (
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

type verdictJSON struct {
	Reference    string                `json:"reference"`
	Measured     string                `json:"measured"`
	Tolerance    float64               `json:"tolerance"`
	Outcome      verdict.Outcome       `json:"standing"`
	Failed       bool                  `json:"failed"`
	SameAdapter  bool                  `json:"same_adapter"`
	SameMachine  bool                  `json:"same_machine"`
	Conclusion   string                `json:"conclusion"`
	Cases        []judgedCaseJSON      `json:"contests"`
	Times        []timeChangeJSON      `json:"times"`
	WrongAnswers []verdict.WrongAnswer `json:"wrong_answers"`
	Differences  []verdict.Difference  `json:"differences"`
	Method       []string              `json:"departures"`
	NotJudged    []string              `json:"not_judged"`
	Warnings     []string              `json:"warnings"`
}

type judgedCaseJSON struct {
	results.CaseID
	Metric results.Metric    `json:"query"`
	Steady bool              `json:"steady"`
	Ratios []judgedRatioJSON `json:"ratios"`
}

type figureJSON struct {
	Client    string       `json:"client"`
	Reference estimateJSON `json:"reference"`
	Measured  estimateJSON `json:"measured"`
	Change    estimateJSON `json:"change"`
}

func figureOf(client string, f verdict.Figure) figureJSON {
	return figureJSON{client, estimateOf(f.Reference), estimateOf(f.Measured), estimateOf(f.Change())}
}

type judgedRatioJSON struct {
	figureJSON
	Over       string         `json:"over"`
	Figure     verdict.Status `json:"outcome"`
	Conclusion verdict.Status `json:"conclusion"`
}

type timeChangeJSON struct {
	results.CaseID
	Metric results.Metric `json:"query"`
	figureJSON
	Outcome string `json:"outcome,omitempty"`
}

// orEmpty makes JSON write a list without items as [] and not as null.
func orEmpty[Item any](items []Item) []Item {
	return append([]Item{}, items...)
}

func summariseVerdict(v verdict.Verdict) *verdictJSON {
	s := &verdictJSON{
		Reference: v.Reference.Name, Measured: v.Measured.Name, Tolerance: v.Tolerance,
		Outcome: v.Outcome(), Failed: v.Failure() != nil, Conclusion: conclusion(v),
		SameAdapter: v.SameAdapter, SameMachine: v.SameMachine,
		Cases: []judgedCaseJSON{}, Times: []timeChangeJSON{},
		WrongAnswers: orEmpty(v.WrongAnswers), Differences: orEmpty(v.Differences),
		Method:    orEmpty(slices.Concat(v.Reference.Method, v.Measured.Method)),
		NotJudged: orEmpty(unmatchedNotes(v.Unmatched)),
		Warnings:  orEmpty(slices.Concat(misreadings(v), sideNotes(v.Reference), sideNotes(v.Measured))),
	}
	for _, comparisons := range byCaseAndMetric(v) {
		judged := judgedCaseJSON{CaseID: comparisons[0].Case, Metric: comparisons[0].Metric, Steady: comparisons[0].Steady}
		for _, c := range comparisons {
			judged.Ratios = append(judged.Ratios, judgedRatioJSON{figureOf(c.Client, c.Figure), c.Over, c.Status, c.Conclusion})
		}
		s.Cases = append(s.Cases, judged)
	}
	for _, t := range v.Times {
		s.Times = append(s.Times, timeChangeJSON{t.Case, t.Metric, figureOf(t.Client, t.Figure), timeOutcome(v, t)})
	}
	return s
}

func timeOutcome(v verdict.Verdict, t verdict.Time) string {
	switch {
	case !v.SameMachine:
		return ""
	case t.Slower():
		return "slower"
	case t.Status == verdict.Differs:
		return "faster"
	}
	return string(t.Status)
}
