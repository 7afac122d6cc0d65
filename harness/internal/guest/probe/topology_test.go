package probe

import (
	"fmt"
	"testing"

	"k8s.io/utils/cpuset"
)

// A cluster is a run of like cores, as /sys describes them.
type cluster struct {
	cores, threads, megahertz, capacity, node int
	atom                                      bool
}

func fakeProcessor(t *testing.T, clusters ...cluster) system {
	var files []string
	cpu, atoms := 0, cpuset.New()
	for _, c := range clusters {
		for range c.cores {
			siblings := fmt.Sprintf("%d-%d", cpu, cpu+c.threads-1)
			for range c.threads {
				dir := cpuDir(cpu)
				files = append(files,
					dir+"/topology/thread_siblings_list", siblings,
					dir+"/topology/physical_package_id", fmt.Sprint(c.node),
					dir+"/cpufreq/cpuinfo_max_freq", fmt.Sprint(1000*c.megahertz),
					dir+"/cpu_capacity", fmt.Sprint(c.capacity),
					fmt.Sprintf("%s/node%d/cpulist", dir, c.node), "")
				if c.atom {
					atoms = atoms.Union(cpuset.New(cpu))
				}
				cpu++
			}
		}
	}
	status := fmt.Sprint("Cpus_allowed_list:\t0-", cpu-1)
	return fake(t, append(files, "sys/devices/cpu_atom/cpus", atoms.String(), "proc/self/status", status)...)
}

func TestKindsSocketsAndNodes(t *testing.T) {
	for _, test := range []struct {
		name     string
		clusters []cluster
		kinds    string
		nodes    int
	}{
		{
			"Core i7-1255U",
			[]cluster{{2, 2, 4700, 1024, 0, false}, {8, 1, 3500, 1024, 0, true}},
			"2 performance, 8 efficiency", 1,
		},
		{
			"Core Ultra 7 258V, whose kinds clock alike",
			[]cluster{{4, 1, 4500, 0, 0, false}, {4, 1, 3700, 0, 0, true}},
			"4 performance, 4 efficiency", 1,
		},
		{
			"Core Ultra 7 155H",
			[]cluster{{2, 2, 4800, 0, 0, false}, {4, 2, 4500, 0, 0, false}, {8, 1, 3800, 0, 0, true}, {2, 1, 2500, 0, 0, true}},
			"6 performance, 8 efficiency, 2 efficiency-2", 1,
		},
		{
			"Ryzen AI 9 HX 370",
			[]cluster{{4, 2, 5100, 1024, 0, false}, {8, 2, 3300, 1024, 0, false}},
			"4 performance, 8 efficiency", 1,
		},
		{
			"RK3588, whose slow cores come first",
			[]cluster{{4, 1, 2200, 414, 0, false}, {4, 1, 2400, 1024, 0, false}},
			"4 performance, 4 efficiency", 1,
		},
		{
			"Ryzen 9 7950X3D, whose dies clock a little apart",
			[]cluster{{8, 2, 5250, 0, 0, false}, {8, 2, 5750, 0, 0, false}},
			"", 1,
		},
		{"two Xeon Silver 4110", []cluster{{8, 2, 3000, 0, 0, false}, {8, 2, 3000, 0, 1, false}}, "", 2},
		{"a guest that is told no clock", []cluster{{2, 1, 0, 0, 0, false}}, "", 1},
	} {
		info, err := fakeProcessor(t, test.clusters...).machineInfo()
		if m := info.Machine; err != nil || m.CoreKinds != test.kinds || m.Nodes != test.nodes || m.Sockets != test.nodes {
			t.Errorf("%s: got %+v, %v", test.name, m, err)
		}
		if slowFirst := test.clusters[0].capacity == 414; slowFirst != (info.Cores[0].Kind == 1) {
			t.Errorf("%s: the first core is of kind %d", test.name, info.Cores[0].Kind)
		}
	}
}
