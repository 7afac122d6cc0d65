package summary

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
)

func isDrift(warning Warning) bool { return warning.Topic == "Drift" }

func oneSecond(results.CaseID, string) float64 { return 1 }

func TestALoadTestDriftsByItsThroughput(t *testing.T) {
	c := results.Case{Workload: "lookup", Conditions: results.Conditions{Connections: 8}, Clients: []string{"pgx"}}
	afterHalfTime := func(change func(*results.Sample)) []Warning {
		run := resultstest.Simulation{Cases: []results.Case{c}, Seconds: oneSecond, Rounds: 10}.Run()
		for i := 5; i < len(run.Samples); i++ {
			change(&run.Samples[i])
		}
		return Warnings(run)
	}
	got := afterHalfTime(func(s *results.Sample) { s.QueriesPerSecond /= 2 })
	if len(got) != 1 || !strings.Contains(got[0].Text, "throughput -50%") {
		t.Errorf("half the throughput: %v", got)
	}
	if got := afterHalfTime(func(s *results.Sample) { s.Seconds *= 2 }); len(got) > 0 {
		t.Errorf("the single query before the load test drew a warning: %v", got)
	}
}

// driftWarnings counts the warned among runs whose rounds each have noise of
// their own, and whose first case is slower by step in its later rounds.
func driftWarnings(runs, cases, rounds int, roundNoise, step float64) (warned int) {
	for seed := range uint64(runs) {
		simulation := resultstest.Simulation{Seconds: oneSecond, Rounds: rounds, Noise: 0.03, Seed: seed}
		for rows := range int64(cases) {
			c := results.Case{Workload: "integer", Rows: rows + 1, Clients: strings.Fields("flight libpq psql pgx copy")}
			simulation.Cases = append(simulation.Cases, c)
		}
		run, random, shared := simulation.Run(), rand.New(rand.NewPCG(seed, 1)), 0.0
		for i, sample := range run.Samples {
			if sample.Client == "flight" { // the first of its round
				shared = math.Exp(roundNoise * random.NormFloat64())
			}
			run.Samples[i].Seconds *= shared
			if sample.Rows == 1 && sample.Round > rounds/2 {
				run.Samples[i].Seconds *= step
			}
		}
		if slices.ContainsFunc(Warnings(run), isDrift) {
			warned++
		}
	}
	return warned
}

func TestDriftKeepsItsLevelWhenARoundSharesItsNoise(t *testing.T) {
	const runs = 500
	for _, test := range []struct {
		cases, rounds int
		noise         float64
	}{{1, 6, 0.3}, {1, 10, 0.1}, {3, 10, 0.2}, {3, 15, 0.3}} {
		warned := driftWarnings(runs, test.cases, test.rounds, test.noise, 1)
		t.Logf("%+v: %d of %d", test, warned, runs)
		if warned > runs/50 { // 1%, and room for chance
			t.Errorf("%+v: too many runs without drift drew the warning", test)
		}
	}
}

func TestRealDriftIsFound(t *testing.T) {
	if warned := driftWarnings(100, 3, 10, 0.05, 1.3); warned < 90 {
		t.Errorf("a step of 30%% was found in %d of 100 runs", warned)
	}
}
