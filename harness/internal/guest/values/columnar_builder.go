package values

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightbench/harness/internal/protocol"
)

// Small batches let each be allocated once, at the size of the one before it.
const (
	batchRows  = 8192
	batchBytes = 64 << 20
)

// Builder collects rows.
type Builder struct {
	schema      *arrow.Schema
	columns     []column
	rows, bytes int
	batches     []arrow.RecordBatch
}

// NewBuilder starts a result with those columns.
func NewBuilder(columns []protocol.Column) *Builder {
	b := &Builder{columns: make([]column, len(columns))}
	fields := make([]arrow.Field, len(columns))
	for i, described := range columns {
		b.columns[i] = newColumn(described)
		fields[i] = arrow.Field{Name: described.Name, Type: b.columns[i].dataType, Nullable: true}
	}
	b.schema = arrow.NewSchema(fields, nil)
	return b
}

// AppendRow copies one row, in which nil is NULL.
func (b *Builder) AppendRow(values [][]byte) error {
	if len(values) != len(b.columns) {
		return fmt.Errorf("a row has %d values, expected %d", len(values), len(b.columns))
	}
	for i, value := range values {
		if err := b.columns[i].append(b.rows, value); err != nil {
			return fmt.Errorf("column %q: %w", b.schema.Field(i).Name, err)
		}
		b.bytes += len(value)
	}
	b.rows++
	if b.rows == batchRows || b.bytes >= batchBytes {
		b.flush()
	}
	return nil
}

// Finish returns all the rows.
func (b *Builder) Finish() []arrow.RecordBatch {
	if b.rows > 0 {
		b.flush()
	}
	return b.batches
}

func (b *Builder) flush() {
	arrays := make([]arrow.Array, len(b.columns))
	for i := range b.columns {
		arrays[i] = b.columns[i].take(b.rows)
	}
	b.batches = append(b.batches, array.NewRecordBatch(b.schema, arrays, int64(b.rows)))
	b.rows, b.bytes = 0, 0
}
