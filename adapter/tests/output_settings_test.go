//go:build integration && linux

package tests

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func TestSettingsGetSelectStarPastAwkwardValues(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE t AS SELECT 'NaN'::numeric(5,2) AS a, '{{1},{2}}'::int[] AS b, '2562048 hours'::interval
		AS c`)
	for _, setting := range []string{"numeric_as_text", "array_as_text", "interval_as_text"} {
		flight.bothPaths(func() { flight.refuses("TABLE t", codes.InvalidArgument, "set arrow_flight_sql."+setting) })
		flight.exec("SET arrow_flight_sql." + setting + " = on")
	}
	flight.bothPaths(func() { require.Equal(t, "NaN|{{1},{2}}|2562048:00:00", flight.text("TABLE t")) })

	// What was read goes back in, and so does what went in before the settings.
	flight.ingest("t", appendOnly, flight.query("TABLE t").batches...)
	require.Equal(t, "1|2", admin.text("SELECT count(DISTINCT t), count(*) FROM t"))
	requireStored(admin, flight, arrayOf(t, arrow.ListOf(decimalType(3, 1)), `[["1.5"]]`), "numeric(3,1)[]", "{1.5}")
}

func TestEveryTypeCanBeOneThatODBCReads(t *testing.T) {
	t.Parallel()
	flight := shared.connect(t, login{})
	flight.exec("SET arrow_flight_sql.wide_numeric_as_text = on", "SET arrow_flight_sql.uuid_as_text = on",
		"SET arrow_flight_sql.interval_as_text = on")
	read := flight.query("SELECT 1::numeric(38,1), 1::numeric(39,1), gen_random_uuid(), '1 day'::interval")
	require.Equal(t, "decimal utf8 utf8 utf8", typeNames(read.schema))
	require.Equal(t, "1.0", read.pick(1))
}

func TestCompositesAsStructs(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE part (gone int, id int, note text); CREATE TYPE nothing AS ();
		CREATE TABLE t (a part, b nothing);
		INSERT INTO t SELECT ROW(0, i, repeat(md5(i::text), 40000))::part, '()' FROM generate_series(1, 5) i;
		INSERT INTO t VALUES (NULL, NULL);
		ALTER TABLE part DROP COLUMN gone, ADD COLUMN price numeric(4,1)`)
	require.Equal(t, "utf8 utf8", typeNames(flight.query("TABLE t").schema))
	// As text, a table's row type is described without waiting for that table.
	admin.exec("BEGIN; LOCK part")
	require.EqualValues(t, 1, flight.read(flight.GetTables(flight.ctx,
		&flightsql.GetTablesOpts{TableNameFilterPattern: new("t"), IncludeSchema: true})).count())
	admin.exec("COMMIT; CREATE TABLE twin (LIKE t)")

	flight.exec("SET arrow_flight_sql.composite_as_struct = on")
	flight.bothPaths(func() {
		// The client takes no message over 4 MiB, and these values make 6.
		read := flight.query("TABLE t")
		require.Equal(t, "struct<id: int32 nullable, note: utf8 nullable, price: decimal(4, 1) nullable>",
			fmt.Sprint(read.schema.Field(0).Type))
		flight.exec("TRUNCATE twin")
		flight.ingest("twin", appendOnly, read.batches...)
		const digest = "SELECT md5(string_agg(r::text, '')) FROM %s r"
		require.Equal(t, admin.text(fmt.Sprintf(digest, "t")), admin.text(fmt.Sprintf(digest, "twin")))
	})
	require.Equal(t, `{"id":1,"note":"x","price":"2.5"}|(1,2)`, flight.text("SELECT ROW(1, 'x', 2.5)::part, ROW(1, 2)"))
	flight.refuses("SELECT ROW(1, 'x', 'NaN')::part AS p", codes.InvalidArgument, `"p.price"`)
}

func TestArraysOfSeveralDimensionsAreNestedLists(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(`CREATE TABLE t (tags text[], grid int[][], cube text[][][]);
		INSERT INTO t VALUES ('{a}', '{{1,2,3},{4,NULL,6}}', '{{{a},{b}},{{c},{""}}}'), ('{}', '{}', NULL);
		INSERT INTO t SELECT '{b}', array_fill(i, ARRAY[i % 3, 2]), array_fill('x'::text, ARRAY[1, i % 5, 2])
			FROM generate_series(1, 3000) i`)
	session.exec("SET arrow_flight_sql.max_n_rows_per_record_batch = 700")
	read := session.query("TABLE t")
	require.Equal(t, []string{`["a"]|[[1 2 3] [4 NULL 6]]|[[["a"] ["b"]] [["c"] [""]]]`, "[]|[]|NULL"}, read.rawRows()[:2])
	requireIngestsBack(admin, session)
	listed := session.tableSchema("t")
	for i, column := range read.schema.Fields() {
		require.True(t, arrow.TypeEqual(column.Type, listed.Field(i).Type), column.Name)
	}

	const expression = "SELECT ARRAY[tags, tags], cube FROM t LIMIT 1"
	session.refuses(expression, codes.InvalidArgument, "arrow_flight_sql.array_dimensions")
	session.exec("SET arrow_flight_sql.array_dimensions = 2")
	require.Equal(t, `[["a"] ["a"]]`, session.query(expression).rawColumn(0)[0])
	require.Equal(t, "[[7]]", session.query("SELECT ('[0:0][5:5]={{7}}'::int[])[:][:]").rawColumn(0)[0])
}
