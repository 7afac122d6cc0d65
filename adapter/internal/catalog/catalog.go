// Package catalog answers Flight SQL's metadata calls from PostgreSQL's catalogs. A caller sees only
// what it has some privilege on.
package catalog

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/adapter/internal/backend"
)

// batchSize keeps a message well under the 4 MiB that gRPC clients accept.
const batchSize = 1 << 20

// Result is a whole answer.
type Result struct {
	Schema  *arrow.Schema
	Batches []arrow.RecordBatch
}

// Catalogs lists the databases that the caller may connect to.
func Catalogs(ctx context.Context, conn *backend.Conn) (Result, error) {
	return query(ctx, conn, schema_ref.Catalogs, `
		SELECT datname FROM pg_catalog.pg_database
		WHERE datallowconn AND NOT datistemplate AND pg_catalog.has_database_privilege(oid, 'CONNECT')
		ORDER BY 1`)
}

// visibleSchemas is a WITH item. A backend sees only its own database, which $1 may name.
const visibleSchemas = `
	schemas AS (
		SELECT oid, nspname FROM pg_catalog.pg_namespace
		WHERE ($1::text IS NULL OR $1 = pg_catalog.current_database())
			AND pg_catalog.has_schema_privilege(oid, 'USAGE')
			AND NOT pg_catalog.starts_with(nspname, 'pg_toast')
			AND NOT pg_catalog.pg_is_other_temp_schema(oid))`

// Schemas lists the schemas that the caller may use.
func Schemas(ctx context.Context, conn *backend.Conn, filter flightsql.GetDBSchemas) (Result, error) {
	return query(ctx, conn, schema_ref.DBSchemas, `
		WITH `+visibleSchemas+`
		SELECT pg_catalog.current_database(), nspname FROM schemas WHERE nspname LIKE $2 ORDER BY 2`,
		optional(filter.GetCatalog()), pattern(filter.GetDBSchemaFilterPattern()))
}

func optional(text *string) []byte {
	if text == nil {
		return nil
	}
	return append([]byte{}, *text...)
}

// pattern makes a LIKE pattern. A backslash with nothing after it to escape stands for itself.
func pattern(filter *string) []byte {
	if filter == nil {
		return []byte("%")
	}
	if trailing := len(*filter) - len(strings.TrimRight(*filter, `\`)); trailing%2 == 1 {
		return []byte(*filter + `\`)
	}
	return optional(filter)
}

func query(
	ctx context.Context, conn *backend.Conn, schema *arrow.Schema, sql string, arguments ...[]byte,
) (Result, error) {
	rows, err := conn.Query(ctx, sql, arguments...)
	if err != nil {
		return Result{}, err
	}
	return build(schema, rows)
}

// build reads the first values of each row as the schema's fields.
func build(schema *arrow.Schema, rows []backend.Row) (Result, error) {
	result := Result{Schema: schema}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	size := 0
	for number, row := range rows {
		for i, field := range builder.Fields() {
			if err := appendValue(field, row[i]); err != nil {
				return Result{}, err
			}
			size += len(row[i]) + arrow.Int32SizeBytes
		}
		if size >= batchSize || number == len(rows)-1 {
			result.Batches, size = append(result.Batches, builder.NewRecordBatch()), 0
		}
	}
	return result, nil
}

func appendValue(field array.Builder, value []byte) error {
	if value == nil {
		field.AppendNull()
		return nil
	}
	// AppendValueFromString would take a table called "(null)" for NULL, and binary for base64.
	switch typed := field.(type) {
	case *array.StringBuilder:
		typed.Append(string(value))
	case *array.BinaryBuilder:
		typed.Append(value)
	default:
		return field.AppendValueFromString(string(value))
	}
	return nil
}
