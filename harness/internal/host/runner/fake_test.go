package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

func init() {
	blameDelay = 20 * time.Millisecond
}

// A fakeRuntime starts testbeds that answer every job from memory, correctly unless a test steps in.
type fakeRuntime struct {
	// intercept may change a job's answer or outcome, or fail it.
	intercept func(s *fakeTestbed, job protocol.Job, answer *protocol.Answer, outcome *probe.Outcome) error
	testbeds  []*fakeTestbed
	jobs      []protocol.Job
	// events has each restart, verb of the probe and sample, in order.
	events []string
	// readBytes is what the server reads from disk in each sample.
	readBytes int64
	profile   bool
}

type fakeTestbed struct {
	runtime *fakeRuntime
	TestbedSpec
	stopped        chan struct{}
	closed, paused bool
	ports          int
	watchers       []io.Closer
	// helpers counts those that are running.
	helpers int
}

func (r *fakeRuntime) Start(_ context.Context, spec TestbedSpec) (Testbed, error) {
	testbed := &fakeTestbed{runtime: r, TestbedSpec: spec, stopped: make(chan struct{})}
	r.testbeds = append(r.testbeds, testbed)
	return testbed, nil
}

func (s *fakeTestbed) Address() protocol.Server {
	return protocol.Server{URL: "postgres://me@server:1/db", Flight: "grpc://server:2", Socket: "@socket"}
}
func (s *fakeTestbed) Stopped() <-chan struct{}    { return s.stopped }
func (s *fakeTestbed) Log() string                 { return "the end of the log" }
func (s *fakeTestbed) Reach(address string) string { return address }
func (s *fakeTestbed) FilesDir() string            { return "/files" }

func (s *fakeTestbed) FreeAddress() (string, error) {
	s.ports++
	return fmt.Sprint("testbed:", s.ports), nil
}

func (s *fakeTestbed) Close() (err error) {
	s.closed = true
	for _, watcher := range s.watchers {
		err = errors.Join(err, watcher.Close())
	}
	return err
}

func confinement(limits results.Resources) probe.Resources {
	return probe.Resources{CPUs: limits.CPUs, MemoryBytes: limits.MemoryBytes}
}

func (s *fakeTestbed) RunClient(ctx context.Context, client ClientSpec) (outcome probe.Outcome, err error) {
	var job protocol.Job
	if err := errors.Join(ctx.Err(), json.Unmarshal(client.Command.Stdin, &job)); err != nil {
		return outcome, err
	}
	s.runtime.jobs = append(s.runtime.jobs, job)
	outcome = probe.Outcome{Started: time.Now(), WallSeconds: 1, Resources: confinement(s.Plan.ClientResources)}
	if job.Measure != nil {
		s.runtime.events = append(s.runtime.events, "sample")
	}
	answer := answerTo(job)
	if s.runtime.intercept != nil {
		if err := s.runtime.intercept(s, job, &answer, &outcome); err != nil {
			return probe.Outcome{}, err
		}
	}
	outcome.Stdout, err = json.Marshal(answer)
	return outcome, err
}

// answerTo gives every query half as many rows as :rows.
func answerTo(job protocol.Job) (answer protocol.Answer) {
	switch {
	case job.Inspect != nil:
		answer.Server = &protocol.ServerInfo{Version: "17.0",
			Adapter: protocol.Adapter{Name: protocol.BuiltinAdapter, Version: "1.0.0"}}
	case job.Prepare != nil:
		answer.Case = &protocol.Case{Query: job.Prepare.Workload.Query,
			Expected: protocol.Digest{Rows: job.Prepare.Rows / 2, Checksum: 7}, ArrowBytes: 40}
		answer.Session = &protocol.Session{Settings: []protocol.Setting{{Name: "jit", Value: "off"}}}
	case job.Measure != nil:
		timing := protocol.Timing{Seconds: 0.5, Received: job.Measure.Case.Expected, Bytes: job.Measure.Case.ArrowBytes}
		answer.Sample = &protocol.Sample{First: timing, Second: timing, ServerCPUSeconds: 0.25}
		if job.Measure.Profile {
			answer.Sample.Profile = []byte("of the client")
		}
	case job.MeasureLink != nil:
		answer.Link = &job.MeasureLink.Expected
	}
	return answer
}

