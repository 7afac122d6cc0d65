package report

import (
	"cmp"
	"fmt"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// caseTitle says "rows" only of a size that is the result's.
func caseTitle(c summary.Case) string {
	title := c.ID.Workload
	switch size := c.Observed.Result; {
	case c.ID.Rows == 0:
	case size != nil && size.Rows != c.ID.Rows || size == nil && c.Workload.Custom && !c.Workload.RowsLost:
		title += ", :rows = " + results.FormatRows(c.ID.Rows)
	case c.ID.Rows == 1:
		title += ", 1 row"
	default:
		title += ", " + results.FormatRows(c.ID.Rows) + " rows"
	}
	return title + c.ID.Qualifiers()
}

// shortTitle names a case in a table's first column.
func shortTitle(id results.CaseID) string {
	if id.Rows == 1 {
		return id.Workload + " 1 row" + id.Qualifiers()
	}
	return id.String()
}

// place names a case, and its metric if the case has two.
func place(id results.CaseID, metric results.Metric) string {
	return shortTitle(id) + when(len(id.PrimaryMetrics()) > 1, ", "+metric.String())
}

// caseSections has a section for each case, with the tables that clientTables makes, and then the load tests.
func caseSections(run results.Run, clientTables func(summary.Case) document) (page document) {
	cases := summary.Cases(run)
	for _, c := range cases {
		page.add(caseIntroduction(c)...)
		if len(c.Samples) == 0 {
			page.add(paragraph(cmp.Or(c.Observed.Failure, "The run stopped before this case.")))
			continue
		}
		if len(c.RealClients()) > 0 {
			page.add(clientTables(c)...)
		}
		if len(c.Baselines()) > 0 {
			page.add(baselinesTable(c))
		}
	}
	return append(page, loadTests(cases)...)
}

// caseIntroduction heads a case, and says what was measured as far as the run recorded it.
func caseIntroduction(c summary.Case) document {
	page := document{heading{2, caseTitle(c)}}
	if c.Workload.Query != "" && !c.Workload.Insert {
		page.add(code(c.Workload.Query))
	}
	var sentences []string
	if size := c.Observed.Result; size != nil {
		verb := "The result has"
		if c.Workload.Insert {
			verb = "Each insert writes"
		} else if sets := len(c.Workload.Parameters); sets > 0 {
			verb = "With " + plural(sets, "set") + " of parameters, the largest result has"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s, or %s as Arrow.",
			verb, plural(int(size.Rows), "row"), summary.FormatBytes(size.Bytes)))
	}
	if link := c.Observed.Link; link != nil {
		sentences = append(sentences, "The link was measured at "+summary.LinkQuality(link.Measured)+".")
	}
	page.addSentences(append(sentences, when(c.Observed.Plan != "", "The plan was:"))...)
	if c.Observed.Plan != "" {
		page.add(code(c.Observed.Plan))
	}
	page.addSentences(scanSentences(c)...)
	return page
}

// scansOf groups a client's samples by how the adapter said that it read the tables.
func scansOf(c summary.Case, client string) [][]results.Sample {
	known := filter(c.Samples, func(s results.Sample) bool { return s.Client == client && s.Scan != "" })
	return groupBy(known, func(s results.Sample) string { return s.Scan })
}

// scanSentences says whether each Flight client used the page scan, and if not, why.
func scanSentences(c summary.Case) (sentences []string) {
	type use struct{ client, what string }
	var uses []use
	for _, client := range c.Clients {
		scans := scansOf(c, client)
		for _, samples := range scans {
			method, reason, _ := strings.Cut(samples[0].Scan, ": ")
			uses = append(uses, use{client, method + when(len(scans) > 1, " in "+plural(len(samples), "sample")) +
				when(reason != "", " ("+reason+")")})
		}
	}
	for _, alike := range groupBy(uses, func(u use) string { return u.what }) {
		clients := distinct(alike, func(u use) string { return u.client })
		sentences = append(sentences, listed(clients, len(clients))+" used the "+alike[0].what+".")
	}
	return sentences
}
