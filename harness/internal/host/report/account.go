package report

import (
	"cmp"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

// An account is all that the reports of one run are made from.
type account struct {
	run     results.Run
	servers []verdict.ServerChange
	// verdict is the stored verdict, or else the verdict on Apache's table. It is nil if the run has neither.
	verdict *verdict.Verdict
	// verdictLeads is false if the run is mainly about something else than Apache's table.
	verdictLeads bool
}

func newAccount(run results.Run, stored *verdict.Verdict) account {
	a := account{run: run, servers: verdict.BetweenServers(run), verdict: stored, verdictLeads: stored != nil}
	if stored != nil {
		return a
	}
	a.verdict = verdict.OnDefault(verdict.FromRun("this run", run))
	if a.verdict != nil {
		// The run has further cases, or lacks one of Apache's clients.
		unlike := slices.ContainsFunc(a.verdict.Unmatched, func(u verdict.Unmatched) bool {
			return u.Extra && u.Client == "" || !u.Extra && u.Client != ""
		})
		otherDrivers := slices.ContainsFunc(run.Plan.Clients, results.Client.HasImage) || len(subjectsOf(run.Plan)) > 1
		a.verdictLeads = !unlike && !otherDrivers
	}
	return a
}

// opening is the answer that every form of the report leads with.
func (a account) opening(whole bool) document {
	switch {
	case a.verdictLeads:
		return verdictAnswer(*a.verdict, a.reusedConnections())
	case len(a.servers) > 0:
		return serversAnswer(a.run, a.servers, whole)
	}
	return runAnswer(a.run, whole)
}

// reusedConnections gives the speed-ups that a table like Apache's has no figures for.
func (a account) reusedConnections() string {
	v := *a.verdict
	if !isSizeSweep(v) {
		return ""
	}
	cases, first := summary.ByID(summary.Cases(a.run)), v.Comparisons[0]
	comparedOnReuse := slices.Contains(first.MeasuredCase.PrimaryMetrics(), results.ReusedConnection)
	if first.Metric != results.NewConnection || !comparedOnReuse {
		return ""
	}
	var speedups []string
	for _, c := range overFirst(v) {
		speedups = append(speedups, bareFactor(cases[c.MeasuredCase].Speedup(c.Client, c.Over, results.ReusedConnection)))
	}
	return fmt.Sprintf("These times are on a new connection. On a reused connection %s is %s as fast as %s.",
		first.Client, listed(speedups, len(speedups)), first.Over)
}

func (a account) title() string {
	return cmp.Or(a.run.Label, "flightbench run") + ", " + startOf(a.run.Record)
}

func startOf(record results.Record) string {
	return record.Started.UTC().Format("2006-01-02 15:04 UTC")
}

// overview is what README.md and report.html share before their charts of times.
func (a account) overview() document {
	page := append(document{heading{1, a.title()}}, a.opening(true)...)
	if a.verdictLeads {
		page.add(verdictChart(*a.verdict)...)
		if len(a.servers) > 0 {
			page.add(heading{2, "Between servers"})
			page.add(serversAnswer(a.run, a.servers, true)...)
		}
	}
	if a.verdictLeads || len(a.servers) > 0 {
		page.add(heading{2, "Every case"})
		page.add(runAnswer(a.run, true)...)
	}
	page.add(runChart(a.run)...)
	if a.verdict != nil && !a.verdictLeads {
		page.add(heading{2, "Beside Apache's published figures"})
		page.add(slices.Concat(verdictAnswer(*a.verdict, a.reusedConnections()), verdictChart(*a.verdict))...)
	}
	page.addList("Warnings", warningsOf(a.run))
	return append(page, sweepSection(a.run)...)
}

func warningsOf(run results.Run) []string {
	return distinct(summary.Warnings(run), summary.Warning.String)
}

func (a account) readme() document {
	return slices.Concat(a.overview(), timesSection(a.run), details(a.run))
}

// screenDetail is what -detail adds, in tables that are narrow enough for a terminal.
func (a account) screenDetail() document {
	page := document{paragraph(legend(a.run))}
	page.add(caseSections(a.run, narrowTables)...)
	if a.verdict != nil {
		page.add(verdictDetail(*a.verdict)...)
	}
	if len(a.servers) > 0 {
		page.add(heading{2, "Between servers"}, serversTable(a.servers))
	}
	page.add(heading{2, "Every case"})
	page.add(runAnswer(a.run, true)...)
	page.addList("Notes", runNotes(a.run))
	page.addList("Warnings", warningsOf(a.run))
	return page
}
