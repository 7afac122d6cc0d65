package experiment

import (
	"cmp"
	"slices"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
)

// maxDefaultCores keeps a large machine's figures comparable with a laptop's.
const maxDefaultCores = 4

// A side is the server or the clients, to be placed on the machine.
type side struct {
	// cpus is empty until the user or place has chosen them.
	cpus cpuset.CPUSet
	// cores and threads are the physical cores and the logical CPUs that the
	// side had in the run being reproduced. Both are zero if there is none.
	cores, threads int
}

// place chooses CPUs for each side that has none. The rules, the strongest first:
//
//  1. The sides get different cores, and neither more than half of the machine.
//  2. A side gets as many cores as it had.
//  3. All cores are of one kind and on one NUMA node, and the faster kind is preferred.
//  4. A side with no history gets half of such a group, up to maxDefaultCores.
//  5. Each side stays within one L3 cache, if the caches have enough cores.
//  6. The core of CPU 0 serves most interrupts, and is the last to be used.
func place(machine []probe.Core, sides ...*side) {
	taken, needed := cpuset.New(), 0
	var open []*side
	for _, s := range sides {
		taken = taken.Union(s.cpus)
		if s.cpus.IsEmpty() {
			s.cores = min(s.cores, half(machine))
			open, needed = append(open, s), needed+max(s.cores, 1)
		}
	}
	pool, alike := choosePool(machine, taken, needed)
	free := freeCores(pool, taken)
	if len(free) < len(open) {
		shareCores(pool, taken, open)
		return
	}

	needed = 0
	for _, s := range open {
		s.cores = cmp.Or(s.cores, min(half(pool), maxDefaultCores))
		needed += s.cores
	}
	preferred := free
	if len(free) > needed && free[0].CPUs[0] == 0 && alike {
		preferred = free[1:]
	}
	var given [][]probe.Core
	if alike {
		given = withinCaches(preferred, open)
		if given == nil {
			given = withinCaches(free, open)
		}
	}
	if given == nil {
		given = dealOut(preferred, open, alike)
	}
	for i, s := range open {
		s.cpus = spread(given[i], s.threads)
	}
}

// withinCaches gives each side cores that share one L3 cache. It returns nil if that cannot be done.
func withinCaches(free []probe.Core, sides []*side) [][]probe.Core {
	if len(sides) == 0 {
		return [][]probe.Core{}
	}
	// The first side takes the first cache that can hold it and still leaves room for the other side.
	for _, l3 := range distinct(free, func(core probe.Core) int { return core.L3 }) {
		cache := slices.DeleteFunc(slices.Clone(free), func(core probe.Core) bool { return core.L3 != l3 })
		if len(cache) < sides[0].cores {
			continue
		}
		taken := cache[:sides[0].cores]
		if rest := withinCaches(freeCores(free, spread(taken, 0)), sides[1:]); rest != nil {
			return append([][]probe.Core{taken}, rest...)
		}
	}
	return nil
}

// dealOut gives each side the next free cores. Unlike cores are dealt one at a time, so that each side
// gets the same mix.
func dealOut(free []probe.Core, sides []*side, alike bool) [][]probe.Core {
	given := make([][]probe.Core, len(sides))
	for dealt := true; dealt; {
		dealt = false
		for i, s := range sides {
			count := min(s.cores-len(given[i]), len(free))
			if !alike {
				count = min(count, 1)
			}
			given[i], free, dealt = append(given[i], free[:count]...), free[count:], dealt || count > 0
		}
	}
	return given
}

func half(cores []probe.Core) int {
	return max(len(cores)/2, 1)
}

func freeCores(cores []probe.Core, taken cpuset.CPUSet) []probe.Core {
	return slices.DeleteFunc(slices.Clone(cores), func(core probe.Core) bool { return core.Holds(taken) })
}

// choosePool returns the best group of alike cores that has enough free ones,
// and that holds any taken CPUs. If there is none, it returns the whole machine.
func choosePool(machine []probe.Core, taken cpuset.CPUSet, needed int) (pool []probe.Core, alike bool) {
	order := func(a, b probe.Core) int { return cmp.Or(a.Kind-b.Kind, a.Node-b.Node) }
	sorted := slices.SortedStableFunc(slices.Values(machine), order)
	for rest := sorted; len(rest) > 0; {
		size := slices.IndexFunc(rest, func(core probe.Core) bool { return order(core, rest[0]) != 0 })
		if size < 0 {
			size = len(rest)
		}
		group := rest[:size]
		free := len(freeCores(group, taken))
		if free >= needed && (taken.IsEmpty() || free < len(group)) {
			return group, true
		}
		rest = rest[size:]
	}
	return sorted, false
}

// spread takes one CPU of every core before any core's second. A limit of 0 takes all.
func spread(cores []probe.Core, limit int) cpuset.CPUSet {
	var cpus []int
	for sibling, more := 0, true; more; sibling++ {
		more = false
		for _, core := range cores {
			if sibling < len(core.CPUs) && (limit == 0 || len(cpus) < limit) {
				cpus, more = append(cpus, core.CPUs[sibling]), true
			}
		}
	}
	return cpuset.New(cpus...)
}

// shareCores serves a machine with no core to spare: each side gets one CPU,
// an unused one if there is any.
func shareCores(cores []probe.Core, taken cpuset.CPUSet, open []*side) {
	all := spread(cores, 0)
	for _, s := range open {
		s.cpus = cpuset.New(append(all.Difference(taken).List(), all.List()...)[0])
		taken = taken.Union(s.cpus)
	}
}
