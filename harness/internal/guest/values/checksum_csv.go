package values

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"

	"flightbench/harness/internal/protocol"
)

// DigestCSV digests rows as COPY writes them in CSV. encoding/csv would not do:
// it cannot tell NULL from the empty text, skips empty lines and rewrites line ends in values.
func DigestCSV(columns []protocol.Column, data *bufio.Reader) (protocol.Digest, error) {
	reader, digest := csvReader{source: data}, NewTextDigest(columns)
	for row := 1; ; row++ {
		if _, err := reader.source.Peek(1); err != nil {
			return digest.Digest()
		}
		for i := range columns {
			quoted, last, err := reader.next()
			switch {
			case err != nil:
			case last != (i == len(columns)-1):
				err = fmt.Errorf("it does not have %d values", len(columns))
			case !quoted && len(reader.value) == 0:
				digest.AddNull()
			case columns[i].Kind == protocol.Bool && isSpeltOut(reader.value):
				err = digest.Add(bytes.ToLower(reader.value[:1]))
			default:
				err = digest.Add(reader.value)
			}
			if err != nil {
				return protocol.Digest{}, fmt.Errorf("row %d: %w", row, err)
			}
		}
	}
}

func isSpeltOut(boolean []byte) bool {
	return bytes.EqualFold(boolean, []byte("true")) || bytes.EqualFold(boolean, []byte("false"))
}

type csvReader struct {
	source *bufio.Reader
	value  []byte
}

// next reads one value, and reports whether it had quotes and whether it ends its row.
func (r *csvReader) next() (quoted, last bool, err error) {
	r.value = r.value[:0]
	// Fast path: a value without quotes that is all in the buffer.
	buffered, _ := r.source.Peek(r.source.Buffered())
	for i, c := range buffered {
		if c == '"' || c == '\r' {
			break
		}
		if c == ',' || c == '\n' {
			r.value = append(r.value, buffered[:i]...)
			_, err := r.source.Discard(i + 1)
			return false, c == '\n', err
		}
	}
	for within, previous := false, byte(0); ; {
		c, err := r.source.ReadByte()
		switch {
		case err != nil && within:
			return false, false, errors.New("a quote is never closed")
		case err != nil, !within && c == '\n':
			return quoted, true, nil
		case !within && c == ',':
			return quoted, false, nil
		case c == '"':
			if !within && previous == '"' {
				r.value = append(r.value, '"')
			}
			within, quoted = !within, true
		case within || c != '\r':
			r.value = append(r.value, c)
		}
		previous = c
	}
}
