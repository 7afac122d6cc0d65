package pgvalue

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"flightbench/adapter/internal/frame"
)

// fixedWidthTypes can be made from any bytes at all.
var fixedWidthTypes = []arrow.DataType{
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.FixedWidthTypes.Boolean, arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float64,
	&arrow.Decimal32Type{Precision: 9, Scale: -3}, &arrow.Decimal128Type{Precision: 38, Scale: 7},
	&arrow.Decimal256Type{Precision: 76, Scale: 76},
	arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Time32ms,
	arrow.FixedWidthTypes.Time64ns,
	arrow.FixedWidthTypes.Timestamp_s, arrow.FixedWidthTypes.Timestamp_ns, arrow.FixedWidthTypes.Duration_ms,
	arrow.FixedWidthTypes.MonthDayNanoInterval, &arrow.FixedSizeBinaryType{ByteWidth: 3},
}

// fuzzedColumn reads data as values of one type. Shapes 1 and 2 wrap them in a list and a dictionary.
func fuzzedColumn(kind, shape uint8, data []byte) arrow.Array {
	var values arrow.Array
	if index := int(kind) % (len(fixedWidthTypes) + 1); index < len(fixedWidthTypes) {
		dataType := fixedWidthTypes[index]
		length := min(len(data)*8/dataType.(arrow.FixedWidthDataType).BitWidth(), 100)
		// The data doubles as the validity bitmap.
		buffer := memory.NewBufferBytes(bytes.Clone(data))
		values = array.MakeFromData(array.NewData(dataType, length, []*memory.Buffer{buffer, buffer}, nil,
			array.UnknownNullCount, 0))
	} else {
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		builder.AppendValues(strings.Split(string(data), ","), nil)
		values = builder.NewArray()
	}
	indexes := array.NewInt32Builder(memory.DefaultAllocator)
	switch shape % 3 {
	case 1:
		indexes.AppendValues([]int32{0, int32(values.Len() / 2), int32(values.Len())}, nil)
		buffers := []*memory.Buffer{nil, indexes.NewArray().Data().Buffers()[1]}
		return array.MakeFromData(array.NewData(arrow.ListOf(values.DataType()), 2, buffers,
			[]arrow.ArrayData{values.Data()}, 0, 0))
	case 2:
		for i := range values.Len() {
			indexes.Append(int32(values.Len() - 1 - i))
		}
		return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32,
			ValueType: values.DataType()}, indexes.NewArray(), values)
	default:
		return values
	}
}

func copyOf(t *testing.T, values arrow.Array, binary bool) ([]byte, error) {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: values.DataType()}}, nil)
	empty, err := emptyColumn(schema.Field(0))
	require.NoError(t, err)
	plan, err := NewCopy(schema, []frame.Type{naturalTarget(empty.source)})
	require.NoError(t, err)
	require.Equal(t, "binary", plan.Format(), "every type has a binary form for its natural column")
	plan.binary = binary

	records, err := array.NewRecordReader(schema,
		[]arrow.RecordBatch{array.NewRecordBatch(schema, []arrow.Array{values}, int64(values.Len()))})
	require.NoError(t, err)
	var data []byte
	err = plan.Write(records, func(piece []byte) error {
		data = append(data, piece...)
		return nil
	})
	return data, err
}

// splitBinaryCopy returns each row's one value.
func splitBinaryCopy(t *testing.T, data []byte) (values [][]byte) {
	t.Helper()
	data = bytes.TrimPrefix(data, []byte(binaryHeader))
	for string(data) != binaryTrailer {
		require.EqualValues(t, 1, binary.BigEndian.Uint16(data))
		length := max(int(int32(binary.BigEndian.Uint32(data[2:]))), 0)
		values, data = append(values, data[6:6+length]), data[6+length:]
	}
	return values
}

// No value, whatever it holds, may break out of its row in either format.
func FuzzCopy(f *testing.F) {
	for kind := range uint8(len(fixedWidthTypes) + 1) {
		f.Add(kind, kind, bytes.Repeat([]byte{0xff, 0, 0, 0, 0, 0, 0, 0}, 8))
		f.Add(kind, kind+1, []byte("a\tb\n\\.\r\n,\\N,\"quoted\",{},NULL, and more besides"))
	}
	f.Fuzz(func(t *testing.T, kind, shape uint8, data []byte) {
		values := fuzzedColumn(kind, shape, data)
		if encoded, err := copyOf(t, values, true); err == nil {
			require.Len(t, splitBinaryCopy(t, encoded), values.Len())
		}
		if encoded, err := copyOf(t, values, false); err == nil {
			require.Equal(t, values.Len(), bytes.Count(encoded, []byte("\n")))
			require.False(t, bytes.ContainsAny(encoded, "\t\r"))
		}
	})
}

func FuzzDecimal(f *testing.F) {
	for _, unscaled := range []int64{0, 1, -1, 1_000_000_000, math.MinInt64} {
		for _, scale := range []int8{-5, 0, 2, 4, 9, 30} {
			f.Add(unscaled, scale)
		}
	}
	f.Fuzz(func(t *testing.T, unscaled int64, scale int8) {
		source := decimals{scale: int(scale), unscaled: func(out []byte, _ int) []byte {
			return big.NewInt(unscaled).Append(out, 10)
		}}
		target, want := frame.Type{OID: pgtype.NumericOID}, scaled(big.NewInt(unscaled), -int32(scale))
		for format, appendValue := range map[int16]appender{
			pgtype.TextFormatCode: source.text(target), pgtype.BinaryFormatCode: source.binary(target),
		} {
			encoded, err := appendValue(nil, 0)
			require.NoError(t, err)
			var decoded pgtype.Numeric
			require.NoError(t, pgtype.NewMap().Scan(pgtype.NumericOID, format, encoded, &decoded))
			require.Equal(t, want, scaled(decoded.Int, decoded.Exp))
		}
	})
}

func scaled(digits *big.Int, exponent int32) string {
	value, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", digits, exponent))
	return value.String()
}

func TestHalfFloats(t *testing.T) {
	for bits, want := range map[uint16]float64{
		0x3c00: 1, 0xc000: -2, 0x7bff: 65504, 0x0001: 0x1p-24, 0x03ff: 1023 * 0x1p-24, 0xfc00: math.Inf(-1),
	} {
		require.Equal(t, math.Float64bits(want), math.Float64bits(halfToFloat(bits)), "%#x", bits)
	}
	require.True(t, math.Signbit(halfToFloat(0x8000)))
	require.True(t, math.IsNaN(halfToFloat(0x7e00)))
}

func naturalTarget(values source) frame.Type {
	target := frame.Type{OID: values.natural().OID, Name: values.natural().Name}
	if list, ok := values.(lists); ok {
		target.Class, target.Element = frame.Array, new(naturalTarget(list.elements.source))
	}
	return target
}
