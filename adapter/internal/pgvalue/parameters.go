package pgvalue

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"flightbench/adapter/internal/frame"
)

// Parameters writes record batches as rows of a statement's parameters. They go as text, which
// stays right if the statement is parsed again after a table has changed.
type Parameters struct{ mapping }

// NewParameters takes as many parameters as the schema has fields, and matches them by position.
func NewParameters(schema *arrow.Schema, parameters []frame.Parameter) (Parameters, error) {
	fields := schema.Fields()
	targets := make([]frame.Type, len(fields))
	for i, parameter := range parameters {
		fields[i].Name, targets[i] = ParameterName(i), parameter.Target
	}
	planned, err := newMapping(fields, targets)
	planned.binary = false
	return Parameters{planned}, err
}

// ParameterName counts from zero.
func ParameterName(index int) string { return "$" + strconv.Itoa(index+1) }

// Rows passes each row to bind, with nil for NULL, and reuses the row's memory.
func (p Parameters) Rows(records Records, bind func([][]byte) error) error {
	values, storage := make([][]byte, len(p.fields)), make([]byte, 0, 256)
	return p.eachBatch(records, func(batch encodedBatch) (err error) {
		encoders := batch.encoders
		for row := range batch.rows {
			storage = storage[:0]
			for i := range encoders {
				if encoders[i].null(row) {
					values[i] = nil
					continue
				}
				start := len(storage)
				if storage, err = encoders[i].appendValue(storage, row); err != nil || len(storage) > int(batch.limit) {
					return p.failure(i, err)
				}
				values[i] = storage[start:]
			}
			if err := bind(values); err != nil {
				return err
			}
		}
		return nil
	})
}
