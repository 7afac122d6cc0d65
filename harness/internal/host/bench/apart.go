package bench

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// connectApart reaches the engine of -clientengine.
func connectApart(ctx context.Context, options Options) (*containers.RemoteClients, error) {
	engine, err := docker.ConnectTo(ctx, options.ClientEngine)
	if err != nil {
		return nil, fmt.Errorf("-clientengine: %w", err)
	}
	engine.ShowWarnings(options.Log)
	return &containers.RemoteClients{Runtime: &containers.Runtime{Engine: engine, Log: options.Log}, Address: options.ServerAddress}, nil
}

// outlineApart is outline for a run on two engines.
func outlineApart(servers *containers.Runtime, draft, model results.Plan) (p results.Plan, here cpuset.CPUSet, err error) {
	serverMachine, serverHere, serverErr := servers.Outline()
	clientMachine, clientHere, clientErr := servers.Remote.Runtime.Outline()
	if err := errors.Join(serverErr, clientErr); err != nil {
		return p, here, err
	}
	if p, err = experiment.FitApart(draft, model, serverMachine, clientMachine); err != nil {
		return p, here, err
	}
	if serverHere {
		here = experiment.CPUs(p.ServerResources)
	}
	if clientHere {
		here = here.Union(experiment.CPUs(p.ClientResources))
	}
	return p, here, nil
}

// settleApart is settle for a run on two engines. The environment becomes the
// clients' machine's, and keeps the servers' beside it.
func (s *session) settleApart(ctx context.Context, servers *containers.Runtime, draft, model results.Plan, serverMachine probe.MachineInfo, env *results.Environment) (results.Plan, error) {
	clients := servers.Remote.Runtime
	clientMachine, engine, err := servers.SetUpClients(ctx)
	if err != nil {
		return draft, err
	}
	p, err := experiment.FitApart(draft, model, serverMachine, clientMachine)
	if err != nil {
		return draft, err
	}
	server, client := experiment.CPUs(p.ServerResources), experiment.CPUs(p.ClientResources)
	// Under two ids, the leases also keep the sides apart if both engines are really one.
	if err := s.lease(ctx, servers, s.record.ID, server); err != nil {
		return draft, err
	}
	if err := s.lease(ctx, clients, s.record.ID+"-clients", client); err != nil {
		return draft, fmt.Errorf("-clientengine: %w", err)
	}
	env.ServerHost = &results.Host{Machine: env.Machine, Docker: *env.Docker}
	env.Machine, env.Docker = clientMachine.Machine, &engine
	env.ServerPlacement, env.ClientPlacement = serverMachine.Placement(server), clientMachine.Placement(client)
	env.NotIsolated = append(env.NotIsolated, "The server ran on a machine of its own, whose other load was not watched. "+
		"The network to it, and its engine's forwarding of ports, are part of every time.")
	if env.ServerHost.Calibration, err = servers.Calibrate(ctx, server.List()[0], server.List()[server.Size()-1]); err == nil {
		env.Calibration, err = clients.Calibrate(ctx, client.List()[0], client.List()[client.Size()-1])
	}
	if err != nil {
		return draft, fmt.Errorf("measure the machines' character: %w", err)
	}
	return p, nil
}
