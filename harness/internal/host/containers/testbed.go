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
	"sync"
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
	// publishedPorts is how many after flightPort another machine needs: the sender, and two counters.
	publishedPorts = 3
	// An abstract socket belongs to the network, so the clients need no mount to reach it.
	socketDir = "@flightbench"
	filesDir  = "/var/tmp/workload"
)

// serverProbe is where the probe is copied into a server.
var serverProbe = "/" + build.Probe.Name

type testbed struct {
	runtime *Runtime
	runner.TestbedSpec
	address           protocol.Server
	network           docker.Network
	server            *docker.Container // nil if it was already running
	password, dataDir string
	stopped           chan struct{}
	lastPort          int
	// published has the outer address of each port, if the clients are on another machine.
	published map[int]string
	// undo ends the watchers and the helpers, and is run in reverse.
	undo []func() error
}

// Start implements runner.Runtime.
func (r *Runtime) Start(ctx context.Context, spec runner.TestbedSpec) (runner.Testbed, error) {
	t := &testbed{
		runtime: r, TestbedSpec: spec, address: r.External, network: docker.HostNetwork,
		stopped: make(chan struct{}), lastPort: flightPort,
	}
	if spec.Server.Origin == results.Running {
		return t, nil
	}
	err := t.createServer(ctx)
	if err == nil {
		err = t.startServer(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *testbed) Address() protocol.Server { return t.address }
func (t *testbed) Stopped() <-chan struct{} { return t.stopped }
func (t *testbed) FilesDir() string         { return filesDir }

func (t *testbed) FreeAddress() (string, error) {
	t.lastPort++
	return t.listenAddress(t.lastPort), nil
}

func (t *testbed) listenAddress(port int) string {
	return fmt.Sprint(t.host(), ":", port)
}

// host is where the testbed's processes listen, within the server's network.
func (t *testbed) host() string {
	if t.runtime.Remote != nil {
		return "0.0.0.0"
	}
	return "127.0.0.1"
}

func (t *testbed) Reach(address string) string {
	inner, err := netip.ParseAddrPort(address)
	if err != nil || t.published == nil {
		return address
	}
	return t.published[int(inner.Port())]
}

func (t *testbed) supervisor(role string, resources results.Resources) docker.Spec {
	return docker.Spec{
		Image: t.runtime.client.ID, Role: role, Run: t.runtime.runID,
		Entrypoint: []string{build.Probe.Name, "supervise"},
		Network:    t.network, CPUs: resources.CPUs, MemoryBytes: resources.MemoryBytes, Attached: true,
	}
}

func (t *testbed) RunClient(ctx context.Context, job runner.ClientSpec) (outcome probe.Outcome, err error) {
	command := job.Command
	spec, runtime := t.supervisor("client", t.Plan.ClientResources), t.clients()
	if t.runtime.Remote != nil {
		spec.Image, spec.Run, spec.Network = runtime.client.ID, runtime.runID, docker.HostNetwork
	}
	if image, own := runtime.own[job.Name]; own {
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
	if err := copyFiles(ctx, client, job.Files); err != nil {
		return outcome, errors.Join(err, client.Remove())
	}
	return runtime.supervise(ctx, client, stdin)
}

// clients returns the runtime that the clients run on.
func (t *testbed) clients() *Runtime {
	if remote := t.runtime.Remote; remote != nil {
		return remote.Runtime
	}
	return t.runtime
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
			header := &tar.Header{Name: path.Join(path.Base(filesDir), file.Name), Mode: 0o644, Size: file.Bytes}
			if err := archive.WriteHeader(header); err != nil {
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

func (t *testbed) WatchServer(ctx context.Context, counter string) (*probe.Watcher, error) {
	return t.watch(ctx, t.server, serverProbe, counter)
}

// watch meters a container with the probe that it has at probePath.
func (t *testbed) watch(ctx context.Context, in *docker.Container, probePath, counter string) (*probe.Watcher, error) {
	const wholeContainer = "0"
	stream, err := in.Exec(ctx, probePath, "watch", wholeContainer, counter)
	if err != nil {
		return nil, err
	}
	t.undo = append(t.undo, func() error {
		_ = stream.Close() // Ctrl-C may have closed it already
		return nil
	})
	return probe.NewWatcher(stream, stream), nil
}

func (t *testbed) StartHelper(ctx context.Context, spec runner.HelperSpec) (*probe.Watcher, func() error, error) {
	stdin, err := json.Marshal(spec.Command)
	if err != nil {
		return nil, nil, err
	}
	helper, err := t.runtime.Engine.Create(ctx, t.supervisor(spec.Role, spec.Resources))
	if err != nil {
		return nil, nil, err
	}
	remove := sync.OnceValue(helper.Remove)
	t.undo = append(t.undo, remove)
	input, err := helper.Hold(ctx)
	if err != nil {
		return nil, nil, err
	}
	t.undo = append(t.undo, input.Close)
	if _, err := input.Write(stdin); err != nil {
		return nil, nil, err
	}
	watcher, err := t.watch(ctx, helper, clientBin+build.Probe.Name, spec.Counter)
	return watcher, remove, err
}

func (t *testbed) Log() string {
	if t.server == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return strings.TrimSpace(t.server.Log(ctx, build.TailLines))
}

// endHelpers ends all that uses the server's network.
func (t *testbed) endHelpers() error {
	err := t.clients().awaitLastClient()
	for _, undo := range slices.Backward(t.undo) {
		err = errors.Join(err, undo())
	}
	t.undo = nil
	return err
}

func (t *testbed) Close() error {
	err := t.endHelpers()
	if t.server != nil {
		err = errors.Join(err, t.server.Remove())
	}
	return err
}
