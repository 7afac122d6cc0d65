package report

import (
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// answerTable has a row for each entrant in each group. A case under load has one figure, which goes in the last column.
func answerTable(p results.Plan, groups []group) table {
	entrants := entrantsOf(p)
	t, titles := table{cells(entrants[0] + " at")}, make([][]string, len(results.ConnectionMetrics()))
	for _, g := range groups {
		yardsticks, above := g[0].ID.PrimaryMetrics(), ""
		for i, client := range entrants {
			entered := slices.DeleteFunc(slices.Clone(g), func(c summary.Case) bool { return !slices.Contains(c.Clients, client) })
			if len(entered) == 0 {
				continue
			}
			title := entered.title()
			if title == above {
				title = ditto
			} else {
				above = title
			}
			row := cells(rowName(title, client, i == 0), absent, absent)
			for n, by := range yardsticks {
				column, figure := len(titles)-len(yardsticks)+n, caseCell(entered[0], by, client)
				if folded(groups) {
					figure = groupCell(entered, by, client)
				}
				if row[1+column] = figure; figure.text != absent && !slices.Contains(titles[column], by.String()) {
					titles[column] = append(titles[column], by.String())
				}
			}
			t = append(t, row)
		}
	}
	for _, names := range titles {
		if len(names) > 0 {
			t[0] = append(t[0], cell{text: capitalised(strings.Join(names, ", or "))})
			continue
		}
		// No row has a figure here, as under load or in a typed table of first queries.
		column := len(t[0])
		for i := 1; i < len(t); i++ {
			t[i] = slices.Delete(t[i], column, column+1)
		}
	}
	return t
}

// ditto stands for the case of the row above.
const ditto = "…"

// rowName leaves out the first entrant, whom the heading names.
func rowName(title, client string, first bool) string {
	if first {
		return title
	}
	return title + " with " + client
}

func caseCell(c summary.Case, by results.Metric, client string) cell {
	switch cost, r := c.Time(client, by), raceOf(c, by, client); {
	case cost.N == 0 && len(c.Failures(client)) > 0:
		return cell{string(c.Failures(client)[0].Status), true}
	case cost.N == 0:
		return cell{text: absent}
	case r.speedup.N == 0:
		return cell{text: timing(by, cost)}
	default:
		return cell{timing(by, cost) + ", " + r.words(), r.lost()}
	}
}

// groupCell gives the range of a client's speed-ups, and counts the cases that have no clear one.
func groupCell(g group, by results.Metric, client string) cell {
	var races []race
	failed := 0
	for _, c := range g {
		if r := raceOf(c, by, client); r.speedup.N > 0 {
			races = append(races, r)
		} else if len(c.Failures(client)) > 0 {
			failed++
		}
	}
	var parts []string
	won, lost, unclear := byOutcome(races)
	switch {
	case len(won) > 0 && len(lost) > 0:
		parts = append(parts, fmt.Sprintf("%s× slower to %s× faster", digits(slices.MaxFunc(lost, byMargin).margin()), digits(slices.MaxFunc(won, byMargin).margin())))
	case len(won) > 0:
		parts = append(parts, marginRange(won)+" faster")
	case len(lost) > 0:
		parts = append(parts, marginRange(lost)+" slower")
	case len(unclear) > 0:
		parts, unclear = append(parts, "unclear: "+medianRange(unclear)+" the speed"), nil
	}
	if len(unclear) > 0 {
		parts = append(parts, fmt.Sprint(len(unclear), " unclear"))
	}
	if failed > 0 {
		parts = append(parts, fmt.Sprint(failed, " failed"))
	}
	if len(parts) == 0 {
		return cell{text: absent}
	}
	return cell{strings.Join(parts, "; "), len(lost)+failed > 0}
}

func timesTable(cases []summary.Case) table {
	t := table{cells("Case", "Client", queryTitle(results.NewConnection), queryTitle(results.ReusedConnection))}
	for _, c := range cases {
		for _, client := range c.Clients {
			t.addRow(shortTitle(c), client, timeOrFailure(c, client, results.NewConnection), timeOrFailure(c, client, results.ReusedConnection))
		}
	}
	return t
}
