package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

var outcomeNames = map[verdict.Outcome]string{
	verdict.Reproduced:       "Reproduced",
	verdict.DifferentFigures: "Same conclusions, different figures",
	verdict.NotReproduced:    "Not reproduced",
	verdict.Inconclusive:     "Inconclusive",
}

// conclusion is the verdict in a few sentences: the outcome, its cause, and what else bears on the exit status.
func conclusion(v verdict.Verdict) string {
	first := fmt.Sprintf("%s: %s against %s%s.",
		outcomeNames[v.Outcome()], v.Measured.Name, v.Reference.Name, otherAdapter(v))
	return joinSentences(first, wrongAnswers(v), reversals(v), whatToDo(v), sharedConclusion(v),
		changedFigures(v), coverage(v), oneMachine(v))
}

// otherAdapter is the end of the first sentence. It is empty if both sides measured the same adapter.
func otherAdapter(v verdict.Verdict) string {
	before, after := v.Reference.Adapter.Name, v.Measured.Adapter.Name
	unnamed := func(name string) bool { return name == "" || name == results.UnknownAdapter }
	owner := func(name string) string {
		if strings.EqualFold(name, "apache") {
			return "Apache's"
		}
		return name + "'s"
	}
	switch {
	case v.SameAdapter:
		return ""
	case unnamed(before) || unnamed(after):
		return ", with an adapter that is not known to be the same"
	case strings.EqualFold(before, after):
		return ", with another build of the adapter"
	}
	return fmt.Sprintf(", with %s adapter instead of %s", owner(after), owner(before))
}

// namedInSentence is how many cases a sentence names before it counts the rest.
const namedInSentence = 2

func wrongAnswers(v verdict.Verdict) string {
	if len(v.WrongAnswers) == 0 {
		return ""
	}
	names := distinct(v.WrongAnswers, func(w verdict.WrongAnswer) string {
		return w.Client + " at " + shortTitle(w.Case) + when(w.Result != v.Measured.Name, " in "+w.Result)
	})
	return "Wrong answers came from " + listed(names, namedInSentence) + "."
}

func reversals(v verdict.Verdict) string {
	reversed := representatives(v, v.WithConclusion(verdict.Differs))
	if len(reversed) == 0 {
		return ""
	}
	names := distinct(largestFirst(reversed), func(c verdict.Comparison) string {
		verb := "loses to"
		if c.Measured.Median > 1 {
			verb = "beats"
		}
		return fmt.Sprintf("%s now %s %s at %s", c.Client, verb, c.Over, movement(v, c))
	})
	return "The winner has changed: " + listed(names, namedInSentence) + "."
}

func changedFigures(v verdict.Verdict) string {
	changed := representatives(v, v.WithFigure(verdict.Differs))
	all := len(representatives(v, v.Comparisons))
	switch {
	case v.Outcome() == verdict.Reproduced:
		return fmt.Sprintf("Every speed-up is within %s.", percent(v.Tolerance))
	case v.Outcome() == verdict.NotReproduced || len(changed) == 0:
		return ""
	}
	rose := filter(changed, func(c verdict.Comparison) bool { return !c.Worse() })
	var parts []string
	describe := func(verb string, some []verdict.Comparison) {
		if len(some) > 0 {
			most := largestFirst(some)[0]
			parts = append(parts, fmt.Sprintf("%s in %s, %sfor %s over %s at %s", verb, outOf(len(some), all),
				when(len(some) > 1, "most "), most.Client, most.Over, movement(v, most)))
		}
	}
	describe("lower", filter(changed, verdict.Comparison.Worse))
	describe("higher", rose)
	return "The speed-up is " + strings.Join(parts, ". It is ") + "."
}

// movement reads like "integer 10M, new connection (7.20× to 2.30×)".
func movement(v verdict.Verdict, c verdict.Comparison) string {
	return fmt.Sprintf("%s (%s to %s)", placeIn(v, c), bareFactor(c.Reference), bareFactor(c.Measured))
}

// placeIn names a comparison's metric only if the verdict has several.
func placeIn(v verdict.Verdict, c verdict.Comparison) string {
	if slices.ContainsFunc(v.Comparisons, func(other verdict.Comparison) bool { return other.Metric != c.Metric }) {
		return place(c.Case, c.Metric)
	}
	return shortTitle(c.Case)
}

