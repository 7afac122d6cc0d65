package local

import (
	"context"
	"encoding/json"
	"fmt"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
)

// Character measures this machine's.
func (r *Runtime) Character(ctx context.Context, serverCPU, clientCPU int) (character results.Calibration, err error) {
	output, err := build.Output(build.Command(ctx, r.program(build.Probe.Name), "character", fmt.Sprint(serverCPU), fmt.Sprint(clientCPU)))
	if err == nil {
		err = json.Unmarshal([]byte(output), &character)
	}
	return character, err
}
