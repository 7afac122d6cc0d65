package bench

import (
	"context"
	"errors"
	"strings"
	"testing"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

var errNoBuild = errors.New("no build")

// unbuildable is a distant machine of two cores on which nothing can be set up.
type unbuildable struct{ platform }

func (unbuildable) Outline() (probe.MachineInfo, bool, error) {
	return probe.MachineInfo{Machine: results.Machine{CPUs: 2, MemoryBytes: 16 << 30}, Cores: []probe.Core{{CPUs: []int{0}}, {CPUs: []int{1}}}}, false, nil
}

func (unbuildable) SetUp(context.Context) (probe.MachineInfo, results.Environment, error) {
	return probe.MachineInfo{}, results.Environment{}, errNoBuild
}

func TestARunSaysHowLongItTakesBeforeItBuilds(t *testing.T) {
	draft, err := experiment.Draft(t.Context(), experiment.Request{}, results.Plan{})
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	s := session{platform: unbuildable{}}
	if err := s.prepare(t.Context(), draft, results.Plan{}, Options{Log: &log}); !errors.Is(err, errNoBuild) || !strings.Contains(log.String(), " minutes. ") {
		t.Errorf("got %v after %q", err, &log)
	}
}
