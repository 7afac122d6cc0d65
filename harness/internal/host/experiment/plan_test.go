package experiment

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/docker/go-units"
	"pgregory.net/rapid"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
)

// machine numbers its CPUs as Linux does on x86: siblings are a core count apart.
func machine(cores, threads int, memory int64) probe.MachineInfo {
	survey := probe.MachineInfo{Machine: results.Machine{MemoryBytes: memory}}
	for core := range cores {
		var siblings []int
		for thread := range threads {
			siblings = append(siblings, core+thread*cores)
		}
		survey.Cores = append(survey.Cores, probe.Core{CPUs: siblings})
	}
	return survey
}

// resolve takes a request's servers for those of a plan file, and the rest for flags.
func resolve(request Request, recorded results.Plan) (Spec, error) {
	reference := Reference{Record: results.Record{Plan: recorded}, Cases: recorded.Cases}
	return Resolve(context.Background(), Sources{request, Request{Servers: request.Servers}, reference})
}

func draft(request Request, recorded results.Plan) (results.Plan, error) {
	spec, err := resolve(request, recorded)
	return spec.unfitted, err
}

func makePlan(request Request, recorded results.Plan, on ...probe.MachineInfo) (results.Plan, error) {
	spec, err := resolve(request, recorded)
	if err != nil {
		return results.Plan{}, err
	}
	return spec.Fit(spec.OnDocker(on...))
}

func caseNames(p results.Plan) string {
	var names []string
	for _, c := range p.Cases {
		names = append(names, c.ID().String())
	}
	return strings.Join(names, ", ")
}

