package verdict

import (
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// A ServerChange compares one client's time on a later server of a plan with its time on the first server.
type ServerChange struct {
	First, Later summary.Case
	Metric       results.Metric
	Client       string
	// Change is the later server's time divided by the first server's, round by round.
	Change stats.Estimate
}

// BetweenServers compares each later server of a run with its first.
func BetweenServers(run results.Run) (changes []ServerChange) {
	if len(run.Plan.Servers) < 2 {
		return nil
	}
	cases := summary.ByID(summary.Cases(run))
	for _, c := range run.Plan.Cases {
		for _, server := range run.Plan.Servers[1:] {
			first, later := cases[c.On(run.Plan.Servers[0].Name)], cases[c.On(server.Name)]
			for _, client := range later.Clients {
				for _, metric := range c.PrimaryMetrics() {
					if change := later.SpeedupOver(first, client, metric).Inverse(); change.N > 0 {
						changes = append(changes, ServerChange{first, later, metric, client, change})
					}
				}
			}
		}
	}
	return changes
}

// RequireNoSlowerServer is the check of `bench -times`. It fails if any client is clearly slower on a later
// server by more than the tolerance, and also if there are too few rounds to tell.
func RequireNoSlowerServer(run results.Run, tolerance float64) error {
	changes := BetweenServers(run)
	for _, c := range changes {
		if c.Change.Above(1 + tolerance) {
			return fmt.Errorf("%s is slower than %s by more than the tolerance of %.4g%%",
				c.Later.ID.Server, c.First.ID.Server, 100*tolerance)
		}
	}
	if len(changes) == 0 || slices.ContainsFunc(changes, func(c ServerChange) bool { return !c.Change.HasInterval() }) {
		return fmt.Errorf("-times needs two servers, and %d good rounds of each client on both", stats.MinRounds)
	}
	return nil
}
