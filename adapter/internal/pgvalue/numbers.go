package pgvalue

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

var (
	boolType   = SQLType{"bool", pgtype.BoolOID, pgtype.BoolArrayOID}
	int2Type   = SQLType{"int2", pgtype.Int2OID, pgtype.Int2ArrayOID}
	int4Type   = SQLType{"int4", pgtype.Int4OID, pgtype.Int4ArrayOID}
	int8Type   = SQLType{"int8", pgtype.Int8OID, pgtype.Int8ArrayOID}
	float4Type = SQLType{"float4", pgtype.Float4OID, pgtype.Float4ArrayOID}
	float8Type = SQLType{"float8", pgtype.Float8OID, pgtype.Float8ArrayOID}
)

func numberSource(values arrow.Array) source {
	switch typed := values.(type) {
	case *array.Boolean:
		return booleans(typed.Value)
	case *array.Int8:
		return integers[int8]{typed.Values(), int2Type}
	case *array.Int16:
		return integers[int16]{typed.Values(), int2Type}
	case *array.Int32:
		return integers[int32]{typed.Values(), int4Type}
	case *array.Int64:
		return integers[int64]{typed.Values(), int8Type}
	case *array.Uint8:
		return integers[uint8]{typed.Values(), int2Type}
	case *array.Uint16:
		return integers[uint16]{typed.Values(), int4Type}
	case *array.Uint32:
		return integers[uint32]{typed.Values(), int8Type}
	case *array.Float16:
		return floats{func(row int) float64 { return halfToFloat(typed.Value(row).Uint16()) }, 32}
	case *array.Float32:
		return floats{func(row int) float64 { return float64(typed.Value(row)) }, 32}
	case *array.Float64:
		return floats{typed.Value, 64}
	default:
		return decimalSource(values)
	}
}

// halfToFloat is here because arrow-go's own conversion is wrong for subnormal numbers.
func halfToFloat(half uint16) float64 {
	exponent, fraction := int(half>>10&0x1f), float64(half&0x3ff)
	magnitude := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction != 0:
		return math.NaN()
	case exponent == 0x1f:
		magnitude = math.Inf(1)
	}
	return math.Copysign(magnitude, float64(int16(half)))
}

func errOutOfRange(value, typeName string) error {
	return fmt.Errorf("%s is out of range for type %s (SQLSTATE 22003)", value, typeName)
}

type booleans func(row int) bool

func (booleans) natural() SQLType { return boolType }

func (b booleans) text(frame.Type) appender {
	return func(out []byte, row int) ([]byte, error) { return strconv.AppendBool(out, b(row)), nil }
}

func (b booleans) json() appender { return b.text(frame.Type{}) }

func (b booleans) binary(target frame.Type) appender {
	if target.OID != pgtype.BoolOID {
		return nil
	}
	return func(out []byte, row int) ([]byte, error) {
		if b(row) {
			return append(out, 1), nil
		}
		return append(out, 0), nil
	}
}

type integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32] struct {
	values  []T
	sqlType SQLType
}

func (n integers[T]) natural() SQLType { return n.sqlType }

func (n integers[T]) asDecimals() decimals {
	return decimals{unscaled: func(out []byte, row int) []byte { return strconv.AppendInt(out, int64(n.values[row]), 10) }}
}

func (n integers[T]) text(target frame.Type) appender {
	if target.OID == pgtype.NumericOID {
		return n.asDecimals().text(target)
	}
	return func(out []byte, row int) ([]byte, error) {
		// oid's input function would wrap a negative number round.
		if n.values[row] < 0 && target.OID == pgtype.OIDOID {
			return nil, n.outOfRange(row, target)
		}
		return strconv.AppendInt(out, int64(n.values[row]), 10), nil
	}
}

func (n integers[T]) json() appender { return n.text(frame.Type{}) }

func (n integers[T]) binary(target frame.Type) appender {
	switch target.OID {
	case pgtype.Int2OID:
		return func(out []byte, row int) ([]byte, error) {
			if value := int64(n.values[row]); value == int64(int16(value)) {
				return binary.BigEndian.AppendUint16(out, uint16(value)), nil
			}
			return nil, n.outOfRange(row, target)
		}
	case pgtype.Int4OID:
		return n.fourBytes(target, math.MinInt32, math.MaxInt32)
	case pgtype.OIDOID:
		return n.fourBytes(target, 0, math.MaxUint32)
	case pgtype.Int8OID:
		return func(out []byte, row int) ([]byte, error) {
			return binary.BigEndian.AppendUint64(out, uint64(n.values[row])), nil
		}
	case pgtype.Float8OID:
		return floats{func(row int) float64 { return float64(n.values[row]) }, 64}.binary(target)
	default:
		return n.asDecimals().binary(target)
	}
}

func (n integers[T]) fourBytes(target frame.Type, least, most int64) appender {
	return func(out []byte, row int) ([]byte, error) {
		if value := int64(n.values[row]); least <= value && value <= most {
			return binary.BigEndian.AppendUint32(out, uint32(value)), nil
		}
		return nil, n.outOfRange(row, target)
	}
}

func (n integers[T]) outOfRange(row int, target frame.Type) error {
	return errOutOfRange(strconv.FormatInt(int64(n.values[row]), 10), target.Name)
}

type floats struct {
	value func(row int) float64
	bits  int
}

func (f floats) natural() SQLType {
	if f.bits == 32 {
		return float4Type
	}
	return float8Type
}

func isInteger(target frame.Type) bool {
	return target.OID == pgtype.Int2OID || target.OID == pgtype.Int4OID ||
		target.OID == pgtype.Int8OID || target.OID == pgtype.OIDOID
}

func (f floats) text(target frame.Type) appender {
	bits := f.bits
	if target.OID == pgtype.Float8OID {
		bits = 64
	}
	return func(out []byte, row int) ([]byte, error) {
		value := f.value(row)
		switch {
		case math.IsInf(value, 1):
			return append(out, "Infinity"...), nil
		case math.IsInf(value, -1):
			return append(out, "-Infinity"...), nil
		case isInteger(target) && value == math.Trunc(value):
			// pandas holds an integer column that has gaps as floats.
			return strconv.AppendFloat(out, value, 'f', 0, 64), nil
		default:
			return strconv.AppendFloat(out, value, 'g', -1, bits), nil
		}
	}
}

// json has no numbers for NaN and the infinities, so they are strings, as to_jsonb makes them.
func (f floats) json() appender {
	number := f.text(frame.Type{})
	word := inQuotes(number)
	return func(out []byte, row int) ([]byte, error) {
		if value := f.value(row); math.IsNaN(value) || math.IsInf(value, 0) {
			return word(out, row)
		}
		return number(out, row)
	}
}

func (f floats) binary(target frame.Type) appender {
	switch target.OID {
	case pgtype.Float8OID:
		return func(out []byte, row int) ([]byte, error) {
			return binary.BigEndian.AppendUint64(out, math.Float64bits(f.value(row))), nil
		}
	case pgtype.Float4OID:
		return func(out []byte, row int) ([]byte, error) {
			wide := f.value(row)
			narrow := float32(wide)
			if math.IsInf(float64(narrow), 0) != math.IsInf(wide, 0) || (narrow == 0) != (wide == 0) {
				return nil, errOutOfRange(strconv.FormatFloat(wide, 'g', -1, 64), target.Name)
			}
			return binary.BigEndian.AppendUint32(out, math.Float32bits(narrow)), nil
		}
	default:
		return nil
	}
}
