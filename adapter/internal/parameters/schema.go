package parameters

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/sqlstate"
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
			fields[i].Type = t.jdbcType(parameter, fields[i].Type)
		}
	}
	return arrow.NewSchema(fields, nil)
}

// WrongCount is the error for too few or too many bound values.
func WrongCount(needed, bound int) error {
	return sqlstate.Errorf(sqlstate.ProtocolViolation,
		"the statement has %d parameters, but %d were bound; prepare it, and bind one column for each $n", needed, bound)
}
