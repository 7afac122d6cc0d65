package pgvalue

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightbench/adapter/internal/frame"
)

// A dictionary's values have the forms of its entries.
type dictionary struct {
	entries source
	index   func(row int) int
}

func newDictionary(values *array.Dictionary, limit rowLimit) (column, error) {
	entries, err := newColumn(values.Dictionary(), limit)
	decoded := column{dictionary{entries.source, values.GetValueIndex}, func(row int) bool {
		return values.IsNull(row) || entries.null(values.GetValueIndex(row))
	}}
	// These stay lists, so that they can be an array's dimension.
	if list, ok := entries.source.(lists); ok {
		decoded.source = lists{list.elements, func(row int) (int64, int64) {
			if values.IsNull(row) {
				return 0, 0
			}
			return list.span(values.GetValueIndex(row))
		}, limit}
	}
	return decoded, err
}

// plain looks through a dictionary.
func plain(values source) source {
	if encoded, ok := values.(dictionary); ok {
		return plain(encoded.entries)
	}
	return values
}

func (d dictionary) json() appender                    { return d.lookUp(d.entries.json()) }
func (d dictionary) natural() SQLType                  { return d.entries.natural() }
func (d dictionary) text(target frame.Type) appender   { return d.lookUp(d.entries.text(target)) }
func (d dictionary) binary(target frame.Type) appender { return d.lookUp(d.entries.binary(target)) }

func (d dictionary) lookUp(entry appender) appender {
	if entry == nil {
		return nil
	}
	return func(out []byte, row int) ([]byte, error) { return entry(out, d.index(row)) }
}
