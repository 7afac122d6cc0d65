package values

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// CopyHeader and CopyTrailer enclose the rows of a binary COPY. The header has no flags and no extension.
const (
	CopyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	CopyTrailer = "\xff\xff"
)

var errMalformedCopy = errors.New("malformed binary COPY data")

// CopyWriter feeds a Builder from a binary COPY TO. Each Write must be one
// CopyData message, which the protocol promises is one row.
type CopyWriter struct {
	Builder *Builder
	started bool
	values  [][]byte
}

// Write implements io.Writer.
func (w *CopyWriter) Write(message []byte) (int, error) {
	row := message
	if !w.started {
		row, w.started = bytes.CutPrefix(row, []byte(CopyHeader))
		if !w.started {
			return 0, errMalformedCopy
		}
		w.values = make([][]byte, len(w.Builder.columns))
	}
	if string(row) == CopyTrailer {
		return len(message), nil
	}
	if len(row) < 2 || int(binary.BigEndian.Uint16(row)) != len(w.values) {
		return 0, errMalformedCopy
	}
	row = row[2:]
	for i := range w.values {
		if len(row) < 4 {
			return 0, errMalformedCopy
		}
		size := int(int32(binary.BigEndian.Uint32(row)))
		switch row = row[4:]; {
		case size < 0:
			w.values[i] = nil
		case size <= len(row):
			w.values[i], row = row[:size], row[size:]
		default:
			return 0, errMalformedCopy
		}
	}
	return len(message), w.Builder.AppendRow(w.values)
}
