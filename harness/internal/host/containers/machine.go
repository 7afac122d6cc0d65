package containers

import (
	"context"
	"encoding/json"
	"fmt"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
)

// QuickMachineInfo describes the engine's machine as far as is known without a
// container, and reports whether it is the caller's.
func (r *Runtime) QuickMachineInfo() (machine probe.MachineInfo, isCallers bool, err error) {
	info := r.Engine.Info
	host, err := probe.ReadMachineInfo()
	if err == nil && info.OnSocket && host.Machine.Kernel == info.Kernel && host.Machine.CPUs == info.CPUs {
		return host, true, nil
	}
	machine.Machine.MemoryBytes = info.MemoryBytes
	for cpu := range info.CPUs {
		machine.Cores = append(machine.Cores, probe.Core{CPUs: []int{cpu}})
	}
	return machine, false, nil
}

// MachineInfo describes the engine and its machine, and refuses an engine that cannot pin CPUs.
func (r *Runtime) MachineInfo(ctx context.Context) (probe.MachineInfo, *results.Engine, error) {
	info := r.Engine.Info
	machine, err := r.survey(ctx, "")
	if err != nil {
		return machine, nil, err
	}
	if err := r.checkPinning(ctx, machine); err != nil {
		return machine, nil, fmt.Errorf("%w: %s", err, PinningFix(info))
	}
	return machine, &results.Engine{
		Name: info.Name, Version: info.Version, APIVersion: info.APIVersion,
		StorageDriver: info.StorageDriver, Rootless: info.Rootless,
	}, nil
}

// survey describes the machine as a container on those CPUs sees it. An empty list is all.
func (r *Runtime) survey(ctx context.Context, cpus string) (probe.MachineInfo, error) {
	output, err := r.Engine.Output(ctx, docker.Spec{
		Image: r.client.ID, Role: "survey", CPUs: cpus, Entrypoint: []string{build.Probe.Name, "machine"},
	})
	if err != nil {
		return probe.MachineInfo{}, err
	}
	var survey probe.MachineInfo
	if err := json.Unmarshal(output, &survey); err != nil {
		return probe.MachineInfo{}, fmt.Errorf("read the survey of the engine's machine: %w", err)
	}
	// The container sees only its own image's system.
	survey.Machine.OS = r.Engine.Info.OS
	if name := probe.HostProcessor(); name != "" && r.Engine.Info.OnSocket {
		survey.Machine.CPUModel = name
	}
	return survey, nil
}

// Calibrate measures the machine's costs, on a CPU of each side.
func (r *Runtime) Calibrate(ctx context.Context, serverCPU, clientCPU int) (costs results.Calibration, err error) {
	output, err := r.Engine.Output(ctx, docker.Spec{
		Image: r.client.ID, Role: "survey", Run: r.runID,
		Entrypoint: []string{build.Probe.Name, "calibrate", fmt.Sprint(serverCPU), fmt.Sprint(clientCPU)},
	})
	if err == nil {
		err = json.Unmarshal(output, &costs)
	}
	return costs, err
}
