package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
	"flightbench/harness/internal/protocol"
)

// benchFlags are those of bench, which reproduce has too. Each flag is declared
// here alone: the help, the plan file's keys and magefile.go all follow from it.
type benchFlags struct {
	set            *flag.FlagSet
	request        experiment.Request
	plan, out      string
	server, flight string
	clientEngine   string
	serverAddress  netip.Addr
	dryRun         bool
	// fromFile has the flags that the plan file set, and the command line did not.
	fromFile []string
}

func defineBenchFlags(set *flag.FlagSet) *benchFlags {
	f := &benchFlags{set: set}
	r := &f.request
	set.StringVar(&f.plan, "plan", "", "a TOML file that holds any of these flags, and may name several servers and parts; flags win over it")
	set.BoolVar(&f.dryRun, "dryrun", false, "print the resolved plan and its estimated time, and start nothing")
	defineCaseFlags(set, r)
	set.Func("seed", "seed of the data and of the order (default 1 for the data, and a new order)", func(text string) error {
		var seed int
		err := wholeNumber(&seed, 0, 1<<53)(text)
		r.Seed = new(int64(seed))
		return err
	})
	set.Func("timeout", "how long one sample, or a wait for a lock or a silent server, may take (default 10m)", func(text string) (err error) {
		if r.Timeout, err = time.ParseDuration(text); err != nil || r.Timeout <= 0 {
			return errors.New("write a time like 90s or 10m")
		}
		return nil
	})
	set.StringVar(&f.out, "out", "", "a new folder for the run (default: one under "+bench.RunsDir+")")
	set.Func("servercpus", "the server's CPUs, like 2-3 (default: half of the cores, up to 4)", cpuList(&r.ServerLimits.CPUs))
	set.Func("clientcpus", "the clients' CPUs (default: as many other cores)", cpuList(&r.ClientLimits.CPUs))
	set.Func("servermemory", "each server's memory, like 4G (default: 40% of the machine's among them)", memory(&r.ServerLimits.MemoryBytes))
	set.Func("clientmemory", "a client's memory (default: 40% of the machine's)", memory(&r.ClientLimits.MemoryBytes))
	set.Func("runtime", "docker or local (default: docker, or local if no engine is installed)", func(text string) error {
		if r.Runtime = results.Runtime(text); r.Runtime != results.RuntimeDocker && r.Runtime != results.RuntimeLocal {
			return errors.New("choose docker or local")
		}
		return nil
	})
	set.StringVar(&f.server, "server", "", "measure this running server, postgres://user@host:port/database; PGPASSWORD or ~/.pgpass may hold the password")
	set.StringVar(&f.flight, "flight", "", "that server's Flight SQL address, grpc://host:port or grpc+tls://host:port")
	set.StringVar(&f.clientEngine, "clientengine", "", "run the clients on this Docker context or address, with the real network between them and the server")
	set.Func("serveraddress", "with -clientengine: the IP address of the server's machine that the clients reach, and the only one that its ports are published on", func(text string) (err error) {
		if f.serverAddress, err = netip.ParseAddr(text); err != nil || f.serverAddress.IsUnspecified() {
			return errors.New("give one IP address of the server's machine")
		}
		return nil
	})
	defineServerFlags(set, &r.Server)
	return f
}

// defineCaseFlags declares what each part of a plan file can say for itself.
func defineCaseFlags(set *flag.FlagSet, r *experiment.Request) {
	set.StringVar(&r.Workloads, "workloads", "", fmt.Sprintf("%s or a folder (default %s); each may carry sizes, as in NAME:1:10M",
		strings.Join(workload.Builtins(), ", "), experiment.DefaultWorkloads))
	set.StringVar(&r.Sizes, "sizes", "", "values of :rows, for workloads that carry no sizes (default "+experiment.DefaultSizes+")")
	set.StringVar(&r.Clients, "clients", "", "any of "+strings.Join(experiment.ClientNames(), ", ")+" (default: all that apply), a folder with a Dockerfile, or an image")
	set.Func("network", "any of loopback (the default), unix, lan, wan, or a round trip and a rate like 5ms/500Mbit", listOf(&r.Networks, experiment.ParseNetwork))
	set.Func("tls", "off (the default), on or both, as in off,on: encrypt for all clients alike", listOf(&r.TLS, onOrOff))
	set.Func("connections", "measure throughput and latency under load from so many, like 1,8,32", listOf(&r.Connections, count(experiment.MostConnections)))
	set.Func("rate", "send so many queries a second in all, and time each from when it was due, like 100,1000", listOf(&r.Rates, count(experiment.HighestRate)))
	set.Func("pinning", "apart (the default), shared or both: with shared, server and clients each run on the CPUs of both", listOf(&r.SharedCPUs, isShared))
	set.Func("rounds", fmt.Sprintf("samples of each client in each case (default %d)", experiment.DefaultRounds), wholeNumber(&r.Rounds, 1, results.MaxRounds))
}

