package containers

import (
	"context"
	"errors"
	"fmt"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

const delegateRecipe = `delegate the cpuset controller to users, which needs cgroup v2, and then log in again or reboot:
    sudo mkdir -p /etc/systemd/system/user@.service.d
    printf '[Service]\nDelegate=cpu cpuset io memory pids\n' |
        sudo tee /etc/systemd/system/user@.service.d/delegate.conf
    sudo systemctl daemon-reload`

// PinningFix says how to make an engine pin CPUs.
func PinningFix(engine docker.Info) string {
	if engine.Rootless {
		return delegateRecipe
	}
	return "enable the cpuset controller for the engine, or use -runtime=local"
}

// ErrCannotPin means that a container ran on other CPUs than it was given.
var ErrCannotPin = errors.New("this engine cannot pin CPUs")

// checkPinning tries an engine that says it cannot pin: Podman on cgroup v2
// says so, and pins. An engine that says it can pin is checked by each side of the run.
func (r *Runtime) checkPinning(ctx context.Context, machine probe.MachineInfo) error {
	if r.Engine.Info.ClaimsPinning {
		return nil
	}
	pinned, err := r.survey(ctx, fmt.Sprint(machine.Cores[0].CPUs[0]))
	if err != nil || pinned.CPUs().Size() != 1 {
		return errors.Join(ErrCannotPin, err)
	}
	return nil
}

// TryPinning makes that check without building anything. It returns
// docker.ErrNoImage if the engine has no image to try it with.
func TryPinning(ctx context.Context, engine *docker.Engine) (err error) {
	if engine.Info.ClaimsPinning {
		return nil
	}
	r := Runtime{Engine: engine}
	if r.client, err = build.AnyClient(ctx, engine); err != nil {
		return err
	}
	machine, err := r.survey(ctx, "")
	if err != nil {
		return err
	}
	return r.checkPinning(ctx, machine)
}
