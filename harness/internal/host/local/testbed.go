package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/runner"
	"flightbench/harness/internal/protocol"
)

type testbed struct {
	runtime *Runtime
	runner.TestbedSpec
	// dir is the testbed's own temporary folder.
	dir       string
	ports     map[int]bool
	address   protocol.Server
	serverPID int
	logPath   string
	stopped   chan struct{}
	// Close ends life, which stops the testbed's processes, and runs undo in reverse.
	life context.Context
	end  context.CancelFunc
	undo []func() error
}

// Start implements runner.Runtime.
func (r *Runtime) Start(ctx context.Context, spec runner.TestbedSpec) (runner.Testbed, error) {
	t := &testbed{runtime: r, TestbedSpec: spec, ports: map[int]bool{}, address: r.external, stopped: make(chan struct{})}
	t.life, t.end = context.WithCancel(ctx)
	if spec.Server.Origin == results.Running {
		return t, nil
	}
	if err := t.startServer(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// environment leaves out the caller's, whose PG* and GO* settings would change what is measured.
func (r *Runtime) environment(pg Postgres) []string {
	env := []string{"PATH=" + r.scratch.dir + ":" + pg.Bin + ":/usr/bin:/bin", "LANG=C.UTF-8"}
	if libraries, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		env = append(env, "LD_LIBRARY_PATH="+libraries)
	}
	return env
}

func (t *testbed) Address() protocol.Server { return t.address }
func (t *testbed) Stopped() <-chan struct{} { return t.stopped }

func (t *testbed) probe(ctx context.Context, args ...string) *exec.Cmd {
	command := build.Command(ctx, t.runtime.program(build.Probe.Name), args...)
	command.Env = t.runtime.environment(t.runtime.Postgres)
	return command
}

func (t *testbed) RunClient(ctx context.Context, client runner.ClientSpec) (probe.Outcome, error) {
	files := client.Files
	if len(files.List) > 0 {
		defer os.RemoveAll(t.FilesDir())
	}
	for _, file := range files.List {
		if err := t.copyFile(ctx, files, file); err != nil {
			return probe.Outcome{}, err
		}
	}
	stdin, err := json.Marshal(client.Command)
	if err != nil {
		return probe.Outcome{}, err
	}
	var stdout, stderr bytes.Buffer
	supervisor := t.probe(ctx, "supervise")
	supervisor.Stdin, supervisor.Stdout, supervisor.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	ended, err := startPinned(supervisor, experiment.CPUs(t.Plan.ClientResources), nil, syscall.SIGTERM)
	if err == nil {
		err = <-ended
	}
	if err != nil {
		return probe.Outcome{}, fmt.Errorf("run a client: %w %s", err, build.Tail(stderr.String()))
	}
	var outcome probe.Outcome
	err = json.Unmarshal(stdout.Bytes(), &outcome)
	return outcome, err
}

func (t *testbed) Reach(address string) string { return address }
func (t *testbed) FilesDir() string            { return filepath.Join(t.dir, "workload") }

// copyFile leaves a script nothing but a copy to read, as in a container.
func (t *testbed) copyFile(ctx context.Context, files runner.Files, file results.File) error {
	path := filepath.Join(t.FilesDir(), file.Name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(files.Copy(ctx, out, file), out.Close())
}

// FreeAddress never gives a port twice, though its listener may not be there yet.
func (t *testbed) FreeAddress() (string, error) {
	for {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return "", err
		}
		address := listener.Addr().(*net.TCPAddr)
		if err := listener.Close(); err != nil || !t.ports[address.Port] {
			t.ports[address.Port] = true
			return address.String(), err
		}
	}
}

// keepRunning runs a command on some CPUs until its context ends, which it must when the testbed closes.
// It returns a function that waits for the process to end.
func (t *testbed) keepRunning(command *exec.Cmd, resources results.Resources) (wait func() error, err error) {
	ended, err := startPinned(command, experiment.CPUs(resources), nil, syscall.SIGTERM)
	if err != nil {
		return nil, err
	}
	wait = sync.OnceValue(func() error {
		<-ended //nolint:errcheck // stopped by a signal, which is no failure
		return nil
	})
	t.undo = append(t.undo, wait)
	return wait, nil
}

func (t *testbed) WatchServer(_ context.Context, counter string) (*probe.Watcher, error) {
	return t.watch(t.life, t.serverPID, t.Plan.ServerResources, counter)
}

// watch meters the processes under pid until life ends.
func (t *testbed) watch(life context.Context, pid int, on results.Resources, counter string) (*probe.Watcher, error) {
	command := t.probe(life, "watch", strconv.Itoa(pid), counter)
	requests, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	_, err = t.keepRunning(command, on)
	return probe.NewWatcher(requests, answers), err
}

func (t *testbed) StartHelper(_ context.Context, spec runner.HelperSpec) (*probe.Watcher, func() error, error) {
	stdin, err := json.Marshal(spec.Command)
	if err != nil {
		return nil, nil, err
	}
	life, end := context.WithCancel(t.life)
	helper := t.probe(life, "supervise")
	helper.Stdin = bytes.NewReader(stdin)
	wait, err := t.keepRunning(helper, spec.Resources)
	if err != nil {
		end()
		return nil, nil, err
	}
	stop := func() error {
		end()
		return wait()
	}
	watcher, err := t.watch(life, helper.Process.Pid, spec.Resources, spec.Counter)
	return watcher, stop, err
}

func (t *testbed) Log() string {
	log, _ := os.ReadFile(t.logPath) // an external server has none
	return build.Tail(string(log))
}

func (t *testbed) Close() (err error) {
	t.end()
	for _, undo := range slices.Backward(t.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
