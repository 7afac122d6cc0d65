package bench

import (
	goruntime "runtime"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/host/results"
)

func TestClaim(t *testing.T) {
	if goruntime.GOOS != "linux" {
		t.Skip("only Linux measures on the caller's machine")
	}
	// No machine has these CPUs, so a real run is not in the way.
	release, err := claim(cpuset.New(9001, 9002))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := claim(cpuset.New(9000, 9002)); err == nil || !strings.Contains(err.Error(), "CPU 9002") {
		t.Fatalf("got %v", err)
	}
	if err := release(); err != nil {
		t.Fatal(err)
	}
	release, err = claim(cpuset.New(9000, 9001, 9002))
	if err != nil || release() != nil {
		t.Errorf("a released or refused claim still holds: %v", err)
	}
}

func TestChanged(t *testing.T) {
	env := func(kernel, id string, memory int64) results.Environment {
		return results.Environment{Machine: results.Machine{Kernel: kernel, MemoryBytes: memory},
			Images: []results.Image{{Role: "server", ID: id}}}
	}
	then := env("6.1", "a", 1e9)
	if change := changed(then, env("6.1", "a", 1e9+4096)); change != "" {
		t.Error(change)
	}
	for _, now := range []results.Environment{env("6.2", "a", 1e9), env("6.1", "b", 1e9), env("6.1", "a", 2e9)} {
		if changed(then, now) == "" {
			t.Errorf("%+v passed as unchanged", now)
		}
	}
}
