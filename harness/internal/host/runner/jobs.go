package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/protocol"
)

var (
	errServerStopped = errors.New("the server stopped")
	errServerSilent  = errors.New("the server does not answer: it may be paused")
)

// reminderInterval is how often a long job says that it is still at work.
const reminderInterval = time.Minute

// clientCommand wraps a job for the probe.
func clientCommand(job protocol.Job) (probe.Command, error) {
	job.Version = protocol.Version
	stdin, err := json.Marshal(job)
	return probe.Command{Program: protocol.ClientProgram, Stdin: stdin}, err
}

// ask runs a job that is not a sample. It gives up if the server ends.
func (r *Runner) ask(
	ctx context.Context, testbed Testbed, activity string, job protocol.Job, files Files,
) (protocol.Answer, probe.Outcome, error) {
	job.TimeoutSeconds = r.Run.Plan.TimeoutSeconds
	command, err := clientCommand(job)
	if err != nil {
		return protocol.Answer{}, probe.Outcome{}, err
	}
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	var outcome probe.Outcome
	done := make(chan struct{})
	go func() {
		defer close(done)
		outcome, err = testbed.RunClient(asking, ClientSpec{Command: command, Files: files})
	}()
	reminders, started := time.NewTicker(reminderInterval), time.Now()
	defer reminders.Stop()
	for waiting := true; waiting; {
		select {
		case <-done:
			waiting = false
		case <-testbed.Stopped():
			cancel()
			<-done
			return protocol.Answer{}, outcome, cmp.Or(ctx.Err(), errServerStopped)
		case <-reminders.C:
			r.Progress.Say(fmt.Sprintf("Still %s, after %s.", activity, time.Since(started).Round(time.Minute)))
		}
	}
	var answer protocol.Answer
	if err == nil {
		answer, err = readAnswer(outcome)
	}
	return answer, outcome, blame(ctx, testbed, err)
}

// blame names the end of the server as the cause of an error that came with it.
func blame(ctx context.Context, testbed Testbed, err error) error {
	if err != nil && hasStopped(ctx, testbed) {
		err = errServerStopped
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// hasStopped waits a moment: an engine may refuse to start a client beside a
// server before it reports that the server has ended.
func hasStopped(ctx context.Context, testbed Testbed) bool {
	select {
	case <-testbed.Stopped():
		return true
	case <-ctx.Done():
	case <-time.After(blameDelay):
	}
	return false
}

// blameDelay is shortened by tests.
var blameDelay = time.Second

func readAnswer(outcome probe.Outcome) (protocol.Answer, error) {
	var answer protocol.Answer
	decodeErr := json.Unmarshal(outcome.Stdout, &answer)
	switch {
	case answer.Error != "":
		return answer, errors.New(answer.Error)
	case outcome.Failure != "":
		output := build.Tail(string(outcome.Stderr))
		return answer, fmt.Errorf("%s ended with %s\n%s", protocol.ClientProgram, outcome.Failure, output)
	case decodeErr != nil:
		return answer, fmt.Errorf("%s gave no answer: %w", protocol.ClientProgram, decodeErr)
	}
	return answer, nil
}

// readUsage starts a watcher, or stops it and returns what it metered. A nil watcher meters nothing.
// A watcher is paused with its server, so the wait has a timeout. After an error the testbed must be closed.
func (r *Runner) readUsage(ctx context.Context, watcher *probe.Watcher) (probe.Usage, error) {
	if watcher == nil {
		return probe.Usage{}, nil
	}
	type reading struct {
		usage probe.Usage
		err   error
	}
	answered := make(chan reading, 1)
	go func() {
		usage, err := watcher.StartOrStop()
		answered <- reading{usage, err}
	}()
	const longest = 30 * time.Second
	select {
	case got := <-answered:
		return got.usage, got.err
	case <-time.After(min(r.Run.Plan.Timeout()+blameDelay, longest)):
		return probe.Usage{}, errServerSilent
	case <-ctx.Done():
		return probe.Usage{}, ctx.Err()
	}
}

func withLog(ctx context.Context, err error, testbed Testbed) error {
	if log := testbed.Log(); ctx.Err() == nil && log != "" {
		return fmt.Errorf("%w\nThe server's log ends:\n%s", err, log)
	}
	return err
}
