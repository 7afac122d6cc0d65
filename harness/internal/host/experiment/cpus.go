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

// CPUs returns the CPUs of resources, or none if their list is malformed, which Fit refuses.
func CPUs(resources results.Resources) cpuset.CPUSet {
	cpus, _ := ParseCPUs(resources.CPUs)
	return cpus
}

// Sizes are how many logical CPUs each side had, and on how many physical cores.
type Sizes struct{ ServerCPUs, ServerCores, ClientCPUs, ClientCores int }

// SizesOf returns those of a run. Format 1 did not count the cores, and gave
// each side whole cores unless it was told otherwise.
func SizesOf(record results.Record) Sizes {
	p, machine := record.Plan, record.Environment.Machine
	siblings := max(machine.CPUs/max(machine.Cores, 1), 1)
	server, client := CPUs(p.ServerResources).Size(), CPUs(p.ClientResources).Size()
	return Sizes{
		ServerCPUs: server, ServerCores: cmp.Or(p.ServerCores, (server+siblings-1)/siblings),
		ClientCPUs: client, ClientCores: cmp.Or(p.ClientCores, (client+siblings-1)/siblings),
	}
}

func (s Sizes) String() string {
	return fmt.Sprintf("%d for the server and %d for the client, on %d and %d cores",
		s.ServerCPUs, s.ClientCPUs, s.ServerCores, s.ClientCores)
}

// DescribePlacement records where the two sides' CPUs lie. The machines are as in a Setup.
func DescribePlacement(env *results.Environment, server, client cpuset.CPUSet, machines ...probe.MachineInfo) {
	env.ServerPlacement, env.ClientPlacement = machines[0].Placement(server), machines[len(machines)-1].Placement(client)
	if len(machines) > 1 {
		return
	}
	env.CPUsOverlap = !server.Intersection(client).IsEmpty()
	env.SharedCores = slices.ContainsFunc(machines[0].Cores, func(core probe.Core) bool {
		return core.Holds(server.Difference(client)) && core.Holds(client.Difference(server))
	})
}

// linkCPUs gives a link's relay up to two spare cores, one for each direction.
// With none to spare, the relay runs wherever the two sides leave room.
func linkCPUs(machine probe.MachineInfo, taken cpuset.CPUSet) cpuset.CPUSet {
	spare := freeCores(machine.Cores, taken)
	if len(spare) == 0 {
		return taken
	}
	first := slices.IndexFunc(spare, func(core probe.Core) bool { return core.CPUs[0] > taken.List()[0] })
	spare = spare[max(first, 0):]
	return cpuset.New(spare[0].CPUs[0], spare[min(1, len(spare)-1)].CPUs[0])
}
