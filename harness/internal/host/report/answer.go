package report

import (
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// answer is what every form of a report leads with: a few sentences, one small table, and how to read it.
func answer(run results.Run) document {
	cases := summary.Cases(run)
	groups := groupsOf(cases)
	var sentences []string
	for _, subject := range subjectsOf(run.Plan) {
		sentences = append(sentences, standing(subject, groups)...)
	}
	if len(sentences) == 0 {
		return document{paragraph("This run sets no client against an ordinary one, so it has times and no speed-ups."), timesTable(cases), answerCaption(run)}
	}
	for _, variant := range variantsOf(run.Plan) {
		if races := racesOf(cases, variant.Name); takesAway(variant) && len(races) > 0 {
			sentences = append(sentences, fmt.Sprintf("With %s (%s), Flight SQL has %s the rival's speed in %s.",
				variant.Variant, variant.Name, medianRange(races), plural(len(races), "comparison")))
		}
	}
	return document{paragraph(strings.Join(sentences, " ")), answerTable(run.Plan, groups), answerCaption(run)}
}

// shortAnswer is the first sentence of a run's answer.
func shortAnswer(run results.Run) string {
	groups := groupsOf(summary.Cases(run))
	for _, subject := range subjectsOf(run.Plan) {
		if sentences := standing(subject, groups); len(sentences) > 0 {
			return oneLine(sentences[0])
		}
	}
	return "No client was set against an ordinary one."
}

// standing says where a client won, where it lost and where that is open. It is empty if the client had no rival.
func standing(subject string, groups []group) (sentences []string) {
	races := racesOf(slices.Concat(groups...), subject)
	won, lost, unclear := byOutcome(races)
	lead := func(some []race, word string) string {
		most := slices.MaxFunc(some, byMargin)
		if len(races) == 1 {
			return fmt.Sprintf("%s is %s, the fastest ordinary client, at %s.", subject, most.words(), most.place())
		}
		return fmt.Sprintf("%s is %s %s than the fastest ordinary client in %d of %d comparisons, and most so against %s at %s.",
			subject, marginRange(some), word, len(some), len(races), most.rival, most.place())
	}
	switch {
	case len(races) == 0:
		return nil
	case !slices.ContainsFunc(races, func(r race) bool { return r.speedup.HasInterval() }):
		return []string{fmt.Sprintf("%s had %s the speed of the fastest ordinary client, but it takes %d rounds to tell that from chance.", subject, medianRange(races), stats.MinRounds)}
	case len(won) == 0 && len(lost) == 0:
		return []string{fmt.Sprintf("%s is not shown to be faster or slower than the fastest ordinary client: it had %s its speed, and every interval includes 1×.", subject, medianRange(races))}
	case len(won) == 0:
		sentences = []string{lead(lost, "slower")}
	case len(lost) == 0:
		sentences = []string{lead(won, "faster")}
	default:
		sentences = []string{lead(won, "faster"), fmt.Sprintf("It is %s slower at %s.", marginRange(lost), places(subject, groups, race.lost))}
	}
	if len(unclear) > 0 {
		sentences = append(sentences, fmt.Sprintf("The noise leaves it open at %s.", places(subject, groups, func(r race) bool { return !r.won() && !r.lost() })))
	}
	return sentences
}

// place names a race's case, and its query if the case has two.
func (r race) place() string {
	if len(r.ID.PrimaryMetrics()) == 1 {
		return shortTitle(r.Case)
	}
	if title, qualified := strings.CutSuffix(shortTitle(r.Case), ")"); qualified {
		return title + ", " + r.by.String() + ")"
	}
	return shortTitle(r.Case) + " (" + r.by.String() + ")"
}

// places names the first few of a client's races that are wanted. A group or a case stands for its races if all of them are.
func places(client string, groups []group, wanted func(race) bool) string {
	const most = 5
	whole := func(g group) bool {
		races := racesOf(g, client)
		return len(races) > 0 && !slices.ContainsFunc(races, func(r race) bool { return !wanted(r) })
	}
	var names []string
	for _, g := range groups {
		if whole(g) {
			names = append(names, g.title())
			continue
		}
		for _, c := range g {
			races := racesOf(group{c}, client)
			if i := slices.IndexFunc(races, wanted); whole(group{c}) {
				names = append(names, shortTitle(c))
			} else if i >= 0 {
				names = append(names, races[i].place())
			}
		}
	}
	if len(names) > most {
		names = append(names[:most-1], fmt.Sprint(len(names)-most+1, " more"))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}

const queryTerms = "A first query is a new connection's, which a script pays; a second is the same again, as a connection pool pays it."

func answerCaption(run results.Run) paragraph {
	caption := queryTerms + " An ordinary client uses PostgreSQL's own protocol, and the fastest in each comparison is the rival."
	if run.ID != "" && slices.ContainsFunc(variantsOf(run.Plan), takesAway) {
		caption += " The page scan is the adapter's shortcut past PostgreSQL's executor."
	}
	var links []string
	for _, c := range run.Observed.Cases {
		if c.Link != nil && !strings.Contains(c.Network, "/") { // a name like 5ms/500Mbit explains itself
			links = append(links, c.Network+" is a simulated link of "+summary.LinkQuality(c.Link.Asked)+".")
		}
	}
	slices.Sort(links)
	for _, link := range slices.Compact(links) {
		caption += " " + link
	}
	if run.ID == "" { // a typed table says no more of itself
		return paragraph(caption)
	}
	return paragraph(fmt.Sprintf("%s Medians of %s on %s", caption, roundsOf(run.Plan), setting(run.Record)))
}
