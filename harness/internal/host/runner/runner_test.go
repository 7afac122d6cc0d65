package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

func TestRoundsAreShuffledByTheSeed(t *testing.T) {
	c := results.Case{Workload: "integer", Rows: 1, Clients: []string{"a", "b", "c"}}
	p := results.Plan{Rounds: 600, Servers: []results.Server{{}}, Seeds: results.Seeds{Order: 7}}
	order := turns(results.Record{Plan: p}, c)
	orders := map[string]int{}
	for round := range slices.Chunk(order, len(c.Clients)) {
		orders[round[0].Client+round[1].Client+round[2].Client]++
	}
	for _, permutation := range []string{"abc", "acb", "bac", "bca", "cab", "cba"} {
		if orders[permutation] < 70 {
			t.Errorf("%s came %d times in 600 rounds", permutation, orders[permutation])
		}
	}
	if len(orders) != 6 {
		t.Errorf("some round did not run each client once: %v", orders)
	}
	if !slices.Equal(order, turns(results.Record{Plan: p}, c)) {
		t.Error("one seed gave two orders")
	}
	p.Seeds.Order++
	if slices.Equal(order, turns(results.Record{Plan: p}, c)) {
		t.Error("two seeds gave one order")
	}
}

func TestLimitsThatDidNotHold(t *testing.T) {
	r := Runner{Run: &results.Run{}}
	asked := results.Resources{CPUs: "1", MemoryBytes: 4096}
	if _, err := r.readBack("client", asked, probe.Resources{CPUs: "0-1", MemoryBytes: 4096}); err == nil {
		t.Error("a dropped cpuset was accepted")
	}
	for range 2 {
		if limits, err := r.readBack("client", asked, probe.Resources{CPUs: "1", MaySwap: true}); err != nil ||
			limits.MemoryBytes != 0 {
			t.Fatalf("got %+v, %v", limits, err)
		}
	}
	got := strings.Join(r.Run.Environment.NotIsolated, " ")
	if got != "The client's memory was not capped. The client was allowed to swap." {
		t.Errorf("notes: %s", got)
	}
}

var small = experiment.Request{Sizes: "10,20", Clients: "flight,libpq,pgx", Rounds: 3}

func order(run results.Run) (turns []string) {
	for _, sample := range run.Samples {
		turns = append(turns, fmt.Sprint(sample.Case(), sample.Round, sample.Client))
	}
	return turns
}

func TestAFailureIsStoredAsWhatItWasAndTheOthersGoOn(t *testing.T) {
	type fault func(*fakeTestbed, *protocol.Answer, *probe.Outcome) error
	complain := func(refused, outOfMemory bool) fault {
		return func(_ *fakeTestbed, answer *protocol.Answer, outcome *probe.Outcome) error {
			*answer = protocol.Answer{Error: "no", Refused: refused}
			outcome.Failure, outcome.OutOfMemory = "exit status 1", outOfMemory
			return nil
		}
	}
	for _, test := range []struct {
		status results.Status
		detail string
		fault  fault
	}{
		{results.WrongAnswer, "on run 3", func(_ *fakeTestbed, answer *protocol.Answer, _ *probe.Outcome) error {
			answer.Sample.Further = []protocol.Timing{{Seconds: 1}}
			return nil
		}},
		{results.Refused, "no", complain(true, false)},
		{results.Crashed, "no", complain(false, false)},
		{results.OutOfMemory, "-clientmemory", complain(false, true)},
		{results.TimedOut, "-timeout", func(_ *fakeTestbed, _ *protocol.Answer, outcome *probe.Outcome) error {
			outcome.Failure, outcome.TimedOut = "signal: killed", true
			return nil
		}},
		{results.TimedOut, "may be paused", func(s *fakeTestbed, _ *protocol.Answer, _ *probe.Outcome) error {
			s.paused = true
			return nil
		}},
		{results.Crashed, "the server stopped", func(s *fakeTestbed, _ *protocol.Answer, _ *probe.Outcome) error {
			close(s.stopped)
			return errors.New("runc create failed")
		}},
	} {
		struck, runtime := false, &fakeRuntime{}
		runtime.intercept = func(s *fakeTestbed, job protocol.Job, answer *protocol.Answer, outcome *probe.Outcome) error {
			if job.Measure == nil || job.Measure.Client != "pgx" || struck {
				return nil
			}
			struck = true
			return test.fault(s, answer, outcome)
		}
		f := newRun(t, small)
		run, err := f.finish(t.Context(), runtime)
		must(t, err)
		failed := slices.DeleteFunc(slices.Clone(run.Samples), func(s results.Sample) bool { return s.Status == results.OK })
		if len(run.Samples) != 18 || len(failed) != 1 || failed[0].Status != test.status ||
			!strings.Contains(failed[0].Detail, test.detail) {
			t.Fatalf("want %s with %q among 18 samples; got %d, with %+v", test.status, test.detail, len(run.Samples), failed)
		}
		log, err := os.ReadFile(filepath.Join(f.dir, "logs", "integer-10-pgx-1.log"))
		if !strings.Contains(string(log), "the end of the log") {
			t.Errorf("%s: the log is %q, %v", test.status, log, err)
		}
		if replaced := len(runtime.testbeds) == 3; replaced == (test.status == results.WrongAnswer) {
			t.Errorf("%s: %d servers were started", test.status, len(runtime.testbeds))
		}
	}
}

