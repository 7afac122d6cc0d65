package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/sqlstate"
)

// largeRow is about where PostgreSQL starts to compress a row, and storing several at once gains nothing.
const largeRow = 2 << 10

// obstaclesQuery has a row for each generated column of table $1, or one with none. Each says whether
// row security applies.
const obstaclesQuery = `
	SELECT pg_catalog.row_security_active(t.oid), a.attname
	FROM (SELECT $1::pg_catalog.regclass::pg_catalog.oid) t (oid)
	LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attgenerated <> '' AND NOT a.attisdropped
	ORDER BY a.attnum`

// load writes the records into a table that exists, matching columns by name.
func load(
	ctx context.Context,
	conn *backend.Conn,
	table string,
	schema *arrow.Schema,
	records pgvalue.Records,
) (int64, error) {
	names := quotedNames(schema)
	// Parsing needs no privilege, and takes the lock that the loading will. So the table stays as it
	// is, and no batch sits in the gateway's memory while the lock is waited for.
	if _, err := conn.Describe(ctx, "INSERT INTO "+table+" DEFAULT VALUES", nil); err != nil {
		return 0, err
	}
	obstacles, err := conn.Query(ctx, obstaclesQuery, []byte(table))
	if err != nil {
		return 0, err
	}
	if err := refuseGenerated(obstacles, names); err != nil {
		return 0, err
	}
	targets, err := columnTypes(ctx, conn, table, names)
	if err != nil {
		return 0, err
	}
	data, err := pgvalue.NewCopy(schema, targets)
	if err != nil {
		return 0, err
	}
	into := fmt.Sprintf("%s (%s)", table, strings.Join(names, ", "))
	if isTrue(obstacles[0][0]) {
		return insert(ctx, conn, into, len(names), data.AsParameters(), records)
	}
	return copyIn(ctx, conn, into, data, records)
}

func copyIn(
	ctx context.Context,
	conn *backend.Conn,
	into string,
	data pgvalue.Copy,
	records pgvalue.Records,
) (int64, error) {
	var rowSize int
	if err := backend.Guard(func() error {
		rowSize, records = data.Sample(records)
		return nil
	}); err != nil {
		return 0, err
	}
	sql := fmt.Sprintf("COPY %s FROM STDIN (FORMAT %s)", into, data.Format())
	if rowSize > largeRow {
		// A binary COPY keeps 1,000 rows in the backend's memory, whatever their size. A volatile
		// condition makes it store each row as it comes.
		sql += " WHERE pg_catalog.clock_timestamp() IS NOT NULL"
	}
	return conn.CopyIn(ctx, sql, func(send func([]byte) error) error { return data.Write(records, send) })
}

// refuseGenerated names every generated column at once. To skip them would report values as stored
// that were not.
func refuseGenerated(obstacles []backend.Row, names []string) error {
	var generated []string
	for _, row := range obstacles {
		if name := (pgx.Identifier{string(row[1])}).Sanitize(); slices.Contains(names, name) {
			generated = append(generated, name)
		}
	}
	if len(generated) == 0 {
		return nil
	}
	return sqlstate.Errorf(
		sqlstate.GeneratedAlways,
		"the table computes its generated columns itself: leave out %s",
		strings.Join(generated, ", "),
	)
}

func columnTypes(ctx context.Context, conn *backend.Conn, table string, names []string) ([]frame.Type, error) {
	// The alias stops a column that is named like the table from meaning the whole row.
	sql := fmt.Sprintf("SELECT t.%s FROM %s t", strings.Join(names, ", t."), table)
	described, err := conn.Describe(ctx, sql, nil)
	if err != nil {
		return nil, err
	}
	types := make([]frame.Type, len(described.Columns))
	for i, column := range described.Columns {
		types[i] = column.Type
	}
	return types, nil
}

// insert is for a table with row security, where PostgreSQL refuses COPY. Like COPY, it stores the
// values that it is given for identity columns.
func insert(
	ctx context.Context,
	conn *backend.Conn,
	into string,
	columns int,
	rows pgvalue.Parameters,
	records pgvalue.Records,
) (int64, error) {
	placeholders := make([]string, columns)
	for i := range placeholders {
		placeholders[i] = fmt.Sprintf("$%d", i+1)
	}
	sql := fmt.Sprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE VALUES (%s)", into, strings.Join(placeholders, ", "))
	statement, err := conn.Describe(ctx, sql, nil)
	if err != nil {
		return 0, err
	}
	return conn.Execute(ctx, statement, func(bind func(backend.Row) error) error {
		return rows.Rows(records, func(row [][]byte) error { return bind(row) })
	}, nil)
}
