package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

var errNoBuild = errors.New("no build")

// unbuildable is a distant machine of two cores on which nothing can be built.
type unbuildable struct {
	runtime
	host
}

func (unbuildable) QuickMachineInfo() (probe.MachineInfo, bool, error) {
	machine := results.Machine{CPUs: 2, MemoryBytes: 16 << 30}
	return probe.MachineInfo{Machine: machine, Cores: []probe.Core{{CPUs: []int{0}}, {CPUs: []int{1}}}}, false, nil
}

func (unbuildable) Build(context.Context) (results.Environment, error) {
	return results.Environment{}, errNoBuild
}

// saidBeforeTheBuild returns what a run prints before it builds anything.
func saidBeforeTheBuild(t *testing.T, sources experiment.Sources, options Options) string {
	t.Helper()
	spec, err := experiment.Resolve(t.Context(), sources)
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	options.Log = &log
	s := session{runtime: unbuildable{}, hosts: []host{unbuildable{}}, spec: spec, setup: spec.OnDocker()}
	if err := s.prepare(t.Context(), options); !errors.Is(err, errNoBuild) {
		t.Fatalf("got %v after %q", err, &log)
	}
	return log.String()
}

func TestARunSaysHowLongItTakesBeforeItBuilds(t *testing.T) {
	if said := saidBeforeTheBuild(t, experiment.Sources{}, Options{}); !strings.Contains(said, " minutes. ") {
		t.Errorf("got %q", said)
	}
}

func TestTheTimeIsARangeIfRoundsMayBeAdded(t *testing.T) {
	said := saidBeforeTheBuild(t, experiment.Sources{}, Options{Doublings: 2})
	var shortest, longest int
	_, err := fmt.Sscanf(said, "This takes %d minutes to %d minutes", &shortest, &longest)
	if err != nil || longest < 3*shortest || longest > 5*shortest {
		t.Errorf("two doublings take nearly four times as long, but it said %q (%v)", said, err)
	}
}

func TestAReproductionSaysWhatDiffersBeforeItBuilds(t *testing.T) {
	run, err := results.Open("../results/testdata/format2")
	if err != nil {
		t.Fatal(err)
	}
	sources := experiment.Sources{
		Flags:     experiment.Request{Server: results.Server{Postgres: 15}},
		Reference: experiment.Reference{Record: run.Record, Cases: run.Plan.Cases},
	}
	said := saidBeforeTheBuild(t, sources, Options{Stored: &run.Record})
	for _, want := range []string{"deb13u1) then, 15 now", "1.1.0+2733646cbdc9 then, flightbench ", "then, 16 GiB now"} {
		if !strings.Contains(said, want) {
			t.Errorf("want %q in:\n%s", want, said)
		}
	}
	sources.Flags = experiment.Request{}
	if said := saidBeforeTheBuild(t, sources, Options{Stored: &run.Record}); strings.Contains(said, "PostgreSQL") {
		t.Errorf("the recorded version is built, but it said:\n%s", said)
	}
}

func TestAPackageThatAptNoLongerOffersIsNamed(t *testing.T) {
	run, err := results.Open("../results/testdata/format2")
	if err != nil {
		t.Fatal(err)
	}
	for asked, warns := range map[string]bool{"": false, "17.12-0+deb13u1": false, "17.5-1": true} {
		var log strings.Builder
		run.Plan.Servers[0].PackageVersion = asked
		warnOfOtherPackages(&log, run.Record)
		if strings.Contains(log.String(), "17.5-1, which apt no longer offers. This run has 17.12") != warns {
			t.Errorf("for %q it said %q", asked, &log)
		}
	}
}