func TestAServerThatDiesWhileLoadingIsNamed(t *testing.T) {
	die := func(s *fakeTestbed, job protocol.Job, _ *protocol.Answer, _ *probe.Outcome) error {
		if job.Prepare == nil {
			return nil
		}
		close(s.stopped)
		return errors.New("runc create failed")
	}
	_, err := newRun(t, small).finish(t.Context(), &fakeRuntime{intercept: die})
	wantError(t, err, "integer 10: the server stopped\nThe server's log ends:\nthe end of the log")
}

// interruptAt stops a run during its nth job.
func interruptAt(ctx context.Context, n int) (context.Context, *fakeRuntime) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, &fakeRuntime{intercept: func(*fakeTestbed, protocol.Job, *protocol.Answer, *probe.Outcome) error {
		n--
		if n == 0 {
			cancel()
		}
		return ctx.Err()
	}}
}

func TestARunInterruptedAnywhereResumesInTheSameOrder(t *testing.T) {
	request, straight := small, &fakeRuntime{}
	request.Clients += ",copy-parallel,wire" // the server rules one out, and the other needs a sender
	whole, err := newRun(t, request).finish(t.Context(), straight)
	must(t, err)
	if len(whole.Samples) != 24 || whole.SampleCount() != 24 || len(whole.Skips()) != 2 {
		t.Fatalf("%d of %d samples, and the skips %v", len(whole.Samples), whole.SampleCount(), whole.Skips())
	}
	for n := range straight.jobs {
		f := newRun(t, request)
		if _, err := f.finish(interruptAt(t.Context(), n+1)); !errors.Is(err, context.Canceled) {
			t.Fatalf("job %d: got %v", n+1, err)
		}
		if resumed, err := f.finish(t.Context(), &fakeRuntime{}); err != nil || !slices.Equal(order(resumed), order(whole)) {
			t.Fatalf("job %d: got %q, %v", n+1, order(resumed), err)
		}
	}
}

func TestResumingRefusesAnotherServerOrResult(t *testing.T) {
	for want, change := range map[string]func(*protocol.Answer){
		"version or adapter": func(a *protocol.Answer) { a.Server = &protocol.ServerInfo{Version: "18.0"} },
		"had 5":              func(a *protocol.Answer) { a.Case = &protocol.Case{} },
		"settings in force":  func(a *protocol.Answer) { a.Session = &protocol.Session{} },
	} {
		f := newRun(t, small)
		before, _ := f.finish(interruptAt(t.Context(), 5))
		intercept := func(_ *fakeTestbed, _ protocol.Job, answer *protocol.Answer, _ *probe.Outcome) error {
			change(answer)
			return nil
		}
		after, err := f.finish(t.Context(), &fakeRuntime{intercept: intercept})
		wantError(t, err, want)
		if len(after.Samples) != len(before.Samples) {
			t.Errorf("%s: a sample was added", want)
		}
	}
}

func TestServersTakeTurnsWithinEachRound(t *testing.T) {
	request, runtime := small, &fakeRuntime{}
	request.Sizes, request.Servers = "10", []results.Server{{Name: "a"}, {Name: "b"}}
	run, err := newRun(t, request).finish(t.Context(), runtime)
	must(t, err)
	changes := 0
	for i, sample := range run.Samples {
		if sample.Round != 1+i/6 || sample.Rows != 10 || sample.ResultRows != 5 || sample.ResultBytes != 40 ||
			sample.ServerCPUSeconds != 0.25 || sample.Encryption != results.Unencrypted {
			t.Errorf("sample %d: %+v", i, sample)
		}
		if i > 0 && sample.Server != run.Samples[i-1].Server {
			changes++
		}
	}
	if len(run.Samples) != 18 || changes <= 5 || len(runtime.testbeds) != 2 || len(run.Observed.Servers) != 2 {
		t.Errorf("%d servers ran %q", len(runtime.testbeds), order(run))
	}
}

