package probe

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/host/results"
)

// A Core is one physical core.
type Core struct {
	// CPUs are its usable logical CPUs, in rising order.
	CPUs []int `json:"cpus"`
	// Kind ranks the processor's kinds of core, from 0 for the fastest.
	Kind   int `json:"kind"`
	Socket int `json:"socket"`
	Node   int `json:"node"`
	// L3 is the lowest CPU that shares the core's L3 cache. It is 0 if the kernel does not say.
	L3 int `json:"l3"`
}

// Holds reports whether any of the CPUs is on the core.
func (c Core) Holds(cpus cpuset.CPUSet) bool {
	return slices.ContainsFunc(c.CPUs, cpus.Contains)
}

// KindName names a kind of core, on a processor that has several.
func KindName(kind int) string {
	switch kind {
	case 0:
		return "performance"
	case 1:
		return "efficiency"
	}
	return fmt.Sprint("efficiency-", kind)
}

func cpuDir(cpu int) string {
	return fmt.Sprint("sys/devices/system/cpu/cpu", cpu)
}

// cpuList reads a file that lists CPUs. A missing one lists none.
func (s system) cpuList(path string) cpuset.CPUSet {
	cpus, _ := cpuset.Parse(s.text(path))
	return cpus
}

func (s system) cores(allowed cpuset.CPUSet) []Core {
	var cores []Core
	seen := cpuset.New()
	for _, cpu := range allowed.List() {
		if seen.Contains(cpu) {
			continue
		}
		// A kernel that hides the topology leaves each CPU a core of its own.
		siblings := s.cpuList(cpuDir(cpu) + "/topology/thread_siblings_list").Intersection(allowed).Union(cpuset.New(cpu))
		seen = seen.Union(siblings)
		socket := max(leadingNumber(s.text(cpuDir(cpu)+"/topology/physical_package_id")), 0)
		core := Core{CPUs: siblings.List(), Socket: int(socket), L3: s.l3(cpu)}
		for _, link := range s.glob(cpuDir(cpu) + "/node[0-9]*") {
			core.Node = int(leadingNumber(strings.TrimPrefix(path.Base(link), "node")))
		}
		cores = append(cores, core)
	}
	s.rankKinds(cores)
	return cores
}

func (s system) l3(cpu int) int {
	for _, cache := range s.glob(cpuDir(cpu) + "/cache/index[0-9]*") {
		if sharers := s.cpuList(cache + "/shared_cpu_list"); s.text(cache+"/level") == "3" && !sharers.IsEmpty() {
			return sharers.List()[0]
		}
	}
	return 0
}

// slowerKind is how far below a kind's fastest core the next kind begins.
// Cores of one kind differ by less: some are picked to clock a little higher.
const slowerKind = 0.8

// rankKinds tells the kinds apart by Intel's list of its efficiency cores, and
// by the scheduler's capacity (Arm) or else the highest clock (AMD, and Intel's
// low-power cores).
func (s system) rankKinds(cores []Core) {
	type rated struct {
		core            *Core
		atom            int // 1 for one of Intel's efficiency cores, so that they sort last
		capacity, clock int64
	}
	atoms := s.cpuList("sys/devices/cpu_atom/cpus")
	ratings := make([]rated, len(cores))
	for i, core := range cores {
		dir := cpuDir(core.CPUs[0])
		ratings[i] = rated{
			core:     &cores[i],
			capacity: leadingNumber(s.text(dir + "/cpu_capacity")),
			clock:    leadingNumber(s.text(dir + "/cpufreq/cpuinfo_max_freq")),
		}
		if core.Holds(atoms) {
			ratings[i].atom = 1
		}
	}
	speed := func(r rated) int64 { return r.clock }
	if slices.ContainsFunc(ratings, func(r rated) bool { return r.capacity != ratings[0].capacity }) {
		speed = func(r rated) int64 { return r.capacity }
	}
	slices.SortFunc(ratings, func(a, b rated) int { return cmp.Or(a.atom-b.atom, cmp.Compare(speed(b), speed(a))) })
	kind, fastest := 0, ratings[0]
	for _, r := range ratings {
		if r.atom != fastest.atom || float64(speed(r)) < slowerKind*float64(speed(fastest)) {
			kind, fastest = kind+1, r
		}
		r.core.Kind = kind
	}
}

// describeKinds counts the cores of each kind. It is empty if all are alike.
func describeKinds(cores []Core) string {
	counts := map[int]int{}
	for _, core := range cores {
		counts[core.Kind]++
	}
	if len(counts) < 2 {
		return ""
	}
	var parts []string
	for kind := range len(counts) {
		parts = append(parts, fmt.Sprint(counts[kind], " ", KindName(kind)))
	}
	return strings.Join(parts, ", ")
}

func distinct(cores []Core, of func(Core) int) cpuset.CPUSet {
	var numbers []int
	for _, core := range cores {
		numbers = append(numbers, of(core))
	}
	return cpuset.New(numbers...)
}

func socketOf(c Core) int { return c.Socket }
func nodeOf(c Core) int   { return c.Node }
func l3Of(c Core) int     { return c.L3 }

// Placement describes the cores that the CPUs are on.
func (s MachineInfo) Placement(cpus cpuset.CPUSet) results.Placement {
	cores := slices.DeleteFunc(slices.Clone(s.Cores), func(c Core) bool { return !c.Holds(cpus) })
	placement := results.Placement{
		Cores:    len(cores),
		Sockets:  distinct(cores, socketOf).String(),
		Nodes:    distinct(cores, nodeOf).String(),
		L3Caches: distinct(cores, l3Of).Size(),
	}
	if describeKinds(s.Cores) != "" {
		for _, kind := range distinct(cores, func(c Core) int { return c.Kind }).List() {
			placement.Kinds = append(placement.Kinds, KindName(kind))
		}
	}
	return placement
}
