package report

import (
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// onScreen is a run as text. It ends with the answer, which on a terminal is all unless more was asked for.
func onScreen(run results.Run, screen Screen) document {
	if screen.Width == 0 || screen.Detail {
		return slices.Concat(overview(run), document{heading{2, "In short"}}, answer(run))
	}
	var topics []string
	for _, warning := range summary.Warnings(run) {
		topic, _, _ := strings.Cut(warning, ":")
		topics = append(topics, strings.TrimSuffix(topic, "."))
	}
	more := "Add -detail for every table."
	if len(topics) > 0 {
		more = "Warnings: " + strings.Join(topics, "; ") + ". Add -detail to read them, with every table."
	}
	return append(document{paragraph(more)}, answer(run)...)
}

// overview is all of a run's figures in narrow tables, and then the warnings.
func overview(run results.Run) document {
	page := document{paragraph(legend(run) + " " + queryTerms)}
	page.add(caseSections(run, narrowTables)...)
	page.addList("Notes", runNotes(run))
	page.addList("Warnings", summary.Warnings(run))
	return page
}

// narrowTables has a row for each client, and a table for each query.
func narrowTables(c summary.Case) (tables document) {
	for _, query := range results.ConnectionMetrics() {
		tables.add(rowPerClient("Client", c.Contenders(), queryMeasures(c, query)))
	}
	if c.ID.Linked() {
		tables.add(rowPerClient("Client", c.Contenders(), []measure{wireMeasure(c)}))
	}
	return tables
}
