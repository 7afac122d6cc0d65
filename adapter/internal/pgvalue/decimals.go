package pgvalue

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

// largestScale is PostgreSQL's limit, either way, on a declared scale.
const largestScale = 1000

// widestPrecision is what a new column gets. pandas infers a precision from each frame's own values,
// so the next frame may well need more.
var widestPrecision = map[arrow.Type]int{
	arrow.DECIMAL32: 9, arrow.DECIMAL64: 18, arrow.DECIMAL128: 38, arrow.DECIMAL256: 76,
}

type decimals struct {
	// unscaled appends the value times 10^scale, in decimal digits with any minus sign.
	unscaled         func(out []byte, row int) []byte
	precision, scale int
}

func decimalSource(values arrow.Array) source {
	var found decimals
	switch typed := values.(type) {
	case *array.Uint64:
		unscaled := func(out []byte, row int) []byte { return strconv.AppendUint(out, typed.Value(row), 10) }
		return decimals{unscaled: unscaled, precision: 20}
	case *array.Decimal32:
		found.unscaled = func(out []byte, row int) []byte { return strconv.AppendInt(out, int64(typed.Value(row)), 10) }
	case *array.Decimal64:
		found.unscaled = func(out []byte, row int) []byte { return strconv.AppendInt(out, int64(typed.Value(row)), 10) }
	case *array.Decimal128:
		found.unscaled = func(out []byte, row int) []byte {
			value := typed.Value(row)
			if low := int64(value.LowBits()); value.HighBits() == low>>63 {
				return strconv.AppendInt(out, low, 10)
			}
			return value.BigInt().Append(out, 10)
		}
	case *array.Decimal256:
		found.unscaled = func(out []byte, row int) []byte { return typed.Value(row).BigInt().Append(out, 10) }
	default:
		return nil
	}
	dataType := values.DataType().(arrow.DecimalType)
	found.precision, found.scale = widestPrecision[dataType.ID()], int(dataType.GetScale())
	if found.scale < -largestScale || found.scale > largestScale {
		return nil
	}
	return found
}

func (d decimals) natural() SQLType {
	return SQLType{fmt.Sprintf("numeric(%d,%d)", d.precision, d.scale), pgtype.NumericOID, pgtype.NumericArrayOID}
}

// digitSplitter holds the scratch space for taking values apart.
type digitSplitter struct {
	decimals
	scratch, padded []byte
}

// split returns at least one whole digit, and exactly max(scale, 0) fractional ones.
func (s *digitSplitter) split(row int) (negative bool, whole, fraction []byte) {
	s.scratch = s.unscaled(s.scratch[:0], row)
	digits, negative := bytes.CutPrefix(s.scratch, []byte{'-'})
	s.padded = appendZeros(s.padded[:0], s.scale+1-len(digits))
	s.padded = appendZeros(append(s.padded, digits...), -s.scale)
	point := len(s.padded) - max(s.scale, 0)
	return negative, s.padded[:point], s.padded[point:]
}

// checkFits refuses the value that was last split if the target would round it.
func (s *digitSplitter) checkFits(target *frame.Type, whole, fraction []byte) error {
	fits := true
	switch {
	case target.OID == pgtype.NumericOID && target.Precision > 0 && int(target.Scale) < s.scale:
		fits = len(bytes.TrimRight(s.padded, "0")) <= max(len(whole)+int(target.Scale), 0)
	case target.OID == pgtype.Float4OID:
		fits = survivesFloat(whole, fraction, 32)
	case target.OID == pgtype.Float8OID:
		fits = survivesFloat(whole, fraction, 64)
	}
	if fits {
		return nil
	}
	column := target.Name
	if target.OID == pgtype.NumericOID {
		column = fmt.Sprintf("numeric(%d,%d)", target.Precision, target.Scale)
	}
	sign := s.scratch[:bytes.IndexByte(s.scratch, '-')+1]
	return fmt.Errorf("%s%s would lose digits in type %s (SQLSTATE 22003): round the value, or widen the column",
		sign, bytes.TrimSuffix(fmt.Appendf(nil, "%s.%s", whole, fraction), []byte(".")), column)
}

// survivesFloat reports whether the nearest float is printed with the decimal's own digits.
func survivesFloat(whole, fraction []byte, bits int) bool {
	text := string(whole) + "." + string(fraction)
	nearest, err := strconv.ParseFloat(text, bits)
	printed := strconv.FormatFloat(nearest, 'f', -1, bits)
	return err == nil && strings.Trim(printed, "0.") == strings.Trim(text, "0.")
}

func appendZeros(out []byte, count int) []byte {
	for range count {
		out = append(out, '0')
	}
	return out
}

func (d decimals) text(target frame.Type) appender {
	splitter := digitSplitter{decimals: d}
	return func(out []byte, row int) ([]byte, error) {
		negative, whole, fraction := splitter.split(row)
		if err := splitter.checkFits(&target, whole, fraction); err != nil {
			return nil, err
		}
		if negative {
			out = append(out, '-')
		}
		// Zero with a negative scale has several digits, which JSON forbids.
		out = append(append(out, bytes.TrimLeft(whole[:len(whole)-1], "0")...), whole[len(whole)-1])
		if isInteger(target) {
			fraction = bytes.TrimRight(fraction, "0")
		}
		if len(fraction) > 0 {
			out = append(append(out, '.'), fraction...)
		}
		return out, nil
	}
}

func (d decimals) json() appender { return d.text(frame.Type{}) }

// binary writes base-10000 groups on either side of the point. PostgreSQL strips zero groups itself.
func (d decimals) binary(target frame.Type) appender {
	if target.OID != pgtype.NumericOID {
		return nil
	}
	const groupDigits, negativeSign = 4, 0x4000
	splitter := digitSplitter{decimals: d}
	return func(out []byte, row int) ([]byte, error) {
		negative, whole, fraction := splitter.split(row)
		if err := splitter.checkFits(&target, whole, fraction); err != nil {
			return nil, err
		}
		wholeGroups := (len(whole) + groupDigits - 1) / groupDigits
		fractionGroups := (len(fraction) + groupDigits - 1) / groupDigits
		sign := 0
		if negative {
			sign = negativeSign
		}
		for _, field := range [...]int{wholeGroups + fractionGroups, wholeGroups - 1, sign, len(fraction)} {
			out = binary.BigEndian.AppendUint16(out, uint16(field))
		}
		digits := splitter.padded
		for start := len(whole) - wholeGroups*groupDigits; start < len(digits); start += groupDigits {
			var group uint16
			for i := start; i < start+groupDigits; i++ {
				group *= 10
				if 0 <= i && i < len(digits) {
					group += uint16(digits[i] - '0')
				}
			}
			out = binary.BigEndian.AppendUint16(out, group)
		}
		return out, nil
	}
}