// defineServerFlags declares what each server of a plan file can say for itself.
func defineServerFlags(set *flag.FlagSet, server *results.Server) {
	defineBuildFlags(set, &server.Postgres, &server.Base)
	set.StringVar(&server.Image, "image", "", "measure this image of PostgreSQL with an arrow_flight_sql library")
	set.Func("adapter", "what to call an adapter that does not name itself, such as apache or apache@0.1.0", func(text string) error {
		server.Adapter = strings.ToLower(text)
		switch name, version, versioned := strings.Cut(server.Adapter, "@"); {
		case name == results.BuiltinAdapter:
			return errors.New("that adapter names itself")
		case versioned && (name == "" || version == ""):
			return errors.New("write a name and a version like apache@0.1.0")
		}
		return nil
	})
	set.Func("set", "settings of the server or the adapter, like work_mem=256MB,huge_pages=on; they win over flightbench's own", func(text string) error {
		settings, err := experiment.ParseSettings(text)
		server.Settings = experiment.Override(server.Settings, settings)
		return err
	})
}

// conflicts lists, for a flag, those that make no sense beside it.
var conflicts = []struct {
	flag   string
	others []string
	reason string
}{
	{"server", []string{"image", "servercpus", "servermemory"}, "that server is already running"},
	{"runtime=local", []string{"image", "base"}, "the local runtime uses no images"},
	{"runtime=local", []string{"servermemory", "clientmemory"}, "the local runtime cannot cap memory"},
}

func (f *benchFlags) given(name string) (found bool) {
	if name == "runtime=local" {
		return f.request.Runtime == results.RuntimeLocal
	}
	f.set.Visit(func(set *flag.Flag) { found = found || set.Name == name })
	return found
}

// read adds the plan file to the flags, checks them against each other, and
// returns the request and the running server.
func (f *benchFlags) read() (experiment.Request, protocol.Server, error) {
	var parts []planTable
	if f.plan != "" {
		var err error
		if parts, err = f.readPlanFile(); err != nil {
			return experiment.Request{}, protocol.Server{}, fmt.Errorf("%s: %w", f.plan, err)
		}
	}
	for _, conflict := range conflicts {
		for _, other := range conflict.others {
			if f.given(conflict.flag) && f.given(other) {
				return experiment.Request{}, protocol.Server{}, fmt.Errorf("-%s does not go with -%s: %s", other, conflict.flag, conflict.reason)
			}
		}
	}
	// An unset shell variable must not turn into a default.
	for _, name := range []string{"plan", "workloads", "sizes", "clients", "out", "image", "base", "server", "flight", "clientengine"} {
		if f.given(name) && f.set.Lookup(name).Value.String() == "" {
			return experiment.Request{}, protocol.Server{}, fmt.Errorf("-%s is empty: give it a value, or leave it out", name)
		}
	}
	if f.request.Apart = f.given("clientengine"); f.request.Apart != f.given("serveraddress") {
		return experiment.Request{}, protocol.Server{}, errors.New("-clientengine and -serveraddress go together: the first is where the clients run, and the second where they find the server")
	}
	server, err := externalServer(f.server, f.flight)
	if f.server != "" {
		f.request.Server.Origin = results.Running
	}
	if err != nil {
		return experiment.Request{}, protocol.Server{}, err
	}
	request := f.request
	for i, table := range parts {
		part, err := f.readPart(table)
		if err != nil {
			return experiment.Request{}, protocol.Server{}, fmt.Errorf("%s: part %d: %w", f.plan, i+1, err)
		}
		request.Parts = append(request.Parts, part)
	}
	return request, server, nil
}

// defineFlavour leaves Postgres 0 unless it is given.
func defineFlavour(set *flag.FlagSet) *build.Flavour {
	flavour := new(build.Flavour)
	defineBuildFlags(set, &flavour.Postgres, &flavour.Base)
	return flavour
}

func defineBuildFlags(set *flag.FlagSet, postgres *int, base *string) {
	set.Func("postgres", "PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base", wholeNumber(postgres, build.OldestPostgres, build.NewestPostgres))
	set.StringVar(base, "base", "", "a Debian or Ubuntu image to build on, whose apt offers that version")
}

func orDefault(flavour *build.Flavour) build.Flavour {
	return build.Flavour{Postgres: cmp.Or(flavour.Postgres, build.DefaultPostgres), Base: flavour.Base}
}
