package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/protocol"
)

// An attempt is what came back from one run of a client.
type attempt struct {
	outcome       probe.Outcome
	farEnd, relay probe.Usage
	// trouble is errServerStopped or errServerSilent.
	trouble error
}

// measure takes and checks one sample, which comes with a log unless it is OK.
// With an error there is no sample.
func (s *serverRunner) measure(ctx context.Context, turn Turn) (results.Sample, []byte, error) {
	p, client := s.plan, s.plan.Client(turn.Client)
	job, farEnd := s.measureJob(turn)
	tried, err := s.attempt(ctx, client, job, farEnd)
	if err != nil {
		return results.Sample{}, nil, err
	}

	sample := s.surroundings(turn, client, tried)
	answer, failure := readAnswer(tried.outcome)
	sample.Status, failure = tried.status(answer, failure, p.Timeout())
	if failure == nil {
		s.fill(&sample, *answer.Sample)
		sample.Status, failure = s.check(ctx, job, *answer.Sample)
	}
	switch {
	case failure == nil && turn.Case.Cache == results.ColdCache && sample.ServerReadBytes == 0:
		return results.Sample{}, nil, errNotCold
	case failure == nil:
		return sample, nil, nil
	case ctx.Err() != nil:
		return results.Sample{}, nil, ctx.Err()
	case errors.Is(failure, protocol.ErrAnswerChanges):
		return results.Sample{}, nil, caseFailure{failure}
	}
	sample.Detail, _, _ = strings.Cut(failure.Error(), "\n")
	log := fmt.Appendf(nil, "%v\n\nThe client's output:\n%s%s\nThe server's log ends:\n%s\n",
		failure, tried.outcome.Stdout, tried.outcome.Stderr, s.testbed.Log())
	return sample, log, nil
}

// measureJob returns the job of a turn, and the process that will serve it.
func (s *serverRunner) measureJob(turn Turn) (protocol.Measure, meteredProcess) {
	p := s.plan
	client, farEnd := p.Client(turn.Client), s.postgres
	if needsSender(client) {
		farEnd = s.sender
	}
	job := experiment.Measure(client, s.prepared, s.adapter)
	job.Sender, job.MemoryBytes = s.path.sender, p.ClientResources.MemoryBytes
	job.CPUCounter, job.BytesCounter = s.testbed.Reach(farEnd.counter), s.path.relay.counter
	// Each round takes other sets of parameters, and all its clients the same.
	const setsInASample = 8
	job.FirstSet = (turn.Round - 1) * setsInASample
	if c := turn.Case; c.Connections > 0 {
		job.LoadTest = &protocol.LoadTest{
			Connections: c.Connections, Rate: float64(c.Rate), Seconds: experiment.LoadSeconds,
		}
	}
	job.ServerCPUs = experiment.Parallelism(p)
	return job, farEnd
}

// attempt runs the client between two readings of each watcher.
// Its error is neither the client's nor the server's.
func (s *serverRunner) attempt(
	ctx context.Context, client results.Client, job protocol.Measure, farEnd meteredProcess,
) (tried attempt, err error) {
	command, err := clientCommand(protocol.Job{Server: s.path.server, Measure: &job})
	if err != nil {
		return tried, err
	}
	command.Timeout, command.Helper = s.plan.Timeout(), client.Helper
	shares := experiment.Shares(s.plan)
	command.Watch = shares[len(shares)-1].CPUs.List() // The probe sees only the clients' machine.
	readAll := func() (err error) {
		if tried.farEnd, err = s.readUsage(ctx, farEnd.watcher); err == nil {
			tried.relay, err = s.readUsage(ctx, s.path.relay.watcher)
		}
		return err
	}
	if err = readAll(); err == nil {
		if tried.outcome, err = s.testbed.RunClient(ctx, ClientSpec{Command: command, Name: client.Name}); err == nil {
			err = readAll()
		}
	}
	if tried.outcome.Started.IsZero() {
		tried.outcome.Started = time.Now()
	}
	if failed := err != nil || tried.outcome.Failure != ""; failed && hasStopped(ctx, s.testbed) {
		err = errServerStopped
	}
	if errors.Is(err, errServerStopped) || errors.Is(err, errServerSilent) {
		tried.trouble, err = err, nil
	}
	return tried, cmp.Or(ctx.Err(), err)
}

