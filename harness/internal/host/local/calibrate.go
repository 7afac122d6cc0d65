package local

import (
	"context"
	"encoding/json"
	"fmt"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
)

// Calibrate measures the machine's costs, on a CPU of each side.
func (r *Runtime) Calibrate(ctx context.Context, serverCPU, clientCPU int) (costs results.Calibration, err error) {
	probe := r.program(build.Probe.Name)
	output, err := build.Output(build.Command(ctx, probe, "calibrate", fmt.Sprint(serverCPU), fmt.Sprint(clientCPU)))
	if err == nil {
		err = json.Unmarshal([]byte(output), &costs)
	}
	return costs, err
}
