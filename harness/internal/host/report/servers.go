package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

func gotSlower(c verdict.ServerChange) bool { return c.Change.Above(1) }
func gotFaster(c verdict.ServerChange) bool { return c.Change.Below(1) }

// changeWeight puts the clear slowdowns first, then the clear gains, and each by size.
func changeWeight(c verdict.ServerChange) float64 {
	switch size := sizeOf(c.Change); {
	case gotSlower(c):
		return 2 + size
	case gotFaster(c):
		return 1 + size
	default:
		return size
	}
}

// serversAnswer says which server is faster, and by how much. Unless it is whole, it fits one screen.
func serversAnswer(run results.Run, changes []verdict.ServerChange, whole bool) document {
	answerWith := func(count int) document {
		page := document{paragraph(joinSentences(serverSentences(changes), failedQueries(run)))}
		page.add(serversTable(heaviest(changes, count, changeWeight)))
		unclear := slices.ContainsFunc(changes, func(c verdict.ServerChange) bool { return !gotSlower(c) && !gotFaster(c) })
		page.addSentences(
			when(count < len(changes), fmt.Sprintf("These %d rows changed most; -detail has all %d.", count, len(changes))),
			when(unclear, "A change marked ? may be chance: "+moreRounds(run.Plan)+"."),
			"Medians of "+roundsOf(run.Plan)+", in which the servers took turns, on "+machineName(run.Record)+".")
		return page
	}
	if whole {
		return answerWith(len(changes))
	}
	return fitted(len(changes), answerWith)
}

func serverSentences(changes []verdict.ServerChange) string {
	var sentences []string
	for _, changes := range groupBy(changes, func(c verdict.ServerChange) string { return c.Later.ID.Server }) {
		first, later := changes[0].First.ID.Server, changes[0].Later.ID.Server
		var parts []string
		describe := func(word string, some []verdict.ServerChange) {
			if len(some) == 0 {
				return
			}
			most := slices.MaxFunc(some, func(a, b verdict.ServerChange) int {
				return cmp.Compare(sizeOf(a.Change), sizeOf(b.Change))
			})
			parts = append(parts, fmt.Sprintf("%s than %s in %s (time %s%s, for %s at %s)",
				word, first, outOf(len(some), len(changes)), when(len(some) > 1, "up to "),
				percentChange(most.Change.Median), most.Client, place(withoutServer(most.Later.ID), most.Metric)))
		}
		describe("slower", filter(changes, gotSlower))
		describe("faster", filter(changes, gotFaster))
		if len(parts) == 0 {
			parts = []string{"not shown to be faster or slower than " + first}
		}
		sentences = append(sentences, "The server "+later+" is "+strings.Join(parts, ", and ")+".")
	}
	return strings.Join(sentences, " ")
}

func withoutServer(id results.CaseID) results.CaseID {
	id.Server = ""
	return id
}

func serversTable(changes []verdict.ServerChange) table {
	type section struct {
		server, client string
		metric         results.Metric
	}
	servers := distinct(changes, func(c verdict.ServerChange) string { return c.Later.ID.Server })
	t := table{cells("Case", changes[0].First.ID.Server, strings.Join(servers, " or "), "Change", "95% interval")}
	sectionOf := func(c verdict.ServerChange) section { return section{c.Later.ID.Server, c.Client, c.Metric} }
	for _, changes := range groupBy(changes, sectionOf) {
		s := sectionOf(changes[0])
		t.addRow(s.client + when(len(servers) > 1, " on "+s.server) + ", " + withUnit(s.metric))
		for _, c := range changes {
			change, clear := asShown(c.Metric, c.Change), gotSlower(c) || gotFaster(c)
			t = append(t, slices.Concat(
				cells(shortTitle(withoutServer(c.Later.ID))),
				cells(inUnit(c.Metric, c.First.Time(c.Client, c.Metric)), inUnit(c.Metric, c.Later.Time(c.Client, c.Metric))),
				[]cell{{text: percentChange(change.Median) + when(!clear, "?"), strong: gotSlower(c)}},
				cells(percentInterval(change))))
		}
	}
	return t
}
