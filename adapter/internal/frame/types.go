// Package frame reads the messages that the C module sends inside CopyData: descriptions of
// columns and parameters, and record batches. It checks every length, and never looks at a value.
package frame

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
)

// The first byte of each message.
const (
	DescriptionTag  = 'D'
	BatchTag        = 'B'
	LastBatchTag    = 'L'
	SlotsOfferedTag = 'O'
	InSlotTag       = 'S'
	CommitFailedTag = 'F'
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
)

// Type is a PostgreSQL type and the Arrow type that the module chose for it.
type Type struct {
	Kind Kind
	// OID and Name are of the base type; DeclaredOID differs from OID for a domain.
	OID, DeclaredOID uint32
	Name             string
	Enum             bool
	Precision, Scale int32
	Element          *Type // of a List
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
	switch t.Kind {
	case Decimal128:
		return &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case Decimal256:
		return &arrow.Decimal256Type{Precision: t.Precision, Scale: t.Scale}
	case List:
		return arrow.ListOf(t.Element.Arrow())
	default:
		return plainTypes[t.Kind]
	}
}

// Field is a nullable field of this type, with Flight SQL's column metadata.
func (t Type) Field(name string) arrow.Field {
	return arrow.Field{
		Name:     name,
		Type:     t.Arrow(),
		Nullable: true,
		Metadata: arrow.NewMetadata(
			[]string{flightsql.TypeNameKey, flightsql.PrecisionKey, flightsql.ScaleKey},
			[]string{t.Name, strconv.Itoa(int(t.Precision)), strconv.Itoa(int(t.Scale))}),
	}
}

// bitWidth is the size of one value of a fixed-width kind.
func (k Kind) bitWidth() int64 {
	return [...]int64{
		Bool: 1, Int16: 16, Int32: 32, Int64: 64, Uint32: 32, Float32: 32, Float64: 64,
		Decimal128: 128, Decimal256: 256, Date32: 32, Time64: 64, Timestamp: 64, TimestampUTC: 64,
		Interval: 128, UUID: 128,
	}[k]
}
