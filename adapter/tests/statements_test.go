//go:build integration && linux

package tests

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func TestEveryKindOfStatementOnTheQueryPath(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	for _, step := range [][2]string{
		{"CREATE TABLE t (a int);", ""},
		{"", ""},
		{"-- nothing", ""},
		{"INSERT INTO t VALUES (1), (2) RETURNING a * 10", "10\n20"},
		{"WITH gone AS (DELETE FROM t WHERE a = 2 RETURNING a) SELECT -a FROM gone", "-2"},
		{"SELECT * FROM t WHERE false", ""},
		{"SHOW arrow_flight_sql.session_timeout", "-1"},
		{"EXPLAIN (COSTS OFF) TABLE t", "Seq Scan on t"},
		{"PREPARE p (int) AS INSERT INTO t VALUES ($1) RETURNING a", ""},
		{"EXECUTE p (3)", "3"},
		{"DECLARE c CURSOR WITH HOLD FOR TABLE t", ""},
		{"FETCH 1 FROM c", "1"},
		{"FETCH ALL FROM c", "3"},
		{"FETCH ALL FROM c", ""},
		{"CREATE PROCEDURE twice(INOUT n int) LANGUAGE plpgsql AS 'BEGIN PERFORM * FROM t; COMMIT; n := 2 * n; END'", ""},
		{"CALL twice(4)", "8"},
		{"CREATE TABLE copied AS TABLE t", ""},
		{"CREATE RULE echo AS ON INSERT TO copied DO INSTEAD INSERT INTO t VALUES (NEW.a + 1) RETURNING t.a", ""},
		{"INSERT INTO copied VALUES (8) RETURNING a", "9"},
		{"DO 'BEGIN RAISE NOTICE ''aside''; END'", ""},
		{"VACUUM t", ""},
		{"DISCARD ALL", ""},
		{"SELECT sum(a) FROM t;", "13"},
	} {
		require.Equal(t, step[1], session.text(step[0]), step[0])
	}
}

func TestRowsOfInnerQueriesStayOutOfTheResult(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(`CREATE TABLE t AS SELECT generate_series(1, 3) a;
		CREATE FUNCTION folded() RETURNS int8 IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
		CREATE FUNCTION listed() RETURNS SETOF int VOLATILE LANGUAGE sql AS 'TABLE t';
		CREATE FUNCTION later() RETURNS trigger LANGUAGE plpgsql AS
			'DECLARE r record; BEGIN FOR r IN TABLE t LOOP END LOOP; RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER later AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION later()`)
	require.Equal(t, "3", session.text("SELECT folded()"))
	require.Equal(t, "6", session.text("SELECT sum(v) FROM listed() v"))
	require.Equal(t, "7", session.text("INSERT INTO t VALUES (7) RETURNING a"))
}

func TestParallelPlan(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t AS SELECT generate_series(1, 50000) a")
	session.exec("SET parallel_setup_cost = 0", "SET parallel_tuple_cost = 0", "SET min_parallel_table_scan_size = 0")
	require.Contains(t, session.text("EXPLAIN TABLE t"), "Gather")
	require.EqualValues(t, 50000, session.query("TABLE t").count())
}

func TestUpdatesCountTheirRows(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	for _, step := range []struct {
		sql  string
		rows int64
	}{
		{"CREATE TABLE t (a int)", 0},
		{"INSERT INTO t SELECT generate_series(1, 5)", 5},
		{"UPDATE t SET a = -a WHERE a < 3 RETURNING a", 2},
		{"DELETE FROM t", 5},
	} {
		rows, err := session.ExecuteUpdate(session.ctx, step.sql)
		require.NoError(t, err)
		require.Equal(t, step.rows, rows, step.sql)
	}
}

