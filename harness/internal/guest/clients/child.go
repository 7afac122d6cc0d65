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
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers[protocol.ChildDriver] = func(t task) client { return &child{task: t, program: os.Args[1:]} }
}

// A child is a program that speaks the protocol of docs/clients.md.
type child struct {
	task
	subprocess
	program []string
	// environment is added to this process's.
	environment []string
	// part is reused for each part of a result.
	output, part *bufio.Reader
}

func protocolError(format string, arguments ...any) error {
	return fmt.Errorf("the client broke the protocol (docs/clients.md): "+format, arguments...)
}

func (c *child) connect(ctx context.Context) (seconds float64, err error) {
	login, err := c.target.Login()
	if err != nil {
		return 0, err
	}
	login.TimeZone = c.Case.TimeZone
	if len(c.program) == 0 {
		return 0, protocolError("its image has no CMD or ENTRYPOINT")
	}
	command := exec.CommandContext(ctx, c.program[0], c.program[1:]...)
	command.Env, command.Stderr = append(os.Environ(), c.environment...), os.Stderr
	if err := c.start(command); err != nil {
		return 0, fmt.Errorf("start the client's program: %w", err)
	}
	c.output, c.part = bufio.NewReaderSize(c.stdout, 64<<10), bufio.NewReaderSize(nil, 64<<10)
	timing, err := c.timedRequest(func() { _ = json.NewEncoder(c.stdin).Encode(login) })
	if err != nil {
		return 0, err
	}
	return timing.Seconds, preloadCode(c.process())
}

// send ignores errors, since reading the reply finds out that a child has ended.
func (c *child) send(query protocol.ChildQuery) {
	_ = json.NewEncoder(c.stdin).Encode(query)
}

// timedRequest returns the time that the child says a request took, and the CPU time that the child used.
func (c *child) timedRequest(send func()) (protocol.Timing, error) {
	// A child that has ended has no CPU time, and no reply either.
	cpuBefore, _ := probe.CPUTime(c.process())
	asked := time.Now()
	send()
	reply, err := c.reply(`{"seconds": 0.123}`)
	waited := time.Since(asked).Seconds()
	cpuAfter, _ := probe.CPUTime(c.process())
	switch {
	case err != nil:
	case reply.Seconds < time.Nanosecond.Seconds(): // A run stores times in whole nanoseconds.
		err = protocolError(`it must first say how long it took, as in {"seconds": 0.123}`)
	case reply.Seconds > waited:
		err = protocolError("it says that it took %g seconds, but answered after %.3g: is that another unit?",
			reply.Seconds, waited)
	}
	return protocol.Timing{Seconds: reply.Seconds, CPUSeconds: max(cpuAfter-cpuBefore, 0).Seconds()}, err
}

func (c *child) reply(example string) (reply protocol.ChildReply, err error) {
	line, err := c.output.ReadSlice('\n')
	if errors.Is(err, io.EOF) && len(line) == 0 {
		c.close(context.Background())
		return reply, fmt.Errorf("the client ended with %s before a line like %s; the log has its standard error",
			c.command.ProcessState, example)
	}
	if err != nil || json.Unmarshal(line, &reply) != nil {
		return reply, protocolError("expected a line like %s, and got %.80q; anything else belongs on standard error",
			example, line)
	}
	if reply.Error != "" {
		return reply, refusal{errors.New(reply.Error)}
	}
	return reply, nil
}

func (c *child) run(_ context.Context, set int) (protocol.Timing, error) {
	binding := c.Case.Binding(set)
	// Lists are never null, which would trouble a child that iterates over them.
	query := protocol.ChildQuery{
		Query:                c.Case.Query,
		Parameters:           append([]string{}, binding.Values...),
		LiteralQuery:         binding.Query,
		PositionalQuery:      c.Case.Positional.Query,
		PositionalParameters: []string{},
	}
	for _, index := range c.Case.Positional.Order {
		query.PositionalParameters = append(query.PositionalParameters, binding.Values[index])
	}
	timing, err := c.timedRequest(func() { c.send(query) })
	if err != nil {
		return timing, err
	}
	last, received, err := c.readResult()
	if last.Done {
		err = errNoHeader
	}
	timing.Received = received
	return timing, err
}

const exampleHeader = `{"format": "csv", "bytes": 42}`

var errNoHeader = protocolError(`after its time it must announce its rows, as in %s, with the format "csv" or "arrow"`,
	exampleHeader)

var digesters = map[string]func([]protocol.Column, *bufio.Reader) (protocol.Digest, error){
	"csv":   values.DigestCSV,
	"arrow": digestIPC,
}

// readResult digests all the parts of a result, and returns the last part's header.
func (c *child) readResult() (header protocol.ChildReply, total protocol.Digest, err error) {
	for header.More = true; header.More; {
		header, err = c.reply(exampleHeader)
		if err != nil || header.Done {
			return header, total, err
		}
		digest := digesters[header.Format]
		if digest == nil || header.Bytes == nil || *header.Bytes < 0 {
			return header, total, errNoHeader
		}
		data := &io.LimitedReader{R: c.output, N: *header.Bytes}
		c.part.Reset(data)
		part, err := digest(c.Case.Columns, c.part)
		_, _ = c.part.Discard(int(*header.Bytes)) // what the digest left unread
		if data.N > 0 {
			return header, total, protocolError("it announced %d bytes of rows, and ended %d short", *header.Bytes, data.N)
		}
		if err != nil {
			return header, total, protocolError("its rows cannot be read as %s: %w", header.Format, err)
		}
		total = total.Plus(part)
	}
	return header, total, nil
}

func digestIPC(columns []protocol.Column, data *bufio.Reader) (total protocol.Digest, err error) {
	if start, _ := data.Peek(6); bytes.Equal(start, []byte("ARROW1")) {
		return total, errors.New("this is the file format: write the stream format")
	}
	reader, err := ipc.NewReader(data)
	if err != nil {
		return total, err
	}
	defer reader.Release()
	for reader.Next() {
		part, err := values.DigestBatches(columns, []arrow.RecordBatch{reader.RecordBatch()})
		if err != nil {
			return total, err
		}
		total = total.Plus(part)
	}
	return total, reader.Err()
}
