package main

import (
	"cmp"
	"fmt"
	"strings"

	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

// headline returns, as Markdown, Apache's table beside the reference run's figures for the same cases.
func headline(apache, reference verdict.Result) string {
	var text strings.Builder
	text.WriteString("| Rows | Apache's Flight SQL | libpq | Speed-up | Our Flight SQL | libpq | Speed-up " +
		"| Tuned | Tuned, reused connection |\n|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	theirs, ours := summary.ByID(apache.Cases), summary.ByID(reference.Cases)
	for _, c := range verdict.Judge(apache, reference, verdict.DefaultTolerance).Comparisons {
		if c.Over != "libpq" {
			continue
		}
		fmt.Fprintf(&text, "| %s ", results.FormatRows(c.Case.Rows))
		for _, side := range []summary.Case{theirs[c.Case], ours[c.MeasuredCase]} {
			fmt.Fprintf(&text, "| %.3f s | %.3f s | **%.2f×** ", side.Time(c.Client, c.Metric).Median,
				side.Time(c.Over, c.Metric).Median, side.Speedup(c.Client, c.Over, c.Metric).Median)
		}
		tuned := ours[results.CaseID{Workload: c.Case.Workload, Rows: c.Case.Rows}]
		for _, metric := range results.ConnectionMetrics() {
			fmt.Fprintf(&text, "| %#.3g× ", tuned.Speedup(c.Client, c.Over, metric).Median)
		}
		text.WriteString("|\n")
	}
	fmt.Fprintf(&text, "\nThe times are for one column of integers, on a new connection to a stock server. "+
		"Apache measured its own adapter on an\n%s. The last two columns and the chart are from a "+
		"[tuned server](docs/conditions.md), which `bench` uses.\nOur figures are medians on %s.\n",
		apache.Record().Environment.Machine.CPUModel, report.Setup(reference.Record()))
	fmt.Fprintf(&text, "\n![Flight SQL's speed-up in cases of the reference run](%s)\n", chartPath)
	return text.String()
}

// A highlight is a row of the README's chart. It is left out if the reference run lacks it.
type highlight struct {
	title      string
	workload   string
	rows       int64
	conditions results.Conditions
	// over is empty for the fastest standard client.
	client, over string
}

var highlights = []highlight{
	{"10M integers", "integer", 10e6, results.Conditions{}, "flight", ""},
	{"1M rows of TPC-H's lineitem", "lineitem", 1e6, results.Conditions{}, "flight", ""},
	{"The same, read from disk", "lineitem", 1e6, results.Conditions{Cache: results.ColdCache}, "flight", ""},
	{"1M events with jsonb", "events", 1e6, results.Conditions{}, "flight", ""},
	{"100K of lineitem, against Python objects", "lineitem", 100e3, results.Conditions{}, "adbc", "asyncpg"},
	{"100K wide rows over 100 Mbit/s", "wide", 100e3, results.Conditions{Network: "wan"}, "flight-compressed", ""},
	{"Inserting 1M strings", "insert-string", 1e6, results.Conditions{}, "flight", ""},
	{"1,000 integers", "integer", 1e3, results.Conditions{}, "flight", ""},
	{"Lookups on 8 connections", "lookup", 1e6, results.Conditions{Connections: 8}, "flight", ""},
}

func headlineChart(reference verdict.Result) report.SpeedupChart {
	chart := report.SpeedupChart{
		Title:  "Flight SQL's speed-up over the named client",
		Series: []string{"new connection", "reused connection"},
	}
	cases := summary.ByID(reference.Cases)
	for _, h := range highlights {
		id := results.CaseID{Workload: h.workload, Rows: h.rows, Conditions: h.conditions}
		c, row := cases[id], report.ChartRow{Title: h.title, Subtitle: h.client}
		for _, metric := range id.PrimaryMetrics() {
			bar := report.Bar{Series: 1, Note: cmp.Or(h.over, c.FastestStandard(metric, h.client))}
			if metric == results.NewConnection {
				bar.Series = 0
			}
			bar.Speedup = c.Speedup(h.client, bar.Note, metric)
			if bar.Speedup.N > 0 {
				row.Bars = append(row.Bars, bar)
			}
		}
		if len(row.Bars) > 0 {
			chart.Rows = append(chart.Rows, row)
		}
	}
	return chart
}
