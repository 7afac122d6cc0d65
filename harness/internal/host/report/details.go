package report

import (
	"cmp"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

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
	clients := c.RealClients()
	t := table{cells(append([]string{""}, clients...)...)}
	addRow := func(m measure, bold bool) {
		row := []cell{{text: m.title, strong: bold}}
		for _, client := range clients {
			row = append(row, cell{text: m.of(client), strong: bold})
		}
		t = append(t, row)
	}
	for _, metric := range results.ConnectionMetrics() {
		for i, m := range timeMeasures(c, metric) {
			addRow(m, i == 0)
		}
	}
	holds := measure{"Ends up holding", func(client string) string { return cmp.Or(c.Client(client).Holds, absent) }}
	if slices.ContainsFunc(clients, func(client string) bool { return c.Client(client).Holds != "" }) {
		addRow(holds, false)
	}
	for _, m := range costMeasures(c) {
		addRow(m, false)
	}
	return t
}

// narrowTables has a row for each client, and a table for each metric.
func narrowTables(c summary.Case) (tables document) {
	for _, metric := range results.ConnectionMetrics() {
		tables.add(rowPerClient("Client", c.RealClients(), timeMeasures(c, metric)))
	}
	const columns = 5
	for measures := range slices.Chunk(costMeasures(c), columns) {
		tables.add(rowPerClient("Client", c.RealClients(), measures))
	}
	return tables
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
	section.add(paragraph("run.json also lists the Debian packages and Go modules, and samples.csv has every sample."))
	return section
}
