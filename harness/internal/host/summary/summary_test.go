package summary

import (
	"math"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
)

func simulate(rounds int, noise float64, seed uint64) results.Run {
	seconds := map[string]float64{"flight": 1, "libpq": 4, "pgx": 3, "floor": 0.5}
	return resultstest.Simulation{
		Cases:   []results.Case{{Workload: "integer", Rows: 1e6, Clients: strings.Fields("flight libpq pgx floor")}},
		Seconds: func(_ results.CaseID, client string) float64 { return seconds[client] },
		Rounds:  rounds, Noise: noise, Seed: seed,
	}.Run()
}

func each(change func(*results.Sample)) func(*results.Run) {
	return func(run *results.Run) {
		for i := range run.Samples {
			change(&run.Samples[i])
		}
	}
}

func TestRatiosAreTakenWithinARound(t *testing.T) {
	run := simulate(10, 0, 1)
	each(func(s *results.Sample) {
		s.Seconds *= float64(s.Round)
		if s.Client == "libpq" && s.Round == 3 {
			s.Status, s.Seconds = results.WrongAnswer, 1000
		}
	})(&run)
	speedup := Cases(run)[0].Speedup("flight", "libpq", results.ReusedConnection)
	if speedup.N != 9 || math.Abs(speedup.Low-4) > 1e-9 || math.Abs(speedup.High-4) > 1e-9 {
		t.Errorf("a slowdown shared by a round, or a failed sample, reached the ratio: %+v", speedup)
	}
}

func TestEachMetricHasItsOwnFastestStandardClient(t *testing.T) {
	run := simulate(10, 0, 1)
	each(func(s *results.Sample) {
		if s.Client == "pgx" {
			s.FirstSeconds = 100
		}
	})(&run)
	c := Cases(run)[0]
	first, second := c.FastestStandard(results.NewConnection, ""), c.FastestStandard(results.ReusedConnection, "")
	if first != "libpq" || second != "pgx" {
		t.Errorf("the fastest are %s and %s", first, second)
	}
}

func TestWarnings(t *testing.T) {
	for want, spoil := range map[string]func(*results.Run){
		"Steal time":       each(func(s *results.Sample) { s.StealSeconds = 0.03 }),
		"Other processes":  each(func(s *results.Sample) { s.OtherCPUSeconds = 0.2 }),
		"times +30%":       each(func(s *results.Sample) { s.Seconds *= 1 + 0.3*float64(s.Round/6) }),
		"Throttling":       func(r *results.Run) { r.Samples[3].ThrottledSeconds = 0.01 },
		"L3":               func(r *results.Run) { r.Environment.ClientPlacement.L3Caches = 2 },
		"No shared memory": func(r *results.Run) { r.Samples[0].SharedMemory = results.NoSharedMemory },
		"Swap":             func(r *results.Run) { r.Samples[3].SwappedBytes = 4096 },
		"timed-out":        func(r *results.Run) { r.Samples[3].Status = results.TimedOut },
		"39 of its 4":      func(r *results.Run) { r.Samples = r.Samples[1:] },
		"needs 6":          func(r *results.Run) { *r = simulate(5, 0, 1) },
		"SMT":              func(r *results.Run) { r.Environment.SharedCores = true },
		"Shared CPUs":      func(r *results.Run) { r.Environment.CPUsOverlap = true },
		"powersave":        func(r *results.Run) { r.Environment.Machine.Governor = "powersave" },
		"Virtual":          func(r *results.Run) { r.Environment.Machine.Virtualised = true },
	} {
		run := simulate(10, 0, 1)
		spoil(&run)
		if got := Warnings(run); len(got) != 1 || !strings.Contains(got[0].String(), want) {
			t.Errorf("want one warning with %q, got %q", want, got)
		}
	}
}

func TestTheKernelsTicksAreNotOtherProcesses(t *testing.T) {
	run := simulate(10, 0, 1)
	each(func(s *results.Sample) { s.WallSeconds, s.OtherCPUSeconds = 0.05, 0.015 })(&run)
	if got := Warnings(run); len(got) > 0 {
		t.Error(got)
	}
}

func TestMereNoiseSeldomWarns(t *testing.T) {
	const runs = 300
	warned := 0
	for seed := range uint64(runs) {
		run := simulate(10, 0.2, seed)
		each(func(s *results.Sample) { s.StealSeconds, s.OtherCPUSeconds = 0.01, 0.05 })(&run)
		warned += len(Warnings(run))
	}
	if warned > runs/40 {
		t.Errorf("%d warnings in %d runs", warned, runs)
	}
}
