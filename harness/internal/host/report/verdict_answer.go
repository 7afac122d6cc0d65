package report

import (
	"cmp"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/verdict"
)

const (
	verdictChartFile = "verdict.svg"
	steadyNote       = "Times under 20 ms on a reused connection are steady-state medians."
)

// verdictAnswer is a verdict on one screen: the conclusion, a table with both sides' times, and what differs.
// The remark, if any, follows the table.
func verdictAnswer(v verdict.Verdict, remark string) document {
	rows := representatives(v, v.Comparisons)
	slowerTimes := v.SameMachine && v.Outcome() == verdict.Reproduced && slices.ContainsFunc(v.Times, verdict.Time.Slower)
	total := len(rows)
	if slowerTimes || len(rows) == 0 {
		total = len(v.Times)
	}
	opening, closing := paragraph(conclusion(v)), slices.Concat([]string{explanations(v)}, misreadings(v))
	return fitted(total, func(count int) document {
		page, steady := document{opening}, false
		switch {
		case total == 0:
		case slowerTimes || len(rows) == 0:
			page.add(timesTable(v, heaviest(v.Times, count, func(t verdict.Time) float64 { return sizeOf(t.Change()) })))
		case isSizeSweep(v):
			page.add(sizesTable(v))
			count = total
		default:
			shown := heaviest(rows, count, comparisonWeight)
			page.add(comparisonsTable(v, shown))
			steady = slices.ContainsFunc(shown, func(c verdict.Comparison) bool { return c.Steady })
		}
		page.addSentences(
			when(count < total, fmt.Sprintf("These %d rows changed most, of %d; -detail has them all.", count, total)),
			when(steady, steadyNote), remark)
		page.addSentences(closing...)
		return page
	})
}

func misreadings(v verdict.Verdict) []string {
	return slices.Compact(slices.Concat(v.Reference.Misreadings, v.Measured.Misreadings))
}

// severity orders comparisons by how much they bear on the outcome.
func severity(c verdict.Comparison) int {
	switch {
	case c.Conclusion == verdict.Differs:
		return 3
	case c.Status == verdict.Differs:
		return 2
	case c.Status == verdict.Unclear || c.Conclusion == verdict.Unclear:
		return 1
	}
	return 0
}

func comparisonWeight(c verdict.Comparison) float64 {
	return float64(severity(c)) + sizeOf(c.Change())
}

func largestFirst(comparisons []verdict.Comparison) []verdict.Comparison {
	return slices.SortedStableFunc(slices.Values(comparisons), func(a, b verdict.Comparison) int {
		return cmp.Compare(comparisonWeight(b), comparisonWeight(a))
	})
}

// representatives keeps one comparison for each client in each case and metric. It is the most severe,
// and among those the comparison with the reference's fastest standard client.
func representatives(v verdict.Verdict, comparisons []verdict.Comparison) (chosen []verdict.Comparison) {
	preference := func(a, b verdict.Comparison) int { return cmp.Compare(b.Reference.Median, a.Reference.Median) }
	if isSizeSweep(v) {
		preference = func(_, _ verdict.Comparison) int { return 0 } // That table shows the first comparison.
	}
	for _, alike := range groupBy(comparisons, func(c verdict.Comparison) verdict.Subject { return c.Subject }) {
		chosen = append(chosen, slices.MaxFunc(alike, func(a, b verdict.Comparison) int {
			return cmp.Or(severity(a)-severity(b), preference(a, b))
		}))
	}
	return chosen
}

// isSizeSweep reports whether a few comparisons of one client differ only in size, as in Apache's table.
func isSizeSweep(v verdict.Verdict) bool {
	const mostSizes, mostOthers = 8, 2
	kinds := distinct(v.Comparisons, func(c verdict.Comparison) verdict.Subject {
		c.Case.Rows, c.MeasuredCase = min(c.Case.Rows, 1), results.CaseID{}
		return c.Subject
	})
	sizes := distinct(v.Comparisons, func(c verdict.Comparison) int64 { return c.Case.Rows })
	others := distinct(v.Comparisons, func(c verdict.Comparison) string { return c.Over })
	return len(kinds) == 1 && kinds[0].Case.Rows > 0 && kinds[0].Metric != results.Throughput &&
		len(sizes) <= mostSizes && len(others) <= mostOthers && len(sizes)*len(others) == len(v.Comparisons)
}

// sideNames head the columns of the two sides.
func sideNames(v verdict.Verdict) (reference, measured string) {
	if v.Reference.Table {
		return "Published", "Measured"
	}
	return "Reference", "Measured"
}

func indexTimes(v verdict.Verdict) map[verdict.Subject]verdict.Time {
	times := map[verdict.Subject]verdict.Time{}
	for _, t := range v.Times {
		times[t.Subject] = t
	}
	return times
}

