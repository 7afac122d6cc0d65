package main

import (
	"cmp"
	"fmt"
	"strings"

	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

// targetsTable returns, as Markdown, how the runs stand against the project's speed targets.
func targetsTable(runs ...verdict.Result) string {
	var rows strings.Builder
	met := 0
	for _, goal := range targets {
		must := goal.attainment(runs, goal.must)
		result := must.result()
		if must.met() {
			met++
		} else {
			result = "**" + result + "**"
		}
		fmt.Fprintf(&rows, "| %s | %s | %s | %s | %s |\n",
			goal.title, must.figure(), goal.must, result, goal.furtherAim(runs))
	}
	return fmt.Sprintf("%d of %d targets are met. Measured on %s.\n\n"+
		"| Case | Measured | Target | Result | Further aim |\n|---|---|---|---|---|\n%s",
		met, len(targets), report.Setup(runs[0].Record()), &rows)
}

func (t target) furtherAim(runs []verdict.Result) string {
	if t.aim == (bound{}) {
		return "–"
	}
	aim := t.attainment(runs, t.aim)
	switch {
	case t.aim.over != t.must.over:
		return fmt.Sprintf("%s; is %s", t.aim, aim.figure())
	case aim.met():
		return fmt.Sprintf("%s: %s", t.aim, aim.result())
	}
	return t.aim.String()
}

// An attainment is a measured ratio beside its bound.
type attainment struct {
	bound
	against  string // empty if no run has the ratio
	measured stats.Estimate
}

// attainment takes the ratio from the first run that has it with an interval.
func (t target) attainment(runs []verdict.Result, b bound) attainment {
	for _, run := range runs {
		c := summary.ByID(run.Cases)[t.id]
		over := cmp.Or(b.over, c.FastestStandard(t.metric, ""))
		if measured := c.Speedup(t.client, over, t.metric); measured.HasInterval() {
			if b.ceiling {
				measured = measured.Inverse()
			}
			return attainment{b, over, measured}
		}
	}
	return attainment{bound: b}
}

func (s attainment) met() bool { return s.against != "" && s.keptBy(s.measured.Median) }

func (s attainment) figure() string {
	switch {
	case s.against == "":
		return "–"
	case s.ceiling:
		return fmt.Sprintf("%s the time of %s", report.Factor(s.measured), s.against)
	}
	return fmt.Sprintf("%s %s", report.Factor(s.measured), s.against)
}

func (s attainment) result() string {
	if s.against == "" {
		return "not measured"
	}
	result := "missed"
	if s.met() {
		result = "met"
	}
	if s.keptBy(s.measured.Low) != s.keptBy(s.measured.High) {
		result += ", within noise"
	}
	return result
}

func (b bound) keptBy(ratio float64) bool {
	if b.ceiling {
		return ratio < b.ratio
	}
	return ratio >= b.ratio
}

func (b bound) String() string {
	if b.ceiling {
		return fmt.Sprintf("under %g×", b.ratio)
	}
	return fmt.Sprintf("%g×", b.ratio)
}
