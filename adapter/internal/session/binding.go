package session

import (
	"bytes"

	"flightbench/adapter/internal/backend"
)

// sliceHeaderSize is what a row or a value costs beyond its bytes.
const sliceHeaderSize = 24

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
	if b.bytes += sliceHeaderSize; b.bytes > MaxHeldBytes {
		return errHoldsTooMuch
	}
	b.rows = append(b.rows, kept)
	return nil
}

// Rows replays the rows.
func (b *Binding) Rows() backend.ParameterRows {
	if b == nil {
		return nil
	}
	return func(bind func(backend.Row) error) error {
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
