// Package probe reads what Linux knows about a machine and its processes. The
// harness may be on another machine, so a small program runs the probe beside
// each client and beside the server, and answers in JSON.
package probe

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/host/results"
)

// A MachineInfo describes a machine as the calling process may use it.
type MachineInfo struct {
	Machine results.Machine `json:"machine"`
	Cores   []Core          `json:"cores"`
}

// CPUs returns every usable logical CPU.
func (s MachineInfo) CPUs() cpuset.CPUSet {
	var cpus []int
	for _, core := range s.Cores {
		cpus = append(cpus, core.CPUs...)
	}
	return cpuset.New(cpus...)
}

// ReadMachineInfo describes this machine.
func ReadMachineInfo() (MachineInfo, error) {
	return systemAt("/").machineInfo()
}

func (s system) machineInfo() (MachineInfo, error) {
	allowed, err := s.allowedCPUs()
	if err != nil {
		return MachineInfo{}, err
	}
	cores := s.cores(allowed)
	var governors []string
	for _, cpu := range allowed.List() {
		if governor := s.text(cpuDir(cpu) + "/cpufreq/scaling_governor"); governor != "" {
			governors = append(governors, governor)
		}
	}
	slices.Sort(governors)

	_, hugePages, _ := strings.Cut(s.text("sys/kernel/mm/transparent_hugepage/enabled"), "[")
	hugePages, _, _ = strings.Cut(hugePages, "]")
	memory, swap := s.memoryAndSwap()
	return MachineInfo{Cores: cores, Machine: results.Machine{
		CPUModel:      s.cpuModel(),
		CPUs:          allowed.Size(),
		Cores:         len(cores),
		CoreKinds:     describeKinds(cores),
		Sockets:       distinct(cores, socketOf).Size(),
		Nodes:         distinct(cores, nodeOf).Size(),
		MemoryBytes:   memory,
		SwapBytes:     swap,
		Architecture:  runtime.GOARCH,
		OS:            strings.Trim(s.field("etc/os-release", "PRETTY_NAME"), `"`),
		Kernel:        s.text("proc/sys/kernel/osrelease"),
		CgroupVersion: s.cgroup().version,
		Governor:      strings.Join(slices.Compact(governors), ","),
		HugePages:     hugePages,
		Virtualised:   s.virtualised(),
	}}, nil
}

func (s system) allowedCPUs() (cpuset.CPUSet, error) {
	status, err := s.self.NewStatus()
	if err != nil {
		return cpuset.New(), fmt.Errorf("measuring needs Linux's /proc, and this is %s: %w", runtime.GOOS, err)
	}
	var cpus []int
	for _, cpu := range status.CpusAllowedList {
		cpus = append(cpus, int(cpu))
	}
	return cpuset.New(cpus...), nil
}

func (s system) cpuModel() string {
	if name := s.field("proc/cpuinfo", "model name"); name != "" {
		return name
	}
	// Arm kernels give numbers in place of a name.
	if part := s.field("proc/cpuinfo", "CPU part"); part != "" {
		return "implementer " + s.field("proc/cpuinfo", "CPU implementer") + ", part " + part
	}
	return ""
}

// virtualised goes by the CPU's flag, and on Arm, which has none, by the names
// that hypervisors give their kernels and boards.
func (s system) virtualised() bool {
	if flags := s.field("proc/cpuinfo", "flags"); flags != "" {
		return slices.Contains(strings.Fields(flags), "hypervisor")
	}
	names := strings.ToLower(s.text("proc/sys/kernel/osrelease") + s.text("sys/class/dmi/id/sys_vendor") +
		s.text("sys/class/dmi/id/product_name") + s.text("sys/hypervisor/type"))
	hypervisors := []string{
		"linuxkit", "orbstack", "microsoft", "qemu", "kvm", "xen", "virtual", "vmware", "google", "amazon ec2",
	}
	named := slices.ContainsFunc(hypervisors, func(hypervisor string) bool { return strings.Contains(names, hypervisor) })
	return named && !strings.Contains(names, ".metal")
}
