package bench

import (
	"context"
	"fmt"
	"io"
	"math"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// announce tells the user, before the wait, what differs from the reference and how long the run should take.
func (s *session) announce(ctx context.Context, out io.Writer, expected results.Record, options Options) error {
	if options.Stored != nil {
		sources, err := s.builtFrom(ctx, expected.Plan, options)
		if err != nil {
			return err
		}
		printDifferences(out, expected, sources, options)
	}
	p := expected.Plan
	samples, shortest := results.Run{Record: expected}.SampleCount(), roughly(experiment.Seconds(p))
	if options.Doublings == 0 {
		fmt.Fprintf(out, "Up to %d samples, in about %s. A first build adds some minutes.\n", samples, shortest)
	} else {
		fmt.Fprintf(out, "This takes %s to %s: %d samples, and extra rounds wherever the verdict stays open. "+
			"A first build adds some minutes.\n", shortest, roughly(experiment.LongestSeconds(p, options.Doublings)), samples)
	}
	for _, w := range p.Workloads {
		if !w.PerRow.Known() {
			fmt.Fprintf(out, "The cost of %s is not known, and may add any amount to that.\n", w.Name)
		}
	}
	return nil
}

// warnOfOtherPackages names each server that could not be built with the reference's PostgreSQL package.
func warnOfOtherPackages(out io.Writer, record results.Record) {
	for _, server := range record.Plan.Servers {
		built := record.Environment.PostgresPackage(server)
		if server.PackageVersion != "" && built != server.PackageVersion {
			fmt.Fprintf(out, "The reference had PostgreSQL's package %s, which apt no longer offers. This run has %s.\n",
				server.PackageVersion, built)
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