// fakeWatch answers each reading, with 3 seconds of CPU time each, unless its testbed is paused.
type fakeWatch struct {
	testbed *fakeTestbed
	answers io.Writer
}

func (w fakeWatch) Write(mark []byte) (int, error) {
	if !w.testbed.paused {
		usage := probe.Usage{
			CPUSeconds: 3, ReadBytes: w.testbed.runtime.readBytes, Resources: confinement(w.testbed.Plan.ServerResources),
		}
		go func() { _ = json.NewEncoder(w.answers).Encode(usage) }()
	}
	return len(mark), nil
}

func (s *fakeTestbed) WatchServer(context.Context, string) (*probe.Watcher, error) {
	out, in := io.Pipe()
	s.watchers = append(s.watchers, in)
	return probe.NewWatcher(fakeWatch{s, in}, out), nil
}

func (s *fakeTestbed) StartHelper(ctx context.Context, helper HelperSpec) (*probe.Watcher, func() error, error) {
	if _, err := s.RunClient(ctx, ClientSpec{Command: helper.Command}); err != nil {
		return nil, nil, err
	}
	s.helpers++
	stop := func() error {
		s.helpers--
		return nil
	}
	watcher, err := s.WatchServer(ctx, helper.Counter)
	return watcher, stop, err
}

func (s *fakeTestbed) Restart(context.Context) error {
	s.runtime.events = append(s.runtime.events, "restart")
	return nil
}

func (s *fakeTestbed) ServerPID(context.Context) (int, error) {
	return 0, errors.New("the server runs on another machine")
}

// ProbeServer answers as both evict and profile would.
func (s *fakeTestbed) ProbeServer(_ context.Context, verb string) (io.ReadWriteCloser, error) {
	s.runtime.events = append(s.runtime.events, verb)
	gateway, err := json.Marshal(probe.GatewayProfile{Profile: []byte("of the gateway")})
	return struct {
		io.ReadCloser
		io.Writer
	}{io.NopCloser(strings.NewReader("{}" + string(gateway))), io.Discard}, err
}

// A fakeRun is a stored run that a test finishes, in as many goes as it likes.
type fakeRun struct {
	t   *testing.T
	dir string
}

func newRun(t *testing.T, request experiment.Request) fakeRun {
	t.Helper()
	request.ServerResources = results.Resources{CPUs: "0", MemoryBytes: 1 << 30}
	request.ClientResources = results.Resources{CPUs: "1", MemoryBytes: 1 << 30}
	request.Seed, request.Timeout = new(int64(1)), 200*time.Millisecond
	spec, err := experiment.Resolve(t.Context(), experiment.Sources{File: request})
	must(t, err)
	plan, err := spec.Fit(spec.OnDocker(probe.MachineInfo{
		Machine: results.Machine{MemoryBytes: 8 << 30}, Cores: []probe.Core{{CPUs: []int{0}}, {CPUs: []int{1}}},
	}))
	must(t, err)
	run := fakeRun{t, t.TempDir()}
	store, err := results.Create(run.dir,
		results.Record{Plan: plan, Environment: results.Environment{Protocol: protocol.Version}})
	must(t, err)
	must(t, store.Close())
	return run
}

// finish returns the run as it is then stored, and checks what must hold however it ended.
func (f fakeRun) finish(ctx context.Context, runtime *fakeRuntime) (results.Run, error) {
	f.t.Helper()
	store, run, err := results.Reopen(f.dir)
	must(f.t, err)
	before := fmt.Sprint(run.Plan)
	runner := Runner{Runtime: runtime, Store: store, Run: &run, Progress: NewProgress(io.Discard),
		Profile: runtime.profile}
	finishErr := runner.Finish(ctx)
	must(f.t, store.Close())
	stored, err := results.Open(f.dir)
	must(f.t, err)
	if fmt.Sprint(stored.Plan) != before || fmt.Sprint(run.Plan) != before {
		f.t.Errorf("the plan was edited:\n%s\n%v", before, stored.Plan)
	}
	for i, testbed := range runtime.testbeds {
		if !testbed.closed {
			f.t.Errorf("testbed %d was left open", i)
		}
	}
	return stored, finishErr
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
