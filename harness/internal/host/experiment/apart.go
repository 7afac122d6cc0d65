package experiment

import (
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/results"
)

// checkApart refuses what makes no sense with the clients on another machine.
func checkApart(p results.Plan) error {
	switch {
	case !p.RemoteClients:
	case p.External() || p.Runtime == results.RuntimeLocal:
		return errors.New("-clientengine needs a server that flightbench starts in a container: with -server, set DOCKER_HOST to place the clients")
	case slices.ContainsFunc(p.Cases, func(c results.Case) bool { return c.Network != "" }):
		return errors.New("with -clientengine the real network is measured: give -network=loopback, or leave it out")
	}
	return nil
}

// FitApart is Fit for servers and clients that each have a machine.
func FitApart(draft, model results.Plan, serverMachine, clientMachine probe.MachineInfo) (results.Plan, error) {
	server, err := newSide("-servercpus", draft.ServerResources, model.ServerResources, model.ServerCores, serverMachine)
	if err != nil {
		return results.Plan{}, err
	}
	client, err := newSide("-clientcpus", draft.ClientResources, model.ClientResources, model.ClientCores, clientMachine)
	if err != nil {
		return results.Plan{}, err
	}
	place(serverMachine.Cores, server)
	place(clientMachine.Cores, client)
	draft.ServerResources.CPUs, draft.ClientResources.CPUs = server.cpus.String(), client.cpus.String()
	draft.ServerCores, draft.ClientCores = serverMachine.Placement(server.cpus).Cores, clientMachine.Placement(client.cpus).Cores

	draft = withoutNeedlessClients(draft)
	servers, clients := memorySides(draft, model)
	if draft.ServerResources.MemoryBytes, err = servers.fitAlone(serverMachine.Machine.MemoryBytes); err != nil {
		return results.Plan{}, fmt.Errorf("the server's machine: %w", err)
	}
	if draft.ClientResources.MemoryBytes, err = clients.fitAlone(clientMachine.Machine.MemoryBytes); err != nil {
		return results.Plan{}, fmt.Errorf("the clients' machine: %w", err)
	}
	return draft, nil
}

func (s memorySide) fitAlone(total int64) (int64, error) {
	limit, err := s.fit(total, 0)
	if err == nil && (limit > total || s.count*limit > total) {
		err = fmt.Errorf("it has %s of memory, too little for %d × %s at %s: lower -sizes or %s", Bytes(total), s.count, Bytes(limit), s.reason, s.flag)
	}
	return limit, err
}
