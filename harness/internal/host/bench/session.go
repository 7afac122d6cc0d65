package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/runner"
)

// A platform is a runtime with the steps that come before its first server, in order.
type platform interface {
	// Outline is cheap, and reports whether the machine is the caller's.
	Outline() (outline probe.MachineInfo, here bool, err error)
	SetUp(ctx context.Context) (probe.MachineInfo, results.Environment, error)
	Lease(ctx context.Context, runID string, cpus cpuset.CPUSet) (release func() error, err error)
	Calibrate(ctx context.Context, serverCPU, clientCPU int) (results.Calibration, error)
	// Classify completes the description of the user's clients, once SetUp has their images.
	Classify(clients []results.Client) []results.Client
	runner.Runtime
	Close() error
}

// A session is a platform that is ready to measure a plan, with its CPUs claimed.
type session struct {
	platform platform
	record   results.Record
	undo     []func() error
}

func openSession(ctx context.Context, id string, draft, model results.Plan, options Options) (*session, error) {
	chosen, err := choosePlatform(ctx, &draft, model, options)
	if err != nil {
		return nil, err
	}
	s := &session{platform: chosen, record: results.Record{ID: id}, undo: []func() error{chosen.Close}}
	if err := s.prepare(ctx, draft, model, options); err != nil {
		if ctx.Err() != nil {
			err = ErrInterrupted
		}
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *session) prepare(ctx context.Context, draft, model results.Plan, options Options) error {
	// All that can be refused is refused before a build, which takes long and
	// would disturb a run in progress.
	outlined, here, err := outline(s.platform, draft, model)
	if err != nil {
		return err
	}
	release, err := claim(here)
	if err != nil {
		return err
	}
	s.undo = append(s.undo, release)
	if !options.resuming {
		printEstimate(options.Log, outlined)
	}

	survey, env, err := s.platform.SetUp(ctx)
	if err != nil {
		return err
	}
	draft.Clients = s.platform.Classify(draft.Clients)
	fitted, err := s.settle(ctx, draft, model, survey, &env)
	if err != nil {
		return err
	}
	env.Build.Commit, env.Build.Dirty = options.Revision.Commit, options.Revision.Dirty
	if fitted.External() {
		env.NotIsolated = append(env.NotIsolated, "The server was already running: it was not pinned, capped or metered, and the network to it is part of every time.")
	}
	s.record.Started, s.record.Plan, s.record.Environment = time.Now(), fitted, env
	return nil
}

// outline fits a draft to what is known of the machine without starting anything,
// and returns those of the plan's CPUs that are the caller's own machine's.
func outline(chosen platform, draft, model results.Plan) (p results.Plan, here cpuset.CPUSet, err error) {
	if servers, ok := chosen.(*containers.Runtime); ok && draft.RemoteClients {
		return outlineApart(servers, draft, model)
	}
	machine, isHere, err := chosen.Outline()
	if err == nil {
		p, err = experiment.Fit(draft, model, machine)
	}
	if isHere {
		here = experiment.AllCPUs(p)
	}
	return p, here, err
}

// settle fits a draft to the machine as it was surveyed, leases the CPUs, and records where the two sides are.
func (s *session) settle(ctx context.Context, draft, model results.Plan, survey probe.MachineInfo, env *results.Environment) (results.Plan, error) {
	if servers, ok := s.platform.(*containers.Runtime); ok && draft.RemoteClients {
		return s.settleApart(ctx, servers, draft, model, survey, env)
	}
	p, err := experiment.Fit(draft, model, survey)
	if err == nil {
		err = s.lease(ctx, s.platform, s.record.ID, experiment.AllCPUs(p))
	}
	if err != nil {
		return p, err
	}
	server, client := experiment.CPUs(p.ServerResources), experiment.CPUs(p.ClientResources)
	experiment.DescribePlacement(env, server, client, survey)
	if env.Calibration, err = s.platform.Calibrate(ctx, append(server.List(), client.List()...)[0], client.List()[0]); err != nil {
		return p, fmt.Errorf("measure the machine's character: %w", err)
	}
	return p, nil
}

func (s *session) lease(ctx context.Context, on platform, id string, cpus cpuset.CPUSet) error {
	release, err := on.Lease(ctx, id, cpus)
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
