// Package resultstest invents runs for tests. No figure here was measured.
package resultstest

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// A Simulation describes a run to invent.
type Simulation struct {
	Cases  []results.Case
	Rounds int
	// Seconds returns the true time of a client's second query. Its first takes
	// twice as long.
	Seconds func(id results.CaseID, client string) float64
	// Noise is the standard deviation of the logarithm of each time.
	Noise float64
	Seed  uint64
}

// Run returns a finished run on a quiet machine.
func (s Simulation) Run() results.Run {
	run := results.Run{Record: Record()}
	run.Plan.Rounds = s.Rounds
	random := rand.New(rand.NewPCG(s.Seed, 0))
	noisy := func(seconds float64) float64 {
		return math.Round(seconds*math.Exp(s.Noise*random.NormFloat64())*1e9) / 1e9
	}
	for _, c := range s.Cases {
		run.Plan.Cases = append(run.Plan.Cases, c)
		for _, client := range c.Clients {
			if !slices.ContainsFunc(run.Plan.Clients, func(known results.Client) bool { return known.Name == client }) {
				run.Plan.Clients = append(run.Plan.Clients, results.Plan{Clients: experiment.Catalogue()}.Client(client))
			}
		}
		for round := 1; round <= s.Rounds; round++ {
			for _, client := range c.Clients {
				seconds := s.Seconds(c.ID(), client)
				run.Samples = append(run.Samples, results.Sample{
					Workload: c.Workload, Rows: c.Rows, Conditions: c.Conditions, Client: client, Round: round,
					Seconds: noisy(seconds), FirstSeconds: noisy(2 * seconds), ConnectSeconds: noisy(0.004),
					ClientCPUSeconds: noisy(seconds), ServerCPUSeconds: noisy(2.5 * seconds),
					ClientPeakBytes: 20<<20 + 4*c.Rows, ServerPeakBytes: 30 << 20,
					Started: run.Started.Add(time.Duration(len(run.Samples)) * time.Second), WallSeconds: 1,
					Status: results.OK,
				})
				if sample := &run.Samples[len(run.Samples)-1]; c.Connections > 0 {
					sample.QueriesPerSecond, sample.P50Seconds = 1/sample.Seconds, float64(c.Connections)*sample.Seconds
				}
			}
		}
	}
	return run
}

// Record returns a record without cases, of a machine that draws no warning.
func Record() results.Record {
	server := results.Resources{CPUs: "0-1", MemoryBytes: 4 << 30}
	client := results.Resources{CPUs: "2-3", MemoryBytes: 2 << 30}
	return results.Record{
		Format:  results.Format,
		ID:      "simulated",
		Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Plan: results.Plan{
			Seeds: results.Seeds{Data: 1, Order: 2}, TimeoutSeconds: 600, ServerResources: server, ClientResources: client,
			Runtime: results.RuntimeDocker, Servers: []results.Server{{Origin: results.Built, Postgres: 17}},
		},
		Environment: results.Environment{
			Machine: results.Machine{
				CPUModel: "Simulated CPU", CPUs: 4, Cores: 4, MemoryBytes: 16 << 30, Architecture: "x86_64",
				OS: "Debian 13", Kernel: "6.12.0", CgroupVersion: 2, Governor: "performance", HugePages: "madvise",
			},
			Calibration: results.Calibration{SharedTouchSeconds: 1e-7, PrivateTouchSeconds: 5e-7, CopyBytesPerSecond: 1e10,
				RoundTripSeconds: 2e-5},
			Docker:          &results.Engine{Version: "28.0.0", APIVersion: "1.48", StorageDriver: "overlay2"},
			ServerResources: server,
			ClientResources: client,
			Images: []results.Image{{
				Role: results.RoleServer, Name: "flightbench/postgres", ID: "sha256:0123456789abcdef",
				Packages: []results.Component{{Name: "libc6", Version: "2.41-12"}},
			}},
			Postgres: results.Postgres{Version: "17.6", Settings: []results.Setting{{Name: "shared_buffers", Value: "2GB"}}},
			Adapter:  results.Adapter{Name: results.BuiltinAdapter, Version: "1.0.0"},
			Build: results.Build{
				Version: "1.0.0", GoVersion: "go1.26.0", Commit: "abcdef0",
				Modules: []results.Component{{Name: "github.com/jackc/pgx/v5", Version: "v5.13.0"}},
			},
		},
	}
}
