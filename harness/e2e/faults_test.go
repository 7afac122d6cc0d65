//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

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
	client := must(derive(t, fmt.Sprintf(faultyClient, must(builder.Toolchain(t.Context())).ID, must(builder.Client(t.Context())).ID),
		build.File{Name: "fault.c", Content: must(os.ReadFile("testdata/fault.c"))}))
	request := experiment.Request{
		Sizes: "101,102,103,104", Clients: "libpq,pgx", Rounds: 1, Timeout: 4 * time.Second,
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
	wanted := map[int64]results.Status{101: results.WrongAnswer, 102: results.Crashed, 103: results.TimedOut, 104: results.OutOfMemory}
	for _, sample := range outcome.Run.Samples {
		want := results.OK
		if sample.Client == "libpq" {
			want = wanted[sample.Rows]
		}
		if sample.Status != want {
			t.Errorf("%s on %s: got %s (%s), want %s", sample.Client, sample.Case(), sample.Status, sample.Detail, want)
		}
	}
	if logs := must(os.ReadDir(filepath.Join(outcome.Dir, "logs"))); len(outcome.Run.Samples) != 8 || len(logs) != 4 {
		t.Errorf("%d samples and %d logs", len(outcome.Run.Samples), len(logs))
	}
	nothingLeft(t, outcome.Run.ID)
	// Resuming a whole run only reports on it, which shows the command's exit status.
	newUser(t).fails("wrong answer from libpq", "bench", "-resume="+outcome.Dir)
}

func TestInterruptKillAndResume(t *testing.T) {
	u := newUser(t)
	dir := filepath.Join(u.dir, "run")
	stored := func() results.Run {
		run, _ := results.Open(dir) // it may not be there yet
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

	cmd, output := start(flavoured("bench", "-sizes=1K", "-rounds=4", "-clients=flight,libpq", "-out=run")...)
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
	samples := must(os.OpenFile(filepath.Join(dir, "samples.csv"), os.O_APPEND|os.O_WRONLY, 0))
	must(samples.WriteString("integer,1000,flight,4,0.00"))
	check(t, samples.Close())

	record := must(os.ReadFile(filepath.Join(dir, "run.json")))
	image := first.Environment.Images[0]
	changed := strings.NewReplacer(image.ID, "sha256:"+strings.Repeat("0", 64), image.Content, "other").Replace(string(record))
	check(t, os.WriteFile(filepath.Join(dir, "run.json"), []byte(changed), 0o644))
	u.fails("server image", "bench", "-resume=run")
	check(t, os.WriteFile(filepath.Join(dir, "run.json"), record, 0o644))

	u.succeeds("bench", "-resume=run")
	if run := u.finished("run"); run.Samples[0] != first.Samples[0] {
		t.Errorf("the first sample changed from %+v to %+v", first.Samples[0], run.Samples[0])
	}
}
