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

// Outline describes the engine's machine as far as is known without a
// container, and reports whether it is the caller's.
func (r *Runtime) Outline() (outline probe.MachineInfo, here bool, err error) {
	info := r.Engine.Info
	host, err := probe.ReadMachineInfo()
	if err == nil && info.OnSocket && host.Machine.Kernel == info.Kernel && host.Machine.CPUs == info.CPUs {
		return host, true, nil
	}
	outline.Machine.MemoryBytes = info.MemoryBytes
	for cpu := range info.CPUs {
		outline.Cores = append(outline.Cores, probe.Core{CPUs: []int{cpu}})
	}
	return outline, false, nil
}

// survey describes the machine as a container on those CPUs sees it. An empty list is all.
func (r *Runtime) survey(ctx context.Context, cpus string) (probe.MachineInfo, error) {
	output, err := r.Engine.Output(ctx, docker.Spec{Image: r.client.ID, Role: "survey", CPUs: cpus, Entrypoint: []string{build.Probe.Name, "survey"}})
	if err != nil {
		return probe.MachineInfo{}, err
	}
	var answer struct {
		probe.MachineInfo
		// Siblings is all that the probe of release 1.0.0 knows of the cores.
		Siblings [][]int `json:"Cores"`
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return probe.MachineInfo{}, fmt.Errorf("read the survey of the engine's machine: %w", err)
	}
	survey := answer.MachineInfo
	if r.firstProbe = answer.Siblings != nil; r.firstProbe {
		for _, cpus := range answer.Siblings {
			survey.Cores = append(survey.Cores, probe.Core{CPUs: cpus})
		}
		if host, here, _ := r.Outline(); here && host.CPUs().Equals(survey.CPUs()) {
			survey.Cores = host.Cores
		}
	}
	// The container sees only its own image's system.
	survey.Machine.OS = r.Engine.Info.OS
	return survey, nil
}

// Character measures the machine's. It is zero with the images of release 1.0.0, which cannot.
func (r *Runtime) Character(ctx context.Context, serverCPU, clientCPU int) (character results.Calibration, err error) {
	if r.firstProbe {
		return character, nil
	}
	output, err := r.Engine.Output(ctx, docker.Spec{
		Image: r.client.ID, Role: "survey", Run: r.runID,
		Entrypoint: []string{build.Probe.Name, "character", fmt.Sprint(serverCPU), fmt.Sprint(clientCPU)},
	})
	if err == nil {
		err = json.Unmarshal(output, &character)
	}
	return character, err
}
