package experiment

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/docker/go-units"

	"flightbench"
	"flightbench/harness/internal/host/results"
)

func TestTheParallelScanRunsByDefaultOnlyOnSeveralCPUs(t *testing.T) {
	for _, test := range []struct {
		serverCPUs, clients string
		want                bool
	}{{"0", "", false}, {"0,1", "", true}, {"0", "flight-parallel,pgx", true}} {
		request := Request{Sizes: "1", Clients: test.clients, ServerResources: results.Resources{CPUs: test.serverCPUs}}
		p, err := makePlan(request, results.Plan{}, machine(4, 1, 8*units.GiB))
		if err != nil {
			t.Fatal(err)
		}
		listed := p.Client("flight-parallel").Class == results.FlightClass
		if runs := slices.Contains(p.Cases[0].Clients, "flight-parallel"); runs != test.want || listed != test.want {
			t.Errorf("%+v: got %v", test, p.Cases[0].Clients)
		}
	}
}

func TestANamedParallelClientThatServesNoCaseIsListedAsSkipped(t *testing.T) {
	named := Request{Workloads: "insert-integer:1", Clients: "copy,copy-parallel"}
	for name, parts := range map[string][]Request{
		"alone":                      {named},
		"beside the default clients": {named, {Workloads: "integer:1"}},
	} {
		spec, err := Resolve(t.Context(), Sources{File: Request{Parts: parts}})
		if err != nil {
			t.Fatal(err)
		}
		p, err := spec.Fit(spec.OnDocker(machine(2, 1, 8*units.GiB)))
		if err != nil || len(p.Skipped) != 1 || p.Client(p.Skipped[0].Client).Driver != "copy-parallel" {
			t.Errorf("%s: got %+v, %v", name, p.Skipped, err)
		}
	}
}

func TestSharedCPUsBringTheParallelScan(t *testing.T) {
	p, err := makePlan(
		Request{Sizes: "1", Conditions: ConditionValues{"pinning": {"apart", "shared"}}},
		results.Plan{},
		machine(2, 1, 8*units.GiB),
	)
	if err != nil || slices.Contains(p.Cases[0].Clients, "flight-parallel") ||
		!slices.Contains(p.Cases[1].Clients, "flight-parallel") {
		t.Errorf("got %v, %v", p.Cases, err)
	}
}

func TestWhichClientsRunByDefault(t *testing.T) {
	for serverCPUs, want := range map[string]string{
		"0":   "flight flight-executor libpq psql pgx copy",
		"0,1": "flight flight-executor flight-parallel libpq psql pgx copy copy-parallel",
	} {
		request := Request{Sizes: "1", ServerResources: results.Resources{CPUs: serverCPUs}}
		p, err := makePlan(request, results.Plan{}, machine(4, 1, 8*units.GiB))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(p.Cases[0].Clients, " "); got != want {
			t.Errorf("on CPUs %s: got %s, want %s", serverCPUs, got, want)
		}
	}
}

func TestEveryClientInAnotherLanguageHasItsFolder(t *testing.T) {
	for _, client := range Catalogue() {
		_, err := fs.Stat(flightbench.Sources(), "images/clients/"+client.Name+"/Dockerfile")
		if client.HasImage() != (err == nil) || (client.Holds == "") != (client.Class == results.BaselineClass) {
			t.Errorf("%+v: %v", client, err)
		}
	}
}
