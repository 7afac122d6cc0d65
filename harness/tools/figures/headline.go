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
		"| Ours on a reused connection |\n|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	theirs, ours, server := summary.ByID(apache.Cases), summary.ByID(reference.Cases), "tuned"
	for _, c := range verdict.Judge(apache, reference, verdict.DefaultTolerance).Comparisons {
		if c.Over != "libpq" {
			continue
		}
		fmt.Fprintf(&text, "| %s ", results.FormatRows(c.Case.Rows))
		for _, side := range []summary.Case{theirs[c.Case], ours[c.MeasuredCase]} {
			fmt.Fprintf(&text, "| %.3f s | %.3f s | **%.2f×** ", side.Time(c.Client, c.Metric).Median,
				side.Time(c.Over, c.Metric).Median, side.Speedup(c.Client, c.Over, c.Metric).Median)
		}
		fmt.Fprintf(&text, "| **%.1f×** |\n", ours[c.MeasuredCase].Speedup(c.Client, c.Over, results.ReusedConnection).Median)
		server = cmp.Or(c.MeasuredCase.Config, server)
	}
	fmt.Fprintf(
		&text,
		"\nThe times are for one column of integers, on a new connection. Apache measured its own adapter on "+
			"an %s. Ours are medians on a %s server (%s).\n",
		apache.Record().Environment.Machine.CPUModel,
		server,
		report.Setup(reference.Record()),
	)
	fmt.Fprintf(&text, "\n![Flight SQL's speed-up in cases of the reference run](%s)\n", chartPath)
	return text.String()
}

// A highlight is a row of the README's chart. It is left out if the reference run lacks it.
type highlight struct {
	title        string
	id           results.CaseID
	client, over string
}

var cold = results.Conditions{Cache: results.ColdCache}

var highlights = []highlight{
	{"10M integers", plain("integer", 10e6), "flight", fastestStandard},
	{"1M rows of TPC-H's lineitem", plain("lineitem", 1e6), "flight", fastestStandard},
	{"The same, read from disk", under(cold, "lineitem", 1e6), "flight", fastestStandard},
	{"1M events with jsonb", plain("events", 1e6), "flight", fastestStandard},
	{"lineitem, ADBC against Python's driver", plain("lineitem", 1e6), "adbc", "psycopg"},
	{"lineitem, ADBC against Java's driver", plain("lineitem", 1e6), "adbc", "pgjdbc"},
	{"100K wide rows over 100 Mbit/s", across("wan", "wide", 100e3), "flight-compressed", fastestStandard},
	{"Inserting 1M strings", plain("insert-string", 1e6), "flight", fastestStandard},
	{"Lookups on 8 connections", under(results.Conditions{Connections: 8}, "lookup", 1e6), "flight", fastestStandard},
}

func headlineChart(reference verdict.Result) report.SpeedupChart {
	chart := report.SpeedupChart{
		Title:  "Flight SQL's speed-up over the named client",
		Series: []string{"new connection", "reused connection"},
	}
	cases := summary.ByID(reference.Cases)
	for _, h := range highlights {
		c, row := cases[h.id], report.ChartRow{Title: h.title, Subtitle: h.client}
		for _, metric := range h.id.PrimaryMetrics() {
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
