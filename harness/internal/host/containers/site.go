package containers

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/runner"
	"flightbench/harness/internal/protocol"
)

// The server's network is its own, so these ports and the ones after them are always free.
const (
	postgresPort = 5432
	flightPort   = 15432
	// publishedPorts is how many after flightPort another machine needs: the sender, and two gauges.
	publishedPorts = 3
	// An abstract socket belongs to the network, so the clients need no mount to reach it.
	socketDir = "@flightbench"
	filesDir  = "/var/tmp/workload"
)

type site struct {
	runtime *Runtime
	runner.Launch
	address  protocol.Server
	network  docker.Network
	server   *docker.Container // nil if it was already running
	stopped  chan struct{}
	lastPort int
	// published has the outer address of each port, if the clients are on another machine.
	published map[int]string
	// undo is run in reverse by Close.
	undo []func() error
}

// Start implements runner.Runtime.
func (r *Runtime) Start(ctx context.Context, launch runner.Launch) (runner.Testbed, error) {
	s := &site{runtime: r, Launch: launch, address: r.External, network: docker.HostNetwork, stopped: make(chan struct{}), lastPort: flightPort}
	if launch.Server.Origin == results.Running {
		return s, nil
	}
	if err := s.startServer(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *site) Address() protocol.Server { return s.address }
func (s *site) Stopped() <-chan struct{} { return s.stopped }
func (s *site) FilesDir() string         { return filesDir }

func (s *site) FreeAddress() (string, error) {
	s.lastPort++
	return fmt.Sprint(s.host(), ":", s.lastPort), nil
}

// host is where the site's processes listen, within the server's network.
func (s *site) host() string {
	if s.runtime.Apart != nil {
		return "0.0.0.0"
	}
	return "127.0.0.1"
}

func (s *site) Reach(address string) string {
	inner, err := netip.ParseAddrPort(address)
	if err != nil || s.published == nil {
		return address
	}
	return s.published[int(inner.Port())]
}

func (s *site) supervisor(role string, limits results.Resources) docker.Spec {
	return docker.Spec{
		Image: s.runtime.client.ID, Role: role, Run: s.runtime.runID, Entrypoint: []string{build.Probe.Name, "supervise"},
		Network: s.network, CPUs: limits.CPUs, MemoryBytes: limits.MemoryBytes, Attached: true,
	}
}

func (s *site) Supervise(ctx context.Context, command probe.Command, place runner.Place) (outcome probe.Outcome, err error) {
	spec, runtime := s.supervisor("client", s.Plan.ClientResources), s.clients()
	if s.runtime.Apart != nil {
		spec.Image, spec.Run, spec.Network = runtime.client.ID, runtime.runID, docker.HostNetwork
	}
	if image, own := runtime.own[place.Client]; own {
		spec.Image, spec.Entrypoint[0] = image.ID, build.CustomBin+build.Probe.Name
		command.Program, command.Arguments = build.CustomBin+command.Program, image.Command
	}
	stdin, err := json.Marshal(command)
	if err != nil {
		return outcome, err
	}
	client, err := runtime.Engine.Create(ctx, spec)
	if err != nil {
		return outcome, err
	}
	if err := copyFiles(ctx, client, place.Files); err != nil {
		return outcome, errors.Join(err, client.Remove())
	}
	return runtime.supervise(ctx, client, stdin)
}

// clients returns the runtime that the clients run on.
func (s *site) clients() *Runtime {
	if apart := s.runtime.Apart; apart != nil {
		return apart.Clients
	}
	return s.runtime
}

// copyFiles streams a workload's files into a container.
func copyFiles(ctx context.Context, container *docker.Container, files runner.Files) error {
	if len(files.List) == 0 {
		return nil
	}
	out, in := io.Pipe()
	var writing errgroup.Group
	writing.Go(func() (err error) {
		defer func() { in.CloseWithError(err) }()
		archive := tar.NewWriter(in)
		for _, file := range files.List {
			if err := archive.WriteHeader(&tar.Header{Name: path.Join(path.Base(filesDir), file.Name), Mode: 0o644, Size: file.Bytes}); err != nil {
				return err
			}
			if err := files.Copy(ctx, archive, file); err != nil {
				return err
			}
		}
		return archive.Close()
	})
	err := container.StreamIn(ctx, path.Dir(filesDir), out)
	out.Close()
	if cause := writing.Wait(); cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

func (s *site) WatchServer(ctx context.Context, gauge string) (*probe.Watcher, error) {
	return s.watch(ctx, s.server, "/"+build.Probe.Name, gauge)
}

func (s *site) watch(ctx context.Context, container *docker.Container, probePath, gauge string) (*probe.Watcher, error) {
	stream, err := container.Exec(ctx, append([]string{probePath}, runner.WatchArguments("0", gauge)...)...)
	if err != nil {
		return nil, err
	}
	s.undo = append(s.undo, func() error {
		_ = stream.Close() // Ctrl-C may have closed it already
		return nil
	})
	return probe.NewWatcher(stream, stream), nil
}

func (s *site) StartHelper(ctx context.Context, role string, limits results.Resources, command probe.Command, gauge string) (*probe.Watcher, error) {
	stdin, err := json.Marshal(command)
	if err != nil {
		return nil, err
	}
	helper, err := s.runtime.Engine.Create(ctx, s.supervisor(role, limits))
	if err != nil {
		return nil, err
	}
	s.undo = append(s.undo, helper.Remove)
	input, err := helper.Hold(ctx)
	if err != nil {
		return nil, err
	}
	s.undo = append(s.undo, input.Close)
	if _, err := input.Write(stdin); err != nil {
		return nil, err
	}
	return s.watch(ctx, helper, clientBin+build.Probe.Name, gauge)
}

func (s *site) Log() string {
	if s.server == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return strings.TrimSpace(s.server.Log(ctx, build.TailLines))
}

func (s *site) Close() error {
	err := s.clients().awaitLastClient() // it uses the server's network
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
