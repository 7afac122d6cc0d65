package clients

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers[protocol.CustomDriver] = func(t task) client { return &ownClient{task: t, program: os.Args[1:]} }
}

// ownClient drives a user's program, as docs/clients.md describes. This process sleeps while that one is on the clock.
type ownClient struct {
	task
	program []string
	command *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
}

// A breach is a departure from the protocol.
func breach(format string, arguments ...any) error {
	return fmt.Errorf("the client broke the protocol (docs/clients.md): "+format, arguments...)
}

func (c *ownClient) connect(ctx context.Context) (seconds float64, err error) {
	login, err := c.target.Login()
	if err != nil {
		return 0, err
	}
	if len(c.program) == 0 {
		return 0, breach("its image has no CMD or ENTRYPOINT")
	}
	command := exec.CommandContext(ctx, c.program[0], c.program[1:]...)
	command.Stderr, command.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if c.input, err = command.StdinPipe(); err != nil {
		return 0, err
	}
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return 0, fmt.Errorf("start the image's command: %w", err)
	}
	c.command, c.output = command, bufio.NewReaderSize(output, transcriptBufferBytes)
	return tell(c, login)
}

// tell sends a request, and returns the time that the client says it took.
func tell[Request protocol.CustomLogin | protocol.CustomQuery](c *ownClient, request Request) (float64, error) {
	asked := time.Now()
	_ = json.NewEncoder(c.input).Encode(request) // a client that has ended is found out by reading
	reply, err := c.reply(`{"seconds": 0.123}`)
	switch waited := time.Since(asked).Seconds(); {
	case err != nil:
		return 0, err
	case reply.Seconds <= 0:
		return 0, breach(`it must first say how long it took, as in {"seconds": 0.123}`)
	case reply.Seconds > waited:
		return 0, breach("it says that it took %g seconds, but answered after %.3g: is that another unit?", reply.Seconds, waited)
	}
	return reply.Seconds, nil
}

func (c *ownClient) reply(example string) (reply protocol.CustomReply, err error) {
	line, err := c.output.ReadSlice('\n')
	if errors.Is(err, io.EOF) && len(line) == 0 {
		c.close(context.Background())
		return reply, breach("it ended with %s before a line like %s; the log has its standard error", c.command.ProcessState, example)
	}
	if err != nil || json.Unmarshal(line, &reply) != nil {
		return reply, breach("expected a line like %s, and got %.80q; anything else belongs on standard error", example, line)
	}
	if reply.Error != "" {
		return reply, refusal{errors.New(reply.Error)}
	}
	return reply, nil
}

func (c *ownClient) run(_ context.Context, set int) (timing protocol.Timing, err error) {
	binding := c.Case.Binding(set)
	// A client that has ended has no CPU time, which its reply will show.
	cpuBefore, _ := probe.CPUTime(c.process())
	if timing.Seconds, err = tell(c, protocol.CustomQuery{Query: c.Case.Query, Parameters: append([]string{}, binding.Values...), LiteralQuery: binding.Query}); err != nil {
		return timing, err
	}
	cpuAfter, _ := probe.CPUTime(c.process())
	timing.CPUSeconds = max(cpuAfter-cpuBefore, 0).Seconds()

	const example = `{"format": "csv", "bytes": 42}`
	header, err := c.reply(example)
	if err != nil {
		return timing, err
	}
	digest := map[string]func([]protocol.Column, io.Reader) (protocol.Digest, error){"csv": values.DigestCSV, "arrow": digestIPC}[header.Format]
	if digest == nil || header.Bytes == nil || *header.Bytes < 0 {
		return timing, breach(`after its time it must announce its rows, as in %s, with the format "csv" or "arrow"`, example)
	}
	data := &io.LimitedReader{R: c.output, N: *header.Bytes}
	timing.Received, err = digest(c.Case.Columns, data)
	if _, _ = io.Copy(io.Discard, data); data.N > 0 {
		return timing, breach("it announced %d bytes of rows, and ended %d short", *header.Bytes, data.N)
	}
	if err != nil {
		return timing, breach("its rows cannot be read as %s: %w", header.Format, err)
	}
	return timing, nil
}

// digestIPC takes a stream a batch at a time. Digests add up.
func digestIPC(columns []protocol.Column, data io.Reader) (total protocol.Digest, err error) {
	buffered := bufio.NewReader(data)
	if start, _ := buffered.Peek(6); bytes.Equal(start, []byte("ARROW1")) {
		return total, errors.New("this is the file format: write the stream format")
	}
	reader, err := ipc.NewReader(buffered)
	if err != nil {
		return total, err
	}
	defer reader.Release()
	for reader.Next() {
		part, err := values.DigestBatches(columns, []arrow.RecordBatch{reader.RecordBatch()})
		if err != nil {
			return total, err
		}
		total.Rows, total.Checksum = total.Rows+part.Rows, total.Checksum+part.Checksum
	}
	return total, reader.Err()
}

func (c *ownClient) process() int { return c.command.Process.Pid }

// close gives the client a moment to log out.
func (c *ownClient) close(context.Context) {
	if c.command == nil || c.command.ProcessState != nil {
		return
	}
	c.input.Close()
	defer time.AfterFunc(2*time.Second, func() { _ = c.command.Process.Kill() }).Stop()
	_ = c.command.Wait() // ProcessState has the outcome
}
