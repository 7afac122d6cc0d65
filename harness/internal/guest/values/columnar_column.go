package values

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/harness/internal/protocol"
)

// ArrowType returns the Arrow type of a column. One that Arrow has no type for keeps the bytes it came in.
func ArrowType(column protocol.Column) arrow.DataType {
	switch column.Kind {
	case protocol.Bool:
		return arrow.FixedWidthTypes.Boolean
	case protocol.Int16:
		return arrow.PrimitiveTypes.Int16
	case protocol.Int32:
		return arrow.PrimitiveTypes.Int32
	case protocol.Int64:
		return arrow.PrimitiveTypes.Int64
	case protocol.OID:
		return arrow.PrimitiveTypes.Uint32
	case protocol.Float32:
		return arrow.PrimitiveTypes.Float32
	case protocol.Float64:
		return arrow.PrimitiveTypes.Float64
	case protocol.Decimal:
		return &arrow.Decimal128Type{Precision: 38, Scale: column.Scale}
	case protocol.Numeric, protocol.Text, protocol.JSONB:
		return arrow.BinaryTypes.String
	case protocol.UUID:
		return &arrow.FixedSizeBinaryType{ByteWidth: 16}
	case protocol.Date:
		return arrow.FixedWidthTypes.Date32
	case protocol.Time:
		return arrow.FixedWidthTypes.Time64us
	case protocol.Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	}
	return arrow.BinaryTypes.Binary
}

// decodeFunc appends a value's Arrow form. Like Arrow's buffers here, that is little-endian.
type decodeFunc func(values, value []byte) ([]byte, error)

// column is the part of the current batch that belongs to one column.
type column struct {
	dataType arrow.DataType
	decode   decodeFunc
	width    int // in bytes, or 0 if it varies; a boolean is a byte until the batch is taken
	values   []byte
	offsets  []int32
	validity []byte // nil until the first NULL
	nulls    int
	lastSize int // of the values of the batch before
}

func newColumn(described protocol.Column) column {
	c := column{dataType: ArrowType(described), decode: decoder(described)}
	if fixed, ok := c.dataType.(arrow.FixedWidthDataType); ok {
		c.width = fixed.Bytes()
	}
	return c
}

func (c *column) append(row int, value []byte) (err error) {
	if row == 0 {
		c.allocate()
	}
	if value == nil {
		c.appendNull(row)
	} else {
		c.values, err = c.decode(c.values, value)
		if err != nil {
			return err
		}
	}
	if c.width == 0 {
		c.offsets = append(c.offsets, int32(len(c.values)))
	} else if len(c.values) != (row+1)*c.width {
		return sizeError(value)
	}
	return nil
}

func (c *column) allocate() {
	if c.width > 0 {
		c.values = make([]byte, 0, c.lastSize)
		return
	}
	c.values = make([]byte, 0, c.lastSize+c.lastSize/32)
	c.offsets = make([]int32, 1, max(1, len(c.offsets)))
}

func (c *column) appendNull(row int) {
	if c.validity == nil {
		c.validity = bytes.Repeat([]byte{0xff}, batchRows/8)
	}
	bitutil.ClearBit(c.validity, row)
	c.nulls++
	c.values = append(c.values, make([]byte, c.width)...)
}

func (c *column) take(rows int) arrow.Array {
	buffers := []*memory.Buffer{nil}
	if c.validity != nil {
		buffers[0] = memory.NewBufferBytes(c.validity)
	}
	if c.width == 0 {
		buffers = append(buffers, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(c.offsets)))
	}
	values := c.values
	if c.dataType.ID() == arrow.BOOL {
		values = packBits(values)
	}
	data := array.NewData(c.dataType, rows, append(buffers, memory.NewBufferBytes(values)), nil, c.nulls, 0)
	c.lastSize, c.validity, c.nulls = len(c.values), nil, 0
	return array.MakeFromData(data)
}

func packBits(flags []byte) []byte {
	packed := make([]byte, (len(flags)+7)/8)
	for i, flag := range flags {
		packed[i/8] |= flag << (i % 8)
	}
	return packed
}

func sizeError(value []byte) error {
	return fmt.Errorf("a value of %d bytes does not fit the column's type", len(value))
}

func decoder(column protocol.Column) decodeFunc {
	switch column.Kind {
	case protocol.Int16, protocol.Int32, protocol.Int64, protocol.OID, protocol.Float32, protocol.Float64, protocol.Time:
		return decodeWord
	case protocol.Date:
		return decodeDate
	case protocol.Timestamp:
		return decodeTimestamp
	case protocol.Decimal:
		return func(values, value []byte) ([]byte, error) { return decodeDecimal(values, value, int(column.Scale)) }
	case protocol.Numeric:
		return decodeNumericAsText
	case protocol.JSONB:
		// The text follows a version byte.
		return func(values, value []byte) ([]byte, error) { return append(values, value[min(1, len(value)):]...), nil }
	}
	return func(values, value []byte) ([]byte, error) { return append(values, value...), nil }
}

func decodeWord(values, value []byte) ([]byte, error) {
	switch len(value) {
	case 2:
		return append(values, value[1], value[0]), nil
	case 4:
		return binary.LittleEndian.AppendUint32(values, binary.BigEndian.Uint32(value)), nil
	case 8:
		return binary.LittleEndian.AppendUint64(values, binary.BigEndian.Uint64(value)), nil
	}
	return nil, sizeError(value)
}

func decodeDate(values, value []byte) ([]byte, error) {
	if len(value) != 4 {
		return nil, sizeError(value)
	}
	days := int32(binary.BigEndian.Uint32(value))
	switch days {
	case math.MaxInt32:
	case math.MinInt32:
		days = -math.MaxInt32
	default:
		days += epochDays
	}
	return binary.LittleEndian.AppendUint32(values, uint32(days)), nil
}

func decodeTimestamp(values, value []byte) ([]byte, error) {
	if len(value) != 8 {
		return nil, sizeError(value)
	}
	micros := int64(binary.BigEndian.Uint64(value))
	switch {
	case micros == math.MaxInt64:
	case micros == math.MinInt64:
		micros = -math.MaxInt64
	case micros >= math.MaxInt64-epochMicros:
		return nil, errors.New("a timestamp is too late for Arrow: cast the column to text")
	default:
		micros += epochMicros
	}
	return binary.LittleEndian.AppendUint64(values, uint64(micros)), nil
}
