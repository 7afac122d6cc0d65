package report

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
)

// In a benchmark's name, a space ends the name and a slash starts a key.
var unsafeInBenchmarkName = regexp.MustCompile(`[\s\pZ\pC/%]`)

// namePart percent-encodes, so that two names never become one.
func namePart(name string) string {
	return unsafeInBenchmarkName.ReplaceAllStringFunc(name, url.PathEscape)
}

// benchmarkLines writes the primary metrics of the good samples in Go's benchmark format. The metric is
// part of the name, so that benchstat cannot pool two metrics.
func benchmarkLines(run results.Run) string {
	var text strings.Builder
	for _, metric := range results.Metrics() {
		for _, sample := range run.Samples {
			time := sample.Time(metric)
			if sample.Status != results.OK || time == 0 || !slices.Contains(sample.PrimaryMetrics(), metric) {
				continue
			}
			fmt.Fprintf(&text, "BenchmarkQuery/workload=%s/rows=%s%s%s/query=%s/client=%s 1 %.0f ns/op",
				namePart(sample.Workload), results.FormatRows(sample.Rows), sample.Key(),
				when(sample.Server != "", "/server="+namePart(sample.Server)), metric.Key(), namePart(sample.Client), time*1e9)
			if metric == results.Throughput {
				fmt.Fprintf(&text, " %.6g queries/s", sample.QueriesPerSecond)
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}
