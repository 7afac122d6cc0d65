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

// A station is one of the plan's servers, for as long as its cases share a load.
type station struct {
	*Runner
	// plan is the run's, with the CPUs that these cases have.
	plan   results.Plan
	server results.Server
	live
}

// live is what a station has while its server is up.
type live struct {
	site    Testbed
	adapter protocol.Adapter
	// settings are those that a client of protocol 1 reports, for want of a session's.
	settings []protocol.Setting
	loaded   bool
	// postgres is not metered if it was already running, and sender starts when a client needs it.
	postgres, sender metered

	// The case that is staged.
	prepared protocol.Case
	session  *protocol.Session
	path     path
}

// A metered process is one whose use of the machine is read around each sample.
type metered struct {
	watcher *probe.Watcher
	// address is where a helper listens, and gauge where a client reads its CPU time.
	address, gauge string
}

func (s *station) close() error {
	site := s.site
	if s.live = (live{}); site == nil {
		return nil
	}
	return site.Close()
}

// stage makes the server ready for a case's samples, and records what it reveals.
func (s *station) stage(ctx context.Context, c results.Case) error {
	p, started, loads := s.plan, time.Now(), !s.loaded
	s.Progress.Loading(c.On(s.server.Name), s.forecast.outlook())
	if s.site == nil {
		if err := s.start(ctx, c); err != nil {
			return err
		}
	}
	if err := s.prepare(ctx, c); errors.Is(err, errServerStopped) {
		return withLog(ctx, err, s.site)
	} else if err != nil {
		return err
	}
	observed := s.observeCase(c)
	err := s.startSender(ctx, observed.Serving(c))
	if err == nil {
		s.path, observed.Link, err = s.connect(ctx, c)
	}
	if err = blame(ctx, s.site, err); err != nil {
		return withLog(ctx, err, s.site)
	}
	if err := s.recordCase(observed); err != nil {
		return err
	}
	s.forecast.spendOnStaging(c.ID(), experiment.StagingSeconds(p, c, loads), time.Since(started).Seconds())
	return s.Store.Describe(s.Run.Record)
}

func (s *station) start(ctx context.Context, c results.Case) (err error) {
	p := s.plan
	launch := Launch{Plan: p, Server: s.server}
	launch.UnixSocket = slices.ContainsFunc(p.Cases, func(c results.Case) bool { return c.Network == results.UnixNetwork })
	if c.TLS {
		if launch.Certificate, err = newCertificate(); err != nil {
			return err
		}
	}
	site, err := s.Runtime.Start(ctx, launch)
	if err != nil {
		return err
	}
	s.site = site
	if err := s.inspect(ctx); err != nil {
		return withLog(ctx, err, s.site)
	}
	return nil
}

// address is the server's on TCP. A running server takes the user's settings as options of each session.
func (s *station) address() protocol.Server {
	server := s.site.Address()
	server.Socket = ""
	address, err := url.Parse(server.URL)
	if err != nil || s.server.Origin != results.Running || len(s.server.Settings) == 0 {
		return server
	}
	// To libpq a plus sign is itself, not a space.
	parameters, _ := url.ParseQuery(strings.ReplaceAll(address.RawQuery, "+", "%2B")) // the flag was checked
	options := parameters.Get("options")
	for _, setting := range s.server.Settings {
		options += " -c " + setting.Name + "=" + strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(setting.Value)
	}
	parameters.Set("options", options)
	address.RawQuery = strings.ReplaceAll(parameters.Encode(), "+", "%20")
	server.URL = address.String()
	return server
}

