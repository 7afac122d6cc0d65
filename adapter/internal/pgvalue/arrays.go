package pgvalue

import (
	"encoding/binary"
	"errors"

	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

// firstUserOID is PostgreSQL's FirstNormalObjectId. Extensions' types start here.
const firstUserOID = 16384

var errRagged = errors.New("a list of lists is ragged or has a NULL list in it, " +
	"and a PostgreSQL array must be rectangular (SQLSTATE 2202E): use a jsonb column")

// arrays writes lists as PostgreSQL's arrays.
type arrays struct {
	// dimensions has the outermost list first, and the last one's elements are the array's.
	dimensions    []lists
	element       frame.Type
	appendElement appender

	lengths []int64
	scratch []byte
	// emptyRoom is how much more of the batch may be lists of lists that have no elements.
	emptyRoom int
}

// newArrays returns nil if the lists have no such form for the element type.
func newArrays(outer lists, element frame.Type, form func(source, frame.Type) appender) *arrays {
	dimensions := outer.dimensionsFor(element)
	appendElement := form(dimensions[len(dimensions)-1].elements.source, element)
	if appendElement == nil || len(dimensions) > frame.MostDimensions {
		return nil
	}
	return &arrays{
		dimensions: dimensions, element: element, appendElement: appendElement,
		lengths: make([]int64, len(dimensions)), emptyRoom: int(outer.limit),
	}
}

// dimensionsFor makes a dimension of each level of lists, until one is a value of the element type.
func (l lists) dimensionsFor(element frame.Type) []lists {
	inner, nested := l.elements.source.(lists)
	holdsLists := isJSON(element) || element.Class == frame.Array || element.OID >= firstUserOID
	if !nested || (holdsLists && inner.text(element) != nil) {
		return []lists{l}
	}
	return append([]lists{l}, inner.dimensionsFor(element)...)
}

// measure takes each dimension's length from its first list, and reports whether there are elements.
func (a *arrays) measure(row int) (filled bool) {
	clear(a.lengths)
	for depth, level := range a.dimensions {
		start, end := level.span(row)
		a.lengths[depth], row = end-start, int(start)
		if end == start {
			return false
		}
	}
	return true
}

// punctuation is how a form of array writes what is not an element.
type punctuation struct{ open, between, close string }

// checkEmpty checks that lists with no elements are not ragged. They leave nothing in the row, so
// the work is counted for the whole batch.
func (a *arrays) checkEmpty(row int) (err error) {
	a.scratch, err = a.walk(a.scratch[:0], 0, row, a.emptyRoom, &punctuation{open: "{"}, nil)
	a.emptyRoom -= len(a.scratch)
	return err
}

// walk appends the elements under one list, and checks that it has its dimension's length.
func (a *arrays) walk(
	out []byte, depth, row, limit int, marks *punctuation, appendElement appender,
) (_ []byte, err error) {
	level := a.dimensions[depth]
	start, end := level.span(row)
	if end-start != a.lengths[depth] {
		return nil, errRagged
	}
	out = append(out, marks.open...)
	for i := int(start); i < int(end); i++ {
		if i > int(start) {
			out = append(out, marks.between...)
		}
		switch {
		case depth == len(a.dimensions)-1:
			out, err = appendElement(out, i)
		case level.elements.null(i):
			err = errRagged
		default:
			out, err = a.walk(out, depth+1, i, limit, marks, appendElement)
		}
		if err != nil || len(out) > limit {
			return nil, orTooLarge(err)
		}
	}
	return append(out, marks.close...), nil
}

func (a *arrays) text() appender {
	marks, elements := &punctuation{"{", ",", "}"}, a.dimensions[len(a.dimensions)-1].elements
	if a.element.OID == pgtype.BoxOID {
		marks.between = ";"
	}
	appendElement := func(out []byte, i int) (_ []byte, err error) {
		if elements.null(i) {
			return append(out, "NULL"...), nil
		}
		a.scratch, err = a.appendElement(a.scratch[:0], i)
		return appendQuoted(out, a.scratch), err
	}
	return func(out []byte, row int) ([]byte, error) {
		if !a.measure(row) {
			// PostgreSQL has only one empty array.
			return append(out, "{}"...), a.checkEmpty(row)
		}
		return a.walk(out, 0, row, a.dimensions[0].limit.from(out), marks, appendElement)
	}
}

func (a *arrays) binary() appender {
	marks, elements := &punctuation{}, a.dimensions[len(a.dimensions)-1].elements
	appendElement := func(out []byte, i int) ([]byte, error) {
		return appendSized(out, elements.null(i), a.appendElement, i)
	}
	// PostgreSQL finds the NULLs for itself, and makes an array with no elements dimensionless.
	const hasNulls, lowerBound = 0, 1
	return func(out []byte, row int) ([]byte, error) {
		filled := a.measure(row)
		for _, field := range [...]uint32{uint32(len(a.lengths)), hasNulls, a.element.DeclaredOID} {
			out = binary.BigEndian.AppendUint32(out, field)
		}
		for _, length := range a.lengths {
			out = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(out, uint32(length)), lowerBound)
		}
		if !filled {
			return out, a.checkEmpty(row)
		}
		return a.walk(out, 0, row, a.dimensions[0].limit.from(out), marks, appendElement)
	}
}

// appendQuoted writes an array's element or a composite value's field.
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

// appendSized writes a value after its length, as binary COPY, arrays and composite values all do.
func appendSized(out []byte, null bool, appendValue appender, row int) ([]byte, error) {
	out = binary.BigEndian.AppendUint32(out, nullSize)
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
