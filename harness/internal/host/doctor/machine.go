package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// checkDefaultPlan shows the CPUs and memory that `bench` without flags would use.
func (c checklist) checkDefaultPlan(ctx context.Context, machine probe.MachineInfo) {
	plan, err := experiment.DefaultPlan(ctx, machine)
	if err != nil {
		c.warn("the default run does not fit", err.Error())
		return
	}
	if len(machine.Cores) < 2 {
		c.warn("the server and the clients would share the only core", "use a machine with two cores or more")
		return
	}
	server, client := plan.ServerResources, plan.ClientResources
	c.ok(fmt.Sprintf("the server gets CPUs %s and %s, and the clients get CPUs %s and %s",
		server.CPUs, experiment.Bytes(server.MemoryBytes), client.CPUs, experiment.Bytes(client.MemoryBytes)))
	var placed results.Environment
	experiment.DescribePlacement(&placed, experiment.CPUs(server), experiment.CPUs(client), machine)
	for _, warning := range summary.PlacementWarnings(placed) {
		c.warn(warning, "use a machine with two cores of one kind on one NUMA node")
	}
}

func (c checklist) checkMachine(info probe.MachineInfo) {
	machine := info.Machine
	if machine.Governor != "" && machine.Governor != "performance" {
		c.warn("the CPU governor is "+strings.ReplaceAll(machine.Governor, ",", " and "),
			"run `sudo cpupower frequency-set -g performance`")
	}
	if machine.SwapBytes > 0 {
		c.warn("the machine has swap, which flightbench can turn off only for containers",
			"for -runtime=local, run `sudo swapoff -a`")
	}
	if machine.Virtualised {
		c.warn("the machine is virtual, so other guests can take CPU time from it",
			"prefer bare metal or dedicated cores, and look for a warning about steal time in reports")
	}
}

func (c checklist) checkCPUUsage(usage probe.CPUUsage, window time.Duration) {
	const tolerable = 0.1 // of one CPU
	switch busy, stolen := usage.BusySeconds/window.Seconds(), usage.StealSeconds/window.Seconds(); {
	case busy > tolerable:
		c.warn(fmt.Sprintf("other programs are using %.0f%% of a CPU", 100*busy),
			"stop them before measuring; `top` names them")
	case stolen > tolerable:
		c.warn(fmt.Sprintf("the hypervisor is taking %.0f%% of a CPU", 100*stolen),
			"measure at a quieter time, or on dedicated cores")
	default:
		c.ok("the machine is idle")
	}
}

func (c checklist) checkDisk(dir string) {
	const enough = 5 * units.GiB
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		c.warn(fmt.Sprintf("cannot use %s: %v", dir, err), "set TMPDIR to a folder that exists")
		return
	}
	free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // The types differ between systems.
	f := finding{text: fmt.Sprintf("%s has %s free", dir, experiment.Bytes(free))}
	if free < enough {
		f.fix = "free " + experiment.Bytes(enough) + " for the images and tables"
	}
	c.add(f)
}
