package runner

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
	"flightbench/harness/internal/protocol"
)

// How long a server may take to accept a login.
const (
	startupSeconds  = 120
	externalSeconds = 3
)

// A serverRunner measures on one of the plan's servers, for as long as its cases share a dataset.
type serverRunner struct {
	*Runner
	// plan is the run's, with the CPUs that these cases have.
	plan   results.Plan
	server results.Server
	serverState
}

// serverState is what a serverRunner has while its server is up.
type serverState struct {
	testbed Testbed
	adapter protocol.Adapter
	loaded  bool
	// postgres is not metered if it was already running, and sender starts when a client needs it.
	postgres, sender meteredProcess

	// These describe the case that is staged.
	prepared protocol.Case
	session  protocol.Session
	path     path
}

// A meteredProcess has its use of the machine read around each sample.
type meteredProcess struct {
	watcher *probe.Watcher
	// address is where a helper listens, and counter is where a client reads the process's counter.
	address, counter string
	stop             func() error
}

func (s *serverRunner) close() error {
	testbed := s.testbed
	s.serverState = serverState{}
	if testbed == nil {
		return nil
	}
	return testbed.Close()
}

// stage makes the server ready for a case's samples, and records what it reveals.
func (s *serverRunner) stage(ctx context.Context, c results.Case) error {
	started, guessed := time.Now(), experiment.StagingSeconds(s.plan, c, !s.loaded)
	s.Progress.Loading(c.On(s.server.Name), s.forecast.estimate())
	if s.testbed == nil {
		if err := s.start(ctx, c); err != nil {
			return err
		}
	}
	if err := s.prepare(ctx, c); errors.Is(err, errServerStopped) {
		return withLog(ctx, err, s.testbed)
	} else if err != nil {
		return err
	}
	observed := s.observeCase(c)
	err := s.startSender(ctx, observed.Serving(c))
	if err == nil {
		err = s.connect(ctx, c)
	}
	if err == nil && c.Linked() {
		observed.Link, err = s.measureLink(ctx)
	}
	if err != nil {
		return withLog(ctx, blame(ctx, s.testbed, err), s.testbed)
	}
	if err := s.recordCase(observed); err != nil {
		return err
	}
	s.forecast.spendOnStaging(c.ID(), guessed, time.Since(started).Seconds())
	return s.Store.Describe(s.Run.Record)
}

// ready does what must come before each sample of a staged case.
func (s *serverRunner) ready(ctx context.Context, c results.Case) error {
	if s.testbed == nil { // A sample has failed.
		if err := s.stage(ctx, c); err != nil {
			return err
		}
	}
	if c.Cache != results.ColdCache {
		return nil
	}
	if err := s.emptyCaches(ctx, c); err != nil {
		return withLog(ctx, err, s.testbed)
	}
	return nil
}

func (s *serverRunner) start(ctx context.Context, c results.Case) (err error) {
	usesSocket := func(c results.Case) bool { return c.Network == results.UnixNetwork }
	spec := TestbedSpec{
		Plan: s.plan, Server: s.server, Conditions: c.OfServer(), UnixSocket: slices.ContainsFunc(s.plan.Cases, usesSocket),
	}
	if c.TLS {
		if spec.Certificate, err = newCertificate(); err != nil {
			return err
		}
	}
	testbed, err := s.Runtime.Start(ctx, spec)
	if err != nil {
		return err
	}
	s.testbed = testbed
	if err := s.inspect(ctx); err != nil {
		return withLog(ctx, err, s.testbed)
	}
	return nil
}

// address is the server's on TCP. A running server takes the user's settings as options of each session.
func (s *serverRunner) address() protocol.Server {
	server := s.testbed.Address()
	server.Socket = ""
	address, err := url.Parse(server.URL)
	if err != nil || s.server.Origin != results.Running || len(s.server.Settings) == 0 {
		return server
	}
	parameters, _ := protocol.Parameters(address) // the flag was checked
	options := parameters.Get("options")
	for _, setting := range s.server.Settings {
		options += " -c " + setting.Name + "=" + strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(setting.Value)
	}
	parameters.Set("options", options)
	protocol.SetParameters(address, parameters)
	server.URL = address.String()
	return server
}

