package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

// verdictDetail is every judgement, and all that is known to differ between the two sides.
func verdictDetail(v verdict.Verdict) (page document) {
	if len(v.Comparisons) > 0 {
		page.add(heading{2, "Every comparison"}, paragraph(rules(v)), judgementsTable(v))
	}
	if len(v.Times) > 0 {
		page.add(heading{2, "Every time"}, timesTable(v, v.Times))
	}
	page.addList("Wrong answers", distinct(v.WrongAnswers, func(w verdict.WrongAnswer) string {
		return fmt.Sprintf("%s at %s, in %s", w.Client, w.Case, w.Result)
	}))
	page.addList("Not judged", unmatchedNotes(v.Unmatched))
	if len(v.Differences) > 0 {
		t := table{cells("", v.Reference.Name, v.Measured.Name)}
		for _, d := range v.Differences {
			t.addRow(d.Name, cmp.Or(d.Reference, absent), cmp.Or(d.Measured, absent))
		}
		page.add(heading{2, "What differs"}, t)
	}
	page.addList("Differences in method", slices.Concat(v.Reference.Method, v.Measured.Method))
	page.addList("About the two results", slices.Concat(sideNotes(v.Reference), sideNotes(v.Measured)))
	return page
}

func rules(v verdict.Verdict) string {
	steady := slices.ContainsFunc(v.Comparisons, func(c verdict.Comparison) bool { return c.Steady })
	return joinSentences(
		"A speed-up is the other client's time divided by this client's, and brackets hold its 95% interval.",
		fmt.Sprintf("A conclusion differs if a clear winner now clearly loses by more than %s. A figure holds if its "+
			"measured interval lies within %[1]s of the reference's interval, and differs if it lies wholly beyond that.",
			percent(v.Tolerance)),
		when(steady, steadyNote))
}

func judgementsTable(v verdict.Verdict) table {
	reference, measured := sideNames(v)
	t := table{cells("Clients", reference, measured, "Change", "Conclusion", "Figure")}
	status := func(s verdict.Status) cell {
		return cell{text: strings.Replace(string(s), string(verdict.Unclear), "unclear", 1), strong: s == verdict.Differs}
	}
	for _, comparisons := range byCaseAndMetric(v) {
		t.addRow(place(comparisons[0].Case, comparisons[0].Metric))
		for _, c := range comparisons {
			t = append(t, append(cells(c.Client+" / "+c.Over, factor(c.Reference), factor(c.Measured)),
				changeCell(c.Change(), c.Status), status(c.Conclusion), status(c.Status)))
		}
	}
	return t
}

func byCaseAndMetric(v verdict.Verdict) [][]verdict.Comparison {
	return groupBy(v.Comparisons, func(c verdict.Comparison) verdict.Subject {
		c.Client = ""
		return c.Subject
	})
}

func unmatchedNotes(unmatched []verdict.Unmatched) (notes []string) {
	for _, u := range unmatched {
		notes = append(notes, u.Reason+": "+strings.Join(distinct(u.Cases, results.CaseID.String), ", ")+".")
	}
	return notes
}

func sideNotes(side verdict.Side) (notes []string) {
	exact := when(side.Table, "A table has no intervals, so its figures are taken as exact.")
	for _, note := range append([]string{joinSentences(side.Credit, exact)}, side.Warnings...) {
		if note != "" {
			notes = append(notes, side.Name+": "+note)
		}
	}
	return notes
}
