package experiment

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/results"
)

// Fit completes a draft's limits for a machine, and refuses a plan that the
// machine cannot hold. Each side gets as much as it had in model, if it can.
func Fit(draft, model results.Plan, machine probe.MachineInfo) (results.Plan, error) {
	if err := fitCPUs(&draft, model, machine); err != nil {
		return results.Plan{}, err
	}
	draft = withoutNeedlessClients(draft)
	err := fitMemory(&draft, model, machine.Machine.MemoryBytes)
	return draft, err
}

// Linux numbers no CPU with more than four digits, and a longer range would fill the memory.
var cpuList = regexp.MustCompile(`^(\s*\d{1,4}\s*([-,]\s*\d{1,4}\s*)*)?$`)

// ParseCPUs reads a list such as "0-3,8". An empty list is the empty set.
func ParseCPUs(list string) (cpuset.CPUSet, error) {
	if cpuList.MatchString(strings.TrimSpace(list)) {
		if cpus, err := cpuset.Parse(strings.Join(strings.Fields(list), "")); err == nil {
			return cpus, nil
		}
	}
	return cpuset.New(), fmt.Errorf("%q is not a list of CPUs: write it like 0 or 0-3,8", list)
}

// CPUs returns the CPUs of limits, or none if their list is malformed, which Fit refuses.
func CPUs(limits results.Resources) cpuset.CPUSet {
	cpus, _ := ParseCPUs(limits.CPUs)
	return cpus
}

// AllCPUs returns the CPUs of both sides, and of a link between them.
func AllCPUs(p results.Plan) cpuset.CPUSet {
	return CPUs(p.ServerResources).Union(CPUs(p.ClientResources), CPUs(results.Resources{CPUs: p.LinkCPUs}))
}

// Sizes are how many logical CPUs each side had, and on how many physical cores.
type Sizes struct{ ServerCPUs, ServerCores, ClientCPUs, ClientCores int }

// SizesOf returns those of a run. Format 1 did not count the cores, and gave
// each side whole ones unless it was told otherwise.
func SizesOf(record results.Record) Sizes {
	p, machine := record.Plan, record.Environment.Machine
	siblings := max(machine.CPUs/max(machine.Cores, 1), 1)
	server, client := CPUs(p.ServerResources).Size(), CPUs(p.ClientResources).Size()
	return Sizes{server, cmp.Or(p.ServerCores, (server+siblings-1)/siblings), client, cmp.Or(p.ClientCores, (client+siblings-1)/siblings)}
}

func (s Sizes) String() string {
	return fmt.Sprintf("%d for the server and %d for the client, on %d and %d cores", s.ServerCPUs, s.ClientCPUs, s.ServerCores, s.ClientCores)
}

// DescribePlacement records where the two sides' CPUs lie on the machine.
func DescribePlacement(env *results.Environment, server, client cpuset.CPUSet, machine probe.MachineInfo) {
	env.ServerPlacement, env.ClientPlacement = machine.Placement(server), machine.Placement(client)
	env.CPUsOverlap = !server.Intersection(client).IsEmpty()
	env.SharedCores = slices.ContainsFunc(machine.Cores, func(core probe.Core) bool {
		return core.Holds(server.Difference(client)) && core.Holds(client.Difference(server))
	})
}

func fitCPUs(draft *results.Plan, model results.Plan, machine probe.MachineInfo) error {
	server, err := newSide("-servercpus", draft.ServerResources, model.ServerResources, model.ServerCores, machine)
	if err != nil {
		return err
	}
	client, err := newSide("-clientcpus", draft.ClientResources, model.ClientResources, model.ClientCores, machine)
	if err != nil {
		return err
	}
	if draft.External() {
		place(machine.Cores, client)
	} else {
		place(machine.Cores, server, client)
	}
	draft.ServerResources.CPUs, draft.ClientResources.CPUs = server.cpus.String(), client.cpus.String()
	draft.ServerCores, draft.ClientCores = machine.Placement(server.cpus).Cores, machine.Placement(client.cpus).Cores
	if slices.ContainsFunc(draft.Cases, func(c results.Case) bool { return c.Linked() }) {
		draft.LinkCPUs = linkCPUs(machine, server.cpus.Union(client.cpus)).String()
	}
	return nil
}

// linkCPUs gives a link's relay up to two spare cores, one for each direction.
// With none to spare, it runs wherever the two sides leave room.
func linkCPUs(machine probe.MachineInfo, taken cpuset.CPUSet) cpuset.CPUSet {
	spare := freeCores(machine.Cores, taken)
	if len(spare) == 0 {
		return taken
	}
	first := slices.IndexFunc(spare, func(core probe.Core) bool { return core.CPUs[0] > taken.List()[0] })
	spare = spare[max(first, 0):]
	return cpuset.New(spare[0].CPUs[0], spare[min(1, len(spare)-1)].CPUs[0])
}

func newSide(flag string, named, modelled results.Resources, cores int, machine probe.MachineInfo) (*side, error) {
	cpus, err := ParseCPUs(named.CPUs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if missing := cpus.Difference(machine.CPUs()); !missing.IsEmpty() {
		return nil, fmt.Errorf("%s: the machine has no CPU %s: choose from %s", flag, missing, machine.CPUs())
	}
	threads := CPUs(modelled).Size()
	return &side{cpus: cpus, cores: cmp.Or(max(cores, 0), threads), threads: threads}, nil
}
