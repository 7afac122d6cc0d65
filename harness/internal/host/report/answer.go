package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// An answerRow is one client in one case.
type answerRow struct {
	summary.Case
	client string
}

func answerRows(run results.Run, clients []string) (rows []answerRow) {
	cases := inReadingOrder(summary.Cases(run))
	for _, client := range clients {
		for _, c := range cases {
			if slices.Contains(c.Clients, client) {
				rows = append(rows, answerRow{c, client})
			}
		}
	}
	return rows
}

// weight puts failures first, then the largest wins and losses, and the clients with an option last.
func (r answerRow) weight() (weight float64) {
	if len(r.Failures(r.client)) > 0 {
		return math.Inf(1)
	}
	for _, l := range leadsOf(r.client, r.Case) {
		weight = max(weight, sizeOf(l.speedup))
	}
	if r.Client(r.client).Variant != "" {
		weight--
	}
	return weight
}

// runAnswer says how a run's subjects did against the standard clients. Unless it is whole, it fits one screen.
func runAnswer(run results.Run, whole bool) document {
	sentences, clients := runSentences(run), featuredClients(run.Plan)
	compared := len(sentences) > 0
	if !compared {
		sentences = []string{"No client was compared with a standard client, so there are times but no speed-ups."}
		clients = distinct(run.Plan.Clients, func(c results.Client) string { return c.Name })
	}
	sentences = append(sentences, failedQueries(run))
	rows := answerRows(run, clients)
	answerWith := func(count int) document {
		page := document{paragraph(joinSentences(sentences...))}
		page.add(answerTables(heaviest(rows, count, answerRow.weight), compared)...)
		var caption []string
		if count < len(rows) {
			caption = append(caption, fmt.Sprintf("These %d rows have the largest wins and losses; -detail has all %d.",
				count, len(rows)))
		}
		if run.ID != "" { // A table of figures has no rounds and no recorded machine.
			caption = append(caption, holdings(run.Plan), "Medians of "+roundsOf(run.Plan)+" on "+Setup(run.Record)+".")
		}
		page.addSentences(caption...)
		return page
	}
	if whole {
		return answerWith(len(rows))
	}
	return fitted(len(rows), answerWith)
}

func runSentences(run results.Run) (sentences []string) {
	cases, unclear := summary.Cases(run), 0
	for _, subject := range subjectsOf(run.Plan) {
		if leads := leadsOf(subject, cases...); len(leads) > 0 {
			sentences = append(sentences, winsAndLosses(leads))
			unclear += len(filter(leads, lead.unclear))
		}
	}
	if len(sentences) > 0 {
		sentences = append(sentences, againstDrivers(run.Plan, cases))
	}
	for _, variant := range filter(variantsOf(run.Plan), isDiagnostic) {
		if leads := leadsOf(variant.Name, cases...); len(leads) > 0 {
			sentences = append(sentences, fmt.Sprintf("With %s (%s) the speed-up was %s.",
				variant.Variant, variant.Name, speedupRange(leads)))
		}
	}
	if unclear > 0 && run.ID != "" {
		sentences = append(sentences, fmt.Sprintf("%s may be chance (marked ?): %s.",
			plural(unclear, "speed-up"), moreRounds(run.Plan)))
	}
	return sentences
}

// againstDrivers compares the first subject with the drivers of other languages. They are seldom the fastest
// standard client, so the table would not show them.
func againstDrivers(p results.Plan, cases []summary.Case) string {
	subject := subjectsOf(p)[0]
	standard := filter(p.Clients, func(c results.Client) bool { return c.Class == results.StandardClass })
	var parts []string
	for _, driver := range standard {
		if !driver.HasImage() || driver.Name == subject {
			continue
		}
		var leads []lead
		for _, l := range leadsOf(subject, cases...) {
			l.speedup = l.Speedup(subject, driver.Name, l.metric)
			if l.speedup.N > 0 {
				leads = append(leads, l)
			}
		}
		if len(leads) > 0 {
			parts = append(parts, speedupRange(leads)+" as fast as "+driver.Name)
		}
	}
	return when(len(parts) > 0 && len(standard) > 1, subject+" was "+listed(parts, len(parts))+".")
}