// inspect waits for the server, and records what it is and the limits in force.
func (s *station) inspect(ctx context.Context) error {
	p, wait := s.plan, protocol.Inspect{WaitSeconds: startupSeconds}
	if p.External() {
		wait.WaitSeconds = externalSeconds
	}
	answer, outcome, err := s.ask(ctx, s.site, "waiting for the server", protocol.Job{Server: s.address(), Inspect: &wait}, Files{})
	if err != nil {
		return err
	}
	s.adapter, s.settings = answer.Server.Adapter, answer.Server.Settings
	observed := s.observeServer(*answer.Server)
	if s.Run.Environment.ClientResources, err = s.readBack("client", p.ClientResources, outcome.Confinement); err != nil {
		return err
	}
	if !p.External() {
		usage, err := s.watchServer(ctx)
		if err != nil {
			return blame(ctx, s.site, err)
		}
		if observed.Resources, err = s.readBack("server", p.ServerResources, usage.Confinement); err != nil {
			return err
		}
	}
	// The record has each side's own CPUs. A case says whether it shared them.
	s.Run.Environment.ClientResources.CPUs, observed.Resources.CPUs = s.Run.Plan.ClientResources.CPUs, s.Run.Plan.ServerResources.CPUs
	return s.recordServer(observed)
}

func (s *station) watchServer(ctx context.Context) (usage probe.Usage, err error) {
	if s.postgres.gauge, err = s.gaugeAddress(); err != nil {
		return usage, err
	}
	if s.postgres.watcher, err = s.site.WatchServer(ctx, s.postgres.gauge); err != nil {
		return usage, err
	}
	return s.awaitWatcher(ctx, s.postgres.watcher)
}

// awaitWatcher starts and stops a new watcher, which then has its gauge ready.
func (s *station) awaitWatcher(ctx context.Context, watcher *probe.Watcher) (probe.Usage, error) {
	if _, err := s.mark(ctx, watcher); err != nil {
		return probe.Usage{}, err
	}
	return s.mark(ctx, watcher)
}

// gaugeAddress is empty for clients of protocol 1, which read no gauges.
func (s *station) gaugeAddress() (string, error) {
	if s.Run.Environment.Protocol == 1 {
		return "", nil
	}
	return s.site.FreeAddress()
}

func (s *station) prepare(ctx context.Context, c results.Case) (err error) {
	p := s.plan
	w := p.Workload(c.Workload)
	if w.Query == "" { // format 1 knew a built-in workload only by name
		if w, err = workload.Builtin(w.Name); err != nil {
			return err
		}
	}
	request := protocol.Prepare{
		Workload: workload.ForClient(w, c.Rows, p.Seeds.Data), Rows: c.Rows, Seed: p.Seeds.Data, UsersServer: p.External(), Loaded: s.loaded,
	}
	for _, setting := range s.server.Settings {
		request.Named = append(request.Named, setting.Name)
	}
	var files Files
	if len(w.Files) > 0 && !s.loaded && !p.External() {
		files, request.Dir = Files{w.Files, s.Store.Folder()}, s.site.FilesDir()
	}
	answer, _, err := s.ask(ctx, s.site, fmt.Sprint("loading ", c.ID()), protocol.Job{Server: s.address(), Prepare: &request}, files)
	if err != nil {
		return err
	}
	s.prepared, s.session, s.loaded = *answer.Case, answer.Session, true
	return nil
}

// startSender runs the far end of a bare socket on the server's CPUs, if a client needs it.
func (s *station) startSender(ctx context.Context, clients []string) (err error) {
	needed := slices.ContainsFunc(clients, func(name string) bool { return needsSender(s.plan.Client(name)) })
	if !needed || s.sender.watcher != nil {
		return nil
	}
	if s.sender.address, err = s.site.FreeAddress(); err != nil {
		return err
	}
	if s.sender.gauge, err = s.gaugeAddress(); err != nil {
		return err
	}
	s.sender.watcher, err = s.startHelper(ctx, "sender", s.plan.ServerResources, protocol.Job{Send: &protocol.Send{Address: s.sender.address}}, s.sender.gauge)
	return err
}

func needsSender(client results.Client) bool {
	return slices.Contains(client.Needs, results.NeedsSender)
}

func (s *station) startHelper(ctx context.Context, role string, limits results.Resources, job protocol.Job, gauge string) (*probe.Watcher, error) {
	command, err := s.command(job)
	if err != nil {
		return nil, err
	}
	watcher, err := s.site.StartHelper(ctx, role, limits, command, gauge)
	if err == nil {
		_, err = s.awaitWatcher(ctx, watcher)
	}
	return watcher, err
}
