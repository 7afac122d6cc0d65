package report

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"flightbench/harness/internal/host/results"
)

// In a benchmark's name, a space ends it and a slash starts a key.
var unsafeInBenchmarkName = regexp.MustCompile(`[\s\pZ\pC/%]`)

// namePart percent-encodes, so that two names never become one.
func namePart(name string) string {
	return unsafeInBenchmarkName.ReplaceAllStringFunc(name, url.PathEscape)
}

// benchmarkLines writes the good samples in Go's benchmark format. The query is
// part of the name, so that benchstat cannot pool a first with a second.
func benchmarkLines(run results.Run) string {
	var text strings.Builder
	for _, query := range results.ConnectionMetrics() {
		for _, sample := range run.Samples {
			if sample.Status == results.OK && sample.Time(query) > 0 {
				fmt.Fprintf(&text, "BenchmarkQuery/workload=%s/rows=%s%s/query=%s/client=%s 1 %.0f ns/op\n",
					namePart(sample.Workload), results.FormatRows(sample.Rows), qualifyingKeys(sample.Case()), queryKey(query),
					namePart(sample.Client), sample.Time(query)*1e9)
			}
		}
	}
	return text.String()
}

// qualifyingKeys leaves out what is the default, so that plain runs of any release can be compared.
func qualifyingKeys(id results.CaseID) (keys string) {
	if id.Network != "" {
		keys += "/network=" + namePart(id.Network)
	}
	if id.TLS {
		keys += "/tls=on"
	}
	if id.Connections > 0 {
		keys += fmt.Sprint("/connections=", id.Connections)
	}
	if id.Rate > 0 {
		keys += fmt.Sprint("/rate=", id.Rate)
	}
	if id.SharedCPUs {
		keys += "/pinning=shared"
	}
	if id.Server != "" {
		keys += "/server=" + namePart(id.Server)
	}
	return keys
}

// queryKey names a query for programs.
func queryKey(query results.Metric) string {
	return strings.TrimPrefix(strings.TrimSuffix(query.String(), " query"), "median ")
}
