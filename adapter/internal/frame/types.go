// Package frame reads the messages that the C module sends inside CopyData: descriptions of
// columns and parameters, and record batches. It checks every length, and never looks at a value.
package frame

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5/pgtype"
)

// The first byte of each message.
const (
	DescriptionTag   = 'D'
	BatchTag         = 'B'
	LastBatchTag     = 'L'
	SlotsOfferedTag  = 'O'
	InSlotTag        = 'S'
	SlotGrantedTag   = 'G'
	WroteTag         = 'W'
	SessionStateTag  = 'T'
	SharesOfferedTag = 'P'
)

// Kind is the module's ArrowKind.
type Kind uint8

// The kinds, in the module's order.
const (
	Bool Kind = iota + 1
	Int16
	Int32
	Int64
	Uint32
	Float32
	Float64
	Decimal128
	Decimal256
	UTF8
	Binary
	Date32
	Time64
	Timestamp
	TimestampUTC
	Interval
	UUID
	List
	Struct
)

// Class is the module's TypeClass: what a PostgreSQL type is, whichever Kind it is returned as.
type Class uint8

// The classes, in the module's order.
const (
	Plain Class = iota
	Enum
	Range
	Array
	Composite
	Vector   // pgvector's vector and halfvec
	Geometry // PostGIS's
)

// MostDimensions is PostgreSQL's MAXDIM.
const MostDimensions = 6

// The keys of a field's metadata that let ingest make a column of the type that was read.
const (
	TypmodKey     = "POSTGRESQL:TYPMOD"
	DimensionsKey = "POSTGRESQL:DIMENSIONS"
)

// Type is a PostgreSQL type and the Arrow type that the module chose for it.
type Type struct {
	Kind  Kind
	Class Class
	// OID and Name are of the base type; DeclaredOID differs from OID for a domain.
	OID, DeclaredOID uint32
	Name             string
	// Precision is zero if the type has none.
	Precision, Scale int32
	Typmod           int32
	// Dimensions is how many lists deep the elements of a List are.
	Dimensions int
	Element    *Type    // of an Array or a List
	Fields     []Column // of a Composite
}

var plainTypes = [...]arrow.DataType{
	Bool:         arrow.FixedWidthTypes.Boolean,
	Int16:        arrow.PrimitiveTypes.Int16,
	Int32:        arrow.PrimitiveTypes.Int32,
	Int64:        arrow.PrimitiveTypes.Int64,
	Uint32:       arrow.PrimitiveTypes.Uint32,
	Float32:      arrow.PrimitiveTypes.Float32,
	Float64:      arrow.PrimitiveTypes.Float64,
	UTF8:         arrow.BinaryTypes.String,
	Binary:       arrow.BinaryTypes.Binary,
	Date32:       arrow.FixedWidthTypes.Date32,
	Time64:       arrow.FixedWidthTypes.Time64us,
	Timestamp:    &arrow.TimestampType{Unit: arrow.Microsecond},
	TimestampUTC: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	Interval:     arrow.FixedWidthTypes.MonthDayNanoInterval,
	UUID:         extensions.NewUUIDType(),
}

// Arrow is the type in which values are returned.
func (t Type) Arrow() arrow.DataType {
	if t.Class == Geometry && t.Kind == Binary {
		return geometryType(t.Typmod)
	}
	switch t.Kind {
	case Decimal128:
		return &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case Decimal256:
		return &arrow.Decimal256Type{Precision: t.Precision, Scale: t.Scale}
	case List:
		return arrow.ListOf(t.listed().Arrow())
	case Struct:
		return arrow.StructOf(fieldsOf(t.Fields)...)
	default:
		return plainTypes[t.Kind]
	}
}

// listed is what a List holds: its elements, or the lists of its next dimension.
func (t *Type) listed() *Type {
	if t.Dimensions == 1 {
		return t.Element
	}
	inner := *t
	inner.Dimensions--
	return &inner
}

// Field is a nullable field of this type, with Flight SQL's column metadata.
func (t Type) Field(name string) arrow.Field {
	keys, values := []string{flightsql.TypeNameKey}, []string{t.Name}
	// JDBC and ODBC take a precision of 0 at its word.
	if t.Precision > 0 {
		keys = append(keys, flightsql.PrecisionKey, flightsql.ScaleKey)
		values = append(values, strconv.Itoa(int(t.Precision)), strconv.Itoa(int(t.Scale)))
	}
	if t.Class == Vector && t.Kind == List || t.Class == Geometry && t.Kind == Binary {
		keys, values = append(keys, TypmodKey), append(values, strconv.Itoa(int(t.Typmod)))
	}
	if t.Kind == List && t.Dimensions > 1 {
		keys, values = append(keys, DimensionsKey), append(values, strconv.Itoa(t.Dimensions))
	}
	searchable := "1"
	if !t.comparable() {
		searchable = "0"
	}
	metadata := arrow.NewMetadata(append(keys, flightsql.IsSearchableKey), append(values, searchable))
	return arrow.Field{Name: name, Type: t.Arrow(), Nullable: true, Metadata: metadata}
}

// comparable is false for the built-in types that have no "=".
func (t Type) comparable() bool {
	switch t.OID {
	case pgtype.JSONOID, pgtype.JSONPathOID, pgtype.XMLOID, pgtype.PointOID, pgtype.PolygonOID:
		return false
	default:
		return t.Element == nil || t.Element.comparable()
	}
}

func fieldsOf(columns []Column) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = column.Type.Field(column.Name)
	}
	return fields
}

// bitWidth is the size of one value of a fixed-width kind.
func (k Kind) bitWidth() int64 {
	return [...]int64{
		Bool: 1, Int16: 16, Int32: 32, Int64: 64, Uint32: 32, Float32: 32, Float64: 64,
		Decimal128: 128, Decimal256: 256, Date32: 32, Time64: 64, Timestamp: 64, TimestampUTC: 64,
		Interval: 128, UUID: 128,
	}[k]
}
