package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// Resume takes the samples that the run in dir lacks, on the same machine and images.
func Resume(ctx context.Context, dir string, options Options) (outcome Outcome, err error) {
	run, err := results.Open(dir)
	if err != nil {
		return Outcome{}, err
	}
	if len(run.Samples) >= run.SampleCount() {
		fmt.Fprintf(options.Log, "The run in %s has all its samples.\n", dir)
		return Outcome{dir, run}, report.Write(dir, run)
	}
	if given := options.External.URL != ""; given != run.Plan.External() {
		return Outcome{}, errors.New("-resume takes -server and -flight exactly when the run did: " +
			"their addresses are not stored")
	}
	if given := options.ClientEngine != ""; given != run.Plan.RemoteClients {
		return Outcome{}, errors.New("-resume takes -clientengine and -serveraddress exactly when the run did: " +
			"they are not stored")
	}
	if spoken := run.Environment.Protocol; spoken != protocol.Version {
		return Outcome{}, fmt.Errorf("cannot resume %s: its clients speak protocol %d, and this release speaks %d: "+
			"`reproduce -from=%[1]s` measures its plan again", dir, spoken, protocol.Version)
	}
	options.resuming = true
	options.Provide = func(ctx context.Context, engine *docker.Engine) (containers.Images, error) {
		return containers.RecordedImages(ctx, engine, run.Environment)
	}
	session, err := openSession(ctx, run.ID, experiment.SpecOf(run.Plan), options)
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot resume %s: %w", dir, err)
	}
	defer func() { err = errors.Join(err, session.close()) }()
	if change := changed(run.Environment, session.record.Environment); change != "" {
		return Outcome{}, fmt.Errorf("cannot resume %s: %s, so new samples would not be comparable: "+
			"start a new run", dir, change)
	}
	store, run, err := results.Reopen(dir)
	if err != nil {
		return Outcome{}, err
	}
	outcome = Outcome{dir, run}
	err = measure(ctx, session, store, &outcome, adapterSources(run.Observed), options)
	return outcome, err
}

// Prolong doubles the rounds of some cases of the finished run in dir, and takes their samples.
func Prolong(ctx context.Context, dir string, cases []results.CaseID, options Options) (Outcome, error) {
	store, run, err := results.Reopen(dir)
	if err != nil {
		return Outcome{}, err
	}
	for i, c := range run.Plan.Cases {
		if rounds := run.Plan.RoundsOf(c); slices.Contains(cases, c.ID()) {
			run.Plan.Cases[i].AddedRounds += min(rounds, results.MaxRounds-rounds)
		}
	}
	if err := errors.Join(store.Describe(run.Record), store.Close()); err != nil {
		return Outcome{}, err
	}
	return Resume(ctx, dir, options)
}

// changed names a difference that matters between two environments, if there is one.
func changed(then, now results.Environment) string {
	if then.ServerHost != nil && now.ServerHost != nil {
		host := func(h *results.Host) results.Environment {
			return results.Environment{Machine: h.Machine, Docker: &h.Docker}
		}
		if change := changed(host(then.ServerHost), host(now.ServerHost)); change != "" {
			return "on the server's side, " + change
		}
	}
	if then.Machine.SameMemory(now.Machine) {
		now.Machine.MemoryBytes = then.Machine.MemoryBytes
	}
	switch {
	case then.Machine != now.Machine:
		return fmt.Sprintf("the machine has changed from %+v to %+v", then.Machine, now.Machine)
	case then.Docker != nil && now.Docker != nil && *then.Docker != *now.Docker:
		return fmt.Sprintf("Docker has changed from %+v to %+v", *then.Docker, *now.Docker)
	case len(then.Images) != len(now.Images):
		return "the images have changed"
	}
	for i, image := range then.Images {
		if !image.Same(now.Images[i]) {
			return fmt.Sprintf("the %s image (%s) has changed", image.Role, image.Name)
		}
	}
	return ""
}
