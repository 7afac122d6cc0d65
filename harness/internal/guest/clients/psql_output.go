package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

// psql prints its rows unaligned, with a NUL after every value. It then prints a line "Time: 1.234 ms"
// for each statement, and a line with endMark.
//
// A value that equals nullMark, or holds the line with endMark, fails its sample; it cannot make one pass.
const (
	nullMark = "\x01null\x02"
	endMark  = "flightbench-end-6f1c9b7e"
)

type psqlOutput struct {
	source io.Reader
	buffer []byte // what has been read and not yet parsed
}

func newPsqlOutput(source io.Reader) *psqlOutput {
	return &psqlOutput{source: source, buffer: make([]byte, 0, pipeBytes)}
}

// await blocks until there is more output.
func (o *psqlOutput) await() error {
	o.buffer = slices.Grow(o.buffer, 4096)
	count, err := io.ReadAtLeast(o.source, o.buffer[len(o.buffer):cap(o.buffer)], 1)
	o.buffer = o.buffer[:len(o.buffer)+count]
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// read digests the values up to the next endMark, and adds up the times.
func (o *psqlOutput) read(columns []protocol.Column) (timing protocol.Timing, err error) {
	digest := values.NewTextDigest(columns)
	for {
		rest := o.buffer
		for end := bytes.IndexByte(rest, 0); end >= 0; end = bytes.IndexByte(rest, 0) {
			if string(rest[:end]) == nullMark {
				digest.AddNull()
			} else if err := digest.Add(rest[:end]); err != nil {
				return timing, err
			}
			rest = rest[end+1:]
		}
		if times, ended := bytes.CutSuffix(rest, []byte(endMark+"\n")); ended {
			o.buffer = o.buffer[:0]
			timing.Seconds, err = sumTimes(string(times))
			if err != nil {
				return timing, err
			}
			timing.Received, err = digest.Digest()
			return timing, err
		}
		o.buffer = o.buffer[:copy(o.buffer, rest)]
		if err := o.await(); err != nil {
			return timing, err
		}
	}
}

func sumTimes(lines string) (seconds float64, err error) {
	for line := range strings.Lines(lines) {
		var milliseconds float64
		if _, err := fmt.Sscanf(line, "Time: %f ms", &milliseconds); err != nil {
			return 0, fmt.Errorf("expected a timing, got %q", line)
		}
		seconds += milliseconds / 1000
	}
	return seconds, nil
}
