package bench

import (
	"fmt"
	"io"
	"math"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// printEstimate says how long a plan should take.
func printEstimate(out io.Writer, p results.Plan) {
	fmt.Fprintf(out, "Up to %d samples, in about %s. A first build adds some minutes.\n", results.Run{Record: results.Record{Plan: p}}.SampleCount(), roughly(experiment.Seconds(p)))
	for _, w := range p.Workloads {
		if !w.PerRow.Known() {
			fmt.Fprintf(out, "The cost of %s is not known, and may add any amount to that.\n", w.Name)
		}
	}
}

// roughly writes a duration no more exactly than a guess deserves.
func roughly(seconds float64) string {
	switch {
	case seconds < 100:
		return fmt.Sprintf("%.0f seconds", 10*math.Ceil(seconds/10))
	case seconds < 100*60:
		return fmt.Sprintf("%.0f minutes", seconds/60)
	}
	return fmt.Sprintf("%.1f hours", seconds/3600)
}
