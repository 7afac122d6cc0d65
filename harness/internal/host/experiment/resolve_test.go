package experiment

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/docker/go-units"

	"flightbench/harness/internal/host/results"
)

func mustResolve(t *testing.T, from Sources) Spec {
	t.Helper()
	spec, err := Resolve(t.Context(), from)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// frozenReference is a real run of release 1.1.0.
func frozenReference(t *testing.T) Reference {
	t.Helper()
	run, err := results.Open("../results/testdata/format2")
	if err != nil {
		t.Fatal(err)
	}
	return Reference{Record: run.Record, Cases: run.Plan.Cases}
}

func TestEachSourceWinsOverTheNext(t *testing.T) {
	asking := func(n int) Request {
		return Request{
			Rounds: n, Sizes: fmt.Sprint(n), Conditions: ConditionValues{"connections": {fmt.Sprint(n)}},
			Server: results.Server{Settings: []results.Setting{{Name: "work_mem", Value: fmt.Sprint(n)}}},
		}
	}
	cases := []results.Case{{Workload: "integer", Rows: 5, Conditions: results.Conditions{Connections: 5}}}
	recorded := results.Plan{Rounds: 5, Servers: []results.Server{asking(5).Server}}
	from := Sources{asking(2), asking(4), Reference{Record: results.Record{Plan: recorded}, Cases: cases}}
	from.File.Parts, from.File.Servers = []Request{asking(3)}, []results.Server{asking(3).Server}
	for i, withdraw := range []func(){
		func() { from.Flags = Request{} },
		func() { from.File.Parts, from.File.Servers = nil, nil },
		func() { from.File = Request{} },
		func() {},
	} {
		p := mustResolve(t, from).unfitted
		c := p.Cases[0]
		got := fmt.Sprintf("%d %d %d %s", p.RoundsOf(c), c.Rows, c.Connections, p.Servers[0].Settings[0].Value)
		if want := fmt.Sprintf("%d %[1]d %[1]d %[1]d", i+2); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		withdraw()
	}
}

func TestEveryFieldOfARequestHasItsPrecedence(t *testing.T) {
	resources := results.Resources{CPUs: "1", MemoryBytes: 1}
	full := Request{
		Workloads: "w", Sizes: "1", Clients: "c", WorkloadsDir: "a", ClientsDir: "b", Rounds: 1, Seed: new(int64(1)),
		Conditions: ConditionValues{"tls": {"on"}}, Timeout: time.Second, Runtime: results.RuntimeLocal, RemoteClients: true,
		ServerResources: resources, ClientResources: resources, Server: results.Server{Postgres: 15}, Against: "main",
	}
	for field, value := range reflect.ValueOf(Request{}.over(full)).Fields() {
		// Only a plan file has parts and servers, so they compete with nothing.
		if value.IsZero() && field.Name != "Parts" && field.Name != "Servers" {
			t.Errorf("a plan file's %s is lost", field.Name)
		}
	}
}

func TestTheRecordedPackageIsAskedForOnlyWithItsMajorVersion(t *testing.T) {
	for postgres, want := range map[int]string{0: "17.12-0+deb13u1", 17: "17.12-0+deb13u1", 15: ""} {
		flags := Request{Server: results.Server{Postgres: postgres}}
		spec := mustResolve(t, Sources{Flags: flags, Reference: frozenReference(t)})
		if got := spec.Servers(results.RuntimeDocker)[0].PackageVersion; got != want {
			t.Errorf("-postgres=%d asks for %q", postgres, got)
		}
		if got := spec.Servers(results.RuntimeLocal)[0]; got.Postgres != postgres || got.PackageVersion != "" {
			t.Errorf("the local runtime is asked for %+v", got)
		}
	}
}

func TestABundleRefusesOtherServers(t *testing.T) {
	reference := frozenReference(t)
	reference.Bundled = true
	for _, from := range []Sources{
		{Flags: Request{Against: "main"}},
		{Flags: Request{Runtime: results.RuntimeLocal}},
		{File: Request{Server: results.Server{Postgres: 15}}},
		{File: Request{Servers: []results.Server{{Name: "a"}}}},
	} {
		from.Reference = reference
		if _, err := Resolve(t.Context(), from); err == nil || !strings.Contains(err.Error(), "brings its own servers") {
			t.Errorf("%+v: got %v", from.Flags, err)
		}
	}
}

func TestAStockServerKeepsPostgresSettings(t *testing.T) {
	request := Request{Server: results.Server{Settings: []results.Setting{{Name: "work_mem", Value: "1GB"}}}}
	p, err := makePlan(request, results.Plan{}, machine(2, 1, 8*units.GiB))
	if err != nil {
		t.Fatal(err)
	}
	paths := Paths{Host: "h", Library: "arrow_flight_sql", FlightURI: "u"}
	stock := ServerArguments(p, p.Servers[0], results.Conditions{Config: results.StockConfig}, paths)
	const want = "-c listen_addresses=h -c shared_preload_libraries=arrow_flight_sql -c arrow_flight_sql.uri=u " +
		"-c max_connections=100 -c work_mem=1GB"
	if got := strings.Join(stock, " "); got != want {
		t.Errorf("got %s", got)
	}
	if tuned := ServerArguments(p, p.Servers[0], results.Conditions{}, paths); !slices.Contains(tuned, "jit=off") {
		t.Errorf("a tuned server has %q", tuned)
	}
}

func TestConditionsThatCannotApply(t *testing.T) {
	running := results.Server{Origin: results.Running}
	for want, request := range map[string]Request{
		"cold does not go with -server":  {Server: running, Conditions: ConditionValues{"cache": {"cold"}}},
		"stock does not go with -server": {Server: running, Conditions: ConditionValues{"config": {"stock"}}},
		"a machine each":                 {RemoteClients: true, Conditions: ConditionValues{"pinning": {"shared"}}},
		"a load test warms the cache":    {Conditions: ConditionValues{"cache": {"cold"}, "rate": {"5"}}},
	} {
		if _, err := draft(request, results.Plan{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFlagReplacesOnlyItsOwnConditionOfAPublishedTable(t *testing.T) {
	table := results.Plan{Cases: []results.Case{{
		Workload: "integer", Rows: 1, Clients: []string{"flight", "psql"},
		Conditions: results.Conditions{Network: results.UnixNetwork, Config: results.StockConfig},
	}}}
	for want, request := range map[string]Request{
		"integer 1 (unix, stock server)": {Conditions: ConditionValues{"tls": {"off"}}},
		"integer 1 (TLS, stock server)":  {Conditions: ConditionValues{"tls": {"on"}}},
		"integer 1 (unix)":               {Conditions: ConditionValues{"config": {"tuned"}}},
		"integer 1 (stock server)":       {RemoteClients: true},
		"integer 1":                      {Server: results.Server{Origin: results.Running}},
	} {
		if p, err := draft(request, table); err != nil || caseNames(p) != want || len(p.Cases[0].Clients) != 2 {
			t.Errorf("got %+v, %v; want %s", p.Cases, err, want)
		}
	}
}

func TestSharedBuffersAreReadAsPostgresReadsThem(t *testing.T) {
	for value, want := range map[string]int64{
		"16384": 128 * units.MiB, "512kB": 512 * units.KiB, "1.5 GB": 1536 * units.MiB, "1048576B": units.MiB, "lots": 0,
	} {
		got, given := givenBuffers(results.Server{Settings: []results.Setting{{Name: "shared_buffers", Value: value}}})
		if given != (want > 0) || given && got != want {
			t.Errorf("%s: got %d, %t", value, got, given)
		}
	}
}
