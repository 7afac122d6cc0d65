package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/local"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/protocol"
)

// A finding with no cure is good news.
type finding struct{ text, cure string }

// Doctor checks whether this machine can give trustworthy figures. It leaves
// nothing behind, and fails only if no benchmark could run at all, or none on the running server, if one is given.
func Doctor(ctx context.Context, server protocol.Server, out io.Writer) error {
	var findings []finding
	if !build.Installed("go") {
		findings = append(findings, finding{"Go is not on PATH", "install Go, unless this command came from a release archive"})
	}
	machine, here, engineFindings, engineErr := checkEngine(ctx)
	findings = append(findings, engineFindings...)

	host, localErr := local.New(ctx, 0, protocol.Server{}, io.Discard)
	switch {
	case localErr == nil:
		findings = append(findings, finding{text: "-runtime=local can use " + host.Postgres.Version})
	case engineErr == nil:
		findings = append(findings, finding{text: "-runtime=local is not needed, and would fail: " + localErr.Error()})
	default:
		findings = append(findings, finding{"-runtime=local cannot stand in for Docker", localErr.Error()})
	}
	if engineErr != nil && localErr == nil {
		machine, here, localErr = host.QuickMachineInfo()
	}
	if len(machine.Cores) > 0 {
		findings = append(findings, checkMachine(machine)...)
	}
	if here {
		const window = time.Second
		findings = append(findings, checkLoad(probe.CPUUsageDuring(ctx, machine.CPUs().List(), window), window), checkDisk(build.ScratchDir()))
	} else if engineErr == nil {
		findings = append(findings, finding{text: "the engine has a machine of its own, whose governor and load only a run's report can show"})
	}
	var logins []finding
	if server.URL != "" {
		logins = checkServer(ctx, server)
	}

	for _, f := range append(findings, logins...) {
		if f.cure == "" {
			fmt.Fprintf(out, "ok       %s\n", f.text)
		} else {
			fmt.Fprintf(out, "warning  %s\n         cure: %s\n", f.text, f.cure)
		}
	}
	if engineErr != nil && localErr != nil {
		return errors.New("no benchmark can run here until Docker or the local runtime is cured")
	}
	if slices.ContainsFunc(logins, func(f finding) bool { return f.cure != "" }) {
		return errors.New("that server cannot be measured until it is cured")
	}
	return nil
}

func checkEngine(ctx context.Context) (machine probe.MachineInfo, here bool, findings []finding, err error) {
	engine, err := docker.Connect(ctx)
	if err != nil {
		return machine, false, []finding{{"Docker cannot be reached", err.Error()}}, err
	}
	defer engine.Close()
	if machine, here, err = (&containers.Runtime{Engine: engine}).QuickMachineInfo(); err != nil {
		return machine, false, nil, err
	}
	name := fmt.Sprintf("%s %s on %s", cmp.Or(engine.Info.Name, "Docker"), engine.Info.Version, engine.Info.OS)
	switch err := containers.TryPinning(ctx, engine); {
	case err == nil:
		findings = []finding{{text: name + " can run flightbench " + build.Version}}
	case errors.Is(err, docker.ErrNoImage):
		findings = []finding{{name + " says that it cannot pin CPUs, which Podman says even when it can; after `build`, this check tries it",
			"if it cannot, " + containers.PinningCure(engine.Info)}}
	default:
		return machine, false, []finding{{name + ": " + err.Error(), containers.PinningCure(engine.Info)}}, err
	}
	for _, warning := range engine.Info.Warnings {
		findings = append(findings, finding{"the engine warns: " + strings.TrimPrefix(warning, "WARNING: "), "see the engine's manual, if it bears on CPUs, memory or swap"})
	}
	if !engine.Info.CanCapMemory {
		findings = append(findings, finding{"Docker cannot cap memory", "boot the engine's kernel with cgroup_enable=memory"})
	}
	leases, orphans, err := containers.Census(ctx, engine)
	for _, lease := range leases {
		findings = append(findings, finding{fmt.Sprintf("run %s is measuring on CPUs %s", lease.Run, lease.ClaimedCPUs), "wait for it to finish"})
	}
	if len(orphans) > 0 {
		findings = append(findings, finding{fmt.Sprintf("killed runs left %d containers", len(orphans)), "the next `bench` removes them, and so does `clean`"})
	}
	return machine, here, findings, err
}

func checkMachine(survey probe.MachineInfo) []finding {
	var findings []finding
	draft, err := experiment.DefaultPlan(context.Background(), survey)
	switch {
	case err != nil:
		findings = append(findings, finding{"the default run does not fit", err.Error()})
	case len(survey.Cores) < 2:
		findings = append(findings, finding{"server and clients would share the only core", "use a machine with two cores or more"})
	default:
		findings = append(findings, finding{text: fmt.Sprintf("the server gets CPUs %s and %s, the clients CPUs %s and %s",
			draft.ServerResources.CPUs, experiment.Bytes(draft.ServerResources.MemoryBytes), draft.ClientResources.CPUs, experiment.Bytes(draft.ClientResources.MemoryBytes))})
	}
	if err == nil && len(survey.Cores) > 1 {
		var placed results.Environment
		experiment.DescribePlacement(&placed, experiment.CPUs(draft.ServerResources), experiment.CPUs(draft.ClientResources), survey)
		for _, warning := range summary.PlacementWarnings(placed) {
			findings = append(findings, finding{warning, "use a machine with two cores of one kind on one node"})
		}
	}
	machine := survey.Machine
	if machine.Governor != "" && machine.Governor != "performance" {
		findings = append(findings, finding{"the CPU governor is " + strings.ReplaceAll(machine.Governor, ",", " and "), "run `sudo cpupower frequency-set -g performance`"})
	}
	if machine.SwapBytes > 0 {
		findings = append(findings, finding{"the machine has swap, which only containers are kept out of", "for -runtime=local, run `sudo swapoff -a`"})
	}
	if machine.Virtualised {
		findings = append(findings, finding{"the machine is virtual, so its neighbours can take time from it", "prefer bare metal or dedicated cores, and heed a report's warning of steal time"})
	}
	return findings
}

func checkLoad(load probe.CPUUsage, window time.Duration) finding {
	const tolerable = 0.1 // of one CPU
	switch busy, stolen := load.BusySeconds/window.Seconds(), load.StealSeconds/window.Seconds(); {
	case busy > tolerable:
		return finding{fmt.Sprintf("other programs are using %.0f%% of a CPU", 100*busy), "stop them before measuring; `top` names them"}
	case stolen > tolerable:
		return finding{fmt.Sprintf("the hypervisor is taking %.0f%% of a CPU", 100*stolen), "measure at a quieter time, or on dedicated cores"}
	}
	return finding{text: "the machine is idle"}
}

func checkDisk(dir string) finding {
	const enough = 5 * units.GiB
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return finding{fmt.Sprintf("cannot use %s: %v", dir, err), "set TMPDIR to a folder that exists"}
	}
	free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ between systems
	f := finding{text: fmt.Sprintf("%s has %s free", dir, experiment.Bytes(free))}
	if free < enough {
		f.cure = "free " + experiment.Bytes(enough) + " for the images and tables"
	}
	return f
}