func ownFolder(t *testing.T, name string, files ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(dir, file), fmt.Appendf(nil, "SELECT '%s' LIMIT :rows", dir),
			0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestCases(t *testing.T) {
	recorded := results.Plan{
		Cases:     []results.Case{{Workload: "string", Rows: 5}, {Workload: "a,b:c", Rows: 7}},
		Workloads: []results.Workload{{Name: "a,b:c", Custom: true, Query: "SELECT 1", Prepare: "SELECT 2"}},
	}
	linked := results.Plan{Cases: []results.Case{{Workload: "string", Rows: 5,
		Conditions: results.Conditions{Network: "wan", TLS: true}}}}
	fixed := ownFolder(t, "fixed")
	if err := os.WriteFile(filepath.Join(fixed, workload.QueryFile), []byte("SELECT 1"), 0o644); err != nil {
		t.Fatal(err)
	}
	loading := ownFolder(t, "loading", workload.QueryFile, workload.PrepareFile)
	for _, test := range []struct {
		request  Request
		recorded results.Plan
		want     string
	}{
		{Request{}, results.Plan{}, "integer 100K, integer 1M, integer 10M"},
		{Request{Workloads: "integer:1:10M, wide,integer:1", Sizes: "1k"}, results.Plan{}, "integer 1, integer 10M, wide 1K"},
		{Request{Workloads: loading + ":1:2"}, results.Plan{}, "loading 1, loading 2"},
		{Request{Workloads: ownFolder(t, "evens", workload.QueryFile), Sizes: "1K,10K"}, results.Plan{},
			"evens 1K, evens 10K"},
		{Request{Workloads: fixed + ":1:2"}, results.Plan{}, "fixed"},
		{Request{Sizes: "1,2", Conditions: ConditionValues{"network": {"loopback", "lan"}, "tls": {"off", "on"}}},
			results.Plan{},
			"integer 1, integer 1 (lan), integer 1 (TLS), integer 1 (lan, TLS), " +
				"integer 2, integer 2 (lan), integer 2 (TLS), integer 2 (lan, TLS)"},
		{Request{Sizes: "9"}, linked, "string 9 (wan, TLS)"},
		{Request{Conditions: ConditionValues{"network": {"loopback"}}}, linked, "string 5 (TLS)"},
		{Request{Server: results.Server{Origin: results.Running}}, linked, "string 5"},
		{Request{}, recorded, "string 5, a,b:c 7"},
		{Request{Sizes: "9"}, recorded, "string 9, a,b:c 9"},
		{Request{Workloads: "string"}, recorded, "string 5"},
	} {
		if p, err := draft(test.request, test.recorded); err != nil || caseNames(p) != test.want {
			t.Errorf("%+v: got %q, %v; want %q", test.request, caseNames(p), err, test.want)
		}
	}
}

func TestClientsThatOnlyReadAreSkippedForInserts(t *testing.T) {
	p, err := draft(Request{Workloads: "insert-integer:1:2,integer:1", Clients: "floor,Flight"}, results.Plan{})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(p.Cases[1].Clients, []string{"flight"}) ||
		!slices.Equal(p.Cases[2].Clients, []string{"flight", "floor"}) {
		t.Errorf("cases: %+v", p.Cases)
	}
	if len(p.Skipped) != 1 || p.Skipped[0].Client != "floor" {
		t.Errorf("skipped: %+v", p.Skipped)
	}
}

func TestRefusals(t *testing.T) {
	twins := ownFolder(t, "twin", workload.QueryFile) + "," + ownFolder(t, "twin", workload.QueryFile)
	for want, request := range map[string]Request{
		`"10X"`:                {Sizes: "10X"},
		"write 1,000,000 as":   {Sizes: "1,000,000"},
		"no size":              {Sizes: ","},
		"names no workload":    {Workloads: ","},
		`unknown workload "x"`: {Workloads: "x:1"},
		"two different":        {Workloads: twins},
		`unknown client "odb"`: {Clients: "odb"},
		"none of these":        {Workloads: "insert-string", Clients: "wire"},
		"has no CPU 9":         {ServerResources: results.Resources{CPUs: "0,9"}},
		"-clientmemory=64MiB":  {ClientResources: results.Resources{MemoryBytes: 64 * units.MiB}},
		"-servermemory=600MiB": {ServerResources: results.Resources{MemoryBytes: 600 * units.MiB}},
		"each of 9 servers":    {Servers: make([]results.Server, 9)},
		"shared_buffers of 2GiB": {Server: results.Server{Settings: []results.Setting{{Name: "shared_buffers",
			Value: "2GB"}}}, ServerResources: results.Resources{MemoryBytes: 2 * units.GiB}},
		"how the clients reach": {Server: results.Server{Settings: []results.Setting{{Name: "port", Value: "1"}}}},
		"measured alone":        {Servers: make([]results.Server, 2), Server: results.Server{Origin: results.Running}},
		"the real network": {Conditions: ConditionValues{"network": {"lan"}},
			Server: results.Server{Origin: results.Running}},
		"no TLS on a Unix":     {Conditions: ConditionValues{"network": {"unix"}, "tls": {"on"}}},
		"the machine has 8GiB": {Sizes: "9000000000G"},
	} {
		if _, err := makePlan(request, results.Plan{}, machine(4, 1, 8*units.GiB)); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", request, err, want)
		}
	}
}

