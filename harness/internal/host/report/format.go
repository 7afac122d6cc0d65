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

// timing writes a throughput as users know it, and any other timing as a duration.
func timing(query results.Metric, seconds stats.Estimate) string {
	if query == results.Throughput && seconds.N > 0 {
		return digits(1/seconds.Median) + " queries a second"
	}
	return duration(seconds)
}

func queryTitle(query results.Metric) string {
	return capitalised(query.String())
}

func capitalised(name string) string {
	return strings.ToUpper(name[:1]) + name[1:]
}

func plural(count int, noun string) string {
	return counted(count, noun, noun+"s")
}

func counted(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprint(count, " ", many)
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
