package catalog

import (
	"context"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
)

// visibleTables is two WITH items.
const visibleTables = visibleSchemas + `,
	tables AS (
		SELECT c.oid, s.nspname, c.relname,
			CASE
				WHEN s.nspname IN ('pg_catalog', 'information_schema') THEN 'SYSTEM '
				WHEN c.relpersistence = 't' THEN 'TEMPORARY '
				ELSE ''
			END || CASE c.relkind
				WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE'
			END AS type
		FROM pg_catalog.pg_class c JOIN schemas s ON s.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
			AND (pg_catalog.has_table_privilege(c.oid, 'DELETE, TRUNCATE, TRIGGER')
				OR pg_catalog.has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE, REFERENCES')))`

const tablesQuery = `
	WITH ` + visibleTables + `
	SELECT pg_catalog.current_database(), nspname, relname, type, oid FROM tables
	WHERE nspname LIKE $2 AND relname LIKE $3
	ORDER BY 2, 3`

// columnsQuery finds a serial column by its default's dependency, since printing a default locks its table.
const columnsQuery = `
	WITH ` + visibleTables + `
	SELECT t.oid, a.attname, a.atttypid, a.atttypmod, a.attnotnull, a.attndims,
		pg_catalog.col_description(t.oid, a.attnum),
		a.attidentity <> '' OR a.atthasdef AND EXISTS (
			SELECT FROM pg_catalog.pg_attrdef d
			JOIN pg_catalog.pg_depend uses ON uses.classid = 'pg_attrdef'::regclass AND uses.objid = d.oid
			JOIN pg_catalog.pg_class s ON uses.refclassid = 'pg_class'::regclass AND uses.refobjid = s.oid
			WHERE d.adrelid = t.oid AND d.adnum = a.attnum AND s.relkind = 'S')
	FROM tables t JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid
	WHERE nspname LIKE $2 AND relname LIKE $3 AND a.attnum > 0 AND NOT a.attisdropped
		AND pg_catalog.has_column_privilege(t.oid, a.attnum, 'SELECT, INSERT, UPDATE, REFERENCES')
	ORDER BY t.oid, a.attnum`

// TableTypes lists the types that Tables can report.
func TableTypes() (Result, error) {
	var rows []backend.Row
	for _, name := range []string{
		"FOREIGN TABLE", "MATERIALIZED VIEW", "SYSTEM TABLE", "SYSTEM VIEW", "TABLE", "TEMPORARY TABLE", "TEMPORARY VIEW",
		"VIEW",
	} {
		rows = append(rows, backend.Row{[]byte(name)})
	}
	return build(schema_ref.TableTypes, rows)
}

// Tables lists tables and views, with their schemas if asked.
func Tables(ctx context.Context, conn *backend.Conn, filter flightsql.GetTables) (Result, error) {
	arguments := [][]byte{
		optional(filter.GetCatalog()), pattern(filter.GetDBSchemaFilterPattern()),
		pattern(filter.GetTableNameFilterPattern()),
	}
	tables, err := conn.Query(ctx, tablesQuery, arguments...)
	if err != nil {
		return Result{}, err
	}
	if types := filter.GetTableTypes(); len(types) > 0 {
		// This is the SQL standard's name, which many tools ask for.
		if slices.Contains(types, "BASE TABLE") {
			types = append(slices.Clip(types), "TABLE")
		}
		tables = slices.DeleteFunc(tables, func(table backend.Row) bool { return !slices.Contains(types, string(table[3])) })
	}
	if !filter.GetIncludeSchema() {
		return build(schema_ref.Tables, tables)
	}
	fields, err := fieldsByTable(ctx, conn, arguments)
	if err != nil {
		return Result{}, err
	}
	for _, table := range tables {
		table[4] = flight.SerializeSchema(arrow.NewSchema(fields[string(table[4])], nil), memory.DefaultAllocator)
	}
	return build(schema_ref.TablesWithIncludedSchema, tables)
}

// fieldsByTable reads only the catalogs, and so waits for no table's lock.
func fieldsByTable(ctx context.Context, conn *backend.Conn, arguments [][]byte) (map[string][]arrow.Field, error) {
	columns, err := conn.Query(ctx, columnsQuery, arguments...)
	if err != nil {
		return nil, err
	}
	var distinct []backend.TypeRef
	position := map[backend.TypeRef]int{}
	for _, column := range columns {
		ref := typeOf(column)
		if _, seen := position[ref]; !seen {
			position[ref], distinct = len(distinct), append(distinct, ref)
		}
	}
	types, err := conn.DescribeTypes(ctx, distinct)
	if err != nil {
		return nil, err
	}
	fields := map[string][]arrow.Field{}
	for _, column := range columns {
		field := fieldOf(column, types[position[typeOf(column)]].Type)
		fields[string(column[0])] = append(fields[string(column[0])], field)
	}
	return fields, nil
}

// fieldOf takes a row of columnsQuery.
func fieldOf(column backend.Row, described frame.Type) arrow.Field {
	name, notNull, dimensions, comment, counts := column[1], column[4], column[5], column[6], column[7]
	if declared, _ := strconv.Atoi(string(dimensions)); declared > 1 && described.Class == frame.Array {
		described.Dimensions = min(declared, frame.MostDimensions)
	}
	field := described.Field(string(name))
	field.Nullable = string(notNull) != "t"

	autoIncrement := "0"
	if string(counts) == "t" {
		autoIncrement = "1"
	}
	keys := append(field.Metadata.Keys(), flightsql.IsAutoIncrementKey)
	values := append(field.Metadata.Values(), autoIncrement)
	if comment != nil {
		keys, values = append(keys, flightsql.RemarksKey), append(values, string(comment))
	}
	field.Metadata = arrow.NewMetadata(keys, values)
	return field
}

func typeOf(column backend.Row) backend.TypeRef {
	// The server printed both from integers.
	oid, _ := strconv.ParseUint(string(column[2]), 10, 32)
	typmod, _ := strconv.ParseInt(string(column[3]), 10, 32)
	return backend.TypeRef{OID: uint32(oid), Typmod: int32(typmod)}
}
