package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
)

// checkEngine returns the engine's machine, and whether that is this machine. An error means that the engine cannot
// run a benchmark.
func (c checklist) checkEngine(ctx context.Context) (machine probe.MachineInfo, here bool, err error) {
	engine, err := docker.Connect(ctx)
	if err != nil {
		c.warn("Docker cannot be reached", err.Error())
		return machine, false, err
	}
	defer engine.Close()
	machine, here, err = (&containers.Runtime{Engine: engine}).QuickMachineInfo()
	if err != nil {
		c.warn("the engine's machine cannot be inspected", err.Error())
		return machine, false, err
	}
	name := fmt.Sprintf("%s %s on %s", cmp.Or(engine.Info.Name, "Docker"), engine.Info.Version, engine.Info.OS)
	switch err := containers.TryPinning(ctx, engine); {
	case err == nil:
		c.ok(name + " can run flightbench " + build.Version)
	case errors.Is(err, docker.ErrNoImage):
		c.warn(name+" says that it cannot pin CPUs, but Podman says so even when it can; run `build`, and check again",
			"if it cannot, "+containers.PinningFix(engine.Info))
	default:
		c.warn(name+": "+err.Error(), containers.PinningFix(engine.Info))
		return machine, false, err
	}
	for _, warning := range engine.Info.Warnings {
		c.warn("the engine warns: "+strings.TrimPrefix(warning, "WARNING: "),
			"if the warning is about CPUs, memory or swap, see the engine's manual")
	}
	if !engine.Info.CanCapMemory {
		c.warn("Docker cannot limit memory", "boot the engine's kernel with cgroup_enable=memory")
	}
	leases, orphans, err := containers.Census(ctx, engine)
	for _, lease := range leases {
		c.warn(fmt.Sprintf("run %s is measuring on CPUs %s", lease.Run, lease.ClaimedCPUs), "wait for it to finish")
	}
	if len(orphans) > 0 {
		c.warn(fmt.Sprintf("killed runs left %d containers", len(orphans)),
			"the next `bench` removes them, and so does `clean`")
	}
	return machine, here, err
}
