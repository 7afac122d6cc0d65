package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/results"
)

// A demand is what one side wants of its machine.
type demand struct {
	// given is what the user named, and recorded is what the side had in the reference.
	given, recorded results.Resources
	recordedCores   int
}

// A Setup is what a runtime has found out for a Spec.
type Setup struct {
	Runtime results.Runtime
	// Servers and Clients are the Spec's, as the runtime has completed them.
	Servers []results.Server
	Clients []results.Client
	// Machines has the servers' machine first and the clients' machine last. Usually these are the same entry.
	Machines []probe.MachineInfo
}

// Fit returns the plan of the run, and refuses a run that the machines cannot hold.
// Each side gets as much as it had in the reference, if it can.
func (s Spec) Fit(setup Setup) (results.Plan, error) {
	p := s.unfitted
	p.Runtime, p.Servers, p.Clients = setup.Runtime, setup.Servers, setup.Clients
	serverMachine, clientMachine := setup.Machines[0], setup.Machines[len(setup.Machines)-1]

	server, err := newSide("-servercpus", s.server, serverMachine)
	if err != nil {
		return results.Plan{}, err
	}
	client, err := newSide("-clientcpus", s.client, clientMachine)
	if err != nil {
		return results.Plan{}, err
	}
	for i, sides := range byMachine(p, server, client) {
		place(setup.Machines[i].Cores, sides...)
	}
	p.ServerResources.CPUs, p.ServerCores = server.cpus.String(), serverMachine.Placement(server.cpus).Cores
	p.ClientResources.CPUs, p.ClientCores = client.cpus.String(), clientMachine.Placement(client.cpus).Cores
	if slices.ContainsFunc(p.Cases, func(c results.Case) bool { return c.Linked() }) {
		p.LinkCPUs = linkCPUs(serverMachine, server.cpus.Union(client.cpus)).String()
	}
	p = withoutNeedlessClients(p)

	servers, clients := serverMemory(p, s.server), clientMemory(p, s.client)
	for i, sides := range byMachine(p, servers, clients) {
		if err := fitMemory(setup.Machines[i].Machine.MemoryBytes, MachineName(p, i), sides); err != nil {
			return results.Plan{}, err
		}
	}
	p.ServerResources.MemoryBytes, p.ClientResources.MemoryBytes = servers.limit, clients.limit
	return p, nil
}

// DefaultPlan returns the plan of a run with no flags, on one machine.
func DefaultPlan(ctx context.Context, machine probe.MachineInfo) (results.Plan, error) {
	spec, err := Resolve(ctx, Sources{})
	if err != nil {
		return results.Plan{}, err
	}
	return spec.Fit(spec.OnDocker(machine))
}

// OnDocker returns the Setup of the Docker runtime, before it has any image.
func (s Spec) OnDocker(machines ...probe.MachineInfo) Setup {
	return Setup{results.RuntimeDocker, s.Servers(results.RuntimeDocker), s.Clients(), machines}
}

// byMachine groups the two sides by the machine that they run on, in the order of Setup.Machines.
func byMachine[Side any](p results.Plan, server, client Side) [][]Side {
	switch {
	case p.External():
		return [][]Side{{client}}
	case p.RemoteClients:
		return [][]Side{{server}, {client}}
	}
	return [][]Side{{server, client}}
}

// MachineName names one of Setup.Machines in a message.
func MachineName(p results.Plan, machine int) string {
	if !p.RemoteClients {
		return "the machine"
	}
	return [...]string{"the server's machine", "the clients' machine"}[machine]
}

// A Share is what a plan uses of one machine.
type Share struct {
	CPUs cpuset.CPUSet
	// First is a CPU of the first side on the machine, and Last is a CPU of the last side.
	First, Last int
}

// Shares returns the plan's share of each of Setup.Machines.
func Shares(p results.Plan) []Share {
	var shares []Share
	for _, sides := range byMachine(p, CPUs(p.ServerResources), CPUs(p.ClientResources)) {
		shares = append(shares, Share{
			CPUs:  CPUs(results.Resources{CPUs: p.LinkCPUs}).Union(sides...),
			First: slices.Min(sides[0].List()),
			Last:  slices.Max(sides[len(sides)-1].List()),
		})
	}
	return shares
}

func newSide(flag string, wanted demand, machine probe.MachineInfo) (*side, error) {
	cpus, err := ParseCPUs(wanted.given.CPUs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if missing := cpus.Difference(machine.CPUs()); !missing.IsEmpty() {
		return nil, fmt.Errorf("%s: the machine has no CPU %s: choose from %s", flag, missing, machine.CPUs())
	}
	threads := CPUs(wanted.recorded).Size()
	return &side{cpus: cpus, cores: cmp.Or(max(wanted.recordedCores, 0), threads), threads: threads}, nil
}
