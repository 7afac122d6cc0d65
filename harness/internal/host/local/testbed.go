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
	dir     string
	ports   map[int]bool
	address protocol.Server
	// server is nil if it was already running.
	server    *os.Process
	arguments []string
	logPath   string
	stopped   chan struct{}
	// Close ends life, which stops the testbed's processes.
	life context.Context
	end  context.CancelFunc
	// helpers has, for each watcher and helper, a function that stops it and waits.
	helpers []func()
}

// Start implements runner.Runtime.
func (r *Runtime) Start(ctx context.Context, spec runner.TestbedSpec) (runner.Testbed, error) {
	t := &testbed{runtime: r, TestbedSpec: spec, ports: map[int]bool{}, address: r.external}
	t.stopped = make(chan struct{})
	t.life, t.end = context.WithCancel(ctx)
	if spec.Server.Origin == results.Running {
		return t, nil
	}
	err := t.createServer(ctx)
	if err == nil {
		err = t.startServer()
	}
	if err != nil {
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

// startProbe runs the probe on some CPUs until stop is called, or the testbed restarts or closes.
// connect sets up the command's input and output.
func (t *testbed) startProbe(
	on results.Resources, connect func(*exec.Cmd) error, args ...string,
) (pid int, stop func(), err error) {
	life, end := context.WithCancel(t.life)
	command := t.probe(life, args...)
	var ended <-chan error
	if err = connect(command); err == nil {
		ended, err = startPinned(command, experiment.CPUs(on), nil, syscall.SIGTERM)
	}
	if err != nil {
		end()
		return 0, nil, err
	}
	stop = func() {
		end()
		<-ended //nolint:errcheck // stopped by a signal, which is no failure
	}
	t.helpers = append(t.helpers, stop)
	return command.Process.Pid, stop, nil
}

func (t *testbed) WatchServer(_ context.Context, counter string) (*probe.Watcher, error) {
	watcher, _, err := t.watch(t.server.Pid, t.Plan.ServerResources, counter)
	return watcher, err
}

// watch meters the processes under pid.
func (t *testbed) watch(pid int, on results.Resources, counter string) (*probe.Watcher, func(), error) {
	var watcher *probe.Watcher
	_, stop, err := t.startProbe(on, func(command *exec.Cmd) error {
		requests, inputErr := command.StdinPipe()
		answers, outputErr := command.StdoutPipe()
		watcher = probe.NewWatcher(requests, answers)
		return errors.Join(inputErr, outputErr)
	}, "watch", strconv.Itoa(pid), counter)
	return watcher, stop, err
}

func (t *testbed) StartHelper(_ context.Context, spec runner.HelperSpec) (*probe.Watcher, func() error, error) {
	pid, stopHelper, err := t.startProbe(spec.Resources, func(command *exec.Cmd) error {
		stdin, err := json.Marshal(spec.Command)
		command.Stdin = bytes.NewReader(stdin)
		return err
	}, "supervise")
	if err != nil {
		return nil, nil, err
	}
	watcher, stopWatcher, err := t.watch(pid, spec.Resources, spec.Counter)
	if err != nil {
		return nil, nil, err
	}
	return watcher, func() error {
		stopWatcher()
		stopHelper()
		return nil
	}, nil
}

func (t *testbed) Log() string {
	log, _ := os.ReadFile(t.logPath) // an external server has none
	return build.Tail(string(log))
}

func (t *testbed) endHelpers() {
	for _, stop := range slices.Backward(t.helpers) {
		stop()
	}
	t.helpers = nil
}

func (t *testbed) Close() error {
	t.end()
	t.endHelpers()
	if t.server != nil {
		<-t.stopped
	}
	return os.RemoveAll(t.dir) // It does nothing for a server that was already running, which has no folder.
}
