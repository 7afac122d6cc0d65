package pgvalue

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightbench/adapter/internal/frame"
)

// structs become JSON objects, or values of a composite type.
type structs struct {
	names  []string
	fields []column
	limit  rowLimit
}

func newStructs(values *array.Struct, limit rowLimit) (structs, error) {
	result := structs{limit: limit}
	for i, field := range values.DataType().(*arrow.StructType).Fields() {
		converted, err := newColumn(values.Field(i), limit)
		if err != nil {
			return structs{}, err
		}
		result.names, result.fields = append(result.names, field.Name), append(result.fields, converted)
	}
	return result, nil
}

func (structs) natural() SQLType { return jsonbType }

func (s structs) json() appender {
	keys, appenders := make([][]byte, len(s.fields)), make([]appender, len(s.fields))
	for i, field := range s.fields {
		keys[i], appenders[i] = append(appendJSONString(nil, s.names[i]), ':'), field.nullableJSON()
	}
	return func(out []byte, row int) (_ []byte, err error) {
		out, limit := append(out, '{'), s.limit.from(out)
		for i, appendField := range appenders {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = appendField(append(out, keys[i]...), row); err != nil || len(out) > limit {
				return nil, orTooLarge(err)
			}
		}
		return append(out, '}'), nil
	}
}

// stray is the name of a field that the composite type lacks, or nil.
func (s structs) stray(target frame.Type) *string {
	for _, name := range s.names {
		if !slices.ContainsFunc(target.Fields, func(field frame.Column) bool { return field.Name == name }) {
			return &name
		}
	}
	return nil
}

// fieldNamed is all NULL if the struct has no such field.
func (s structs) fieldNamed(name string) column {
	if index := slices.Index(s.names, name); index >= 0 {
		return s.fields[index]
	}
	return allNull
}

// encoders has one for each of the composite type's fields, or is nil if the struct does not fit it.
func (s structs) encoders(target frame.Type, form func(source, frame.Type) appender) []encoder {
	if target.Class != frame.Composite || s.stray(target) != nil {
		return nil
	}
	encoders := make([]encoder, len(target.Fields))
	for i, field := range target.Fields {
		values := s.fieldNamed(field.Name)
		encoders[i] = encoder{values, form(values.source, field.Type)}
		if encoders[i].appendValue == nil {
			return nil
		}
	}
	return encoders
}

func (s structs) text(target frame.Type) appender {
	if isJSON(target) {
		return s.json()
	}
	encoders := s.encoders(target, source.text)
	if encoders == nil {
		return nil
	}
	var value []byte
	return func(out []byte, row int) (_ []byte, err error) {
		out, limit := append(out, '('), s.limit.from(out)
		for i, field := range encoders {
			if i > 0 {
				out = append(out, ',')
			}
			if field.null(row) {
				continue
			}
			value, err = field.appendValue(value[:0], row)
			out = appendQuoted(out, value)
			if err != nil || len(out) > limit {
				return nil, fmt.Errorf("field %q: %w", target.Fields[i].Name, orTooLarge(err))
			}
		}
		return append(out, ')'), nil
	}
}

func (s structs) binary(target frame.Type) appender {
	if isJSON(target) {
		return jsonBinary(target, s.json())
	}
	encoders := s.encoders(target, source.binary)
	if encoders == nil {
		return nil
	}
	return func(out []byte, row int) (_ []byte, err error) {
		out, limit := binary.BigEndian.AppendUint32(out, uint32(len(encoders))), s.limit.from(out)
		for i, field := range encoders {
			out = binary.BigEndian.AppendUint32(out, target.Fields[i].Type.DeclaredOID)
			out, err = appendSized(out, field.null(row), field.appendValue, row)
			if err != nil || len(out) > limit {
				return nil, fmt.Errorf("field %q: %w", target.Fields[i].Name, orTooLarge(err))
			}
		}
		return out, nil
	}
}
