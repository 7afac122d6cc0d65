package session

import (
	"bytes"

	"flightbench/adapter/internal/backend"
)

const (
	// sliceHeaderSize is what a row or a value costs beyond its bytes.
	sliceHeaderSize = 24
	// smallRowBytes fits in any socket's buffer.
	smallRowBytes = 4 << 10
)

// Binding is the parameters that a client has sent for a prepared query. Once bound it does not
// change. A nil Binding is no parameters.
type Binding struct {
	// Types are the OIDs to parse the statement with.
	Types []uint32
	rows  []backend.Row
	bytes int
}

// Append copies a row in.
func (b *Binding) Append(row backend.Row) error {
	kept := make(backend.Row, len(row))
	for i, value := range row {
		kept[i] = bytes.Clone(value)
		b.bytes += sliceHeaderSize + len(value)
	}
	b.bytes += sliceHeaderSize
	if b.bytes > MaxHeldBytes {
		return errHoldsTooMuch
	}
	b.rows = append(b.rows, kept)
	return nil
}

// count is how many times the statement is executed.
func (b *Binding) count() int {
	if b == nil {
		return 1
	}
	return len(b.rows)
}

// arguments returns one small row as it is, which needs no goroutine to send it. Any others are replayed.
func (b *Binding) arguments() (backend.Row, backend.ParameterRows) {
	switch {
	case b == nil:
		return nil, nil
	case len(b.rows) == 1 && b.bytes <= smallRowBytes:
		return b.rows[0], nil
	}
	return nil, func(bind func(backend.Row) error) error {
		for _, row := range b.rows {
			if err := bind(row); err != nil {
				return err
			}
		}
		return nil
	}
}

func (b *Binding) size() int {
	if b == nil {
		return 0
	}
	return b.bytes
}
