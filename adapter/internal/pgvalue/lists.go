package pgvalue

import (
	"encoding/binary"
	"errors"

	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

// largestRow bounds one encoded row. A few bytes of Arrow can stand for far more, through a
// dictionary, a view or the null type; PostgreSQL would refuse a gigabyte anyway.
const largestRow = 768 << 20

var errRowTooLarge = errors.New("one row is larger than 768 MiB")

type lists struct {
	elements column
	span     func(row int) (start, end int64)
}

func (l lists) natural() SQLType {
	element := l.elements.natural()
	return SQLType{Name: element.Name + "[]", OID: element.arrayOID}
}

func (l lists) text(target frame.Type) appender {
	if target.Element == nil {
		return nil
	}
	appendElement := l.elements.text(*target.Element)
	if appendElement == nil {
		return nil
	}
	delimiter := byte(',')
	if target.Element.OID == pgtype.BoxOID {
		delimiter = ';'
	}
	var element []byte
	return func(out []byte, row int) (_ []byte, err error) {
		out, limit := append(out, '{'), len(out)+largestRow
		start, end := l.span(row)
		for i := int(start); i < int(end); i++ {
			if i > int(start) {
				out = append(out, delimiter)
			}
			if len(out) > limit {
				return nil, errRowTooLarge
			}
			if l.elements.null(i) {
				out = append(out, "NULL"...)
				continue
			}
			if element, err = appendElement(element[:0], i); err != nil {
				return nil, err
			}
			out = appendQuoted(out, element)
		}
		return append(out, '}'), nil
	}
}

func appendQuoted(out, element []byte) []byte {
	out = append(out, '"')
	for _, b := range element {
		if b == '"' || b == '\\' {
			out = append(out, '\\')
		}
		out = append(out, b)
	}
	return append(out, '"')
}

func (l lists) binary(target frame.Type) appender {
	if target.Element == nil {
		return nil
	}
	appendElement := l.elements.binary(*target.Element)
	if appendElement == nil {
		return nil
	}
	// PostgreSQL finds the NULLs for itself, and makes an array with no elements dimensionless.
	const dimensions, hasNulls, lowerBound = 1, 0, 1
	return func(out []byte, row int) (_ []byte, err error) {
		limit := len(out) + largestRow
		start, end := l.span(row)
		for _, field := range [...]uint32{dimensions, hasNulls, target.Element.DeclaredOID, uint32(end - start), lowerBound} {
			out = binary.BigEndian.AppendUint32(out, field)
		}
		for i := int(start); i < int(end); i++ {
			if out, err = appendSized(out, l.elements.null(i), appendElement, i); err != nil {
				return nil, err
			}
			if len(out) > limit {
				return nil, errRowTooLarge
			}
		}
		return out, nil
	}
}

// appendSized writes a value after its length, as binary COPY and binary arrays both do.
func appendSized(out []byte, null bool, appendValue appender, row int) ([]byte, error) {
	out = append(out, 0xff, 0xff, 0xff, 0xff)
	if null {
		return out, nil
	}
	start := len(out)
	out, err := appendValue(out, row)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	return out, nil
}
