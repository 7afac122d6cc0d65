package clients

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["psql"] = func(t task) client { return &psqlClient{task: t} }
}

// psqlClient is psql, timed by its own \timing, which leaves out formatting and printing.
// It is not our program, so it is driven as its users drive it: by a script, and by reading what it prints.
type psqlClient struct {
	task
	subprocess
	output *psqlOutput
	stderr strings.Builder
}

const echoEndMark = `\echo ` + endMark + "\n"

func (c *psqlClient) connect(ctx context.Context) (float64, error) {
	command, err := c.target.Psql(ctx, "--no-align", "--tuples-only",
		"--field-separator-zero", "--record-separator-zero", "--pset=null="+nullMark, "--file=-")
	if err != nil {
		return 0, err
	}
	command.Env, command.Stderr = append(command.Env, mallocTuning...), &c.stderr
	if err := c.start(command); err != nil {
		return 0, err
	}
	c.output = newPsqlOutput(c.stdout)
	if _, err := c.exchange([]byte("\\timing on\n" + echoEndMark)); err != nil {
		return 0, err
	}
	// psql does not time its login. A second login can be timed from here, without the program's start.
	timing, err := timed(func() error {
		_, err := c.exchange([]byte("\\connect\n" + echoEndMark))
		return err
	})
	if err != nil {
		return 0, err
	}
	return timing.Seconds, preloadCode(c.process())
}

func (c *psqlClient) run(_ context.Context, set int) (protocol.Timing, error) {
	script := [][]byte{[]byte(c.Case.Binding(set).Query + ";\n")}
	if c.Case.Insert {
		script = c.insertScript()
	}
	timing, err := c.exchange(append(script, []byte(echoEndMark))...)
	if err == nil && timing.Seconds == 0 {
		err = errors.New("psql printed no timing")
	}
	return timing, err
}

func (c *psqlClient) insertScript() (script [][]byte) {
	before, after, _ := strings.Cut(c.unnestInsert("'@'")+";\n", "@")
	var array []byte
	for _, batch := range c.rows {
		array = values.AppendTextArray(array[:0], batch)
		script = append(script, slices.Concat([]byte(before), array, []byte(after)))
	}
	if len(script) == 1 {
		return script
	}
	return slices.Concat([][]byte{[]byte("BEGIN;\n")}, script, [][]byte{[]byte("COMMIT;\n")})
}

// exchange sends a script and reads the output that answers it.
func (c *psqlClient) exchange(script ...[]byte) (protocol.Timing, error) {
	cpuBefore, err := probe.CPUTime(c.process())
	if err != nil {
		return protocol.Timing{}, c.failure(err)
	}
	// A failed write means that psql has ended, which reading finds out too.
	go func() {
		for _, part := range script {
			_, _ = c.stdin.Write(part)
		}
	}()

	// A query's first output comes after its clock has stopped. An insert prints as it goes.
	if err := c.output.await(); err != nil {
		return protocol.Timing{}, c.failure(err)
	}
	cpuAfter, cpuErr := probe.CPUTime(c.process())
	timing, err := c.output.read(c.Case.Columns)
	if c.Case.Insert {
		cpuAfter, cpuErr = probe.CPUTime(c.process())
	}
	if err := errors.Join(err, cpuErr); err != nil {
		return protocol.Timing{}, c.failure(err)
	}
	timing.CPUSeconds = (cpuAfter - cpuBefore).Seconds()
	return timing, nil
}

var printedServerError = regexp.MustCompile(`\b(ERROR|FATAL):  `)

// failure prefers what psql said, if psql has ended.
func (c *psqlClient) failure(err error) error {
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	_ = c.command.Wait() // ProcessState has the outcome
	err = fmt.Errorf("psql ended with %s: %s", c.command.ProcessState, strings.TrimSpace(c.stderr.String()))
	if c.command.ProcessState.Exited() && printedServerError.MatchString(c.stderr.String()) {
		return refusal{err}
	}
	return err
}
