//go:build integration && linux

package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func typeNames(schema *arrow.Schema) string {
	var names []string
	for _, column := range schema.Fields() {
		names = append(names, column.Type.Name())
	}
	return strings.Join(names, " ")
}

func TestPrepareReturnsBothSchemas(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	query := session.prepare("SELECT $1::int2, $2::real, $3::date, substr('abc', $4)")
	require.Equal(t, "int16 float32 date32 utf8", typeNames(query.DatasetSchema()))
	require.Equal(t, "int64 float64 date32 int64", typeNames(query.ParameterSchema()))

	query.SetParameters(named(int64s(t, "[1]"), arrayOf(t, arrow.PrimitiveTypes.Float64, "[0.5]"), utf8s(t, "[null]"),
		int64s(t, "[2]")))
	require.Equal(t, "1|0.5|(null)|bc", session.read(query.Execute(session.ctx)).String())

	query.SetParameters(named(int64s(t, "[1]")))
	_, err := query.Execute(session.ctx)
	requireStatus(t, err, codes.InvalidArgument, "4 parameters, but 1")
}

func TestUntypedParametersTakeTheTypesOfTheirValues(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	query := session.prepare("SELECT $1, $2")
	query.SetParameters(named(int64s(t, "[7]"), arrayOf(t, arrow.BinaryTypes.Binary, `["AP8="]`)))
	read := session.read(query.Execute(session.ctx))
	require.Equal(t, "int64 binary: 7|AP8=", typeNames(read.schema)+": "+read.String())

	query.SetParameters(named(utf8s(t, `[""]`), arrayOf(t, arrow.ListOf(arrow.FixedWidthTypes.Boolean), "[[true]]")))
	read = session.read(query.Execute(session.ctx))
	require.Equal(t, "utf8 list: |[true]", typeNames(read.schema)+": "+read.String())
}

func TestAQueryRunsOncePerParameterRow(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	query := session.prepare("SELECT generate_series(1, $1::int)")
	query.SetParameters(named(int64s(t, "[9, 2, 0, 1, 9]")).NewSlice(1, 4))
	require.Equal(t, "1\n2\n1", session.read(query.Execute(session.ctx)).String())

	query.SetRecordReader(readerOf(t, named(int64s(t, "[]"))))
	require.Zero(t, session.read(query.Execute(session.ctx)).count())
}

func TestManyParameterRowsArePipelinedAllOrNothing(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int CHECK (a <> 13), received timestamptz DEFAULT transaction_timestamp())")
	insert := session.prepare("INSERT INTO t (a) VALUES ($1)")
	// Enough rows that the replies alone would fill a socket that nobody read.
	many := named(int64s(t, "["+strings.Repeat("1,", 99_999)+"1]"))

	for last, want := range map[string]string{"[13]": "23514", "[2147483648]": "22003"} {
		insert.SetRecordReader(readerOf(t, many, named(int64s(t, last))))
		_, err := insert.ExecuteUpdate(session.ctx)
		requireStatus(t, err, codes.InvalidArgument, want)
	}
	dates := session.prepare("INSERT INTO t (received) VALUES ($1)")
	dates.SetParameters(named(arrayOf(t, &arrow.TimestampType{Unit: arrow.Second}, "[0, 9223372036854775807]")))
	_, err := dates.ExecuteUpdate(session.ctx)
	requireStatus(t, err, codes.InvalidArgument, "$1", "22008")
	require.Equal(t, "0", admin.text("SELECT count(*) FROM t"))

	insert.SetParameters(many)
	rows, err := insert.ExecuteUpdate(session.ctx)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(rows, "|1"), admin.text("SELECT count(*), count(DISTINCT received) FROM t"))
	require.EqualValues(t, 100_000, rows)
}

func TestAHandleOutlivesTransactionsAndTableChanges(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int)")
	transaction, err := session.BeginTransaction(session.ctx)
	require.NoError(t, err)
	insert, err := transaction.Prepare(session.ctx, "INSERT INTO t VALUES (1)")
	require.NoError(t, err)
	query := session.prepare("TABLE t")
	run := func() {
		rows, err := insert.ExecuteUpdate(session.ctx)
		require.NoError(t, err)
		require.EqualValues(t, 1, rows)
	}
	run()
	require.NoError(t, transaction.Rollback(session.ctx))
	run()
	session.exec("BEGIN")
	run()
	session.exec("ROLLBACK", "DISCARD ALL", "ALTER TABLE t ADD b int DEFAULT 2")
	require.Equal(t, "1|2", session.read(query.Execute(session.ctx)).String())
}

