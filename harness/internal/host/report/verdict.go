package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

func verdictPage(v verdict.Verdict) document {
	return slices.Concat(document{heading{1, verdictTitle(v)}}, opening(v), verdictReasons(v))
}

func verdictTitle(v verdict.Verdict) string {
	return v.Measured.Name + " against " + v.Reference.Name
}

// sidesStart begins the first paragraph after the opening.
const sidesStart = "A is "

func verdictReasons(v verdict.Verdict) document {
	sides := fmt.Sprintf(sidesStart+"%s and B is %s.", v.Reference.Name, v.Measured.Name)
	if len(v.Contests) > 0 {
		sides += " " + rules(v)
	}
	page := document{paragraph(sides)}
	page.addList("Known departures", v.Departures)
	if changed := changedTimes(v); len(changed) > 1 {
		page.add(heading{2, "Times that changed"}, changed)
	}
	for _, contest := range v.Contests {
		title := contest.Case.String() + ", " + contest.Query.String()
		if contest.Steady {
			title += ", steadied by further ones"
		}
		page.add(heading{2, title}, contestTable(contest))
		if rivals := rivalTable(contest); len(rivals) > 1 {
			page.add(rivals)
		}
		page.add(paragraph(winnerLine(contest.Winner)))
	}
	page.addList("Not judged", unmatchedNotes(v.Unmatched))
	page.add(heading{2, "What differs between A and B"}, differences(v))
	page.addList("Notes on A and B", slices.Concat(sourceNotes("A", v.Reference), sourceNotes("B", v.Measured)))
	return page
}

func rules(v verdict.Verdict) string {
	text := fmt.Sprintf("Seconds do not travel between machines, so speed-ups are judged. With a tolerance of %s, B's may be from %s to %s times A's.",
		percent(v.Tolerance), digits(1/(1+v.Tolerance)), digits(1+v.Tolerance))
	if v.Reference.Run == nil && v.Measured.Run == nil {
		return text + " Neither side has intervals, so the tolerance alone decides and noise is not allowed for."
	}
	return text + fmt.Sprintf(" A ratio holds if the 95%% interval of B/A lies inside that range. It differs if the %s interval lies outside:"+
		" that one is wider because so many are judged at once. Otherwise it is inconclusive.", percent(v.Strict))
}

func contestTable(contest verdict.Contest) table {
	t := table{cells("Client", "Time A", "Time B", "Over "+contest.Baseline+", A", "Over "+contest.Baseline+", B", "B/A", "Verdict")}
	ratios := contest.Ratios // in the order of the times
	for _, times := range contest.Times {
		row := cells(times.Client, timing(contest.Query, times.Reference), timing(contest.Query, times.Measured))
		if times.Client == contest.Baseline {
			t = append(t, append(row, cells("1×", "1×", "", "")...))
			continue
		}
		t, ratios = append(t, slices.Concat(row, cells(bareFactor(ratios[0].Reference), bareFactor(ratios[0].Measured)), judgement(ratios[0]))), ratios[1:]
	}
	return t
}

func rivalTable(contest verdict.Contest) table {
	t := table{cells("Client", "Over the fastest rival, A", "Over the fastest rival, B", "B/A", "Verdict")}
	for _, ratio := range contest.Ratios {
		if ratio.OverRival {
			row := cells(ratio.Client, bareFactor(ratio.Reference)+" "+ratio.ReferenceOver, bareFactor(ratio.Measured)+" "+ratio.MeasuredOver)
			t = append(t, append(row, judgement(ratio)...))
		}
	}
	return t
}

func judgement(ratio verdict.Ratio) []cell {
	text := string(ratio.Outcome)
	switch {
	case ratio.Outcome == verdict.Differs && ratio.Change.Median > 1:
		text += ": faster"
	case ratio.Outcome == verdict.Differs:
		text += ": slower"
	}
	return append(cells(withInterval(ratio.Change, "")), cell{text + qualifier(ratio.Claim), ratio.Outcome == verdict.Differs})
}

func qualifier(claim verdict.Claim) string {
	switch {
	case !claim.Binding():
		return " (compared only)"
	case claim.Excused():
		return " (too noisy in A)"
	}
	return ""
}

func changedTimes(v verdict.Verdict) table {
	t := table{cells("Case", "Client", "Time A", "Time B", "B/A", "Verdict")}
	for _, time := range v.TimeChanges {
		if time.Outcome == verdict.Differs {
			row := cells(time.Case.String()+", "+time.Query.String(), time.Client, timing(time.Query, time.Reference), timing(time.Query, time.Measured), withInterval(time.Change, ""))
			t = append(t, append(row, cell{timeOutcome(time), time.Slower()}))
		}
	}
	return t
}

func timeOutcome(time verdict.TimeChange) string {
	switch {
	case time.Slower():
		return "slower"
	case time.Outcome == verdict.Differs:
		return "faster"
	}
	return string(time.Outcome)
}

func winnerLine(winner verdict.Winner) string {
	outcome := string(winner.Outcome)
	if winner.Reference == winner.Measured {
		return fmt.Sprintf("Fastest: %s in both: %s%s.", winner.Reference, outcome, qualifier(winner.Claim))
	}
	if winner.Outcome == verdict.Holds {
		outcome += ", as a tie within the tolerance"
	}
	return fmt.Sprintf("Fastest: %s in A, %s in B: %s%s.", winner.Reference, winner.Measured, outcome, qualifier(winner.Claim))
}

func unmatchedNotes(unmatched []verdict.Unmatched) []string {
	var notes []string
	for _, u := range unmatched {
		var cases []string
		for _, id := range u.Cases {
			cases = append(cases, id.String())
		}
		notes = append(notes, u.Reason+": "+strings.Join(cases, ", ")+".")
	}
	return notes
}

func differences(v verdict.Verdict) block {
	if len(v.Differences) == 0 {
		return paragraph("Nothing that both sides recorded.")
	}
	t := table{cells("", "A", "B")}
	for _, d := range v.Differences {
		t.addRow(d.Name, cmp.Or(d.Reference, absent), cmp.Or(d.Measured, absent))
	}
	return t
}

// sourceNotes gives a typed table's credit, or a run's warnings.
func sourceNotes(side string, result verdict.Result) []string {
	var notes []string
	if result.Run != nil {
		for _, warning := range summary.Warnings(*result.Run) {
			notes = append(notes, side+": "+warning)
		}
		return notes
	}
	if credit := result.Source.Credit; credit != "" {
		notes = append(notes, side+": "+credit)
	}
	return append(notes, side+": A typed table has no intervals, so its figures are taken as exact. What it does not state of its environment is not listed.")
}
