//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// hangTimeout ends a sample that hangs. A healthy sample takes about a fiftieth of it, so a slow machine passes too.
const hangTimeout = 20 * time.Second

const faultyClient = `FROM %s AS build
COPY fault.c /
RUN cc -shared -fPIC -I"$(pg_config --includedir)" -o /fault.so /fault.c
LABEL flightbench=stage
FROM %s
USER root
COPY --from=build /fault.so /
RUN cd /usr/local/bin && mv flightbench-libpq real && \
    printf '#!/bin/sh\nLD_PRELOAD=/fault.so exec real "$@"\n' > flightbench-libpq && chmod +x flightbench-libpq
USER postgres`

func TestAFaultyClientFailsTheRunAndTheOthersGoOn(t *testing.T) {
	server := must(builder.Server(t.Context()))
	toolchain, healthy := must(builder.Toolchain(t.Context())), must(builder.Client(t.Context()))
	client := must(derive(t, fmt.Sprintf(faultyClient, toolchain.ID, healthy.ID),
		build.File{Name: "fault.c", Content: must(os.ReadFile("testdata/fault.c"))}))
	request := experiment.Request{
		Sizes: "101,102,103,104", Clients: "libpq,pgx", Rounds: 1, Timeout: hangTimeout,
		ClientResources: results.Resources{MemoryBytes: 160 << 20},
	}
	spec := must(experiment.Resolve(t.Context(), experiment.Sources{Flags: request}))
	outcome := must(bench.New(t.Context(), spec, filepath.Join(t.TempDir(), "run"), bench.Options{
		Log: io.Discard,
		Provide: func(context.Context, *docker.Engine) (containers.Images, error) {
			return containers.Images{
				Servers: map[string]string{"": server.ID}, Client: client.ID, Protocol: protocol.Version,
			}, nil
		},
	}))
	wanted := map[int64]results.Status{
		101: results.WrongAnswer, 102: results.Crashed, 103: results.TimedOut, 104: results.OutOfMemory,
	}
	for _, sample := range outcome.Run.Samples {
		want := results.OK
		if sample.Client == "libpq" {
			want = wanted[sample.Rows]
		}
		assert.Equal(t, want, sample.Status, "%s on %s: %s", sample.Client, sample.Case(), sample.Detail)
	}
	assert.Len(t, outcome.Run.Samples, 8)
	assert.Len(t, must(os.ReadDir(filepath.Join(outcome.Dir, "logs"))), 4)
	nothingLeft(t, outcome.Run.ID)
	// Resuming a complete run only reports on it, which shows the command's exit status.
	newUser(t).fails("4 of 8 samples failed", "bench", "-resume="+outcome.Dir)
}

func TestInterruptKillResumeAndProlong(t *testing.T) {
	u := newUser(t)
	dir := filepath.Join(u.dir, "run")
	stored := func() results.Run {
		run, _ := results.Open(dir) // The run may not be there yet.
		return run
	}
	// start returns once the command has stored one more sample.
	start := func(args ...string) (*exec.Cmd, fmt.Stringer) {
		before := len(stored().Samples)
		cmd, output := u.prepare(args...)
		check(t, cmd.Start())
		eventually(t, "a sample", func() bool { return len(stored().Samples) > before })
		return cmd, output
	}

	cmd, output := start(flavoured("bench", "-sizes=1K,2K", "-rounds=3", "-clients=flight", "-out=run")...)
	check(t, cmd.Process.Signal(syscall.SIGSTOP))
	newUser(t).fails("another run is measuring", tiny()...)
	newUser(t, remoteEnvironment(t)...).fails("of this engine", flavoured(tiny()...)...)
	check(t, cmd.Process.Signal(os.Interrupt))
	check(t, cmd.Process.Signal(syscall.SIGCONT))
	if err := cmd.Wait(); err == nil || !strings.Contains(output.String(), "interrupted\nThe ") {
		t.Fatalf("after Ctrl-C: %v\n%s", err, output)
	}
	first := stored()
	nothingLeft(t, first.ID)

	cmd, _ = start("bench", "-resume=run")
	check(t, cmd.Process.Kill())
	_ = cmd.Wait() // killed
	eventually(t, "the end of the lease", func() bool {
		leases, _, err := containers.Census(t.Context(), engine)
		return err == nil && len(leases) == 0
	})
	// A kill can leave half a line.
	file := must(os.OpenFile(filepath.Join(dir, "samples.csv"), os.O_APPEND|os.O_WRONLY, 0))
	must(file.WriteString("integer,1000,flight,3,0.00"))
	check(t, file.Close())

	record := must(os.ReadFile(filepath.Join(dir, "run.json")))
	image := first.Environment.Images[0]
	otherImage := strings.NewReplacer(image.ID, "sha256:"+strings.Repeat("0", 64), image.Content, "other")
	changed := otherImage.Replace(string(record))
	check(t, os.WriteFile(filepath.Join(dir, "run.json"), []byte(changed), 0o644))
	u.fails("server image", "bench", "-resume=run")
	check(t, os.WriteFile(filepath.Join(dir, "run.json"), record, 0o644))

	u.succeeds("bench", "-resume=run")
	assert.Equal(t, first.Samples[0], u.finished("run").Samples[0])

	// `reproduce` prolongs a finished run in this way when its verdict on a case is open.
	must(bench.Prolong(t.Context(), dir, []results.CaseID{first.Plan.Cases[1].ID()}, bench.Options{Log: t.Output()}))
	samples := u.finished("run").Samples
	require.Len(t, samples, 9)
	assert.EqualValues(t, 2000, samples[8].Rows)
	assert.Equal(t, 6, samples[8].Round)
	u.reportHas("run", "3 in integer 2K")
}

func TestAServerThatIsPausedOrKilledIsNamed(t *testing.T) {
	u := newUser(t)
	timeout := "-timeout=" + hangTimeout.String()
	cmd, output := u.prepare(flavoured("bench", "-sizes=1K", "-rounds=7", "-clients=pgx", timeout, "-out=run")...)
	check(t, cmd.Start())
	succeeded := func(s results.Sample) bool { return s.Status == results.OK }
	var run results.Run
	for faults, verb := range []string{"pause", "kill"} {
		eventually(t, "a good sample on a new server", func() bool {
			run, _ = results.Open(u.path("run")) // The run may not be there yet.
			failures := slices.DeleteFunc(slices.Clone(run.Samples), succeeded)
			return len(run.Samples) > 0 && len(failures) == faults && succeeded(run.Samples[len(run.Samples)-1])
		})
		dockerCLI(t, verb, dockerCLI(t, "ps", "--quiet",
			"--filter=label=flightbench=server", "--filter=label=flightbench.run="+run.ID))
	}
	require.Error(t, cmd.Wait(), output)
	failures := slices.DeleteFunc(must(results.Open(u.path("run"))).Samples, succeeded)
	require.Len(t, failures, 2, output)
	assert.Equal(t, results.TimedOut, failures[0].Status)
	assert.Contains(t, failures[0].Detail, "the server does not answer")
	assert.Equal(t, results.Crashed, failures[1].Status)
	assert.Contains(t, failures[1].Detail, "the server stopped")
	nothingLeft(t, run.ID)
}
