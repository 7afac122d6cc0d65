package values

import (
	"encoding/hex"
	"fmt"
	"strconv"

	"flightbench/harness/internal/protocol"
)

// TextDigest digests values in PostgreSQL's text format, given row by row.
type TextDigest struct {
	columns []protocol.Column
	next    int
	row     uint64
	digest  protocol.Digest
	scratch []byte
}

// NewTextDigest starts the digest of a result with those columns.
func NewTextDigest(columns []protocol.Column) *TextDigest {
	return &TextDigest{columns: columns, scratch: make([]byte, 0, scratchSize)}
}

// scratchSize holds the canonical text of any value of fixed size.
const scratchSize = 128

// Add takes the next value, and does not keep it.
func (t *TextDigest) Add(value []byte) error {
	column := &t.columns[t.next]
	canonical, err := canonicalText(t.scratch, column, value)
	if err != nil {
		return fmt.Errorf("column %q: %w", column.Name, err)
	}
	t.advance(hash(canonical, t.row))
	return nil
}

// AddNull takes a NULL as the next value.
func (t *TextDigest) AddNull() {
	t.advance(hashNull(t.row))
}

func (t *TextDigest) advance(row uint64) {
	t.row = row
	t.next++
	if t.next == len(t.columns) {
		t.digest.Rows++
		t.digest.Checksum += row
		t.row, t.next = 0, 0
	}
}

// Digest ends the result.
func (t *TextDigest) Digest() (protocol.Digest, error) {
	if t.next != 0 {
		return protocol.Digest{}, fmt.Errorf("the last row has %d of its %d values", t.next, len(t.columns))
	}
	return t.digest, nil
}

// canonicalText returns the value itself, a part of it, or text appended to scratch.
func canonicalText(scratch []byte, column *protocol.Column, value []byte) ([]byte, error) {
	if column.NullsOnly {
		return nil, nil
	}
	if column.Recoded {
		return hex.AppendEncode(scratch, value), nil
	}
	switch column.Kind {
	case protocol.Float32:
		number, err := strconv.ParseFloat(string(value), 32)
		return appendFloat32(scratch, float32(number)), err
	case protocol.Float64:
		number, err := strconv.ParseFloat(string(value), 64)
		return appendFloat64(scratch, number), err
	case protocol.Decimal, protocol.Numeric:
		return trimScale(value), nil
	case protocol.Date:
		days, err := parseDate(value)
		return appendWord32(scratch, uint32(days)), err
	case protocol.Time:
		micros, err := parseTime(value)
		return appendWord64(scratch, uint64(micros)), err
	case protocol.Timestamp:
		micros, err := parseTimestamp(value)
		return appendWord64(scratch, uint64(micros)), err
	}
	return value, nil
}
