package database

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/harness/internal/job"
)

var kinds = map[uint32]job.Kind{
	pgtype.BoolOID:        job.Bool,
	pgtype.Int2OID:        job.Int16,
	pgtype.Int4OID:        job.Int32,
	pgtype.Int8OID:        job.Int64,
	pgtype.OIDOID:         job.OID,
	pgtype.Float4OID:      job.Float32,
	pgtype.Float8OID:      job.Float64,
	pgtype.NumericOID:     job.Numeric,
	pgtype.TextOID:        job.Text,
	pgtype.VarcharOID:     job.Text,
	pgtype.BPCharOID:      job.Text,
	pgtype.NameOID:        job.Text,
	pgtype.JSONOID:        job.Text,
	pgtype.JSONBOID:       job.JSONB,
	pgtype.ByteaOID:       job.Bytes,
	pgtype.UUIDOID:        job.UUID,
	pgtype.DateOID:        job.Date,
	pgtype.TimeOID:        job.Time,
	pgtype.TimestampOID:   job.Timestamp,
	pgtype.TimestamptzOID: job.Timestamp,
}

// A type has a binary form only if all its parts have one.
const typeQuery = `
WITH RECURSIVE parts AS (
  SELECT $1::oid AS oid
  UNION
  SELECT unnest(ARRAY[typelem, typbasetype]
                || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0))
  FROM parts JOIN pg_type USING (oid)
)
SELECT typname, typtype = 'e', (SELECT bool_or(typsend::oid = 0) FROM parts JOIN pg_type USING (oid))
FROM pg_type WHERE oid = $1`

// textStyle is how the server prints values. We leave it alone, as it can change what a query means.
type textStyle struct {
	isoDates, exactFloats, hexBytes, utf8 bool
}

const textStyleQuery = `
SELECT current_setting('DateStyle') LIKE 'ISO%', current_setting('extra_float_digits')::int > 0,
       current_setting('bytea_output') = 'hex', current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')`

func describeColumns(ctx context.Context, conn *pgx.Conn, query string) ([]job.Column, error) {
	statement, err := conn.PgConn().Prepare(ctx, "", query, nil)
	switch {
	case err != nil:
		return nil, err
	case len(statement.ParamOIDs) > 0:
		return nil, errors.New("the query has parameters: write values in place of $1 and the like")
	case len(statement.Fields) == 0:
		return nil, errors.New("the statement returns no columns: write a SELECT")
	}
	var style textStyle
	err = conn.QueryRow(ctx, textStyleQuery).Scan(&style.isoDates, &style.exactFloats, &style.hexBytes, &style.utf8)
	if err != nil {
		return nil, err
	}
	columns := make([]job.Column, len(statement.Fields))
	for i, field := range statement.Fields {
		if columns[i], err = describeColumn(ctx, conn, field); err != nil {
			return nil, err
		}
		style.apply(&columns[i])
	}
	return columns, nil
}

func describeColumn(ctx context.Context, conn *pgx.Conn, field pgconn.FieldDescription) (job.Column, error) {
	column := job.Column{Name: field.Name, Kind: kinds[field.DataTypeOID]}
	var enum bool
	err := conn.QueryRow(ctx, typeQuery, field.DataTypeOID).Scan(&column.Type, &enum, &column.TextOnly)
	switch {
	case enum:
		column.Kind = job.Text
	case column.Kind == "":
		column.Kind = job.Other
	case column.Kind == job.Numeric && field.TypeModifier >= 4:
		// A negative scale reads as a large one here, and so stays Numeric.
		precision, scale := (field.TypeModifier-4)>>16, (field.TypeModifier-4)&0xffff
		if precision <= 38 && scale <= precision {
			column.Kind, column.Scale = job.Decimal, scale
		}
	}
	return column, err
}

func (s textStyle) apply(column *job.Column) {
	switch column.Kind {
	case job.Other:
		column.NullsOnly = true
	case job.Date, job.Timestamp:
		column.NullsOnly = !s.isoDates
	case job.Float32, job.Float64:
		column.NullsOnly = !s.exactFloats
	case job.Bytes:
		column.NullsOnly = !s.hexBytes
	case job.Text, job.JSONB:
		column.Recoded = !s.utf8
	}
}
