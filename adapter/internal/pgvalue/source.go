// Package pgvalue turns Arrow values into PostgreSQL's: parameters, and the rows of a COPY.
//
// Every Arrow type has a text form, which PostgreSQL parses as the target type and so judges by its
// own rules. Where the target is the Arrow type's natural counterpart there is a binary form too,
// which gives the same value. What is wrong with the data is an *InputError.
package pgvalue

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/adapter/internal/frame"
)

// appender appends the value of a row that is not NULL.
type appender func(out []byte, row int) ([]byte, error)

// source is an Arrow array, seen as one of a few families of values.
type source interface {
	// natural is the PostgreSQL type that holds any such value.
	natural() SQLType
	// text and binary return nil if the values have no such form for the target.
	text(target frame.Type) appender
	binary(target frame.Type) appender
	// json is the value as part of a JSON document, with nothing of it lost.
	json() appender
}

// column is a source with its NULLs.
type column struct {
	source
	isNull func(row int) bool // nil if no row is
}

func (c column) null(row int) bool { return c.isNull != nil && c.isNull(row) }

// SQLType is a built-in PostgreSQL type.
type SQLType struct {
	// Name is the name in pg_catalog, with any modifiers.
	Name          string
	OID, arrayOID uint32
}

// NaturalType is the built-in type that holds any value of the field.
func NaturalType(field arrow.Field) (SQLType, error) {
	empty, err := emptyColumn(field)
	if err != nil {
		return SQLType{}, err
	}
	return empty.natural(), nil
}

// emptyColumn lets a field's conversion be chosen before any of its data has arrived.
func emptyColumn(field arrow.Field) (column, error) {
	dataType, err := plainType(field.Type)
	if err != nil {
		return column{}, invalid(field, err)
	}
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	defer builder.Release()
	empty, err := newColumn(builder.NewArray(), 0)
	if err != nil {
		return column{}, invalid(field, err)
	}
	return empty, nil
}

func newColumn(values arrow.Array, limit rowLimit) (column, error) {
	switch typed := values.(type) {
	case *array.Null:
		return allNull, nil
	case *array.Dictionary:
		return newDictionary(typed, limit)
	case *extensions.UUIDArray:
		storage := typed.Storage().(*array.FixedSizeBinary)
		return withNulls(uuids(storage.Value), storage), nil
	case *extensions.JSONArray:
		return withNulls(documents{bytesSource(typed.Storage()).(texts)}, typed.Storage()), nil
	case *frame.WKBArray:
		wkb := bytesSource(typed.Storage()).(binaries)
		return withNulls(geometries{wkb, typed.ExtensionType().Serialize()}, typed.Storage()), nil
	case array.ExtensionArray:
		return newColumn(typed.Storage(), limit)
	case *array.Struct:
		fields, err := newStructs(typed, limit)
		return withNulls(fields, values), err
	case *array.Map:
		keys, keysErr := newColumn(typed.Keys(), limit)
		items, itemsErr := newColumn(typed.Items(), limit)
		return withNulls(maps{keys, items, spansOf(typed), limit}, values), cmp.Or(keysErr, itemsErr)
	case array.ListLike:
		elements, err := newColumn(typed.ListValues(), limit)
		return withNulls(lists{elements, spansOf(typed), limit}, values), err
	}
	for _, family := range []func(arrow.Array) source{numberSource, bytesSource, timeSource} {
		if found := family(values); found != nil {
			return withNulls(found, values), nil
		}
	}
	return column{}, unsupported(values.DataType())
}

func withNulls(found source, values arrow.Array) column {
	if values.NullN() == 0 {
		return column{source: found}
	}
	return column{found, values.IsNull}
}

// nulls is Arrow's null type, which suits any target and has no value to append.
type nulls struct{}

var allNull = column{nulls{}, func(int) bool { return true }}

func (nulls) natural() SQLType                    { return textType }
func (n nulls) binary(target frame.Type) appender { return n.text(target) }
func (n nulls) json() appender                    { return n.text(frame.Type{}) }
func (nulls) text(frame.Type) appender {
	return func(out []byte, _ int) ([]byte, error) { return out, nil }
}
