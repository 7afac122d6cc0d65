package results

// A Machine describes the computer that ran the clients, which is the engine's and may not be the caller's.
type Machine struct {
	CPUModel string `json:"cpu_model"`
	CPUs     int    `json:"cpus"`
	Cores    int    `json:"cores"`
	// CoreKinds counts the cores of each kind, if they are not all alike.
	CoreKinds    string `json:"core_kinds,omitempty"`
	Sockets      int    `json:"sockets,omitempty"`
	Nodes        int    `json:"numa_nodes,omitempty"`
	MemoryBytes  int64  `json:"memory_bytes"`
	SwapBytes    int64  `json:"swap_bytes"`
	Architecture string `json:"architecture"`
	OS           string `json:"os"`
	Kernel       string `json:"kernel"`
	// CgroupVersion is 1 or 2.
	CgroupVersion int `json:"cgroup_version,omitempty"`
	// Governor is the frequency governor, or a comma-separated list if the CPUs differ.
	Governor string `json:"governor,omitempty"`
	// HugePages is the mode of transparent huge pages.
	HugePages   string `json:"transparent_huge_pages,omitempty"`
	Virtualised bool   `json:"virtualised"`
}

// SameMemory allows for a virtual machine, which reports a little more or less after each boot.
func (m Machine) SameMemory(other Machine) bool {
	return 100*max(m.MemoryBytes-other.MemoryBytes, other.MemoryBytes-m.MemoryBytes) <= m.MemoryBytes
}

// A Placement is the cores that one side's CPUs are on.
type Placement struct {
	Cores int `json:"cores"`
	// Kinds is empty if the machine has only one kind of core.
	Kinds []string `json:"kinds,omitempty"`
	// Sockets and Nodes are lists in the kernel's notation, such as "0-1".
	Sockets string `json:"sockets"`
	Nodes   string `json:"numa_nodes"`
	// L3Caches counts the L3 caches that the cores use.
	L3Caches int `json:"l3_caches,omitempty"`
}

// A Calibration holds a machine's costs for the operations that a query's time is made of.
// It is measured before the first sample, and is zero in a run of format 1.
type Calibration struct {
	// These are the costs of a page fault, when a process first touches 4 KiB of shared or private memory.
	SharedTouchSeconds  float64 `json:"shared_touch_seconds"`
	PrivateTouchSeconds float64 `json:"private_touch_seconds"`
	// CopyBytesPerSecond is how fast one CPU copies memory.
	CopyBytesPerSecond float64 `json:"copy_bytes_per_second"`
	// RoundTripSeconds is the time for one byte and its echo, over loopback TCP from a client's CPU to the server's.
	RoundTripSeconds float64 `json:"round_trip_seconds"`
}

// An Engine is a Docker engine, or another engine that offers its API.
type Engine struct {
	// Name is empty for Docker itself.
	Name          string `json:"name,omitempty"`
	Version       string `json:"version"`
	APIVersion    string `json:"api_version"`
	StorageDriver string `json:"storage_driver"`
	Rootless      bool   `json:"rootless,omitempty"`
}