func TestAHandleKeepsItsPlanWhileThatIsRight(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	run := func(statement *flightsql.PreparedStatement) string {
		return session.read(statement.Execute(session.ctx)).String()
	}
	for _, ends := range [][2]string{{"SELECT 1", "SELECT 1"}, {"BEGIN", "COMMIT"}} {
		admin.exec("DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT '1'::text a")
		session.exec("DISCARD ALL")
		query, moment := session.prepare("SELECT * FROM t WHERE a = $1"),
			session.prepare("SELECT extract(epoch FROM timestamptz '1970-01-01')::int")
		query.SetParameters(named(utf8s(t, `["1"]`)))
		session.exec(ends[0])
		for range 8 {
			require.Equal(t, "1", run(query))
		}
		require.Equal(t, "8", session.text(`SELECT sum(generic_plans + custom_plans) FROM pg_prepared_statements
			WHERE statement LIKE 'SELECT * FROM t%'`))
		session.exec(ends[1])

		admin.exec("ALTER TABLE t ALTER a TYPE int USING a::int, ADD b int DEFAULT 2")
		session.exec(ends[0])
		require.Equal(t, "1|2", run(query))
		session.exec("DO 'BEGIN EXECUTE ''DEALLOCATE ALL''; END'")
		require.Equal(t, "1|2 0", run(query)+" "+run(moment))
		session.exec("SET timezone = 'Etc/GMT+1'")
		require.Equal(t, "3600", run(moment))
		session.exec(ends[1])
	}
	admin.exec("CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 'other' c")
	whole := session.prepare("TABLE t")
	require.Equal(t, "1|2", run(whole))
	session.query("SELECT set_config('search_path', 's', false)")
	require.Equal(t, "other", run(whole))
	require.NotContains(t, shared.log(), "must be parsed again")
}

func TestAKeptPlanLocksOnlyWhatItReads(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (); CREATE TABLE u AS SELECT 1 a; CREATE VIEW v AS TABLE u")
	session.exec("SET lock_timeout = '1s'")
	locks := session.prepare("SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass")
	throughView := session.prepare("SELECT (SELECT a FROM v)")
	admin.exec("BEGIN; LOCK t")
	for _, before := range []string{"SELECT 1", "BEGIN"} {
		session.exec(before)
		for range 2 {
			require.Equal(t, "1", session.read(locks.Execute(session.ctx)).String())
		}
	}
	session.exec("COMMIT")
	admin.exec("COMMIT")

	// A change to what the statement does read is still noticed inside a transaction.
	session.exec("BEGIN")
	admin.exec("DROP VIEW v; CREATE VIEW v AS SELECT 'changed' a")
	require.Equal(t, "changed", session.read(throughView.Execute(session.ctx)).String())
}

func TestTheClockIsReadAtEachExecution(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	for _, literal := range []string{
		"'now'::timestamptz", "'[2020-01-01,now)'::tstzrange", `'{"NOW"}'::timestamp[]`, "$a${[,now]}$a$::tsmultirange",
	} {
		statement := session.prepare("SELECT " + literal + "::text")
		run := func() string { return session.read(statement.Execute(session.ctx)).String() }
		require.NotEqual(t, run(), run(), literal)
	}
}

func TestAPlanMadeUnderSetLocalEndsWithItsTransaction(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	statement := session.prepare("SELECT cardinality(array_remove('{NULL}'::text[], NULL))")
	run := func() string { return session.read(statement.Execute(session.ctx)).String() }
	for _, end := range []string{"COMMIT", "ROLLBACK", "COMMIT AND CHAIN"} {
		session.exec("BEGIN", "SET LOCAL array_nulls = off")
		require.Equal(t, "1", run())
		session.exec(end)
		require.Equal(t, "0", run(), end)
	}
}
