package summary

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

const (
	driftLimit = 1.10
	// driftRisk is the chance of a false warning in a whole run.
	driftRisk = 0.01
)

// driftAmong returns the test for drift in one case. All the run's cases share the risk of a false warning.
func driftAmong(cases int) func(Case) string {
	return func(c Case) string {
		levels := roundLevels(c)
		if len(levels) < stats.MinRounds {
			return ""
		}
		shift, chance := stats.Shift(levels[:len(levels)/2], levels[len(levels)/2:])
		if chance > driftRisk/float64(cases) || math.Abs(shift) <= math.Log(driftLimit) {
			return ""
		}
		if c.ID.PrimaryMetrics()[0] == results.Throughput {
			return fmt.Sprintf("throughput %+.0f%%", 100*math.Expm1(-shift))
		}
		return fmt.Sprintf("times %+.0f%%", 100*math.Expm1(shift))
	}
}

// roundLevels gives each round one figure, since its samples share their noise: the median
// logarithm of its times, each over its client's usual time. A load test's time is its throughput or latency.
func roundLevels(c Case) (levels []float64) {
	metrics := c.ID.PrimaryMetrics()
	metric := metrics[len(metrics)-1]
	byRound := map[int][]float64{}
	for _, client := range c.Clients {
		usual := c.Time(client, metric).Median
		for _, sample := range c.byClient[client] {
			if sample.Status == results.OK && sample.Time(metric) > 0 {
				byRound[sample.Round] = append(byRound[sample.Round], math.Log(sample.Time(metric)/usual))
			}
		}
	}
	for _, round := range slices.Sorted(maps.Keys(byRound)) {
		levels = append(levels, stats.Median(byRound[round], stats.Confidence).Median)
	}
	return levels
}
