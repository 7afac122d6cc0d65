package report

import (
	"fmt"
	"strings"

	"flightbench/harness/internal/job"
	"flightbench/harness/internal/results"
	"flightbench/harness/internal/stats"
	"flightbench/harness/internal/summary"
)

// Headline returns a run's main figures as Markdown, for the project's README.
func Headline(run results.Run) string {
	t := table{cells("Case", "First query", "over libpq", "over fastest rival", "Second query", "over libpq", "over fastest rival", "over libpq, page scan off")}
	var lost []string
	for _, c := range summary.Cases(run) {
		row := cells(caseTitle(c.ID))
		var lostQueries []string
		for _, query := range results.Queries() {
			standing, loses := againstRival(c, query)
			row = append(row, cells(duration(c.Time(job.Flight, query)), bareFactor(c.Speedup(job.Flight, job.Libpq, query)))...)
			row = append(row, cell{standing, loses})
			if loses {
				lostQueries = append(lostQueries, query.String())
			}
		}
		t = append(t, append(row, cell{text: bareFactor(c.Speedup(job.FlightExecutor, job.Libpq, results.SecondQuery))}))
		switch len(lostQueries) {
		case 1:
			lost = append(lost, fmt.Sprintf("%s (%s)", caseTitle(c.ID), lostQueries[0]))
		case 2:
			lost = append(lost, caseTitle(c.ID)+" (both queries)")
		}
	}

	losses := "No ordinary client has a better median in any case."
	if len(lost) > 0 {
		losses = "We lose to an ordinary client at: " + strings.Join(lost, "; ") + "."
	}
	caption := fmt.Sprintf("The flight client's time, and its speed-up over other clients: above 1× is faster. Medians of %s on %s",
		plural(run.Plan.Rounds, "round"), setting(run.Environment))
	return document{paragraph(caption), t, paragraph(losses)}.markdown()
}

// againstRival counts any median below 1× as lost, but a lead only if its interval clears 1×.
func againstRival(c summary.Case, query results.Query) (standing string, loses bool) {
	rival := c.Rival(query)
	speedup := c.Speedup(job.Flight, rival, query)
	if speedup.N == 0 {
		return absent, false
	}
	standing = bareFactor(speedup) + " " + rival
	switch {
	case speedup.Median < 1:
		return standing + ": we lose", true
	case !certainlyAhead(speedup):
		return standing + ": within noise", false
	}
	return standing, false
}

func certainlyAhead(speedup stats.Estimate) bool {
	return speedup.HasInterval() && speedup.Low > 1
}
