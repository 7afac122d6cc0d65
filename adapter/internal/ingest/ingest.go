// Package ingest loads a stream of record batches into a table, through COPY.
package ingest

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/pgvalue"
)

// Run loads all of the records or none, and returns how many rows they held.
func Run(ctx context.Context, conn *backend.Conn, command flightsql.StatementIngest, schema *arrow.Schema, records pgvalue.Records) (rows int64, err error) {
	if err := validate(command, schema); err != nil {
		return 0, err
	}
	err = conn.Atomically(ctx, func() error {
		table, err := readyTable(ctx, conn, command, schema)
		if err == nil {
			rows, err = copyInto(ctx, conn, table, schema, records)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return rows, nil
}

func validate(command flightsql.StatementIngest, schema *arrow.Schema) error {
	names := []string{command.GetTable()}
	for _, field := range schema.Fields() {
		names = append(names, field.Name)
	}
	for _, name := range names {
		if name == "" || strings.ContainsRune(name+command.GetSchema(), 0) {
			return status.Error(codes.InvalidArgument, "the table and each column need a name, with no NUL byte in it")
		}
	}
	options := command.GetTableDefinitionOptions()
	switch {
	case schema.NumFields() == 0:
		return status.Error(codes.InvalidArgument, "the data to ingest has no columns")
	case options.GetIfExists() == flightsql.TableDefinitionOptionsTableExistsOptionUnspecified &&
		options.GetIfNotExist() == flightsql.TableDefinitionOptionsTableNotExistOptionUnspecified:
		return status.Error(codes.InvalidArgument, "say in the table definition options what to do if the table exists, and if it does not")
	case command.GetTemporary() && command.GetSchema() != "" && command.GetSchema() != "pg_temp":
		return status.Error(codes.InvalidArgument, "a temporary table cannot be given a schema")
	case len(command.GetOptions()) > 0:
		return status.Error(codes.InvalidArgument, "this server has no ingest options of its own: leave them empty")
	}
	return nil
}

// locateQuery finds where a table is, or would be created. Without a schema that is by the search
// path, but never a temporary table that happens to have the name.
const locateQuery = `
	SELECT path.name, c.oid IS NOT NULL
	FROM pg_catalog.unnest(CASE WHEN $1::name = '' THEN pg_catalog.current_schemas(false) ELSE ARRAY[$1::name] END)
		WITH ORDINALITY AS path (name, position)
	LEFT JOIN pg_catalog.pg_namespace n ON CASE WHEN path.name = 'pg_temp'
		THEN n.oid = pg_catalog.pg_my_temp_schema() ELSE n.nspname = path.name END
	LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = $2::name
	WHERE $1::name <> '' OR n.oid <> pg_catalog.pg_my_temp_schema()
	ORDER BY c.oid IS NULL, path.position
	LIMIT 1`

// readyTable creates or replaces the table as the command says, and returns its quoted name.
func readyTable(ctx context.Context, conn *backend.Conn, command flightsql.StatementIngest, schema *arrow.Schema) (string, error) {
	namespace := command.GetSchema()
	if command.GetTemporary() {
		namespace = "pg_temp"
	}
	found, err := conn.Query(ctx, locateQuery, append([]byte{}, namespace...), []byte(command.GetTable()))
	if err != nil {
		return "", err
	}
	if len(found) == 0 {
		return "", status.Error(codes.NotFound, "no schema on the search path exists: name one in the ingest call")
	}
	table, exists := pgx.Identifier{string(found[0][0]), command.GetTable()}.Sanitize(), string(found[0][1]) == "t"

	switch options := command.GetTableDefinitionOptions(); {
	case !exists && options.GetIfNotExist() == flightsql.TableDefinitionOptionsTableNotExistOptionCreate:
		return table, create(ctx, conn, table, schema)
	case !exists:
		return "", status.Errorf(codes.NotFound, "table %s does not exist (SQLSTATE 42P01): ask for it to be created", table)
	case options.GetIfExists() == flightsql.TableDefinitionOptionsTableExistsOptionAppend:
		return table, nil
	case options.GetIfExists() == flightsql.TableDefinitionOptionsTableExistsOptionReplace:
		if err := conn.Command(ctx, "DROP TABLE "+table); err != nil {
			return "", err
		}
		return table, create(ctx, conn, table, schema)
	default:
		return "", status.Errorf(codes.AlreadyExists, "table %s already exists (SQLSTATE 42P07): ask to append to it or replace it", table)
	}
}

func create(ctx context.Context, conn *backend.Conn, table string, schema *arrow.Schema) error {
	columns := quotedNames(schema)
	for i, field := range schema.Fields() {
		sqlType, err := pgvalue.NaturalType(field)
		if err != nil {
			return err
		}
		columns[i] += " " + sqlType.Name
	}
	return conn.Command(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.Join(columns, ", ")))
}

func quotedNames(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = pgx.Identifier{schema.Field(i).Name}.Sanitize()
	}
	return names
}

func copyInto(ctx context.Context, conn *backend.Conn, table string, schema *arrow.Schema, records pgvalue.Records) (int64, error) {
	names := quotedNames(schema)
	// Parsing needs no SELECT privilege, and its lock keeps the types as they are until the COPY.
	// The alias stops a column that is named like the table from meaning the whole row.
	columns, err := conn.Describe(ctx, fmt.Sprintf("SELECT t.%s FROM %s t", strings.Join(names, ", t."), table), nil)
	if err != nil {
		return 0, err
	}
	targets := make([]frame.Type, len(columns.Columns))
	for i, column := range columns.Columns {
		targets[i] = column.Type
	}
	data, err := pgvalue.NewCopy(schema, targets)
	if err != nil {
		return 0, err
	}
	sql := fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT %s)", table, strings.Join(names, ", "), data.Format())
	return conn.CopyIn(ctx, sql, func(send func([]byte) error) error { return data.Write(records, send) })
}
