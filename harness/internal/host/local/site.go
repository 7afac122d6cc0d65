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

type site struct {
	runtime *Runtime
	runner.Launch
	// dir is the site's own temporary folder.
	dir       string
	ports     map[int]bool
	address   protocol.Server
	serverPID int
	logPath   string
	stopped   chan struct{}
	// Close ends life, which stops the site's processes, and runs undo in reverse.
	life context.Context
	end  context.CancelFunc
	undo []func() error
}

// Start implements runner.Runtime.
func (r *Runtime) Start(ctx context.Context, launch runner.Launch) (runner.Testbed, error) {
	s := &site{runtime: r, Launch: launch, ports: map[int]bool{}, address: r.external, stopped: make(chan struct{})}
	s.life, s.end = context.WithCancel(ctx)
	if launch.Server.Origin == results.Running {
		return s, nil
	}
	if err := s.startServer(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// environment leaves out the caller's, whose PG* and GO* settings would change what is measured.
func (r *Runtime) environment(pg Postgres) []string {
	env := []string{"PATH=" + r.scratch.dir + ":" + pg.Bin + ":/usr/bin:/bin", "LANG=C.UTF-8"}
	if libraries, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		env = append(env, "LD_LIBRARY_PATH="+libraries)
	}
	return env
}

func (s *site) Address() protocol.Server { return s.address }
func (s *site) Stopped() <-chan struct{} { return s.stopped }

func (s *site) probe(ctx context.Context, args ...string) *exec.Cmd {
	command := build.Command(ctx, s.runtime.program(build.Probe.Name), args...)
	command.Env = s.runtime.environment(s.runtime.Postgres)
	return command
}

func (s *site) Supervise(ctx context.Context, command probe.Command, place runner.Place) (probe.Outcome, error) {
	files := place.Files
	if len(files.List) > 0 {
		defer os.RemoveAll(s.FilesDir())
	}
	for _, file := range files.List {
		if err := s.copyFile(ctx, files, file); err != nil {
			return probe.Outcome{}, err
		}
	}
	stdin, err := json.Marshal(command)
	if err != nil {
		return probe.Outcome{}, err
	}
	var stdout, stderr bytes.Buffer
	supervisor := s.probe(ctx, "supervise")
	supervisor.Stdin, supervisor.Stdout, supervisor.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	ended, err := startPinned(supervisor, experiment.CPUs(s.Plan.ClientResources), nil, syscall.SIGTERM)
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

func (s *site) Reach(address string) string { return address }
func (s *site) FilesDir() string            { return filepath.Join(s.dir, "workload") }

// copyFile leaves a script nothing but a copy to read, as in a container.
func (s *site) copyFile(ctx context.Context, files runner.Files, file results.File) error {
	path := filepath.Join(s.FilesDir(), file.Name)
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
func (s *site) FreeAddress() (string, error) {
	for {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return "", err
		}
		address := listener.Addr().(*net.TCPAddr)
		if err := listener.Close(); err != nil || !s.ports[address.Port] {
			s.ports[address.Port] = true
			return address.String(), err
		}
	}
}

// keepRunning runs a command on some CPUs until the site closes.
func (s *site) keepRunning(command *exec.Cmd, limits results.Resources) error {
	ended, err := startPinned(command, experiment.CPUs(limits), nil, syscall.SIGTERM)
	if err == nil {
		s.undo = append(s.undo, func() error {
			<-ended //nolint:errcheck // stopped by a signal, which is no failure
			return nil
		})
	}
	return err
}

func (s *site) WatchServer(_ context.Context, gauge string) (*probe.Watcher, error) {
	return s.watch(s.serverPID, s.Plan.ServerResources, gauge)
}

func (s *site) watch(pid int, limits results.Resources, gauge string) (*probe.Watcher, error) {
	command := s.probe(s.life, runner.WatchArguments(strconv.Itoa(pid), gauge)...)
	marks, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return probe.NewWatcher(marks, answers), s.keepRunning(command, limits)
}

func (s *site) StartHelper(_ context.Context, _ string, limits results.Resources, command probe.Command, gauge string) (*probe.Watcher, error) {
	stdin, err := json.Marshal(command)
	if err != nil {
		return nil, err
	}
	helper := s.probe(s.life, "supervise")
	helper.Stdin = bytes.NewReader(stdin)
	if err := s.keepRunning(helper, limits); err != nil {
		return nil, err
	}
	return s.watch(helper.Process.Pid, limits, gauge)
}

func (s *site) Log() string {
	log, _ := os.ReadFile(s.logPath) // an external server has none
	return build.Tail(string(log))
}

func (s *site) Close() (err error) {
	s.end()
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
