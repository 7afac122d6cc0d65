package values

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightbench/harness/internal/protocol"
)

// DigestBatches digests a result that is held as Arrow.
func DigestBatches(columns []protocol.Column, batches []arrow.RecordBatch) (protocol.Digest, error) {
	var digest protocol.Digest
	// Rows are hashed a few at a time, to add nothing to the client's peak memory.
	var hashes [4096]uint64
	for _, batch := range batches {
		if int(batch.NumCols()) != len(columns) {
			return protocol.Digest{}, fmt.Errorf("%w: %d columns, expected %d",
				protocol.ErrWrongAnswer, batch.NumCols(), len(columns))
		}
		for start := 0; start < int(batch.NumRows()); start += len(hashes) {
			rows := hashes[:min(len(hashes), int(batch.NumRows())-start)]
			clear(rows)
			for i := range columns {
				if err := hashColumn(rows, &columns[i], batch.Column(i), start); err != nil {
					return protocol.Digest{}, fmt.Errorf("column %q: %w", columns[i].Name, err)
				}
			}
			for _, row := range rows {
				digest.Checksum += row
			}
		}
		digest.Rows += batch.NumRows()
	}
	return digest, nil
}

func hashColumn(rows []uint64, column *protocol.Column, values arrow.Array, start int) error {
	canonical, err := canonicalArrow(column, values)
	if err != nil {
		return err
	}
	scratch := make([]byte, 0, scratchSize)
	hasNulls := values.NullN() > 0
	for i, row := range rows {
		if hasNulls && values.IsNull(start+i) {
			rows[i] = hashNull(row)
			continue
		}
		text, err := canonical(scratch, start+i)
		if err != nil {
			return err
		}
		rows[i] = hash(text, row)
	}
	return nil
}

// canonicalFunc returns the canonical text of the value at an index, and may append it to scratch.
type canonicalFunc func(scratch []byte, i int) ([]byte, error)

func canonicalArrow(column *protocol.Column, values arrow.Array) (canonicalFunc, error) {
	if column.NullsOnly {
		return func([]byte, int) ([]byte, error) { return nil, nil }, nil
	}
	switch values := values.(type) {
	case *array.String:
		offsets, data := values.ValueOffsets(), values.ValueBytes()
		return func(scratch []byte, i int) ([]byte, error) {
			return canonicalText(scratch, column, data[offsets[i]-offsets[0]:offsets[i+1]-offsets[0]])
		}, nil
	case array.StringLike:
		return func(scratch []byte, i int) ([]byte, error) {
			return canonicalText(scratch, column, []byte(values.Value(i)))
		}, nil
	case *array.Boolean:
		return each(values.Value, appendBool), nil
	case *array.Int16:
		return each(values.Value, appendInteger), nil
	case *array.Int32:
		return each(values.Value, appendInteger), nil
	case *array.Int64:
		return each(values.Value, appendInteger), nil
	case *array.Uint32:
		return each(values.Value, appendInteger), nil
	case *array.Float32:
		return each(values.Value, appendFloat32), nil
	case *array.Float64:
		return each(values.Value, appendFloat64), nil
	case *array.Decimal128:
		return decimal128Func(values), nil
	case *array.Decimal256:
		scale := values.DataType().(arrow.DecimalType).GetScale()
		return func(scratch []byte, i int) ([]byte, error) {
			return placePoint(values.Value(i).BigInt().Append(scratch, 10), int(scale)), nil
		}, nil
	case *array.Binary:
		return each(values.Value, appendBytea), nil
	case *array.FixedSizeBinary:
		if arrow.TypeEqual(values.DataType(), &arrow.FixedSizeBinaryType{ByteWidth: 16}) {
			return each(values.Value, appendUUID), nil
		}
	case *array.Date32:
		return each(values.Value, appendDate), nil
	case *array.Time64:
		if values.DataType().(*arrow.Time64Type).Unit == arrow.Microsecond {
			return each(values.Value, appendTime), nil
		}
	case *array.Timestamp:
		if values.DataType().(*arrow.TimestampType).Unit == arrow.Microsecond {
			return each(values.Value, appendTimestamp), nil
		}
	}
	return nil, fmt.Errorf("cannot verify %s that arrives as Arrow's %s: cast it to text", column.Type, values.DataType())
}

func each[T any](value func(int) T, appendValue func([]byte, T) []byte) canonicalFunc {
	return func(scratch []byte, i int) ([]byte, error) { return appendValue(scratch, value(i)), nil }
}

func appendBool(canonical []byte, value bool) []byte {
	if value {
		return append(canonical, 't')
	}
	return append(canonical, 'f')
}

func appendInteger[T int16 | int32 | int64 | uint32](canonical []byte, value T) []byte {
	return strconv.AppendInt(canonical, int64(value), 10)
}

func appendBytea(canonical, value []byte) []byte {
	return hex.AppendEncode(append(canonical, `\x`...), value)
}

func appendUUID(canonical, value []byte) []byte {
	for _, group := range [...][]byte{value[:4], value[4:6], value[6:8], value[8:10]} {
		canonical = append(hex.AppendEncode(canonical, group), '-')
	}
	return hex.AppendEncode(canonical, value[10:])
}

func appendDate(canonical []byte, days arrow.Date32) []byte {
	switch days {
	case math.MaxInt32:
	case -math.MaxInt32:
		days = math.MinInt32
	default:
		days -= epochDays
	}
	return appendWord32(canonical, uint32(days))
}

func appendTime(canonical []byte, micros arrow.Time64) []byte {
	return appendWord64(canonical, uint64(micros))
}

func appendTimestamp(canonical []byte, micros arrow.Timestamp) []byte {
	switch micros {
	case math.MaxInt64:
	case -math.MaxInt64:
		micros = math.MinInt64
	default:
		micros -= epochMicros
	}
	return appendWord64(canonical, uint64(micros))
}

func decimal128Func(values *array.Decimal128) canonicalFunc {
	scale := int(values.DataType().(arrow.DecimalType).GetScale())
	return func(scratch []byte, i int) ([]byte, error) {
		value := values.Value(i)
		if low := int64(value.LowBits()); value.HighBits() == low>>63 {
			return placePoint(strconv.AppendInt(scratch, low, 10), scale), nil
		}
		return placePoint(value.BigInt().Append(scratch, 10), scale), nil
	}
}

// placePoint divides an integer's text by 10^scale.
func placePoint(number []byte, scale int) []byte {
	sign := 0
	if number[0] == '-' {
		sign = 1
	}
	for len(number)-sign <= scale {
		number = slices.Insert(number, sign, '0')
	}
	return trimScale(slices.Insert(number, len(number)-max(scale, 0), '.'))
}
