// Package pgvalue turns Arrow values into PostgreSQL's: parameters, and the rows of a COPY.
//
// Every Arrow type has a text form, which PostgreSQL parses as the target type and so judges by its
// own rules. Where the target is the Arrow type's natural counterpart there is a binary form too,
// which gives the same value.
package pgvalue

import (
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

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
}

// column is a source with its NULLs.
type column struct {
	source
	isNull func(row int) bool // nil if no row is
}

func (c column) null(row int) bool { return c.isNull != nil && c.isNull(row) }

// SQLType is a built-in PostgreSQL type.
type SQLType struct {
	// Name is as CREATE TABLE takes it.
	Name          string
	OID, arrayOID uint32
}

// NaturalType is the PostgreSQL type of a new column for the field.
func NaturalType(field arrow.Field) (SQLType, error) {
	empty, err := emptyColumn(field)
	if err != nil {
		return SQLType{}, err
	}
	return empty.natural(), nil
}

// emptyColumn lets a field's conversion be chosen before any of its data has arrived.
func emptyColumn(field arrow.Field) (column, error) {
	if err := checkSupported(field.Type, false); err != nil {
		return column{}, invalid(field, err)
	}
	builder := array.NewBuilder(memory.DefaultAllocator, plainType(field.Type))
	defer builder.Release()
	empty, err := newColumn(builder.NewArray())
	if err != nil {
		return column{}, invalid(field, err)
	}
	return empty, nil
}

// plainType takes off the dictionary encoding, which has no bearing on the conversion.
func plainType(dataType arrow.DataType) arrow.DataType {
	switch typed := dataType.(type) {
	case *arrow.DictionaryType:
		return plainType(typed.ValueType)
	case arrow.ListLikeType:
		return arrow.ListOf(plainType(typed.Elem()))
	default:
		return dataType
	}
}

func checkSupported(dataType arrow.DataType, inList bool) error {
	switch typed := dataType.(type) {
	case *arrow.DictionaryType:
		return checkSupported(typed.ValueType, inList)
	case arrow.ExtensionType:
		return checkSupported(typed.StorageType(), inList)
	case arrow.ListLikeType:
		if !inList {
			return checkSupported(typed.Elem(), true)
		}
	case arrow.NestedType:
	default:
		return nil
	}
	return unsupported(dataType)
}

func unsupported(dataType arrow.DataType) error {
	return fmt.Errorf("PostgreSQL has no counterpart of Arrow's %s here: flatten it, or send it as JSON text", dataType)
}

func invalid(field arrow.Field, cause error) error {
	return status.Errorf(codes.InvalidArgument, "column %s: %v", strconv.Quote(field.Name), cause)
}

func newColumn(values arrow.Array) (column, error) {
	switch typed := values.(type) {
	case *array.Null:
		return column{nulls{}, func(int) bool { return true }}, nil
	case *array.Dictionary:
		entries, err := newColumn(typed.Dictionary())
		return column{dictionary{entries.source, typed.GetValueIndex}, func(row int) bool {
			return typed.IsNull(row) || entries.null(typed.GetValueIndex(row))
		}}, err
	case *extensions.UUIDArray:
		storage := typed.Storage().(*array.FixedSizeBinary)
		return withNulls(uuids(storage.Value), storage), nil
	case array.ExtensionArray:
		return newColumn(typed.Storage())
	case array.ListLike:
		elements, err := newColumn(typed.ListValues())
		return withNulls(lists{elements, typed.ValueOffsets}, values), err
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

func (nulls) natural() SQLType                    { return textType }
func (n nulls) binary(target frame.Type) appender { return n.text(target) }
func (nulls) text(frame.Type) appender {
	return func(out []byte, _ int) ([]byte, error) { return out, nil }
}

type dictionary struct {
	entries source
	index   func(row int) int
}

func (d dictionary) natural() SQLType                  { return d.entries.natural() }
func (d dictionary) text(target frame.Type) appender   { return d.lookUp(d.entries.text(target)) }
func (d dictionary) binary(target frame.Type) appender { return d.lookUp(d.entries.binary(target)) }

func (d dictionary) lookUp(entry appender) appender {
	if entry == nil {
		return nil
	}
	return func(out []byte, row int) ([]byte, error) { return entry(out, d.index(row)) }
}
