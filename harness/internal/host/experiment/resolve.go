package experiment

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"flightbench/harness/internal/host/results"
)

// What a run measures unless told otherwise.
const (
	DefaultWorkloads = "integer"
	DefaultSizes     = "100K,1M,10M"
	DefaultRounds    = 10
	DefaultTimeout   = 10 * time.Minute
)

// Sources are all that has a say in a run, the strongest first.
type Sources struct {
	Flags, File Request
	Reference   Reference
}

// A Spec is what a run is to measure, before the runtime and the machines are known. It does not change.
type Spec struct {
	// unfitted lacks the CPUs, the memory, and each version of PostgreSQL that the user left open.
	unfitted results.Plan
	// imageServers are its servers as Docker builds them, each with a version.
	imageServers   []results.Server
	server, client demand
	untrusted      bool
}

// Resolve decides every value of a run that does not depend on the machine. A flag wins over a part or a
// server of the plan file, which wins over the top of that file, then the reference, and then the default.
func Resolve(ctx context.Context, from Sources) (Spec, error) {
	flags, file, reference := from.Flags, from.File, from.Reference
	asked, recorded := flags.over(file), reference.Record.Plan
	if err := checkConflicts(asked); err != nil {
		return Spec{}, err
	}
	p := results.Plan{
		Rounds:         cmp.Or(asked.Rounds, recorded.Rounds, DefaultRounds),
		TimeoutSeconds: cmp.Or(asked.Timeout.Seconds(), recorded.TimeoutSeconds, DefaultTimeout.Seconds()),
		Runtime:        asked.Runtime,
		RemoteClients:  asked.RemoteClients,
	}
	switch {
	case asked.Seed != nil:
		p.Seeds = results.Seeds{Data: *asked.Seed, Order: *asked.Seed}
	case recorded.Rounds > 0: // A table of figures has neither rounds nor seeds.
		p.Seeds = recorded.Seeds
	default: // 2^53 keeps the seed exact in every reader of JSON.
		p.Seeds = results.Seeds{Data: 1, Order: rand.Int64N(1 << 53)}
	}

	if err := checkBundle(asked, file.Servers, reference); err != nil {
		return Spec{}, err
	}
	for _, server := range file.Servers {
		p.Servers = append(p.Servers, serverOver(flags.Server, serverOver(server, file.Server)))
	}
	if len(p.Servers) == 0 {
		inherited, err := inheritedServers(reference, asked)
		if err != nil {
			return Spec{}, err
		}
		for _, server := range inherited {
			p.Servers = append(p.Servers, serverOver(asked.Server, server))
		}
	}
	var err error
	if p.Servers, err = completeServers(ctx, p.Servers, asked); err != nil {
		return Spec{}, err
	}

	parts := []Request{asked}
	if len(file.Parts) > 0 {
		parts = nil
		for _, part := range file.Parts {
			parts = append(parts, flags.over(part.over(file)))
		}
	}
	if err := addParts(ctx, &p, parts, reference); err != nil {
		return Spec{}, err
	}

	sizes := SizesOf(reference.Record)
	return Spec{
		unfitted:     p,
		imageServers: withVersions(p.Servers, reference.Record),
		server:       demand{asked.ServerResources, recorded.ServerResources, sizes.ServerCores},
		client:       demand{asked.ClientResources, recorded.ClientResources, sizes.ClientCores},
		untrusted:    runsStoredCode(p, recorded),
	}, nil
}

// SpecOf returns the Spec of a stored plan, which leaves nothing open.
func SpecOf(p results.Plan) Spec {
	return Spec{
		unfitted: p, imageServers: p.Servers,
		server: demand{given: p.ServerResources}, client: demand{given: p.ClientResources},
	}
}

// Runtime is empty unless the user chose one.
func (s Spec) Runtime() results.Runtime { return s.unfitted.Runtime }

// RemoteClients reports whether the clients run on another machine than the servers.
func (s Spec) RemoteClients() bool { return s.unfitted.RemoteClients }

// Clients returns every client that the run may use.
func (s Spec) Clients() []results.Client { return slices.Clone(s.unfitted.Clients) }

// Servers returns the servers for a runtime. The local runtime takes what is installed, so there a
// version of PostgreSQL is 0 unless the user gave it.
func (s Spec) Servers(runtime results.Runtime) []results.Server {
	if runtime == results.RuntimeLocal {
		return slices.Clone(s.unfitted.Servers)
	}
	return slices.Clone(s.imageServers)
}

// Packages returns the Debian packages that the workloads need on the server.
func (s Spec) Packages() []string {
	var names []string
	for _, w := range s.unfitted.Workloads {
		names = append(names, w.Packages...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Untrusted reports whether the run takes from a stored run anything that can run commands.
func (s Spec) Untrusted() bool { return s.untrusted }

// runsStoredCode looks for a psql script or a server's settings.
func runsStoredCode(p, recorded results.Plan) bool {
	return slices.ContainsFunc(p.Workloads, func(w results.Workload) bool { return w.Custom && w.Folder == "" }) ||
		slices.ContainsFunc(recorded.Servers, func(server results.Server) bool { return len(server.Settings) > 0 })
}

// checkConflicts refuses flags that make no sense together.
func checkConflicts(asked Request) error {
	running, local := asked.Server.Origin == results.Running, asked.Runtime == results.RuntimeLocal
	switch {
	case running && asked.ServerResources != results.Resources{}:
		return errors.New("-servercpus or -servermemory does not go with -server: that server is already running")
	case local && asked.ServerResources.MemoryBytes+asked.ClientResources.MemoryBytes > 0:
		return errors.New("-servermemory or -clientmemory does not go with -runtime=local, which cannot cap memory")
	case asked.RemoteClients && (running || local):
		return errors.New("-clientengine needs a server that flightbench starts in a container: " +
			"with -server, set DOCKER_HOST to place the clients")
	}
	return nil
}