func TestNetworksShareALoadAndTLSDoesNot(t *testing.T) {
	runtime := &fakeRuntime{}
	request := experiment.Request{Sizes: "10", Clients: "wire", Rounds: 1,
		Conditions: experiment.ConditionValues{"network": {"loopback", "unix", "lan"}}}
	run, err := newRun(t, request).finish(t.Context(), runtime)
	must(t, err)
	var seen []string
	for _, job := range runtime.jobs {
		switch {
		case job.Prepare != nil:
			seen = append(seen, fmt.Sprint("loaded ", job.Prepare.Loaded))
		case job.Measure != nil:
			seen = append(seen, fmt.Sprint(job.Server, " ", job.Measure.Sender))
		}
	}
	want := []string{
		"loaded false", "{postgres://me@server:1/db grpc://server:2 } testbed:2",
		"loaded true", "{postgres://me@server:1/db grpc://server:2 @socket} testbed:2",
		"loaded true", "{postgres://me@testbed:6/db grpc://testbed:7 } testbed:8",
	}
	if !slices.Equal(seen, want) || run.Observed.Cases[2].Link.Measured.BitsPerSecond != 1e9 {
		t.Errorf("got %q", seen)
	}
	runtime, request = &fakeRuntime{}, experiment.Request{Sizes: "10", Clients: "pgx", Rounds: 1,
		Conditions: experiment.ConditionValues{"tls": {"off", "on"}}}
	_, err = newRun(t, request).finish(t.Context(), runtime)
	must(t, err)
	if len(runtime.testbeds) != 2 || runtime.testbeds[0].Certificate != nil || runtime.testbeds[1].Certificate == nil {
		t.Errorf("got %+v", runtime.testbeds)
	}
}

func TestSharedCPUsAreThoseOfBothSides(t *testing.T) {
	runtime := &fakeRuntime{}
	request := experiment.Request{Sizes: "2", Clients: "flight", Rounds: 1,
		Conditions: experiment.ConditionValues{"pinning": {"apart", "shared"}}}
	run, err := newRun(t, request).finish(t.Context(), runtime)
	must(t, err)
	var cpus []string
	for _, testbed := range runtime.testbeds {
		cpus = append(cpus, testbed.Plan.ServerResources.CPUs, testbed.Plan.ClientResources.CPUs)
	}
	if got := fmt.Sprint(cpus); got != "[0 1 0-1 0-1]" || !run.Samples[1].SharedCPUs {
		t.Errorf("the sides ran on %s, and the last sample is of %s", got, run.Samples[1].Case())
	}
	if env := run.Environment; env.ServerResources.CPUs != "0" || env.ClientResources.CPUs != "1" {
		t.Errorf("the record has %+v and %+v", env.ServerResources, env.ClientResources)
	}
}

func TestARelayStopsWithItsCase(t *testing.T) {
	var running []int
	runtime := &fakeRuntime{}
	runtime.intercept = func(s *fakeTestbed, job protocol.Job, _ *protocol.Answer, _ *probe.Outcome) error {
		if job.Measure != nil {
			running = append(running, s.helpers)
		}
		return nil
	}
	request := experiment.Request{Sizes: "10", Clients: "pgx", Rounds: 1,
		Conditions: experiment.ConditionValues{"network": {"lan", "wan", "loopback"}}}
	_, err := newRun(t, request).finish(t.Context(), runtime)
	must(t, err)
	if !slices.Equal(running, []int{1, 1, 0}) {
		t.Errorf("the samples ran beside %v relays", running)
	}
}

func TestEachCaseGetsItsOwnRounds(t *testing.T) {
	parts := []experiment.Request{{Sizes: "10", Clients: "flight", Rounds: 3}, {Sizes: "20", Clients: "flight"}}
	run, err := newRun(t, experiment.Request{Rounds: 1, Parts: parts}).finish(t.Context(), &fakeRuntime{})
	must(t, err)
	want := []string{"integer 10 1flight", "integer 10 2flight", "integer 10 3flight", "integer 20 1flight"}
	if got := order(run); !slices.Equal(got, want) || run.SampleCount() != len(want) {
		t.Errorf("%d samples were planned, and these taken: %q", run.SampleCount(), got)
	}
}