// inspect waits for the server, and records what it is and the resources in force.
func (s *serverRunner) inspect(ctx context.Context) error {
	p, env := s.plan, &s.Run.Environment
	job := protocol.Job{Server: s.address(), Inspect: &protocol.Inspect{WaitSeconds: startupSeconds}}
	if p.External() {
		job.Inspect.WaitSeconds = externalSeconds
	}
	answer, outcome, err := s.ask(ctx, s.testbed, "waiting for the server", job, Files{})
	if err != nil {
		return err
	}
	s.adapter = answer.Server.Adapter
	observed := s.observeServer(*answer.Server)
	if env.ClientResources, err = s.readBack("client", p.ClientResources, outcome.Resources); err != nil {
		return err
	}
	if !p.External() {
		usage, err := s.watchServer(ctx)
		if err != nil {
			return blame(ctx, s.testbed, err)
		}
		if observed.Resources, err = s.readBack("server", p.ServerResources, usage.Resources); err != nil {
			return err
		}
	}
	// The record has each side's own CPUs. A case says whether it shared them.
	env.ClientResources.CPUs = s.Run.Plan.ClientResources.CPUs
	observed.Resources.CPUs = s.Run.Plan.ServerResources.CPUs
	return s.recordServer(observed)
}

func (s *serverRunner) watchServer(ctx context.Context) (usage probe.Usage, err error) {
	if s.postgres.counter, err = s.testbed.FreeAddress(); err != nil {
		return usage, err
	}
	if s.postgres.watcher, err = s.testbed.WatchServer(ctx, s.postgres.counter); err != nil {
		return usage, err
	}
	return s.awaitWatcher(ctx, s.postgres.watcher)
}

// awaitWatcher starts and stops a new watcher, whose counter is then ready.
func (s *serverRunner) awaitWatcher(ctx context.Context, watcher *probe.Watcher) (probe.Usage, error) {
	if _, err := s.readUsage(ctx, watcher); err != nil {
		return probe.Usage{}, err
	}
	return s.readUsage(ctx, watcher)
}

// prepare loads the case's dataset unless the server has it, and works out the right answer.
func (s *serverRunner) prepare(ctx context.Context, c results.Case) error {
	p := s.plan
	w := p.Workload(c.Workload)
	request := protocol.Prepare{
		Workload: workload.ForClient(w, c.Rows, p.Seeds.Data), Rows: c.Rows, Seed: p.Seeds.Data,
		UsersServer: p.External(), Loaded: s.loaded, Stock: c.Config == results.StockConfig,
	}
	for _, setting := range s.server.Settings {
		request.Named = append(request.Named, setting.Name)
	}
	var files Files
	if len(w.Files) > 0 && !s.loaded && !p.External() {
		files, request.Dir = Files{w.Files, s.Store.Folder()}, s.testbed.FilesDir()
	}
	job := protocol.Job{Server: s.address(), Prepare: &request}
	answer, _, err := s.ask(ctx, s.testbed, fmt.Sprint("loading ", c.ID()), job, files)
	if answer.QueryFailed && ctx.Err() == nil && !errors.Is(err, errServerStopped) {
		s.loaded = true
		return caseFailure{err}
	}
	if err != nil {
		return err
	}
	s.prepared, s.session, s.loaded = *answer.Case, *answer.Session, true
	return nil
}

// startSender runs the far end of a bare socket on the server's CPUs, if a client needs it.
func (s *serverRunner) startSender(ctx context.Context, clients []string) (err error) {
	needed := slices.ContainsFunc(clients, func(name string) bool { return needsSender(s.plan.Client(name)) })
	if !needed || s.sender.watcher != nil {
		return nil
	}
	if s.sender.address, err = s.testbed.FreeAddress(); err != nil {
		return err
	}
	if s.sender.counter, err = s.testbed.FreeAddress(); err != nil {
		return err
	}
	spec := HelperSpec{Role: "sender", Resources: s.plan.ServerResources, Counter: s.sender.counter}
	return s.startHelper(ctx, &s.sender, spec, protocol.Job{Send: &protocol.Send{Address: s.sender.address}})
}

func needsSender(client results.Client) bool {
	return slices.Contains(client.Needs, results.NeedsSender)
}

// startHelper runs a job that goes on until it is stopped, and gives helper its watcher.
func (s *serverRunner) startHelper(
	ctx context.Context, helper *meteredProcess, spec HelperSpec, job protocol.Job,
) (err error) {
	if spec.Command, err = clientCommand(job); err != nil {
		return err
	}
	if helper.watcher, helper.stop, err = s.testbed.StartHelper(ctx, spec); err != nil {
		return err
	}
	_, err = s.awaitWatcher(ctx, helper.watcher)
	return err
}
