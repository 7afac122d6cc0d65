package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"strings"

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
	set *flag.FlagSet
	// request has what the command line asks for. fileKeys are the flags of a request that the top of the plan file
	// gives. They stay out of set, so that Resolve can rank the two sources.
	request  experiment.Request
	fileKeys []string

	plan, out, label string
	server, flight   string
	clientEngine     string
	serverAddress    netip.Addr
	dryRun, profile  bool
}

func defineBenchFlags(set *flag.FlagSet) *benchFlags {
	f := &benchFlags{set: set}
	defineRequestFlags(set, &f.request)
	set.StringVar(&f.plan, "plan", "",
		"a TOML file that holds any of these flags, and may name several servers and parts; flags win over it")
	set.BoolVar(&f.dryRun, "dryrun", false, "print the resolved plan and its estimated time, and start nothing")
	set.StringVar(&f.out, "out", "", "a new folder for the run (default: one under "+bench.RunsDir+")")
	set.BoolVar(&f.profile, "profile", false,
		"store CPU profiles of the clients and the server, from an extra sample that enters no figure")
	set.Func("label", "a short name for the run, which reports and comparisons show", label(&f.label))
	set.StringVar(&f.server, "server", "", "measure this running server, postgres://user@host:port/database; "+
		"PGPASSWORD or ~/.pgpass may hold the password")
	set.StringVar(&f.flight, "flight", "", "that server's Flight SQL address, grpc://host:port or grpc+tls://host:port")
	set.StringVar(&f.clientEngine, "clientengine", "",
		"run the clients on this Docker context or address, with the real network between them and the server")
	set.Func("serveraddress", "with -clientengine: the IP address of the server's machine that the clients reach, "+
		"and the only address that its ports are published on", ipAddress(&f.serverAddress))
	return f
}

// defineRequestFlags declares the flags that decide the plan.
func defineRequestFlags(set *flag.FlagSet, r *experiment.Request) {
	defineCaseFlags(set, r)
	defineServerFlags(set, &r.Server)
	set.StringVar(&r.Against, "against", "",
		"also measure the adapter of this git revision, like main, in the same rounds")
	set.Func("seed", "seed of the data and of the order (default 1 for the data, and a new order)", seed(&r.Seed))
	set.Func("timeout", "how long one sample, or a wait for a lock or a silent server, may take (default 10m)",
		duration(&r.Timeout))
	set.Func("servercpus", "the server's CPUs, like 2-3 (default: half of the cores, up to 4)",
		cpuList(&r.ServerResources.CPUs))
	set.Func("clientcpus", "the clients' CPUs (default: as many other cores)", cpuList(&r.ClientResources.CPUs))
	set.Func("servermemory", "each server's memory, like 4G (default: 40% of the machine's among them)",
		memory(&r.ServerResources.MemoryBytes))
	set.Func("clientmemory", "a client's memory (default: 40% of the machine's)", memory(&r.ClientResources.MemoryBytes))
	set.Func("runtime", "docker or local (default: docker, or local if no engine is installed)", runtimeName(&r.Runtime))
}

// defineCaseFlags declares what each part of a plan file can say for itself.
func defineCaseFlags(set *flag.FlagSet, r *experiment.Request) {
	set.StringVar(&r.Workloads, "workloads", "",
		fmt.Sprintf("%s, a folder or an SQL file (default %s); each may carry sizes, as in NAME:1:10M",
			strings.Join(workload.Builtins(), ", "), experiment.DefaultWorkloads))
	set.StringVar(&r.Sizes, "sizes", "",
		"values of :rows, for workloads that carry no sizes (default "+experiment.DefaultSizes+")")
	set.StringVar(&r.Clients, "clients", "", "any of "+strings.Join(experiment.ClientNames(), ", ")+
		", a folder with a Dockerfile, or an image (-dryrun shows the default)")
	r.Conditions = experiment.ConditionValues{}
	for _, condition := range results.AllConditions() {
		set.Func(condition.Name, condition.Help, conditionValues(r.Conditions, condition))
	}
	set.Func("rounds", fmt.Sprintf("samples of each client in each case (default %d)", experiment.DefaultRounds),
		wholeNumber(&r.Rounds, 1, results.MaxRounds))
}

// defineServerFlags declares what each server of a plan file can say for itself.
func defineServerFlags(set *flag.FlagSet, server *results.Server) {
	defineBuildFlags(set, &server.Postgres, &server.Base)
	set.StringVar(&server.Image, "image", "", "measure this image of PostgreSQL with an arrow_flight_sql library")
	set.StringVar(&server.Revision, "revision", "", "build the adapter of this git revision, like main or v2.0.0")
	set.Func("adapter", "what to call an adapter that does not name itself, such as apache or apache@0.1.0",
		func(value string) error {
			server.Adapter = strings.ToLower(value)
			switch name, version, versioned := strings.Cut(server.Adapter, "@"); {
			case name == results.BuiltinAdapter:
				return errors.New("that adapter names itself")
			case versioned && (name == "" || version == ""):
				return errors.New("write a name and a version like apache@0.1.0")
			}
			return nil
		})
	set.Func("set", "settings of the server or the adapter, like work_mem=256MB,huge_pages=on; "+
		"they win over flightbench's own", func(value string) error {
		settings, err := experiment.ParseSettings(value)
		server.Settings = experiment.Override(server.Settings, settings)
		return err
	})
}

// given reports whether the command line or the top of the plan file has a flag.
func (f *benchFlags) given(name string) bool {
	return isSet(f.set, name) || slices.Contains(f.fileKeys, name)
}

func isSet(flags *flag.FlagSet, name string) (found bool) {
	flags.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

// read adds the plan file to the flags, and returns what both ask for and the running server's address.
func (f *benchFlags) read() (sources experiment.Sources, server protocol.Server, err error) {
	if f.plan != "" {
		if sources.File, err = f.readPlanFile(); err != nil {
			return sources, server, fmt.Errorf("%s: %w", f.plan, err)
		}
	}
	if f.given("clientengine") != f.given("serveraddress") {
		return sources, server, errors.New("-clientengine and -serveraddress go together: " +
			"the first is where the clients run, and the second where they find the server")
	}
	sources.Flags = f.request
	sources.Flags.RemoteClients = f.clientEngine != ""
	if f.server != "" {
		sources.Flags.Server.Origin = results.Running
	}
	server, err = externalServer(f.server, f.flight)
	return sources, server, err
}

// defineFlavour leaves Postgres 0 unless it is given.
func defineFlavour(set *flag.FlagSet) *build.Flavour {
	flavour := new(build.Flavour)
	defineBuildFlags(set, &flavour.Postgres, &flavour.Base)
	return flavour
}

func defineBuildFlags(set *flag.FlagSet, postgres *int, base *string) {
	set.Func("postgres", "PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base",
		wholeNumber(postgres, build.OldestPostgres, build.NewestPostgres))
	set.StringVar(base, "base", "", "a Debian or Ubuntu image to build on, whose apt offers that version")
}

func orDefault(flavour *build.Flavour) build.Flavour {
	return build.Flavour{Postgres: cmp.Or(flavour.Postgres, build.DefaultPostgres), Base: flavour.Base}
}