// status is empty, with no error, if the client gave an answer to check.
func (a attempt) status(answer protocol.Answer, failure error, timeout time.Duration) (results.Status, error) {
	switch {
	case errors.Is(a.trouble, errServerSilent):
		return results.TimedOut, a.trouble
	case a.trouble != nil:
		return results.Crashed, a.trouble
	case a.outcome.TimedOut:
		return results.TimedOut, fmt.Errorf("no answer within %s (-timeout)", timeout)
	case failure == nil:
		return "", nil
	case a.outcome.OutOfMemory:
		return results.OutOfMemory, errors.New("the client was killed for memory (-clientmemory)")
	case a.farEnd.OutOfMemory:
		return results.OutOfMemory, errors.New("a process of the server was killed for memory (-servermemory)")
	case answer.Refused:
		return results.Refused, failure
	}
	return results.Crashed, failure
}

// surroundings returns a sample with all that does not come from the client.
func (s *serverRunner) surroundings(turn Turn, client results.Client, tried attempt) results.Sample {
	c, machine := turn.Case, tried.outcome.CPUUsage
	ourCPUSeconds := tried.outcome.CPUSeconds
	if !s.plan.RemoteClients { // Otherwise only the clients' machine was watched.
		ourCPUSeconds += tried.farEnd.CPUSeconds + tried.relay.CPUSeconds
	}
	encrypted := s.session.TLS
	if client.Class == results.FlightClass {
		encrypted = s.session.FlightTLS
	}
	sample := results.Sample{
		Workload: c.Workload, Rows: c.Rows, Conditions: c.Conditions, Server: c.Server,
		Client: turn.Client, Round: turn.Round,
		ResultRows:       s.prepared.Expected.Rows,
		ResultBytes:      s.prepared.ArrowBytes,
		ServerPeakBytes:  tried.farEnd.PeakAnonymousBytes,
		ServerReadBytes:  tried.farEnd.ReadBytes,
		Started:          tried.outcome.Started,
		WallSeconds:      tried.outcome.WallSeconds,
		StealSeconds:     max(machine.StealSeconds, 0),
		OtherCPUSeconds:  max(machine.BusySeconds-ourCPUSeconds, 0),
		ThrottledSeconds: machine.ThrottledSeconds + tried.farEnd.ThrottledSeconds,
		SwappedBytes:     machine.SwappedBytes,
		Encryption:       results.Unencrypted,
	}
	if encrypted {
		sample.Encryption = results.Encrypted
	}
	return sample
}

func (s *serverRunner) fill(sample *results.Sample, measured protocol.Sample) {
	sample.ConnectSeconds = measured.ConnectSeconds
	sample.FirstSeconds, sample.Seconds = measured.First.Seconds, measured.Second.Seconds
	sample.ClientCPUSeconds, sample.ClientPeakBytes = measured.CPUSeconds(), measured.PeakMemoryBytes
	sample.ServerCPUSeconds, sample.WireBytes = max(measured.ServerCPUSeconds, 0), measured.WireBytes
	sample.GatewayCPUSeconds = min(max(measured.GatewayCPUSeconds, 0), sample.ServerCPUSeconds)
	sample.Scan, sample.SharedMemory = measured.Scan, measured.SharedMemory
	if load := measured.LoadTest; load != nil {
		sample.QueriesPerSecond = float64(load.Queries) / load.Seconds
		sample.P50Seconds, sample.P95Seconds, sample.P99Seconds = load.P50Seconds, load.P95Seconds, load.P99Seconds
	}
	if len(measured.Further) > 0 {
		times := []float64{measured.Second.Seconds}
		for _, timing := range measured.Further {
			times = append(times, timing.Seconds)
		}
		sample.SteadySeconds = stats.Median(times, stats.Confidence).Median
	}
}

func (s *serverRunner) check(
	ctx context.Context, job protocol.Measure, measured protocol.Sample,
) (results.Status, error) {
	var readBack protocol.Answer
	if s.prepared.Insert {
		var err error
		request := protocol.Job{Server: s.address(), ReadBack: &protocol.ReadBack{Case: s.prepared}}
		if readBack, _, err = s.ask(ctx, s.testbed, "reading the inserted rows back", request, Files{}); err != nil {
			return results.Crashed, fmt.Errorf("read the inserted rows back: %w", err)
		}
	}
	if err := job.Verify(measured, readBack.Inserted); err != nil {
		return results.WrongAnswer, err
	}
	return results.OK, nil
}
