package summary

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
)

// A link is as asked for if it is within this share, or its round trip within this time.
const (
	linkTolerance      = 0.10
	roundTripTolerance = 0.1e-3
)

// caseWarnings says what the servers revealed that makes a case mean less than its name.
func caseWarnings(cases []Case) (all warnings) {
	var empty, uneven, links, weak, behind, unshared []string
	for _, c := range cases {
		if size := c.Observed.Result; size != nil && size.Rows == 0 {
			empty = append(empty, c.ID.String())
		}
		if check := c.Workload.Check; check != results.CheckValues {
			if text := "in " + c.ID.Workload + ", " + weakChecks[check]; !slices.Contains(weak, text) {
				weak = append(weak, text)
			}
		}
		for _, client := range c.Clients {
			const keptUp = 0.95
			rate := c.Median(client, func(s results.Sample) float64 { return s.QueriesPerSecond })
			if rate.N > 0 && rate.Median < keptUp*float64(c.ID.Rate) {
				behind = append(behind, client+" in "+c.ID.String())
			}
		}
		has := func(e results.Encryption) bool {
			return slices.ContainsFunc(c.Samples, func(s results.Sample) bool { return s.Encryption == e })
		}
		if has(results.Encrypted) && has(results.Unencrypted) {
			uneven = append(uneven, c.ID.String())
		}
		if slices.ContainsFunc(c.Samples, func(s results.Sample) bool { return s.SharedMemory == results.NoSharedMemory }) {
			unshared = append(unshared, c.ID.String())
		}
		if link := c.Observed.Link; link != nil && !asAsked(*link) {
			measured, asked := LinkQuality(link.Measured), LinkQuality(link.Asked)
			links = append(links, fmt.Sprintf("%s had %s, not %s", c.ID, measured, asked))
		}
	}
	warn := func(items []string, topic, format string) {
		if len(items) > 0 {
			all.add(topic, format, strings.Join(items, "; "))
		}
	}
	warn(empty, "Empty result", "the query returns no rows in %s, so these times say nothing about moving rows.")
	warn(weak, "Weaker check", "%s.")
	warn(behind, "Rate not reached",
		"%s fell behind. The queue grew, so these latencies depend on how long a sample lasts.")
	warn(uneven, "Uneven TLS",
		"in %s only one of the two protocols was encrypted. Make sslmode and the Flight address agree.")
	warn(unshared, "No shared memory",
		"the gateway could not use shared memory in %s, so Flight's results took the slower way through a socket.")
	warn(links, "Inexact link", "%s. Give the link a spare core, or ask for a slower link.")
	return all
}

var weakChecks = map[results.Check]string{
	results.CheckCount: "only the number of rows was checked",
	results.CheckNone:  "the answers were not checked",
}

func asAsked(link results.Link) bool {
	asked, measured := link.Asked, link.Measured
	delayError := math.Abs(measured.RoundTripSeconds - asked.RoundTripSeconds)
	return delayError <= max(linkTolerance*asked.RoundTripSeconds, roundTripTolerance) &&
		math.Abs(measured.BitsPerSecond-asked.BitsPerSecond) <= linkTolerance*asked.BitsPerSecond
}

// LinkQuality writes a round trip and a rate.
func LinkQuality(quality results.LinkQuality) string {
	milliseconds, megabits := math.Round(quality.RoundTripSeconds*1e5)/1e2, math.Round(quality.BitsPerSecond/1e4)/1e2
	return fmt.Sprintf("%.4g ms and %.5g Mbit/s", milliseconds, megabits)
}