// sharedConclusion says from which size one client wins on both sides, if the cases differ only in size.
func sharedConclusion(v verdict.Verdict) string {
	if !isSizeSweep(v) || len(v.WrongAnswers) > 0 {
		return ""
	}
	var lastLoss int64
	for _, c := range v.Comparisons {
		if !c.Reference.Above(1) || !c.Measured.Above(1) {
			lastLoss = max(lastLoss, c.Case.Rows)
		}
	}
	wins := filter(v.Comparisons, func(c verdict.Comparison) bool { return c.Case.Rows > lastLoss })
	if len(wins) == 0 {
		return ""
	}
	from := slices.MinFunc(wins, func(a, b verdict.Comparison) int { return cmp.Compare(a.Case.Rows, b.Case.Rows) })
	return fmt.Sprintf("In both, %s is faster from %s rows.", from.Client, results.FormatRows(from.Case.Rows))
}

func whatToDo(v verdict.Verdict) string {
	if v.Outcome() != verdict.Inconclusive {
		return ""
	}
	if len(v.Comparisons) == 0 {
		return "The two have no case with two clients in common. Measure the same cases with `reproduce -from=`."
	}
	undecided := v.Undecided()
	where := func(some []verdict.Comparison) string {
		return listed(distinct(some, func(c verdict.Comparison) string { return placeIn(v, c) }), namedInSentence)
	}
	if missing := filter(undecided, func(c verdict.Comparison) bool { return c.Measured.N == 0 }); len(missing) > 0 {
		return "There is no good sample at " + where(missing) + ". See the run's warnings, and measure again."
	}
	if slices.ContainsFunc(undecided, func(c verdict.Comparison) bool { return !c.Change().HasInterval() }) {
		return fmt.Sprintf("There are too few rounds to judge: both sides need -rounds=%d or more.", stats.MinRounds)
	}
	rounds := slices.MaxFunc(undecided, func(a, b verdict.Comparison) int { return a.Measured.N - b.Measured.N })
	question := "the figure holds"
	if unclear := v.WithConclusion(verdict.Unclear); len(unclear) > 0 {
		question, undecided = "the winner has changed", unclear
	}
	return fmt.Sprintf("The noise is too large to tell whether %s at %s. Measure again with -rounds=%d, "+
		"on an idle machine.", question, where(undecided), 2*rounds.Measured.N)
}

// coverage says how much of the reference was left out.
func coverage(v verdict.Verdict) string {
	judged := len(distinct(v.Comparisons, func(c verdict.Comparison) results.CaseID { return c.Case }))
	lacking := filter(v.Unmatched, func(u verdict.Unmatched) bool { return !u.Extra && u.Client != "" })
	if judged == 0 || judged == v.Reference.Cases && len(lacking) == 0 {
		return ""
	}
	text := fmt.Sprintf("This covers %d of the reference's %s", judged, plural(v.Reference.Cases, "case"))
	if len(lacking) > 0 {
		text += ", and leaves out " + listed(distinct(lacking, func(u verdict.Unmatched) string { return u.Client }), 4)
	}
	return text + "."
}

func oneMachine(v verdict.Verdict) string {
	if !v.SameMachine {
		return ""
	}
	changed := filter(v.Times, func(t verdict.Time) bool { return t.Status == verdict.Differs })
	slower := filter(changed, verdict.Time.Slower)
	var findings []string
	if slices.ContainsFunc(v.Comparisons, verdict.Comparison.Worse) {
		findings = append(findings, "a lower speed-up is a failure")
	}
	if len(changed) > 0 {
		findings = append(findings, fmt.Sprintf("of %s, %d got slower and %d faster",
			plural(len(v.Times), "time"), len(slower), len(changed)-len(slower)))
	}
	return when(len(findings) > 0, "Both runs are from one machine: "+strings.Join(findings, ", and ")+".")
}

// explanations names the differences that bear most on a figure: a few for the machine, and one of each other topic.
func explanations(v verdict.Verdict) string {
	relevant := filter(v.Differences, func(d verdict.Difference) bool { return d.Topic != "" })
	var names []string
	for _, topic := range groupBy(relevant, func(d verdict.Difference) summary.Topic { return d.Topic }) {
		count := 1
		if topic[0].Topic == summary.MachineTopic || topic[0].Topic == summary.SettingsTopic {
			count = min(len(topic), 2)
		}
		for _, d := range topic[:count] {
			// A version is followed by its build in brackets, which matters only if the versions are the same.
			before, _, _ := strings.Cut(d.Reference, " (")
			after, _, _ := strings.Cut(d.Measured, " (")
			if before == after {
				before, after = d.Reference, d.Measured
			}
			const longest = 32
			names = append(names, fmt.Sprintf("%s (%s → %s)",
				d.Name, shorten(cmp.Or(before, "default"), longest), shorten(after, longest)))
		}
	}
	if len(names) == 0 {
		return ""
	}
	if more := len(relevant) - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	return "These differ, and may explain a change: " + listed(names, len(names)) + "."
}
