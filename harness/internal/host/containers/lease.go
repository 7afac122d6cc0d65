package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/host/docker"
)

// A lease is an idle container that ends when its harness's connection does. It
// shows everyone who uses the engine that a run is alive, and on which CPUs.
const leaseRole = "lease"

// Lease claims CPUs on the engine until release is called, and removes what
// killed runs left behind.
func (r *Runtime) Lease(ctx context.Context, runID string, cpus cpuset.CPUSet) (release func() error, err error) {
	if _, err := Sweep(ctx, r.Engine); err != nil {
		return nil, err
	}
	r.runID = runID
	lease, err := r.Engine.Create(ctx, docker.Spec{
		Image: r.client.ID, Role: leaseRole, Run: runID, ClaimedCPUs: cpus.String(), Entrypoint: []string{"cat"},
		Attached: true,
	})
	if err != nil {
		return nil, err
	}
	input, err := lease.Hold(ctx)
	if err != nil {
		return nil, errors.Join(err, lease.Remove())
	}
	release = func() error {
		defer input.Close()
		return lease.Remove()
	}
	// Looking after claiming means that of two runs, at least one sees the other.
	others, _, err := Census(ctx, r.Engine)
	for _, other := range others {
		if claimed, _ := cpuset.Parse(other.ClaimedCPUs); other.ID != lease.ID && !claimed.Intersection(cpus).IsEmpty() {
			err = fmt.Errorf("run %s is measuring on CPUs %s of this engine: "+
				"wait for it, or choose other -servercpus and -clientcpus", other.Run, claimed)
		}
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return release, nil
}

// Census returns the leases of the runs that are alive, and the containers of those that are not.
func Census(ctx context.Context, engine *docker.Engine) (leases, orphans []*docker.Container, err error) {
	all, err := engine.LabelledContainers(ctx)
	for _, container := range all {
		if container.Role == leaseRole && container.Running {
			leases = append(leases, container)
		}
	}
	for _, container := range all {
		alive := slices.ContainsFunc(leases, func(lease *docker.Container) bool { return lease.Run == container.Run })
		if container.Run != "" && !alive {
			orphans = append(orphans, container)
		}
	}
	return leases, orphans, err
}

// Sweep removes the containers of runs that were killed, and counts them.
func Sweep(ctx context.Context, engine *docker.Engine) (int, error) {
	_, orphans, err := Census(ctx, engine)
	for _, orphan := range orphans {
		err = errors.Join(err, orphan.Remove())
	}
	return len(orphans), err
}