// overFirst returns the comparisons with the first standard client, which in Apache's table is libpq.
func overFirst(v verdict.Verdict) []verdict.Comparison {
	return filter(v.Comparisons, func(c verdict.Comparison) bool { return c.Over == v.Comparisons[0].Over })
}

// sizesTable has Apache's layout: a row for each size, and every client's seconds.
func sizesTable(v verdict.Verdict) table {
	first, times := v.Comparisons[0], indexTimes(v)
	others := distinct(v.Comparisons, func(c verdict.Comparison) string { return c.Over })
	clients := append([]string{first.Client}, others...)
	reference, measured := sideNames(v)
	t := table{slices.Concat(
		cells("Rows"), groupedCells(reference+" (s)", clients...), groupedCells(measured+" (s)", clients...),
		groupedCells("Speed-up over "+first.Over, reference, measured, "Change"))}
	for _, c := range overFirst(v) {
		var before, after []string
		for _, c.Client = range clients {
			before = append(before, seconds(times[c.Subject].Reference))
			after = append(after, seconds(times[c.Subject].Measured))
		}
		t = append(t, slices.Concat(cells(results.FormatRows(c.Case.Rows)), cells(before...), cells(after...),
			cells(bareFactor(c.Reference), bareFactor(c.Measured)), []cell{changeCell(c.Change(), c.Status)}))
	}
	return t
}

func changeCell(change stats.Estimate, status verdict.Status) cell {
	if change.N == 0 {
		return cell{text: absent}
	}
	return cell{text: percentChange(change.Median), strong: status == verdict.Differs}
}

// comparisonsTable has a subheading for each pair of clients and metric, and below it a row for each case.
func comparisonsTable(v verdict.Verdict, comparisons []verdict.Comparison) table {
	type section struct {
		client, over string
		metric       results.Metric
	}
	reference, measured := sideNames(v)
	columns, times := []string{"client", "other", "speed-up"}, indexTimes(v)
	if clients := distinct(comparisons, func(c verdict.Comparison) string { return c.Client }); len(clients) == 1 {
		columns[0] = clients[0]
	}
	t := table{slices.Concat(
		cells("Case"), groupedCells(reference, columns...), groupedCells(measured, columns...), cells("Change"))}
	sectionOf := func(c verdict.Comparison) section { return section{c.Client, c.Over, c.Metric} }
	for _, comparisons := range groupBy(comparisons, sectionOf) {
		s := sectionOf(comparisons[0])
		t.addRow(s.client + " against " + s.over + ", " + withUnit(s.metric))
		for _, c := range comparisons {
			over := c.Subject
			over.Client = c.Over
			own, other := times[c.Subject], times[over]
			t = append(t, append(cells(shortTitle(c.Case),
				inUnit(c.Metric, own.Reference), inUnit(c.Metric, other.Reference), bareFactor(c.Reference),
				inUnit(c.Metric, own.Measured), inUnit(c.Metric, other.Measured), bareFactor(c.Measured),
			), changeCell(c.Change(), c.Status)))
		}
	}
	return t
}

func timesTable(v verdict.Verdict, times []verdict.Time) table {
	reference, measured := sideNames(v)
	t := table{cells("Case", "Client", reference, measured, "Change", "95% interval")}
	for _, times := range groupBy(times, func(t verdict.Time) results.Metric { return t.Metric }) {
		metric := times[0].Metric
		t.addRow(capitalised(withUnit(metric)))
		for _, time := range times {
			change := asShown(metric, time.Change())
			t = append(t, slices.Concat(
				cells(shortTitle(time.Case), time.Client, inUnit(metric, time.Reference), inUnit(metric, time.Measured)),
				[]cell{changeCell(change, time.Status)}, cells(percentInterval(change))))
		}
	}
	return t
}

// verdictChart has both sides' speed-ups for the comparisons that bear most on the outcome.
func verdictChart(v verdict.Verdict) document {
	const mostRows = 12
	if len(v.Comparisons) == 0 {
		return nil
	}
	chart := SpeedupChart{Title: "Speed-ups on both sides", Series: []string{v.Reference.Name, v.Measured.Name}}
	comparisons := heaviest(representatives(v, v.Comparisons), mostRows, comparisonWeight)
	if isSizeSweep(v) {
		comparisons = overFirst(v)
	}
	for _, c := range comparisons {
		chart.Rows = append(chart.Rows, ChartRow{
			Title: placeIn(v, c), Subtitle: c.Client + " against " + c.Over,
			Bars: []Bar{{Series: 0, Speedup: c.Reference}, {Series: 1, Speedup: c.Measured}},
		})
	}
	return document{chart.picture(verdictChartFile)}
}
