package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
)

// machineFacts describes the machine, and where on it each side ran.
func machineFacts(environment results.Environment) []Fact {
	machine, character := environment.Machine, environment.Calibration
	price := func(name string, value float64, unit string) Fact {
		return Fact{Name: name, Value: when(value != 0, fmt.Sprintf("%.3g %s", value, unit)), Price: value}
	}
	facts := slices.DeleteFunc([]Fact{
		{Name: "CPU", Value: machine.CPUModel},
		{Name: "Cores", Value: count(machine.Cores)},
		{Name: "Kinds of core", Value: machine.CoreKinds},
		{Name: "Logical CPUs", Value: count(machine.CPUs)},
		{Name: "Sockets", Value: count(machine.Sockets)},
		{Name: "NUMA nodes", Value: count(machine.Nodes)},
		{Name: "Server's cores", Value: placement(environment.ServerPlacement)},
		{Name: "Client's cores", Value: placement(environment.ClientPlacement)},
		{Name: "Memory", Value: size(machine.MemoryBytes)},
		{Name: "Swap", Value: size(machine.SwapBytes)},
		price("First touch of shared memory", character.SharedTouchSeconds*1e6, "µs for 4 KiB"),
		price("First touch of private memory", character.PrivateTouchSeconds*1e6, "µs for 4 KiB"),
		price("Memory bandwidth", character.CopyBytesPerSecond/1e9, "GB/s"),
		price("Loopback round trip", character.RoundTripSeconds*1e6, "µs"),
		{Name: "Architecture", Value: machine.Architecture},
		{Name: "Virtual machine", Value: when(machine.Virtualised, "yes")},
		{Name: "Governor", Value: machine.Governor},
		{Name: "Transparent huge pages", Value: machine.HugePages},
		{Name: "System", Value: machine.OS},
		{Name: "Kernel", Value: machine.Kernel},
		{Name: "cgroup version", Value: count(machine.CgroupVersion)},
	}, func(fact Fact) bool { return fact.Value == "" })
	for i := range facts {
		facts[i].OfMachine = true
	}
	return facts
}

func placement(p results.Placement) string {
	return join(count(p.Cores), strings.Join(p.Kinds, " and "), when(p.Sockets != "", "socket "+p.Sockets), when(p.Nodes != "", "node "+p.Nodes))
}

func engineName(engine results.Engine) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s (API %s)", engine.Name, engine.Version,
		join(engine.APIVersion, engine.StorageDriver, when(engine.Rootless, "rootless"))))
}

// imageIdentity prefers the digest of the bits: an id differs between image stores.
func imageIdentity(image results.Image) string {
	return shortID(cmp.Or(image.Content, image.ID))
}

// PlacementWarnings says what is unfair about where the two sides run.
func PlacementWarnings(environment results.Environment) []string {
	var warnings []string
	switch {
	case environment.CPUsOverlap:
		warnings = append(warnings, "Shared CPUs: the server and the client take turns on the same CPUs, so their work cannot overlap freely.")
	case environment.SharedCores:
		warnings = append(warnings, "Shared cores: the server and the client run on SMT siblings of one core, and slow each other down.")
	}
	server, client := environment.ServerPlacement, environment.ClientPlacement
	if server.Cores == 0 {
		server = client // the server was already running, somewhere
	}
	if len(server.Kinds) > 1 || !slices.Equal(server.Kinds, client.Kinds) {
		warnings = append(warnings, fmt.Sprintf("Unlike cores: the server has %s cores and the client %s cores. "+
			"Slower cores under the client favour the protocol that leaves it less to do. Choose one kind with -servercpus and -clientcpus.",
			strings.Join(server.Kinds, " and "), strings.Join(client.Kinds, " and ")))
	}
	if strings.ContainsAny(server.Nodes, ",-") || server.Nodes != client.Nodes {
		warnings = append(warnings, fmt.Sprintf("Several NUMA nodes: the server is on %s and the client on %s, so data crosses between them. "+
			"Choose one node with -servercpus and -clientcpus.", server.Nodes, client.Nodes))
	}
	return warnings
}

func machineWarnings(environment results.Environment) []string {
	warnings := PlacementWarnings(environment)
	if governor := environment.Machine.Governor; governor != "" && governor != "performance" {
		warnings = append(warnings, fmt.Sprintf("Power saving: the CPU governor is %s, so the clock speed follows the load. Set it to performance.", governor))
	}
	if environment.Machine.Virtualised {
		warnings = append(warnings, "Virtual machine: its CPUs may share cores and caches with other guests, and touching new memory costs more than on bare metal.")
	}
	return warnings
}
