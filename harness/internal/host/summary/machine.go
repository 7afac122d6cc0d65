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
	machine, calibration := environment.Machine, environment.Calibration
	measured := func(name string, value float64, unit string) Fact {
		return Fact{Name: name, Value: when(value != 0, fmt.Sprintf("%.3g %s", value, unit)), Calibration: value}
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
		measured("Page fault in shared memory", calibration.SharedTouchSeconds*1e6, "µs"),
		measured("Page fault in private memory", calibration.PrivateTouchSeconds*1e6, "µs"),
		measured("Memory bandwidth", calibration.CopyBytesPerSecond/1e9, "GB/s"),
		measured("Loopback round trip", calibration.RoundTripSeconds*1e6, "µs"),
		{Name: "Architecture", Value: machine.Architecture},
		{Name: "Virtual machine", Value: when(machine.Virtualised, "yes")},
		{Name: "Governor", Value: machine.Governor},
		{Name: "Transparent huge pages", Value: machine.HugePages},
		{Name: "System", Value: machine.OS},
		{Name: "Kernel", Value: machine.Kernel},
		{Name: "cgroup version", Value: count(machine.CgroupVersion)},
	}, func(fact Fact) bool { return fact.Value == "" })
	for i := range facts {
		facts[i].Topic = MachineTopic
	}
	return facts
}

func placement(p results.Placement) string {
	return join(count(p.Cores), strings.Join(p.Kinds, " and "), when(p.Sockets != "", "socket "+p.Sockets),
		when(p.Nodes != "", "node "+p.Nodes), when(p.L3Caches > 1, "L3 caches: "+count(p.L3Caches)))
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
func PlacementWarnings(environment results.Environment) (sentences []string) {
	for _, warning := range placementWarnings(environment) {
		sentences = append(sentences, warning.String())
	}
	return sentences
}

func placementWarnings(environment results.Environment) (all warnings) {
	switch {
	case environment.CPUsOverlap:
		all.add("Shared CPUs", "the server and the client take turns on the same CPUs, so their work cannot overlap.")
	case environment.SharedCores:
		all.add("Shared cores", "the server and the client run on SMT siblings of one core, and slow each other down.")
	}
	server, client := environment.ServerPlacement, environment.ClientPlacement
	if server.Cores == 0 {
		server = client // The server was already running, so its cores are unknown.
	}
	if len(server.Kinds) > 1 || !slices.Equal(server.Kinds, client.Kinds) {
		all.add("Unlike cores", "the server has %s cores and the client %s cores. "+
			"Slower cores under the client favour the protocol that leaves the client less to do. "+
			"Choose one kind with -servercpus and -clientcpus.",
			strings.Join(server.Kinds, " and "), strings.Join(client.Kinds, " and "))
	}
	if strings.ContainsAny(server.Nodes, ",-") || server.Nodes != client.Nodes {
		all.add("Several NUMA nodes", "the server is on %s and the client on %s, so data crosses between them. "+
			"Choose one node with -servercpus and -clientcpus.", server.Nodes, client.Nodes)
	}
	if max(server.L3Caches, client.L3Caches) > 1 {
		all.add("Several L3 caches", "one side's cores do not share an L3 cache, so its times depend on where "+
			"its processes run. Choose cores of one cache with -servercpus and -clientcpus.")
	}
	return all
}

func machineWarnings(environment results.Environment) warnings {
	all := placementWarnings(environment)
	if governor := environment.Machine.Governor; governor != "" && governor != "performance" {
		all.add("Power saving", "the CPU governor is %s, so the clock speed varies. Set it to performance.", governor)
	}
	if environment.Machine.Virtualised {
		all.add("Virtual machine", "its CPUs may share cores and caches with other guests, "+
			"and page faults cost more than on bare metal.")
	}
	return all
}
