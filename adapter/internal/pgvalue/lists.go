package pgvalue

import (
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

// lists become arrays, JSON arrays or, if they hold numbers, the text of a vector.
type lists struct {
	elements column
	span     func(row int) (start, end int64)
	limit    rowLimit
}

// spansOf panics on offsets that are out of order or out of range, as arrow-go does on a bad index.
func spansOf(values array.ListLike) func(row int) (start, end int64) {
	elements := int64(values.ListValues().Len())
	return func(row int) (start, end int64) {
		start, end = values.ValueOffsets(row)
		if start < 0 || end < start || end > elements {
			panic("a list's offsets are out of range")
		}
		return start, end
	}
}

func (l lists) natural() SQLType {
	switch plain(l.elements.source).(type) {
	case lists, structs, maps:
		return jsonbType
	}
	element := l.elements.natural()
	return SQLType{Name: element.Name + "[]", OID: element.arrayOID}
}

func (l lists) text(target frame.Type) appender {
	switch {
	case isJSON(target):
		return l.json()
	case l.isVectorFor(target):
		return l.bracketed("NULL", l.elements.text(frame.Type{}))
	case target.Class == frame.Array:
		if written := newArrays(l, *target.Element, source.text); written != nil {
			return written.text()
		}
	}
	return nil
}

func (l lists) binary(target frame.Type) appender {
	switch {
	case isJSON(target):
		return jsonBinary(target, l.json())
	case target.Class == frame.Array:
		if written := newArrays(l, *target.Element, source.binary); written != nil {
			return written.binary()
		}
	}
	return nil
}

func (l lists) json() appender { return l.bracketed("null", l.elements.json()) }

// isVectorFor reports whether to offer the target "[1,2,3]", as pgvector's types are written. A range
// would take two such numbers for its bounds.
func (l lists) isVectorFor(target frame.Type) bool {
	switch l.elements.natural().OID {
	case pgtype.Float4OID, pgtype.Float8OID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID:
		return target.Class == frame.Vector || target.Kind == frame.UTF8 && target.Class == frame.Plain
	default:
		return false
	}
}

func (l lists) bracketed(null string, appendElement appender) appender {
	return func(out []byte, row int) (_ []byte, err error) {
		out, limit := append(out, '['), l.limit.from(out)
		start, end := l.span(row)
		for i := int(start); i < int(end); i++ {
			if i > int(start) {
				out = append(out, ',')
			}
			if l.elements.null(i) {
				out = append(out, null...)
			} else {
				out, err = appendElement(out, i)
			}
			if err != nil || len(out) > limit {
				return nil, orTooLarge(err)
			}
		}
		return append(out, ']'), nil
	}
}
