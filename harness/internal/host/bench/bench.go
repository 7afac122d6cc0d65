// Package bench carries a run from its plan to its reports, on either runtime.
package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/runner"
	"flightbench/harness/internal/protocol"
)

// RunsDir is where runs go unless told otherwise.
const RunsDir = "results/runs"

// Options say where and with what a plan is run.
type Options struct {
	// External is the address of a server that is already running.
	External protocol.Server
	// ClientEngine, if set, is where the clients run. They find the servers at ServerAddress.
	ClientEngine  string
	ServerAddress netip.Addr
	// Provide, if set, puts ready images in the engine, in place of a build.
	Provide func(context.Context, *docker.Engine) (containers.Images, error)
	// Stored is the record of the result being reproduced, if any, and StoredFolder holds its files.
	Stored       *results.Record
	StoredFolder fs.FS
	// Doublings is how often the caller may double the rounds of a case once the run is done.
	Doublings int
	// Profile stores CPU profiles of a new run, from samples that enter no figure.
	Profile bool
	// Label is the user's name for a new run.
	Label    string
	Revision build.Revision
	Log      io.Writer

	resuming bool
}

// An Outcome is a stored run. Its Dir is empty if no sample was taken.
type Outcome struct {
	Dir string
	Run results.Run
}

// Failures returns an error if any case or sample failed.
func (o Outcome) Failures() error {
	err := failedCases(o.Run.Observed)
	failed := slices.DeleteFunc(slices.Clone(o.Run.Samples), func(s results.Sample) bool { return s.Status == results.OK })
	if len(failed) == 0 {
		return err
	}
	return errors.Join(err, fmt.Errorf("%d of %d samples failed (logs are in %s); the first was %s on %s: %s",
		len(failed), len(o.Run.Samples), filepath.Join(o.Dir, "logs"), failed[0].Client, failed[0].Case(), failed[0].Detail))
}

func failedCases(observed results.Observations) (err error) {
	for _, c := range observed.Cases {
		if c.Failure != "" {
			err = errors.Join(err, fmt.Errorf("%s failed: %s", c.CaseID, c.Failure))
		}
	}
	return err
}

// New measures a spec, and stores the run in dir or else in a new folder.
func New(ctx context.Context, spec experiment.Spec, dir string, options Options) (outcome Outcome, err error) {
	id := time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	if dir == "" {
		dir = filepath.Join(RunsDir, id)
	}
	if err := checkOutput(dir); err != nil {
		return Outcome{}, err
	}
	session, err := openSession(ctx, id, spec, options)
	if err != nil {
		return Outcome{}, err
	}
	defer func() { err = errors.Join(err, session.close()) }()

	outcome = Outcome{Dir: dir, Run: results.Run{Record: session.record}}
	sources, err := session.builtFrom(ctx, session.record.Plan, options)
	if err != nil {
		return Outcome{}, err
	}
	store, err := results.Create(dir, session.record)
	if err != nil {
		return Outcome{}, err
	}
	err = keepFiles(ctx, store, session.record.Plan, options.StoredFolder)
	if err == nil {
		err = measure(ctx, session, store, &outcome, sources, options)
	} else {
		err = errors.Join(err, store.Close())
	}
	if len(outcome.Run.Samples) == 0 {
		// The folder was empty or new, and holds nothing worth keeping it for.
		return Outcome{}, errors.Join(err, results.Discard(dir))
	}
	return outcome, err
}

// measure takes the missing samples, closes the store and writes the reports.
func measure(
	ctx context.Context, session *session, store *results.Store, outcome *Outcome, sources map[string]string,
	options Options,
) error {
	p, log := outcome.Run.Plan, options.Log
	fmt.Fprintf(log, "Measuring into %s: %s\n", outcome.Dir, describe(p))
	progress := runner.NewProgress(log)
	r := runner.Runner{
		Runtime: session.runtime, Store: store, Run: &outcome.Run, Progress: progress, AdapterSource: sources,
		Profile: options.Profile && !options.resuming,
	}
	err := r.Finish(ctx)
	progress.Close()
	if dropErr := r.DropDatabase(ctx); dropErr != nil {
		fmt.Fprintf(log, "The database %s was not dropped: %v\n", protocol.Database, dropErr)
	}
	if ctx.Err() != nil {
		err = errors.Join(ErrInterrupted, withoutCancellation(err))
	}
	err = errors.Join(err, store.Close())
	if len(outcome.Run.Samples) == 0 {
		return cmp.Or(err, nothingMeasured(outcome.Run.Record))
	}
	if err != nil {
		err = fmt.Errorf("%w\nThe %d finished samples are kept; `bench -resume=%s` takes the rest",
			err, len(outcome.Run.Samples), outcome.Dir)
	}
	// Reports are made from what was stored, as they would be on any later day.
	stored, openErr := results.Open(outcome.Dir)
	if openErr != nil {
		return errors.Join(err, openErr)
	}
	outcome.Run = stored
	return errors.Join(err, report.Write(outcome.Dir, stored))
}

// ErrInterrupted means that the user stopped the run.
var ErrInterrupted = errors.New("interrupted")

// withoutCancellation drops an error that only repeats the interruption.
func withoutCancellation(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func nothingMeasured(record results.Record) error {
	if err := failedCases(record.Observed); err != nil {
		return err
	}
	err := errors.New("no client can serve this plan")
	for _, skip := range record.Skips() {
		err = fmt.Errorf("%w\n%s: %s", err, skip.Client, skip.Reason)
	}
	return err
}

func describe(p results.Plan) string {
	side := func(name string, resources results.Resources) string {
		text := name + " on CPUs " + resources.CPUs
		if p.Runtime == results.RuntimeDocker {
			text += " with " + experiment.Bytes(resources.MemoryBytes)
		}
		return text
	}
	if p.External() {
		return side("clients", p.ClientResources)
	}
	servers, clients := "server", "clients"
	if p.RemoteClients {
		clients = "clients on their own engine,"
	}
	if len(p.Servers) > 1 {
		servers = fmt.Sprintf("%d servers, each", len(p.Servers))
	}
	return side(servers, p.ServerResources) + ", " + side(clients, p.ClientResources)
}
