package parameters

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/sqlstate"
)

const (
	decimal128Digits = 38
	// exactDigits is how many decimal digits always survive a float64.
	exactDigits = 15
)

// jdbcType is the type that Arrow's JDBC driver fills correctly. It writes a local clock reading in
// milliseconds, whatever the unit and zone. It puts a BigDecimal in a decimal only if the scales are
// equal, and otherwise only in a float.
func (t *Template) jdbcType(parameter frame.Parameter, usual arrow.DataType) arrow.DataType {
	switch numeric := parameter.Type.OID == pgtype.NumericOID; {
	case numeric && parameter.Scale >= 0 && parameter.Scale <= decimal128Digits:
		return &arrow.Decimal128Type{Precision: decimal128Digits, Scale: parameter.Scale}
	case numeric && usual.ID() == arrow.DECIMAL128:
		// A domain declares its own scale.
		return usual
	case numeric && t.pureRead:
		return arrow.PrimitiveTypes.Float64
	case numeric:
		// A float would drop digits before the gateway could see them, and the rest would be stored.
		return arrow.BinaryTypes.String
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

func advertisedFor(field arrow.Field) string {
	name, _ := field.Metadata.GetValue(flightsql.TypeNameKey)
	return name
}

// isDecimalInFloat recognises the field that jdbcType advertised for a numeric of unknown scale.
func isDecimalInFloat(field arrow.Field) bool {
	return field.Type.ID() == arrow.FLOAT64 && advertisedFor(field) == "numeric"
}

// isLocalClock recognises the field that jdbcType advertised for a timestamptz.
func isLocalClock(field arrow.Field) bool {
	timestamp, ok := field.Type.(*arrow.TimestampType)
	return ok && timestamp.TimeZone == "" && advertisedFor(field) == "timestamptz"
}

// valueCheck refuses the text of a parameter that may not be the value which the client began with.
type valueCheck struct {
	index int
	check func(text []byte, name string) error
}

// jdbcChecks borrows the backend only if a value's meaning depends on the session's time zone.
func jdbcChecks(ctx context.Context, schema *arrow.Schema, borrow Borrower) (checks []valueCheck, err error) {
	var clocks []valueCheck
	for i, field := range schema.Fields() {
		if isDecimalInFloat(field) {
			checks = append(checks, valueCheck{i, checkExact})
		} else if isLocalClock(field) {
			clocks = append(clocks, valueCheck{i, refuseLocalClock})
		}
	}
	if len(clocks) == 0 {
		return checks, nil
	}
	err = borrow(func(conn *backend.Conn) error {
		named, err := conn.Query(ctx,
			"SELECT FROM pg_catalog.pg_settings WHERE name = 'TimeZone' AND source IN ('client', 'session')")
		if len(named) == 0 {
			checks = append(checks, clocks...)
		}
		return err
	})
	return checks, err
}

func (c valueCheck) apply(row [][]byte) error {
	if row[c.index] == nil {
		return nil
	}
	return c.check(row[c.index], pgvalue.ParameterName(c.index))
}

func checkExact(text []byte, name string) error {
	mantissa, _, _ := bytes.Cut(text, []byte("e"))
	if digits := bytes.Trim(bytes.ReplaceAll(mantissa, []byte("."), nil), "-0"); len(digits) > exactDigits {
		return sqlstate.Errorf(sqlstate.DataException,
			"%s came as a float, which keeps only %d digits of a decimal: "+
				"cast it to numeric(38, SCALE), or write ?::text::numeric and bind a string", name, exactDigits)
	}
	return nil
}

func refuseLocalClock(_ []byte, name string) error {
	return sqlstate.Errorf(sqlstate.DataException,
		"%s is a timestamptz, but JDBC sends the JVM's local time without its zone: "+
			"name that zone in the URL, as in timezone=UTC, or with SET timezone", name)
}
