package containers

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/docker"
)

// exitTimeout is how long a container that has answered gets to end by itself.
const exitTimeout = 10 * time.Second

// supervise runs a command under the probe in a new container, which it also removes. It returns at the
// probe's answer, so the container ends while the next container starts. The next command is sent
// only when this container is gone.
func (r *Runtime) supervise(ctx context.Context, client *docker.Container, command []byte) (probe.Outcome, error) {
	var outcome probe.Outcome
	talk, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, hangUp)()
	stdin, commands := io.Pipe()
	answers, stdout := io.Pipe()
	var stderr bytes.Buffer
	var exit docker.Exit
	var talkErr error
	ending := new(errgroup.Group)
	ending.Go(func() error {
		defer hangUp()
		exit, talkErr = client.Converse(talk, stdin, stdout, &stderr)
		return errors.Join(stdin.Close(), stdout.Close(), client.Remove())
	})
	err := r.awaitLastClient()
	r.lastClient = ending
	if err != nil {
		hangUp()
		return outcome, err
	}

	outcome.Started = time.Now()
	_, _ = commands.Write(command) // a container that has ended is found out by reading
	answer, noAnswer := bufio.NewReader(answers).ReadBytes('\n')
	answers.Close()
	if noAnswer == nil {
		time.AfterFunc(exitTimeout, hangUp)
		err = json.Unmarshal(answer, &outcome)
		return outcome, err
	}
	// The probe went down with its client.
	err = r.awaitLastClient()
	outcome.Failure = fmt.Sprint("exit status ", exit.Status)
	outcome.OutOfMemory, outcome.Stderr = exit.OutOfMemory, stderr.Bytes()
	return outcome, errors.Join(err, talkErr)
}

// awaitLastClient returns once the container of the last command is gone.
func (r *Runtime) awaitLastClient() error {
	last := r.lastClient
	r.lastClient = nil
	if last == nil {
		return nil
	}
	return last.Wait()
}
