package experiment

import (
	"strings"
	"testing"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// A cluster is a run of like cores, whose siblings are numbered side by side.
type cluster struct{ cores, threads, kind, node int }

func processor(clusters ...cluster) (survey probe.MachineInfo) {
	cpu := 0
	for _, c := range clusters {
		for range c.cores {
			core := probe.Core{Kind: c.kind, Socket: c.node, Node: c.node}
			for range c.threads {
				core.CPUs, cpu = append(core.CPUs, cpu), cpu+1
			}
			survey.Cores = append(survey.Cores, core)
		}
	}
	return survey
}

func placed(machine probe.MachineInfo, server, client side) (cpus string, warnings []string) {
	place(machine.Cores, &server, &client)
	var env results.Environment
	DescribePlacement(&env, server.cpus, client.cpus, machine)
	return server.cpus.String() + " | " + client.cpus.String(), summary.PlacementWarnings(env)
}

func TestPlacementOnRealProcessors(t *testing.T) {
	var (
		i7_1255U  = processor(cluster{2, 2, 0, 0}, cluster{8, 1, 1, 0})
		i5_1240P  = processor(cluster{4, 2, 0, 0}, cluster{8, 1, 1, 0})
		ultra258V = processor(cluster{4, 1, 0, 0}, cluster{4, 1, 1, 0})
		twoXeons  = processor(cluster{6, 2, 0, 0}, cluster{6, 2, 0, 1})
		ryzen3900 = machine(12, 2, 0)
		fourCores = side{cores: 4, threads: 4}
	)
	for _, test := range []struct {
		name           string
		machine        probe.MachineInfo
		server, client side
		want, warning  string
	}{
		{name: "Core i7-1255U, 2P+8E", machine: i7_1255U, want: "0-1 | 2-3"},
		{name: "Core i5-1240P, 4P+8E", machine: i5_1240P, want: "0-3 | 4-7"},
		{name: "Core Ultra 7 258V, 4P+4E", machine: ultra258V, want: "0-1 | 2-3"},
		{name: "Core i9-13900K, 8P+16E", machine: processor(cluster{8, 2, 0, 0}, cluster{16, 1, 1, 0}), want: "0-7 | 8-15"},
		{name: "Pentium 8505, 1P+4E", machine: processor(cluster{1, 2, 0, 0}, cluster{4, 1, 1, 0}), want: "2-3 | 4-5"},
		{name: "Apple M1, 4E+4P", machine: processor(cluster{4, 1, 1, 0}, cluster{4, 1, 0, 0}), want: "4-5 | 6-7"},
		{name: "Ryzen 9 3900X", machine: ryzen3900, want: "1-4,13-16 | 5-8,17-20"},
		{name: "two Xeon E5-2620", machine: twoXeons, want: "0-5 | 6-11"},

		{"four cores are four, not two and their siblings", ryzen3900, fourCores, fourCores, "1-4 | 5-8", ""},
		{"and had they siblings, so have these", ryzen3900, side{cores: 2, threads: 4}, side{cores: 2, threads: 4},
			"1-2,13-14 | 3-4,15-16", ""},
		{"only the slow kind has eight", i5_1240P, fourCores, fourCores, "8-11 | 12-15", ""},
		{"no kind has eight", ultra258V, fourCores, fourCores, "0,2,4,6 | 1,3,5,7", "Unlike cores"},
		{"no node has eight", twoXeons, fourCores, fourCores, "0,4,8,12 | 2,6,10,14", "Several NUMA nodes"},
		{"the client follows a named server", i7_1255U, side{cpus: cpuset.New(4, 5)}, side{}, "4-5 | 6-9", ""},
		{"to its node too", twoXeons, side{cpus: cpuset.New(12)}, side{}, "12 | 14-19", ""},
		{"named CPUs are kept", i7_1255U, side{cpus: cpuset.New(0)}, side{cpus: cpuset.New(9)}, "0 | 9", "Unlike cores"},
	} {
		got, warnings := placed(test.machine, test.server, test.client)
		if all := strings.Join(warnings, "\n"); got != test.want || !strings.HasPrefix(all, test.warning) ||
			(all == "") != (test.warning == "") {
			t.Errorf("%s: got %s, %q; want %s, %q", test.name, got, warnings, test.want, test.warning)
		}
	}
}

func TestEachSideStaysWithinOneL3Cache(t *testing.T) {
	for _, test := range []struct {
		name            string
		cores, perCache int
		server, client  int
		want            string
	}{
		{"Ryzen 9 7950X", 16, 8, 0, 0, "1-4 | 8-11"},
		{"Ryzen 7 3700X, where core 0 is needed", 8, 4, 0, 0, "0-3 | 4-7"},
		{"EPYC 7302, with two cores to a cache", 16, 2, 2, 2, "2-3 | 4-5"},
		{"Ryzen 9 3900X, where no cache has four", 12, 3, 0, 0, "1-4 | 5-8"},
		{"the server leaves the client the larger cache", 6, 4, 2, 3, "4-5 | 1-3"},
	} {
		on := machine(test.cores, 1, 0)
		for i := range on.Cores {
			on.Cores[i].L3 = i - i%test.perCache
		}
		got, _ := placed(on, side{cores: test.server, threads: test.server}, side{cores: test.client, threads: test.client})
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestAnyMachineIsPlacedFairlyOrWithAWarning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var clusters []cluster
		largest := 0
		for kind, cores := range rapid.SliceOfN(rapid.IntRange(1, 9), 1, 3).Draw(t, "cores of each kind") {
			clusters = append(clusters, cluster{cores, rapid.IntRange(1, 2).Draw(t, "threads"), kind, 0})
			largest = max(largest, cores)
		}
		on := processor(clusters...)
		serverCores, clientCores := rapid.IntRange(0, 9).Draw(t, "server"), rapid.IntRange(0, 9).Draw(t, "client")
		server, client := side{cores: serverCores, threads: serverCores}, side{cores: clientCores, threads: clientCores}
		cpus, warnings := placed(on, server, client)
		if strings.HasPrefix(cpus, " ") || strings.HasSuffix(cpus, " ") {
			t.Fatalf("a side has no CPU: %s", cpus)
		}
		if enough := largest >= max(serverCores, 1)+max(clientCores, 1); enough && len(warnings) > 0 {
			t.Fatalf("%s: %q", cpus, warnings)
		}
		if len(on.Cores) > 1 && strings.Contains(strings.Join(warnings, ""), "Shared") {
			t.Fatalf("%s: %q", cpus, warnings)
		}
	})
}

func TestParseCPUs(t *testing.T) {
	if got, err := ParseCPUs(" 8, 0 - 3,2\n"); err != nil || got.String() != "0-3,8" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"a", "-1", "3-1", "1-", "1,,2", "1 2", "0-99999999", "1-2-3"} {
		if got, err := ParseCPUs(bad); err == nil {
			t.Errorf("ParseCPUs(%q) = %v, want an error", bad, got)
		}
	}
}

func TestARecordsCoresAreKept(t *testing.T) {
	twelveCores := machine(12, 2, 64<<30)
	for want, then := range map[string]results.Machine{"1-4": {CPUs: 8, Cores: 8}, "1-2,13-14": {CPUs: 8, Cores: 4}} {
		record := results.Record{Plan: results.Plan{ServerResources: results.Resources{CPUs: "0-3"}},
			Environment: results.Environment{Machine: then}}
		record.Plan.ServerCores = SizesOf(record).ServerCores
		p, err := makePlan(Request{}, record.Plan, twelveCores)
		if err != nil || p.ServerResources.CPUs != want || p.ServerCores != then.Cores/2 {
			t.Errorf("after %+v: got %s on %d cores, %v", then, p.ServerResources.CPUs, p.ServerCores, err)
		}
	}
}
