package report

import (
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// readme is the whole account of a run.
func readme(run results.Run) document {
	page := append(document{heading{1, runTitle(run)}}, answer(run)...)
	page.addList("Warnings", summary.Warnings(run))
	page.add(speedupsSection(run)...)
	page.add(sweepSection(run)...)
	page.add(heading{2, "Times"}, paragraph(legend(run)), picture{description: "The time of each client's first and second query, for every case", file: chartFile})
	return append(page, details(run)...)
}

func runTitle(run results.Run) string {
	return "flightbench run of " + run.Started.UTC().Format("2006-01-02 15:04 UTC")
}

// details is each case's tables, then the notes and the environment.
func details(run results.Run) document {
	page := caseSections(run, func(c summary.Case) document { return document{caseTable(c)} })
	page.addList("Notes", slices.Concat(runNotes(run), methodNotes(run)))
	page.addList("Clients", clientNotes(run))
	page.add(environment(run)...)
	return page
}

// caseTable has a column for each client, with the times in bold.
func caseTable(c summary.Case) table {
	clients := c.Contenders()
	t := table{cells(append([]string{""}, clients...)...)}
	addRow := func(m measure, bold bool) {
		row := []cell{{m.title, bold}}
		for _, client := range clients {
			row = append(row, cell{m.of(client), bold})
		}
		t = append(t, row)
	}
	for _, query := range results.ConnectionMetrics() {
		for i, m := range queryMeasures(c, query) {
			addRow(m, i == 0)
		}
	}
	for _, m := range costMeasures(c) {
		addRow(m, false)
	}
	return t
}

func environment(run results.Run) document {
	facts := table{cells("", "")}
	for _, fact := range summary.Facts(run.Record) {
		if !fact.Itemised {
			facts.addRow(fact.Name, fact.Value)
		}
	}
	section := document{heading{2, "Environment"}, facts}

	settings := table{cells("PostgreSQL setting", "Value, where not the default")}
	for _, setting := range summary.SettingsInForce(run.Record) {
		settings.addRow(setting.Name, setting.Value)
	}
	if len(settings) > 1 {
		section.add(settings)
	}
	section.add(paragraph("run.json also has the versions of the Debian packages and Go modules, and samples.csv has every sample."))
	return section
}
