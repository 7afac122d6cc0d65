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
