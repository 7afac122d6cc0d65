package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/local"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/runner"
)

// A runtime builds the servers and clients, and starts them.
type runtime interface {
	// Build makes or finds all that the run executes, and describes it.
	Build(ctx context.Context) (results.Environment, error)
	// Classify completes the description of the custom clients, once Build has their images.
	Classify(clients []results.Client) []results.Client
	runner.Runtime
}

// A host is a machine that a runtime uses. All methods but the first need the runtime's Build.
type host interface {
	// QuickMachineInfo starts nothing, and also reports whether the machine is the caller's.
	QuickMachineInfo() (machine probe.MachineInfo, isCallers bool, err error)
	// MachineInfo describes the machine as the run's processes see it. The local runtime has no engine.
	MachineInfo(ctx context.Context) (probe.MachineInfo, *results.Engine, error)
	Lease(ctx context.Context, runID string, cpus cpuset.CPUSet) (release func() error, err error)
	Calibrate(ctx context.Context, serverCPU, clientCPU int) (results.Calibration, error)
}

// connect chooses the runtime for a spec. The caller must close the session.
func connect(ctx context.Context, spec experiment.Spec, options Options) (*session, error) {
	if spec.Runtime() == results.RuntimeLocal {
		return connectLocal(ctx, spec, options)
	}
	setup := spec.OnDocker()
	engine, err := docker.Connect(ctx)
	if errors.Is(err, docker.ErrNoneInstalled) && !needsEngine(spec, options) {
		return fallBack(ctx, err, spec, options)
	}
	if err != nil {
		return nil, err
	}
	for _, server := range setup.Servers {
		flavour := build.Flavour{Postgres: server.Postgres, Base: server.Base}
		if err := flavour.Check(); err != nil && options.Provide == nil {
			return nil, errors.Join(err, engine.Close())
		}
	}
	engine.ShowWarnings(options.Log)
	chosen := &containers.Runtime{
		Engine: engine, Servers: setup.Servers, Clients: setup.Clients, Packages: spec.Packages(),
		External: options.External, Provide: options.Provide, Log: options.Log,
	}
	s := &session{runtime: chosen, hosts: []host{chosen}, spec: spec, setup: setup, undo: []func() error{chosen.Close}}
	if spec.RemoteClients() {
		remote, err := docker.ConnectTo(ctx, options.ClientEngine)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("-clientengine: %w", err), s.close())
		}
		remote.ShowWarnings(options.Log)
		clients := &containers.Runtime{Engine: remote, Log: options.Log}
		chosen.Remote = &containers.RemoteClients{Runtime: clients, Address: options.ServerAddress}
		s.hosts = append(s.hosts, clients)
	}
	return s, nil
}

func needsEngine(spec experiment.Spec, options Options) bool {
	namesImage := func(server results.Server) bool { return server.Image+server.Base != "" }
	return spec.Runtime() != "" || spec.RemoteClients() || options.Provide != nil ||
		slices.ContainsFunc(spec.Servers(results.RuntimeDocker), namesImage) ||
		slices.ContainsFunc(spec.Clients(), results.Client.HasImage)
}

// fallBack chooses the local runtime on a machine that has no engine.
func fallBack(ctx context.Context, absent error, spec experiment.Spec, options Options) (*session, error) {
	if spec.Untrusted() {
		return nil, fmt.Errorf("%w. The stored run brings its own psql scripts or settings, which without a container "+
			"would run on this host, as you: read them in its run.json, and add -runtime=local if you trust them", absent)
	}
	s, err := connectLocal(ctx, spec, options)
	if err != nil {
		return nil, fmt.Errorf("%w. The local runtime cannot stand in: %w", absent, err)
	}
	fmt.Fprintln(options.Log,
		"Running without Docker, as -runtime=local would: this machine has no engine, and none is configured.")
	return s, nil
}

func connectLocal(ctx context.Context, spec experiment.Spec, options Options) (*session, error) {
	servers := spec.Servers(results.RuntimeLocal)
	chosen, err := local.New(ctx, servers[0].Postgres, options.External, options.Log)
	if err != nil {
		return nil, err
	}
	setup := experiment.Setup{Runtime: results.RuntimeLocal, Clients: spec.Clients()}
	if setup.Servers, err = chosen.FindServers(ctx, servers); err != nil {
		return nil, err
	}
	if packages := spec.Packages(); len(packages) > 0 && options.External.URL == "" {
		fmt.Fprintf(options.Log, "The local runtime installs nothing, so this host must already have %s.\n",
			strings.Join(packages, ", "))
	}
	undo := []func() error{chosen.Close}
	return &session{runtime: chosen, hosts: []host{chosen}, spec: spec, setup: setup, undo: undo}, nil
}
