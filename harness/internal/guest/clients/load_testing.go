package clients

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"flightbench/harness/internal/guest/link"
	"flightbench/harness/internal/protocol"
)

// overtime is how many windows a fixed rate's queries may take in all, before the rest are given up.
const overtime = 3

// A schedule is one connection's share of a load test.
// Its nth query takes the nth set of parameters after firstSet.
type schedule struct {
	start, end time.Time
	// The nth query is due at start + n * interval. With no interval each is due
	// when the last has been checked, until the end.
	interval time.Duration
	queries  int
	firstSet int
}

// A finished query was answered this long after it was due.
type finished func(set int, latency time.Duration, received protocol.Digest)

// A selfDriven client keeps to a schedule in its own process, so that nothing stands between its queries.
type selfDriven interface {
	follow(s schedule, report finished) error
}

func follow(ctx context.Context, c client, s schedule, report finished) error {
	if driven, ok := c.(selfDriven); ok {
		return driven.follow(s, report)
	}
	clock, err := link.NewClock()
	if err != nil {
		return err
	}
	defer clock.Close()
	for n := 0; n < s.queries && (n == 0 || time.Now().Before(s.end)); n++ {
		due := s.start.Add(time.Duration(n) * s.interval)
		if err := clock.SleepUntil(due); err != nil {
			return err
		}
		var late time.Duration
		if s.interval > 0 {
			late = time.Since(due)
		}
		timing, err := c.run(ctx, s.firstSet+n)
		if err != nil {
			return err
		}
		report(s.firstSet+n, late+time.Duration(timing.Seconds*float64(time.Second)), timing.Received)
	}
	return nil
}

// schedules deals a fixed rate's queries to the connections in turn.
func schedules(t task, start time.Time) []schedule {
	load := t.LoadTest
	window := time.Duration(load.Seconds * float64(time.Second))
	all := make([]schedule, load.Connections)
	for i := range all {
		firstSet := t.FirstSet + i*len(t.Case.Bindings)/len(all)
		s := schedule{start: start, end: start.Add(window), queries: math.MaxInt32, firstSet: firstSet}
		if load.Rate > 0 {
			gap := time.Duration(float64(time.Second) / load.Rate)
			s.start, s.end = start.Add(time.Duration(i)*gap), start.Add(overtime*window)
			s.interval = time.Duration(len(all)) * gap
			s.queries = (int(math.Ceil(load.Rate*load.Seconds)) - i + len(all) - 1) / len(all)
		}
		all[i] = s
	}
	return all
}

// A tally is what one connection did.
type tally struct {
	latencies []time.Duration
	answers   map[protocol.Answered]bool
}

// runLoadTest adds connections to the first, warms each with two queries, and runs all at once.
func runLoadTest(ctx context.Context, t task, first client) (*protocol.LoadTestResult, error) {
	// A load test makes garbage without end, and reused memory is faster than fresh memory.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	connections := []client{first}
	for len(connections) < t.LoadTest.Connections {
		c := drivers[t.Driver](t)
		defer c.close(ctx)
		_, err := c.connect(ctx)
		for warming := 0; warming < 2 && err == nil; warming++ {
			_, err = c.run(ctx, t.FirstSet+warming)
		}
		connections = append(connections, c)
		if err != nil {
			return nil, fmt.Errorf("connection %d: %w", len(connections), err)
		}
	}

	start := time.Now().Add(settleTime)
	planned := schedules(t, start)
	tallies, failures := make([]tally, len(connections)), make([]error, len(connections))
	var running sync.WaitGroup
	for i, c := range connections {
		running.Go(func() {
			mine := tally{answers: map[protocol.Answered]bool{}}
			failures[i] = follow(ctx, c, planned[i], func(set int, latency time.Duration, received protocol.Digest) {
				mine.latencies = append(mine.latencies, latency)
				mine.answers[protocol.Answered{Set: set % max(len(t.Case.Bindings), 1), Received: received}] = true
			})
			tallies[i] = mine
		})
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		return nil, fmt.Errorf("load test: %w", err)
	}
	return summarise(*t.LoadTest, planned, tallies, start, time.Now()), nil
}

func summarise(
	load protocol.LoadTest, planned []schedule, tallies []tally, start, end time.Time,
) *protocol.LoadTestResult {
	var result protocol.LoadTestResult
	var latencies []time.Duration
	answers := map[protocol.Answered]bool{}
	for i, mine := range tallies {
		result.Queries += int64(len(mine.latencies))
		latencies = append(latencies, mine.latencies...)
		maps.Copy(answers, mine.answers)
		// A query that was never sent has waited at least until now.
		// Leaving it out would flatter a server that fell behind.
		for s, n := planned[i], len(mine.latencies); s.interval > 0 && n < s.queries; n++ {
			latencies = append(latencies, end.Sub(s.start.Add(time.Duration(n)*s.interval)))
		}
	}
	slices.Sort(latencies)
	percentile := func(share float64) float64 {
		return latencies[int(math.Ceil(share*float64(len(latencies))))-1].Seconds()
	}
	result.P50Seconds, result.P95Seconds, result.P99Seconds = percentile(0.50), percentile(0.95), percentile(0.99)
	result.Seconds, result.Answers = max(end.Sub(start).Seconds(), load.Seconds), slices.Collect(maps.Keys(answers))
	return &result
}