func TestAStoredSeedOfZeroIsKept(t *testing.T) {
	if p, err := draft(Request{}, results.Plan{Rounds: 3}); err != nil || p.Seeds != (results.Seeds{}) || p.Rounds != 3 {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestStoredWorkloadNameIsNeverAPath(t *testing.T) {
	dir := ownFolder(t, "private", workload.QueryFile)
	if p, err := draft(Request{}, results.Plan{Cases: []results.Case{{Workload: dir, Rows: 1}}}); err == nil {
		t.Errorf("the folder was read: %+v", p.Workloads)
	}
}

func TestChosenCPUs(t *testing.T) {
	twoEach := results.Plan{ServerResources: results.Resources{CPUs: "40-41"},
		ClientResources: results.Resources{CPUs: "42-43"}}
	for _, test := range []struct {
		cores, threads int
		server         string
		recorded       results.Plan
		want           string
	}{
		{1, 1, "", results.Plan{}, "0 | 0"},
		{1, 2, "", results.Plan{}, "0 | 1"},
		{2, 1, "", results.Plan{}, "0 | 1"},
		{2, 2, "", results.Plan{}, "0,2 | 1,3"},
		{12, 1, "", results.Plan{}, "1-4 | 5-8"},
		{2, 2, "1", results.Plan{}, "1 | 0,2"},
		{12, 1, "", twoEach, "1-2 | 3-4"},
		{2, 1, "", twoEach, "0 | 1"},
	} {
		p, err := makePlan(Request{ServerResources: results.Resources{CPUs: test.server}}, test.recorded,
			machine(test.cores, test.threads, 8*units.GiB))
		if got := p.ServerResources.CPUs + " | " + p.ClientResources.CPUs; err != nil || got != test.want {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}

func TestDefaultsFitAnyMachineThatTheyAccept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		memory := rapid.Int64Range(2*units.GiB, units.TiB).Draw(t, "memory")
		on := machine(rapid.IntRange(2, 64).Draw(t, "cores"), rapid.IntRange(1, 4).Draw(t, "threads"), memory)
		p, err := makePlan(Request{}, results.Plan{}, on)
		if err != nil {
			t.Fatal(err)
		}
		var env results.Environment
		DescribePlacement(&env, CPUs(p.ServerResources), CPUs(p.ClientResources), on)
		if env.SharedCores || env.CPUsOverlap || p.ServerResources.MemoryBytes+p.ClientResources.MemoryBytes > memory {
			t.Fatalf("server %+v, client %+v", p.ServerResources, p.ClientResources)
		}
	})
}

func TestTheUsersSettingsWin(t *testing.T) {
	given, err := ParseSettings("Work_Mem = 256MB,jit=on,search_path=a, b,DateStyle='ISO, DMY'," +
		"shared_preload_libraries=auto_explain")
	if err != nil {
		t.Fatal(err)
	}
	inFile := []results.Server{{Name: "a",
		Settings: []results.Setting{{Name: "work_mem", Value: "1MB"}, {Name: "fsync", Value: "off"}}}}
	p, err := makePlan(Request{Servers: inFile, Server: results.Server{Settings: given}}, results.Plan{},
		machine(2, 1, 8*units.GiB))
	if err != nil {
		t.Fatal(err)
	}
	arguments := ServerArguments(p, p.Servers[0], results.Conditions{}, Paths{Library: "arrow_flight_sql"})
	for _, want := range []string{"work_mem=256MB", "jit=on", "fsync=off", "search_path=a, b", "datestyle=ISO, DMY",
		"shared_preload_libraries=auto_explain,arrow_flight_sql"} {
		name, _, _ := strings.Cut(want, "=")
		got := slices.DeleteFunc(slices.Clone(arguments), func(a string) bool { return !strings.HasPrefix(a, name+"=") })
		if !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStoredRunChoosesNoImageAndPassesNoSQLAsOurs(t *testing.T) {
	recorded := results.Plan{
		Rounds: 1, Cases: []results.Case{{Workload: "integer", Rows: 1}},
		Servers:   []results.Server{{Origin: results.FromImage, Image: "theirs"}},
		Workloads: []results.Workload{{Name: "integer", Prepare: "SELECT 2", Query: "SELECT 1"}},
	}
	p, err := draft(Request{}, recorded)
	if err != nil || p.Servers[0].Image != "" || p.Workloads[0].Query != "SELECT 1" || !runsStoredCode(p, recorded) {
		t.Errorf("got %+v, %v", p, err)
	}
	recorded.Workloads[0].RowsLost = true
	if _, err := draft(Request{}, recorded); err == nil || !strings.Contains(err.Error(), "say what :rows was") {
		t.Errorf("got %v", err)
	}
}

func TestTheUsersOwnSQLIsNotTakenForAStoredRuns(t *testing.T) {
	dir := ownFolder(t, "mine", workload.QueryFile)
	for _, location := range []string{dir, filepath.Join(dir, workload.QueryFile)} {
		if spec, err := resolve(Request{Workloads: location}, results.Plan{}); err != nil || spec.Untrusted() {
			t.Errorf("%s is not trusted: %v", location, err)
		}
	}
}

func TestLoad(t *testing.T) {
	request := Request{Workloads: "lookup:1K", Conditions: ConditionValues{"connections": {"1", "200"}, "rate": {"50"}}}
	p, err := makePlan(request, results.Plan{}, machine(2, 1, 8*units.GiB))
	if err != nil || caseNames(p) != "lookup 1K (1 connection, 50/s), lookup 1K (200 connections, 50/s)" ||
		fmt.Sprint(p.Cases[0].Clients) != "[flight libpq pgx copy]" {
		t.Fatalf("got %+v, %v", p.Cases, err)
	}
	arguments := ServerArguments(p, p.Servers[0], results.Conditions{}, Paths{})
	if !slices.Contains(arguments, "max_connections=421") || p.ServerResources.MemoryBytes < 200*serverConnection {
		t.Errorf("got %q in %s", arguments, Bytes(p.ServerResources.MemoryBytes))
	}
	request.Workloads = "wide:100K"
	if _, err := makePlan(request, results.Plan{}, machine(2, 1, 8*units.GiB)); err == nil ||
		!strings.Contains(err.Error(), "200 connections") {
		t.Errorf("200 results of 70 MB fit in 8 GiB: %v", err)
	}
}

func TestCompressionRunsByDefaultOnlyOverALink(t *testing.T) {
	for want, request := range map[string]Request{
		"false true": {Conditions: ConditionValues{"network": {"loopback", "lan"}}},
		"true true":  {Conditions: ConditionValues{"network": {"loopback", "lan"}}, Clients: "flight-compressed"},
	} {
		request.Sizes = "1"
		p, err := draft(request, results.Plan{})
		compresses := func(c results.Case) bool { return slices.Contains(c.Clients, "flight-compressed") }
		if got := fmt.Sprint(compresses(p.Cases[0]), compresses(p.Cases[1])); got != want || err != nil {
			t.Errorf("%+v: got %s, %v", request, got, err)
		}
	}
}

func TestAUsersClients(t *testing.T) {
	folder := ownFolder(t, "psql", "Dockerfile")
	p, err := draft(Request{Clients: "me/jdbc:17," + folder + ",PGX"}, results.Plan{})
	if err != nil || fmt.Sprint(p.Cases[0].Clients) != "[pgx jdbc own-psql]" || p.Clients[1].Image != "me/jdbc:17" ||
		p.Clients[2].Class != results.UnknownClass {
		t.Errorf("got %+v, %v", p.Clients, err)
	}
	for clients, want := range map[string]string{"./none": "not a folder with a Dockerfile",
		"a/x,b/x": "two clients are named"} {
		if _, err := draft(Request{Clients: clients}, results.Plan{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", clients, err)
		}
	}
	if p, err := draft(Request{},
		results.Plan{Cases: []results.Case{{Workload: "integer", Rows: 1, Clients: []string{folder}}}}); err == nil {
		t.Errorf("a stored run chose a folder to build: %+v", p.Clients)
	}
}

func TestTwoMachinesAreFittedEachByItself(t *testing.T) {
	request := Request{RemoteClients: true, Sizes: "100M"}
	p, err := makePlan(request, results.Plan{}, machine(16, 1, 5*units.GiB), machine(2, 1, 5*units.GiB))
	if err != nil || p.ServerCores != 4 || p.ClientCores != 1 ||
		p.ServerResources.MemoryBytes+p.ClientResources.MemoryBytes < 8*units.GiB {
		t.Errorf("got %+v and %+v, %v", p.ServerResources, p.ClientResources, err)
	}
	_, err = makePlan(request, results.Plan{}, machine(2, 1, 5*units.GiB), machine(2, 1, 4*units.GiB))
	if err == nil || !strings.Contains(err.Error(), "the clients' machine") {
		t.Errorf("got %v", err)
	}
}
