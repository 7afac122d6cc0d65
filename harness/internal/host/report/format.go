package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// absent stands for a figure that was not measured.
const absent = "–"

// digits writes a number to three significant digits, and never with an exponent.
func digits(x float64) string {
	if x <= 0 {
		return "0"
	}
	// The factor counts 9.996 as the 10.0 that it rounds to.
	decimals := 2 - int(math.Floor(math.Log10(x*1.0005)))
	return strconv.FormatFloat(x, 'f', max(decimals, 0), 64)
}

// withInterval writes "median suffix (low–high)".
func withInterval(e stats.Estimate, suffix string) string {
	switch {
	case e.N == 0:
		return absent
	case !e.HasInterval() || e.Low == e.High:
		return digits(e.Median) + suffix
	}
	return fmt.Sprintf("%s%s (%s–%s)", digits(e.Median), suffix, digits(e.Low), digits(e.High))
}

// factor writes a ratio with its interval.
func factor(e stats.Estimate) string {
	return withInterval(e, "×")
}

func bareFactor(e stats.Estimate) string {
	return factor(withoutInterval(e))
}

func withoutInterval(e stats.Estimate) stats.Estimate {
	e.Confidence = 0
	return e
}

// milliseconds writes a time for a table, where one unit keeps a column comparable.
func milliseconds(seconds stats.Estimate) string {
	return withInterval(seconds.Over(1e-3), " ms")
}

// duration writes a median time by itself, in the unit that suits it.
func duration(seconds stats.Estimate) string {
	if seconds.Median >= 1 {
		return digits(seconds.Median) + " s"
	}
	return milliseconds(withoutInterval(seconds))
}

func memory(bytes stats.Estimate) string {
	if bytes.N == 0 {
		return absent
	}
	return summary.FormatBytes(int64(bytes.Median))
}

func percent(share float64) string {
	return strconv.FormatFloat(100*share, 'g', 4, 64) + "%"
}

// percentChange writes a factor as benchstat does, so 1.52 is +52%.
func percentChange(factor float64) string {
	change := 100 * (factor - 1)
	if math.Abs(change) < 9.95 || change < -99 {
		return fmt.Sprintf("%+.1f%%", change)
	}
	return fmt.Sprintf("%+.0f%%", change)
}

func percentInterval(change stats.Estimate) string {
	if !change.HasInterval() {
		return absent
	}
	return percentChange(change.Low) + " to " + percentChange(change.High)
}

// sizeOf maps a factor to a number from 0, for no change, up to 1. It treats both directions alike.
func sizeOf(change stats.Estimate) float64 {
	if change.N == 0 {
		return 0
	}
	return 1 - min(change.Median, 1/change.Median)
}

// withUnit names a metric, with the unit of inUnit.
func withUnit(metric results.Metric) string {
	if metric == results.Throughput {
		return metric.String() + " (queries/s)"
	}
	return metric.String() + " (ms)"
}

// asShown turns the time between answers, or a change in that time, into throughput. It leaves other metrics alone.
func asShown(metric results.Metric, time stats.Estimate) stats.Estimate {
	if metric == results.Throughput {
		return time.Inverse()
	}
	return time
}

// inUnit writes a median without its unit.
func inUnit(metric results.Metric, time stats.Estimate) string {
	if metric != results.Throughput {
		time = time.Over(1e-3)
	}
	return withInterval(withoutInterval(asShown(metric, time)), "")
}

// seconds writes a median as Apache's tables do, to a millisecond, but with at least two digits.
func seconds(time stats.Estimate) string {
	if time.N == 0 {
		return absent
	}
	return strconv.FormatFloat(time.Median, 'f', max(3, 1-int(math.Floor(math.Log10(time.Median)))), 64)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// joinSentences skips the empty sentences.
func joinSentences(sentences ...string) string {
	return strings.Join(filter(sentences, func(sentence string) bool { return sentence != "" }), " ")
}

// listed reads like "a, b and c", or "a, b and 7 more" with more than the most to name.
// If a name has a comma, semicolons separate the names.
func listed(names []string, most int) string {
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprint(len(names)-most, " more"))
	}
	last := len(names) - 1
	switch {
	case last < 1:
		return strings.Join(names, "")
	case strings.Contains(strings.Join(names, ""), ","):
		return strings.Join(names[:last], "; ") + "; and " + names[last]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

func capitalised(name string) string {
	return strings.ToUpper(name[:1]) + name[1:]
}

func plural(count int, noun string) string {
	return fmt.Sprint(count, " ", noun, when(count != 1, "s"))
}

// outOf reads like "2 of 6 comparisons" or "all 6 comparisons".
func outOf(count, total int) string {
	switch {
	case count < total:
		return fmt.Sprintf("%d of %d comparisons", count, total)
	case total == 1:
		return "the only comparison"
	case total == 2:
		return "both comparisons"
	}
	return fmt.Sprintf("all %d comparisons", total)
}

func shorten(text string, most int) string {
	runes := []rune(oneLine(text))
	if len(runes) <= most {
		return string(runes)
	}
	// The middle goes, because a title ends in its size.
	tail := most / 2
	return string(runes[:most-tail-1]) + "…" + string(runes[len(runes)-tail:])
}