func TestEffectsHappenOnce(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int)")
	for fetches := range 3 {
		info, err := session.Execute(session.ctx, "INSERT INTO t VALUES (1)")
		for range fetches {
			require.Zero(t, session.read(info, err).count())
		}
	}
	require.Equal(t, "3", admin.text("SELECT count(*) FROM t"))

	schema, err := session.GetExecuteSchema(session.ctx, "INSERT INTO t VALUES (2) RETURNING a AS returned")
	require.NoError(t, err)
	parsed, err := flight.DeserializeSchema(schema.Schema, memory.DefaultAllocator)
	require.NoError(t, err)
	require.Equal(t, "returned", parsed.Field(0).Name)

	info, err := session.Execute(session.ctx, "INSERT INTO t VALUES (2) RETURNING a")
	require.Equal(t, "2", session.read(info, err).String())
	_, err = session.fetch(info, nil)
	requireStatus(t, err, codes.NotFound)
	require.Equal(t, "4", admin.text("SELECT count(*) FROM t"))
}

func TestTicketsCanBeFetchedInAnyOrder(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	first, err := session.Execute(session.ctx, "SELECT 1")
	require.NoError(t, err)
	require.Equal(t, "two", session.text("SELECT 'two'"))
	require.Equal(t, "1", session.read(first, nil).String())
}

func TestErrorsSayWhatHappenedAndSpareTheSession(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(
		"CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent INITIALLY DEFERRED)",
	)
	session.refuses("SELEC", codes.InvalidArgument, "42601", "syntax error")
	session.refuses("SELECT 1; SELECT 2", codes.InvalidArgument, "multiple commands")
	session.refuses("SELECT '\x00'", codes.InvalidArgument, "NUL")
	session.refuses("SELECT $1", codes.InvalidArgument, "1 parameters")
	session.refuses("TABLE nowhere", codes.NotFound, "42P01")
	session.refuses(
		"DO $$BEGIN RAISE 'what' USING DETAIL = 'why', HINT = 'how'; END$$",
		codes.InvalidArgument,
		"P0001",
		"what",
		"why",
		"how",
	)
	session.refuses("SELECT repeat('é', 100000)::int", codes.InvalidArgument, "22P02")
	session.refuses("COPY parent TO STDOUT", codes.InvalidArgument, "bulk ingest")
	session.refuses("COPY parent FROM STDIN", codes.InvalidArgument, "bulk ingest")

	// The row is made before the commit fails, and must not be shown.
	read, err := session.try("INSERT INTO child VALUES (1) RETURNING id")
	requireStatus(t, err, codes.InvalidArgument, "23503")
	require.Zero(t, read.count())

	read, err = session.try("SELECT 1 / (500000 - i) FROM generate_series(1, 500000) i")
	requireStatus(t, err, codes.InvalidArgument, "22012")
	require.Positive(t, read.count())
	require.Equal(t, "1", session.text("SELECT 1"))
}

func TestWhatIsLeftOutAnswersUnimplemented(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	_, err := session.ExecuteSubstrait(session.ctx, flightsql.SubstraitPlan{})
	requireStatus(t, err, codes.Unimplemented)
	_, err = session.ExecutePoll(session.ctx, "SELECT 1", nil)
	requireStatus(t, err, codes.Unimplemented)
	exchange, err := session.Client.Client.DoExchange(session.ctx)
	require.NoError(t, err)
	_, err = exchange.Recv()
	requireStatus(t, err, codes.Unimplemented)
}

func TestCancelFlightInfo(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	info := session.issue("SELECT 1")
	require.Equal(t, flight.CancelStatusCancelled, session.cancel(info))
	_, err := session.fetch(info, nil)
	requireStatus(t, err, codes.NotFound)

	info = session.issue(stuck)
	reader, err := session.DoGet(session.ctx, info.Endpoint[0].Ticket)
	require.NoError(t, err)
	require.Equal(t, flight.CancelStatusCancelled, session.cancel(info))
	requireStatus(t, drain(reader), codes.Canceled)
	require.Equal(t, "1", session.text("SELECT 1"))
}

func TestWhatPostgreSQLDoesNotSupportIsTheCallersMistake(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	const unsupported = "SELECT count(*) FROM pg_class FOR UPDATE"
	session.refuses(unsupported, codes.InvalidArgument, "0A000")
	for _, sql := range []string{unsupported, "COPY pg_class TO STDOUT"} {
		_, err := session.Prepare(session.ctx, sql)
		requireStatus(t, err, codes.InvalidArgument, "0A000")
	}
}
