package pgvalue

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"flightbench/adapter/internal/frame"
)

// Records is a stream of record batches, such as a DoPut.
type Records interface {
	Next() bool
	RecordBatch() arrow.RecordBatch
	Err() error
}

// mapping is how each field of a schema becomes its target type.
type mapping struct {
	fields  []arrow.Field
	targets []frame.Type
	// binary is true if every field has a binary form. One without makes them all go as text.
	binary bool
}

// encoder is one column of one batch, ready to be written.
type encoder struct {
	column
	appendValue appender
}

func newMapping(fields []arrow.Field, targets []frame.Type) (mapping, error) {
	result := mapping{fields: fields, targets: targets, binary: true}
	for i, field := range fields {
		empty, err := emptyColumn(field)
		if err != nil {
			return mapping{}, err
		}
		if empty.text(targets[i]) == nil {
			return mapping{}, invalid(field, fmt.Errorf("%s (SQLSTATE 42804)", mismatch(empty.source, field.Type, targets[i])))
		}
		result.binary = result.binary && empty.binary(targets[i]) != nil
	}
	return result, nil
}

// mismatch says why values have no form for the target.
func mismatch(values source, dataType arrow.DataType, target frame.Type) string {
	reason := fmt.Sprintf("values of Arrow's %s cannot become PostgreSQL's %s", dataType, target.Name)
	for target.Element != nil {
		target = *target.Element
	}
	for list, nested := values.(lists); nested; list, nested = values.(lists) {
		values = list.elements.source
	}
	if fields, ok := values.(structs); ok && target.Class == frame.Composite && fields.stray(target) != nil {
		reason += fmt.Sprintf(": %s has no field %q", target.Name, *fields.stray(target))
	}
	return reason
}

// encodedBatch is a batch whose rows are ready to be written.
type encodedBatch struct {
	encoders []encoder
	rows     int
	limit    rowLimit
}

func (m mapping) encode(batch arrow.RecordBatch) (encodedBatch, error) {
	encoders, limit := make([]encoder, len(m.fields)), rowLimitOf(batch)
	for i, field := range m.fields {
		values, err := newColumn(batch.Column(i), limit)
		if err != nil {
			return encodedBatch{}, invalid(field, err)
		}
		if m.binary {
			encoders[i] = encoder{values, values.binary(m.targets[i])}
		} else {
			encoders[i] = encoder{values, values.text(m.targets[i])}
		}
	}
	return encodedBatch{encoders, int(batch.NumRows()), limit}, nil
}

// eachBatch hands every batch to visit, and keeps none while it waits for the next.
func (m mapping) eachBatch(records Records, visit func(encodedBatch) error) error {
	for records.Next() {
		batch, err := m.encode(records.RecordBatch())
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return records.Err()
}

// failure names the column whose value did not convert or, if err is nil, made the row too large.
func (m mapping) failure(field int, err error) error {
	return invalid(m.fields[field], orTooLarge(err))
}
