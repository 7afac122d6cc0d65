package report

import (
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

// opening is the conclusion, with all that qualifies it.
func opening(v verdict.Verdict) document {
	page := document{paragraph(conclusion(v)), machinesParagraph(v)}
	if reasons := exemptionNotes(v); len(reasons) > 0 {
		page.add(list(reasons))
	}
	for _, doubt := range doubts(v) {
		page.add(paragraph("Warning: " + doubt))
	}
	return page
}

// machinesParagraph says how the two machines differ, as far as both sides tell.
func machinesParagraph(v verdict.Verdict) paragraph {
	var parts []string
	for _, d := range v.Differences {
		if d.OfMachine {
			parts = append(parts, fmt.Sprintf("%s: %s in A, %s in B", d.Name, d.Reference, d.Measured))
		}
	}
	machines := fmt.Sprintf("The machines of %s (A) and %s (B) differ", v.Reference.Name, v.Measured.Name)
	if len(parts) == 0 {
		return paragraph(machines + " by no more than noise, in all that both sides recorded.")
	}
	return paragraph(machines + ". " + strings.Join(parts, ". ") + ".")
}

func doubts(v verdict.Verdict) []string {
	return slices.Compact(slices.Concat(v.Reference.Doubts, v.Measured.Doubts))
}

// conclusion is the verdict in a few sentences. It says "reproduced" only of
// the same adapter.
func conclusion(v verdict.Verdict) string {
	sentences := []string{firstSentence(v)}
	say := func(condition bool, sentence string) {
		if condition {
			sentences = append(sentences, sentence)
		}
	}
	say(v.TimesFailure != nil, fmt.Sprintf("This is a failure: %v.", v.TimesFailure))
	for _, adapter := range v.OnTrust {
		version := "it has not been checked"
		if adapter.Version == "" {
			version = "it has not been checked, and any version of it would count: name one as in -adapter=" + adapter.Name + "@1.2.3"
		}
		sentences = append(sentences, fmt.Sprintf("That the adapter is %s is taken on trust; %s.", summary.AdapterName(adapter), version))
	}

	binding, excused := v.Count(verdict.Claim.Binding), v.Count(verdict.Claim.Excused).Total()
	exempt := v.Count(func(c verdict.Claim) bool { return !c.Binding() })
	ratios, winners := v.TalliesOf(verdict.Claim.Binding)
	say(ratios.Total() > 0, "Ratios that bind: "+tally(ratios))
	say(winners.Total() > 0, "Winners that bind: "+tally(winners))
	say(excused > 0, fmt.Sprintf("Of the inconclusive, %s too noisy in %s for a rerun to confirm.", counted(excused, "is", "are"), v.Reference.Name))
	say(binding.Inconclusive > 0 && v.Standing() != verdict.Reproduced, inconclusiveAdvice(v))
	say(exempt.Total() > 0, "Compared only: "+tally(exempt))
	say(binding.Differs > 0 && !v.SameAdapter, fmt.Sprintf("This is a failure: %d of the differences came from the same programs on both sides.", binding.Differs))
	say(!v.Failed() && exempt.Differs > 0, "What differs does not bind, so it is not a failure.")
	say(binding.Differs > 0 && (v.Reference.Run == nil || v.Measured.Run == nil),
		"A typed table does not say what page faults cost on its machine, and that alone can move a first query's ratio.")
	say(len(v.Departures) > 0, `The procedures are not quite the same: see "Known departures".`)
	say(len(v.Contests) > 0 && !v.Covered(), `Some of its figures have no counterpart: see "Not judged".`)
	say(len(v.TimeChanges) > 0, timesSentence(v))
	return strings.Join(sentences, " ")
}

func firstSentence(v verdict.Verdict) string {
	name := v.Reference.Name
	switch standing := v.Standing(); {
	case len(v.Contests) == 0:
		return fmt.Sprintf("Inconclusive: the two results have no pair of clients in common at any case, so no ratio of %s was judged.", name)
	case standing == verdict.ComparedWith && v.SameAdapter:
		return fmt.Sprintf("Compared with %s, none of whose claims binds here.", name)
	case standing == verdict.ComparedWith:
		return fmt.Sprintf("Compared with %s, which %s.", name, otherAdapter(v))
	case standing == verdict.NotReproduced:
		return fmt.Sprintf("Not reproduced: %s differs.", name)
	case standing == verdict.Undecided:
		return fmt.Sprintf("Inconclusive: no binding ratio of %s is shown to hold.", name)
	case standing == verdict.ReproducedInPart:
		return fmt.Sprintf("Reproduced in part: %s.", name)
	}
	return fmt.Sprintf("Reproduced: %s.", name)
}

func otherAdapter(v verdict.Verdict) string {
	a, b := v.Reference.Record().Environment.Adapter, v.Measured.Record().Environment.Adapter
	for _, name := range []string{a.Name, b.Name} {
		if name == "" || name == results.UnknownAdapter {
			return "is not known to have measured the same adapter"
		}
	}
	if a.Name == b.Name && a.Version == b.Version && (a.Source == "" || b.Source == "") {
		return "is not known to have measured the same build of the adapter"
	}
	return fmt.Sprintf("measured another adapter (%s, not %s)", summary.AdapterName(a), summary.AdapterName(b))
}

func tally(t verdict.Tally) string {
	holding := strings.Replace(counted(t.Holds, "holds", "hold"), " ", fmt.Sprintf(" of %d ", t.Total()), 1)
	return fmt.Sprintf("%s, %s, %s inconclusive.", holding, counted(t.Differs, "differs", "differ"), counted(t.Inconclusive, "is", "are"))
}

func inconclusiveAdvice(v verdict.Verdict) string {
	for _, contest := range v.Contests {
		for _, ratio := range contest.Ratios {
			if !ratio.Change.HasInterval() {
				return fmt.Sprintf("There are too few rounds for an interval: a ratio needs %d to be judged.", stats.MinRounds)
			}
		}
	}
	return "More rounds or a quieter machine would narrow the intervals."
}

func timesSentence(v verdict.Verdict) string {
	var slower, faster, unsure int
	for _, time := range v.TimeChanges {
		switch {
		case time.Slower():
			slower++
		case time.Outcome == verdict.Differs:
			faster++
		case time.Outcome == verdict.Inconclusive:
			unsure++
		}
	}
	return fmt.Sprintf("Both runs are from one machine, and of their %s, %d got slower, %d got faster and %s inconclusive.",
		plural(len(v.TimeChanges), "time"), slower, faster, counted(unsure, "is", "are"))
}

// exemptionNotes says why claims are compared only, with a count for each reason.
func exemptionNotes(v verdict.Verdict) (notes []string) {
	for _, exemption := range verdict.Exemptions() {
		if count := v.Count(func(c verdict.Claim) bool { return c.Exemption == exemption }).Total(); count > 0 {
			notes = append(notes, fmt.Sprintf("%s compared only, because %s.", counted(count, "claim is", "claims are"), exemptionReason(v, exemption)))
		}
	}
	return notes
}

func exemptionReason(v verdict.Verdict, exemption verdict.Exemption) string {
	a, b := v.Reference.Record(), v.Measured.Record()
	prices := func(subject, unit string, figure func(results.Calibration) string) string {
		side := func(name string, record results.Record) string {
			if record.Environment.Calibration == (results.Calibration{}) {
				return "was not recorded in " + name
			}
			return fmt.Sprintf("is %s %s in %s", figure(record.Environment.Calibration), unit, name)
		}
		if a.Environment.Calibration == b.Environment.Calibration {
			return subject + ", which neither run recorded"
		}
		return fmt.Sprintf("%s, which %s and %s", subject, side("A", a), side("B", b))
	}
	switch exemption {
	case verdict.OtherAdapter:
		return "the adapter is not the same"
	case verdict.OtherProgram:
		return "a client's program is unlike ours"
	case verdict.OtherCPUs:
		return fmt.Sprintf("Flight, a parallel scan and a load depend on the number of CPUs: A had %s, and B had %s", experiment.SizesOf(a), experiment.SizesOf(b))
	case verdict.OtherFaults:
		return prices("a first query depends on the price of first touching a page of shared and of private memory", "µs", func(c results.Calibration) string {
			return digits(c.SharedTouchSeconds*1e6) + " and " + digits(c.PrivateTouchSeconds*1e6)
		})
	case verdict.OtherBandwidth:
		return prices("a quick, large result depends on memory bandwidth", "GB/s", func(c results.Calibration) string { return digits(c.CopyBytesPerSecond / 1e9) })
	}
	return prices("a short query depends on the loopback round trip", "µs", func(c results.Calibration) string { return digits(c.RoundTripSeconds * 1e6) })
}
