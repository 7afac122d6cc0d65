package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// A session is a runtime with its hosts. Once prepared, it has a plan and holds that plan's CPUs.
type session struct {
	runtime runtime
	// hosts has the servers' machine first and the clients' machine last. Usually these are the same entry.
	hosts  []host
	spec   experiment.Spec
	setup  experiment.Setup
	record results.Record
	// digests has those of the adapter's sources, by commit.
	digests map[string]string
	undo    []func() error
}

func openSession(ctx context.Context, id string, spec experiment.Spec, options Options) (*session, error) {
	s, err := connect(ctx, spec, options)
	if err != nil {
		return nil, err
	}
	s.record.ID, s.record.Label = id, options.Label
	if err := s.prepare(ctx, options); err != nil {
		if ctx.Err() != nil {
			err = ErrInterrupted
		}
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *session) prepare(ctx context.Context, options Options) error {
	// All that can be refused is refused before a build, which takes long and
	// would disturb a run in progress.
	expected, callers, err := s.preview()
	if err != nil {
		return err
	}
	var onCaller cpuset.CPUSet
	for i, share := range experiment.Shares(expected.Plan) {
		if callers[i] {
			onCaller = onCaller.Union(share.CPUs)
		}
	}
	if err := s.hold(claim(onCaller)); err != nil {
		return err
	}
	if !options.resuming {
		if err := s.announce(ctx, options.Log, expected, options); err != nil {
			return err
		}
	}

	env, err := s.runtime.Build(ctx)
	if err != nil {
		return err
	}
	s.setup.Clients = s.runtime.Classify(s.setup.Clients)
	p, err := s.takeMachines(ctx, &env)
	if err != nil {
		return err
	}
	env.Build.Commit, env.Build.Dirty = options.Revision.Commit, options.Revision.Dirty
	if p.External() {
		env.NotIsolated = append(env.NotIsolated, "The server was already running: it was not pinned, capped or "+
			"metered, and the network to it is part of every time.")
	}
	s.record.Started, s.record.Plan, s.record.Environment = time.Now(), p, env
	if !options.resuming {
		warnOfOtherPackages(options.Log, s.record)
	}
	return nil
}

// preview returns as much of the run's record as is known without starting anything.
// It also reports, for each host, whether that is the caller's machine.
func (s *session) preview() (expected results.Record, callers []bool, err error) {
	setup := s.setup
	for _, h := range s.hosts {
		machine, isCallers, err := h.QuickMachineInfo()
		if err != nil {
			return expected, nil, err
		}
		setup.Machines, callers = append(setup.Machines, machine), append(callers, isCallers)
		// An engine reports another system than its caller, so only these facts will certainly be recorded as they are.
		m := machine.Machine
		expected.Environment.Machine = results.Machine{CPUModel: m.CPUModel, Cores: m.Cores, MemoryBytes: m.MemoryBytes}
	}
	expected.Plan, err = s.spec.Fit(setup)
	return expected, callers, err
}

// takeMachines fits the spec to the hosts as they are seen from inside, leases the CPUs, and describes the hosts.
func (s *session) takeMachines(ctx context.Context, env *results.Environment) (results.Plan, error) {
	setup := s.setup
	setup.Machines = make([]probe.MachineInfo, len(s.hosts))
	engines := make([]*results.Engine, len(s.hosts))
	for i, h := range s.hosts {
		var err error
		if setup.Machines[i], engines[i], err = h.MachineInfo(ctx); err != nil {
			return results.Plan{}, onHost(i, err)
		}
	}
	p, err := s.spec.Fit(setup)
	if err != nil {
		return p, err
	}
	for i, share := range experiment.Shares(p) {
		// Under two ids, the leases also keep the sides apart if both engines are really one engine.
		id := s.record.ID + [...]string{"", "-clients"}[i]
		if err := s.hold(s.hosts[i].Lease(ctx, id, share.CPUs)); err != nil {
			return p, onHost(i, err)
		}
		calibration, err := s.hosts[i].Calibrate(ctx, share.First, share.Last)
		if err != nil {
			return p, fmt.Errorf("calibrate %s: %w", experiment.MachineName(p, i), err)
		}
		if i < len(s.hosts)-1 {
			env.ServerHost = &results.Host{Machine: setup.Machines[i].Machine, Calibration: calibration, Docker: *engines[i]}
			env.NotIsolated = append(env.NotIsolated, "The server ran on a machine of its own, whose other load was "+
				"not watched. The network to it, and its engine's forwarding of ports, are part of every time.")
		} else {
			env.Machine, env.Calibration, env.Docker = setup.Machines[i].Machine, calibration, engines[i]
		}
	}
	server, client := experiment.CPUs(p.ServerResources), experiment.CPUs(p.ClientResources)
	experiment.DescribePlacement(env, server, client, setup.Machines...)
	return p, nil
}

// onHost names the flag that chose a host other than the first.
func onHost(host int, err error) error {
	if host > 0 {
		return fmt.Errorf("-clientengine: %w", err)
	}
	return err
}

// hold keeps what was just acquired until the session closes.
func (s *session) hold(release func() error, err error) error {
	if err == nil {
		s.undo = append(s.undo, release)
	}
	return err
}

func (s *session) close() (err error) {
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
