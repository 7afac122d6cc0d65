package parameters

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/sqlstate"
)

const (
	decimal128Digits = 38
	// exactDigits is how many decimal digits always survive a float64.
	exactDigits = 15
)

// Schema is what a client is told to bind. Integers and floats are advertised at their widest,
// because drivers bind a language's ordinary numbers and refuse to narrow them. Arrow's null type
// stands for a parameter of which nothing is known.
func (t *Template) Schema(forJDBC bool) *arrow.Schema {
	fields := make([]arrow.Field, len(t.Parameters))
	for i, parameter := range t.Parameters {
		fields[i] = arrow.Field{Name: pgvalue.ParameterName(i), Type: arrow.Null, Nullable: true}
		if parameter.Type.OID != 0 {
			fields[i] = parameter.Type.Field(fields[i].Name)
		}
		switch parameter.Type.OID {
		case pgtype.Int2OID, pgtype.Int4OID, pgtype.OIDOID:
			fields[i].Type = arrow.PrimitiveTypes.Int64
		case pgtype.Float4OID:
			fields[i].Type = arrow.PrimitiveTypes.Float64
		}
		if forJDBC {
			fields[i].Type = jdbcType(parameter, fields[i].Type)
		}
	}
	return arrow.NewSchema(fields, nil)
}

// jdbcType is the type that Arrow's JDBC driver fills correctly. It writes a local clock reading in
// milliseconds, whatever the unit and zone. It puts a BigDecimal in a decimal only if the scales are
// equal, and otherwise only in a float.
func jdbcType(parameter frame.Parameter, usual arrow.DataType) arrow.DataType {
	switch {
	case parameter.Type.OID == pgtype.NumericOID && parameter.Scale >= 0 && parameter.Scale <= decimal128Digits:
		return &arrow.Decimal128Type{Precision: decimal128Digits, Scale: parameter.Scale}
	case parameter.Type.OID == pgtype.NumericOID:
		return arrow.PrimitiveTypes.Float64
	case usual.ID() == arrow.TIMESTAMP:
		return &arrow.TimestampType{Unit: arrow.Millisecond}
	case usual.ID() == arrow.TIME64:
		return arrow.FixedWidthTypes.Time32ms
	case usual.ID() == arrow.EXTENSION, usual.ID() == arrow.INTERVAL_MONTH_DAY_NANO:
		// The driver can bind neither, so they go as strings.
		return arrow.BinaryTypes.String
	default:
		return usual
	}
}

// isDecimalInFloat recognises the field that jdbcType advertised for a numeric of unknown scale.
func isDecimalInFloat(field arrow.Field) bool {
	name, _ := field.Metadata.GetValue(flightsql.TypeNameKey)
	return field.Type.ID() == arrow.FLOAT64 && name == "numeric"
}

// checkExact refuses the text of a float that cannot be the decimal which the client began with.
func checkExact(text []byte, index int) error {
	mantissa, _, _ := bytes.Cut(text, []byte("e"))
	if digits := bytes.Trim(bytes.ReplaceAll(mantissa, []byte("."), nil), "-0"); len(digits) > exactDigits {
		return sqlstate.Errorf(sqlstate.DataException,
			"%s came as a float, which keeps only %d digits of a decimal: cast it to numeric(38, SCALE), or write ?::text::numeric and bind a string",
			pgvalue.ParameterName(index), exactDigits)
	}
	return nil
}

// WrongCount is the error for too few or too many bound values.
func WrongCount(needed, bound int) error {
	return sqlstate.Errorf(sqlstate.ProtocolViolation,
		"the statement has %d parameters, but %d were bound; prepare it, and bind one column for each $n", needed, bound)
}
