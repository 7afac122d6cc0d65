// Package ingest loads a stream of record batches into a table.
package ingest

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/sqlstate"
)

// Run loads all of the records or none, and returns how many rows they held.
func Run(
	ctx context.Context,
	conn *backend.Conn,
	command flightsql.StatementIngest,
	schema *arrow.Schema,
	records pgvalue.Records,
) (rows int64, err error) {
	if err := validate(command, schema); err != nil {
		return 0, err
	}
	err = conn.Atomically(ctx, func() error {
		table, err := locate(ctx, conn, command)
		if err == nil {
			err = table.ready(ctx, conn, command.GetTableDefinitionOptions(), schema)
		}
		if err == nil {
			rows, err = load(ctx, conn, table.quoted, schema, records)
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
			return sqlstate.Errorf(sqlstate.InvalidName, "the table and each column need a name, with no NUL byte in it")
		}
	}
	options := command.GetTableDefinitionOptions()
	switch {
	case schema.NumFields() == 0:
		return sqlstate.Errorf(sqlstate.InvalidParameterValue, "the data to ingest has no columns")
	case options.GetIfExists() == flightsql.TableDefinitionOptionsTableExistsOptionUnspecified &&
		options.GetIfNotExist() == flightsql.TableDefinitionOptionsTableNotExistOptionUnspecified:
		return sqlstate.Errorf(
			sqlstate.InvalidParameterValue,
			"say in the table definition options what to do if the table exists, and if it does not",
		)
	case command.GetTemporary() && command.GetSchema() != "" && command.GetSchema() != "pg_temp":
		return sqlstate.Errorf(sqlstate.InvalidParameterValue, "a temporary table cannot be given a schema")
	case len(command.GetOptions()) > 0:
		return sqlstate.Errorf(
			sqlstate.InvalidParameterValue,
			"this server has no ingest options of its own: leave them empty",
		)
	}
	return nil
}

func quotedNames(schema *arrow.Schema) []string {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = pgx.Identifier{schema.Field(i).Name}.Sanitize()
	}
	return names
}