// failedQueries names the cases that have no figures because their query failed, with the first error.
func failedQueries(run results.Run) string {
	failed := filter(run.Observed.Cases, func(c results.ObservedCase) bool { return c.Failure != "" })
	if len(failed) == 0 {
		return ""
	}
	const longest = 120
	names := distinct(failed, func(c results.ObservedCase) string { return shortTitle(c.CaseID) })
	return fmt.Sprintf("%s could not be measured: %s.",
		listed(names, namedInSentence), strings.TrimSuffix(shorten(failed[0].Failure, longest), "."))
}

func moreRounds(p results.Plan) string {
	_, most := p.RoundsRange()
	if most < stats.MinRounds {
		return fmt.Sprintf("it takes -rounds=%d to tell", stats.MinRounds)
	}
	return fmt.Sprintf("try -rounds=%d", 2*most)
}

// winsAndLosses sums up one client's leads in a sentence.
func winsAndLosses(leads []lead) string {
	client, other := leads[0].client, "the fastest standard client"
	if overs := distinct(leads, func(l lead) string { return l.over }); len(overs) == 1 {
		other = overs[0]
	}
	var parts []string
	describe := func(word string, some []lead) {
		switch {
		case len(some) == 0:
		case len(parts) > 0:
			parts = append(parts, fmt.Sprintf("%s in %d (%s)", word, len(some), speedupRange(some)))
		default:
			parts = append(parts, fmt.Sprintf("%s than %s in %s (%s)",
				word, other, outOf(len(some), len(leads)), speedupRange(some)))
		}
	}
	describe("faster", filter(leads, lead.won))
	describe("slower", filter(leads, lead.lost))
	if len(parts) == 0 {
		return fmt.Sprintf("%s was %s as fast as %s.", client, speedupRange(leads), other)
	}
	return client + " was " + strings.Join(parts, " and ") + "."
}

// answerTables has one table for single queries, and one for each metric of the load tests.
func answerTables(rows []answerRow, compared bool) (tables document) {
	kind := func(r answerRow) results.Metric { return r.ID.PrimaryMetrics()[0] }
	for _, rows := range groupBy(rows, kind) {
		metrics := filter(results.Metrics(), func(metric results.Metric) bool {
			return metric == kind(rows[0]) || slices.ContainsFunc(rows, func(r answerRow) bool {
				return slices.Contains(r.ID.PrimaryMetrics(), metric) && r.Time(r.client, metric).N > 0
			})
		})
		byClient := groupBy(rows, func(r answerRow) string { return r.client })
		columns := []string{rows[0].client, "standard", "speed-up"}
		if len(byClient) > 1 {
			columns[0] = "client"
		}
		if !compared {
			columns = columns[:1]
		}
		t := table{cells("Case")}
		for _, metric := range metrics {
			t[0] = append(t[0], groupedCells(capitalised(withUnit(metric)), columns...)...)
		}
		for _, rows := range byClient {
			if len(byClient) > 1 {
				t.addRow(rows[0].client)
			}
			for _, r := range rows {
				row := cells(shortTitle(r.ID))
				for _, metric := range metrics {
					row = append(row, r.cells(metric)[:len(columns)]...)
				}
				t = append(t, row)
			}
		}
		tables.add(t)
	}
	return tables
}

// cells returns the client's time, the fastest standard client's time, and the speed-up.
func (r answerRow) cells(metric results.Metric) []cell {
	row := cells(absent, absent, absent)
	if !slices.Contains(r.ID.PrimaryMetrics(), metric) {
		return row
	}
	row[0].text = inUnit(metric, r.Time(r.client, metric))
	if failures := r.Failures(r.client); len(failures) > 0 {
		row[0] = cell{text: strings.TrimPrefix(row[0].text+", ", absent+", ") + string(failures[0].Status), strong: true}
	}
	l := leadOf(r.Case, metric, r.client)
	if l.over != "" {
		row[1].text = inUnit(metric, r.Time(l.over, metric)) + " " + l.over
	}
	if l.speedup.N > 0 {
		row[2] = cell{text: l.marked(), strong: l.lost()}
	}
	return row
}
