package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Arrow's readers stop at about this depth too.
const deepestType = 60

var errMalformedDescription = errors.New("malformed description from the arrow_flight_sql module")

// Column is one column of a result, or one field of a composite type.
type Column struct {
	Name string
	Type Type
}

// Parameter is one of a statement's $n.
type Parameter struct {
	Type Type
	// Target is Type with the precision and scale of any numeric column that the parameter is stored in.
	Target Type
	// Stored is set if it is used for nothing but to give columns their values.
	Stored bool
	// Scale is that of the numeric(p,s) which the parameter is stored in, cast to, compared with or
	// added to, or else negative.
	Scale int32
}

// Description is a statement's or a result's shape. It does not change once parsed.
type Description struct {
	// ReturnsRows tells SELECT with no columns from a statement that has no result.
	ReturnsRows bool
	// PureRead is set if nothing that the statement calls could write.
	PureRead   bool
	Columns    []Column
	Parameters []Parameter

	serializeOnce sync.Once
	serialized    []byte
}

// ParseDescription reads a message that starts with DescriptionTag. It keeps none of the message.
func ParseDescription(message []byte) (*Description, error) {
	in := reader{rest: message}
	if in.byte() != DescriptionTag {
		return nil, errMalformedDescription
	}
	description := &Description{ReturnsRows: in.byte() != 0, PureRead: in.byte() != 0}
	for len(in.rest) > 0 && !in.failed {
		switch in.byte() {
		case 'c':
			description.Columns = append(description.Columns, Column{Name: in.text(), Type: in.dataType(0)})
		case 'p':
			description.Parameters = append(description.Parameters, Parameter{
				Type: in.dataType(0), Stored: in.byte() != 0, Scale: int32(in.uint32()), Target: in.dataType(0),
			})
		default:
			in.failed = true
		}
	}
	if in.failed {
		return nil, errMalformedDescription
	}
	return description, nil
}

// Schema is the result's Arrow schema.
func (d *Description) Schema() *arrow.Schema {
	return arrow.NewSchema(fieldsOf(d.Columns), nil)
}

// SerializedSchema is the schema as FlightInfo carries it. The caller must not change it.
func (d *Description) SerializedSchema() []byte {
	d.serializeOnce.Do(func() { d.serialized = flight.SerializeSchema(d.Schema(), memory.DefaultAllocator) })
	return d.serialized
}

// SchemaHeader is the schema as a stream's first FlightData carries it: without the continuation
// mark and the length in front.
func (d *Description) SchemaHeader() []byte {
	serialized := d.SerializedSchema()
	return serialized[8 : 8+binary.LittleEndian.Uint32(serialized[4:])]
}

// reader yields zeros once it has failed, so that callers check only at the end.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(count int) []byte {
	if len(r.rest) < count {
		r.failed = true
		return make([]byte, count)
	}
	taken := r.rest[:count]
	r.rest = r.rest[count:]
	return taken
}

func (r *reader) byte() byte     { return r.take(1)[0] }
func (r *reader) uint32() uint32 { return binary.BigEndian.Uint32(r.take(4)) }

func (r *reader) text() string {
	text, rest, terminated := bytes.Cut(r.rest, []byte{0})
	r.rest, r.failed = rest, r.failed || !terminated
	return string(text)
}

func (r *reader) dataType(depth int) Type {
	parsed := Type{
		Kind:        Kind(r.byte()),
		Class:       Class(r.byte()),
		DeclaredOID: r.uint32(),
		OID:         r.uint32(),
		Precision:   int32(r.uint32()),
		Scale:       int32(r.uint32()),
		Typmod:      int32(r.uint32()),
		Dimensions:  int(r.byte()),
		Name:        r.text(),
	}
	if parsed.Kind < Bool || parsed.Kind > Struct || (parsed.Kind == List && parsed.Dimensions == 0) ||
		depth > deepestType {
		r.failed = true
	}
	if (parsed.Class == Array || parsed.Kind == List) && !r.failed {
		parsed.Element = new(r.dataType(depth + 1))
	}
	if parsed.Class == Composite {
		for count := r.uint32(); count > 0 && !r.failed; count-- {
			parsed.Fields = append(parsed.Fields, Column{Name: r.text(), Type: r.dataType(depth + 1)})
		}
	}
	return parsed
}
