//go:build integration && linux

package tests

import (
	"context"
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// writers each add one row to t, and return rows.
var writers = []string{
	"INSERT INTO t VALUES (1) RETURNING id",
	"WITH added AS (INSERT INTO t VALUES (1) RETURNING id) TABLE added",
	"SELECT add_row()",
	"TABLE adds_row",
	"SELECT (SELECT add_row()) FROM generate_series(1, 300000)",
	"SELECT claims_to_be_stable()",
	"CALL add_and_tell(0)",
	"EXPLAIN ANALYZE INSERT INTO t VALUES (1)",
	"EXPLAIN ANALYZE TABLE adds_row",
	"EXECUTE adder",
	"EXECUTE echo (add_row())",
	"SELECT adding(1)",
}

// lateWriters add their row only after many batches, and so after the acknowledgement. None of them
// shows a volatile function.
func lateWriters() (statements []string) {
	for _, write := range []string{
		"claims_to_be_stable()", "by_default()", "i::checked", "(SELECT adding(i * n) FROM (VALUES (1)) v (n))",
		"(('(' || i || ')')::wrapped).field",
	} {
		statements = append(statements, fmt.Sprintf(
			"SELECT repeat('x', 10000), CASE i WHEN 3000 THEN %s END FROM generate_series(1, 3000) i", write))
	}
	return statements
}

func writersScene(t *testing.T) (admin, *client) {
	admin, session := scene(t)
	admin.exec(`CREATE TABLE t (id int);
		CREATE FUNCTION add_row() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (1) RETURNING id';
		CREATE FUNCTION claims_to_be_stable() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN add_row(); END';
		CREATE VIEW adds_row AS SELECT add_row();
		CREATE PROCEDURE add_and_tell(INOUT n int) LANGUAGE plpgsql AS 'BEGIN n := add_row(); END';
		CREATE FUNCTION after_gate(n int) RETURNS int LANGUAGE plpgsql AS
			'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN add_row() / n; END';
		CREATE FUNCTION by_default(n int DEFAULT add_row()) RETURNS int IMMUTABLE PARALLEL SAFE RETURN n;
		CREATE FUNCTION add_step(int, int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN add_row(); END';
		CREATE AGGREGATE adding(int) (SFUNC = add_step, STYPE = int);
		CREATE DOMAIN checked AS int CHECK (add_row() = 1);
		CREATE TYPE wrapped AS (field checked)`)
	session.exec("PREPARE adder AS SELECT add_row()", "PREPARE echo (int) AS SELECT $1")
	return admin, session
}

func (c *client) issue(sql string) *flight.FlightInfo {
	c.t.Helper()
	info, err := c.Execute(c.ctx, sql)
	require.NoError(c.t, err, sql)
	return info
}

func (c *client) cancel(info *flight.FlightInfo) flight.CancelStatus {
	c.t.Helper()
	outcome, err := c.CancelFlightInfo(c.ctx, &flight.CancelFlightInfoRequest{Info: info})
	require.NoError(c.t, err)
	return outcome.Status
}

// abandon reads one batch, and hangs up.
func (c *client) abandon(sql string) {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	c.open(ctx, sql)
}

func TestAWriteTakesEffectOnceHoweverItIsRead(t *testing.T) {
	t.Parallel()
	admin, session := writersScene(t)
	stored := 0
	for _, sql := range writers {
		for name, run := range map[string]func(string){
			"unread":    func(sql string) { session.issue(sql) },
			"half read": session.abandon,
			"read":      func(sql string) { session.query(sql) },
		} {
			run(sql)
			transaction := begin(session)
			run(sql)
			require.NoError(t, transaction.Commit(session.ctx))
			stored += 2
			require.Equal(t, strconv.Itoa(stored), admin.text("SELECT count(*) FROM t"), "%s, %s", sql, name)
		}
	}
}

func TestAStatementThatMayWriteRunsToItsEndWithoutAReader(t *testing.T) {
	t.Parallel()
	admin, session := writersScene(t)
	for count, sql := range lateWriters() {
		transaction := begin(session)
		session.abandon(sql)
		require.NoError(t, transaction.Commit(session.ctx))
		require.Equal(t, strconv.Itoa(count+1), admin.text("SELECT count(*) FROM t"), sql)
	}
}

func TestExecuteWaitsAndTellsTheTrueOutcome(t *testing.T) {
	t.Parallel()
	admin, session := writersScene(t)
	for sql, want := range map[string]codes.Code{
		"SELECT after_gate(0)": codes.InvalidArgument, "SELECT pg_advisory_xact_lock(1)": codes.OK,
	} {
		admin.exec("SELECT pg_advisory_lock(1)")
		outcome := make(chan error, 1)
		go func() {
			_, err := session.Execute(session.ctx, sql)
			outcome <- err
		}()
		admin.await(t, flightBackends("wait_event = 'advisory' AND now() - query_start > '1.2 s'"), "1")
		require.Empty(t, outcome, sql)
		admin.exec("SELECT pg_advisory_unlock(1)")
		require.Equal(t, want, status.Code(<-outcome), sql)
	}
}

func TestAFailedCheckKeepsItsTransactionFromCommitting(t *testing.T) {
	t.Parallel()
	admin, session := writersScene(t)
	admin.exec("CREATE FUNCTION assert_ok() RETURNS int STABLE LANGUAGE plpgsql AS $$BEGIN RAISE 'bad row'; END$$")
	transaction := begin(session)
	session.exec("INSERT INTO t VALUES (1)")
	_, err := session.Execute(session.ctx, "SELECT assert_ok()")
	requireStatus(t, err, codes.InvalidArgument, "bad row")
	requireStatus(t, transaction.Commit(session.ctx), codes.FailedPrecondition, "bad row")
	require.Empty(t, admin.text("TABLE t"))
}

func TestAWriteThatOnlyTheCommandIdShowsIsNotAcknowledgedEarly(t *testing.T) {
	t.Parallel()
	_, session := writersScene(t)
	session.exec("BEGIN", "INSERT INTO t VALUES (1)")
	info := session.issue("SELECT (SELECT lo_create(0)), generate_series(1, 300000)")
	require.EqualValues(t, 300000, info.TotalRecords)
}

func TestAWriteWhoseResultIsOverTheSpoolLimitChangesNothing(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t AS SELECT generate_series(1, 1000) id")
	session.exec("SET arrow_flight_sql.spool_limit = '1MB'")
	_, err := session.Execute(session.ctx, "UPDATE t SET id = -id RETURNING repeat('x', 2000)")
	requireStatus(t, err, codes.ResourceExhausted, "spool_limit")
	require.Equal(t, "1", admin.text("SELECT min(id) FROM t"))
}

func TestOnAFullDiskAWriteSaysWhetherItTookEffect(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	admin, session := server.admin(t, "postgres"), server.connect(t, login{})
	// A file in the place of the directory refuses every write, as a full disk does.
	require.NoError(t, server.write("data/base/pgsql_tmp", ""))
	for _, rows := range []int{2200, manyRows} {
		admin.exec(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT generate_series(1, %d) id", rows))
		info, err := session.Execute(session.ctx, "UPDATE t SET id = -id RETURNING repeat('x', 2000)")
		require.Equal(t, err == nil, admin.text("SELECT max(id) < 0 FROM t") == "t", err)
		if err == nil {
			_, err = session.fetch(info, nil)
			require.ErrorContains(t, err, "took effect")
		}
		requireStatus(t, err, codes.ResourceExhausted, "could not spill")
	}
}

func TestAScriptsErrorsAndEffectsAgree(t *testing.T) {
	t.Parallel()
	admin, session := writersScene(t)
	_, err := session.ExecuteUpdate(session.ctx, "SET client_encoding = 'LATIN1'; INSERT INTO t VALUES (1)")
	requireStatus(t, err, codes.InvalidArgument, "UTF8")
	for _, start := range []string{"BEGIN", "BEGIN; SAVEPOINT s"} {
		session.exec(start)
		session.refuses("SELECT 1 / 0", codes.InvalidArgument)
		_, err = session.ExecuteUpdate(session.ctx, "COMMIT; INSERT INTO t VALUES (1)")
		requireStatus(t, err, codes.FailedPrecondition, "rolled back")
		require.Empty(t, session.text("TABLE t"))
	}
	require.Empty(t, admin.text("TABLE t"))
}

func TestASmartShutdownWaitsForAnAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	admin := server.admin(t, "postgres")
	admin.exec(`CREATE TABLE t (a int); CREATE FUNCTION late(i int) RETURNS void LANGUAGE sql AS
		'SELECT pg_sleep(9 * i); INSERT INTO t SELECT i WHERE i = 1'`)
	admin.close()
	// The sleep outlasts the time that a fast shutdown gives the gateway.
	server.connect(t, login{}).issue(
		"SELECT repeat('x', 200000), CASE i WHEN 1 THEN late(i)::text END FROM generate_series(0, 1) i")
	require.NoError(t, server.stop(syscall.SIGTERM))
	require.NoError(t, server.start())
	require.Equal(t, "1", server.admin(t, "postgres").text("TABLE t"))
}

func TestNoRowOfAWriteIsSeenBeforeItHasSucceeded(t *testing.T) {
	t.Parallel()
	admin, session := writersScene(t)
	admin.exec("CREATE TABLE wide AS SELECT g, repeat('x', 100) FROM generate_series(1, 100000) g")
	for _, sql := range []string{
		"UPDATE wide SET g = -g RETURNING *, 1 / (g + 100000)",
		"SELECT (SELECT add_row()), *, 1 / (g - 100000) FROM wide",
	} {
		read, err := session.try(sql)
		requireStatus(t, err, codes.InvalidArgument, "22012")
		require.Zero(t, read.count(), sql)
	}
	session.abandon("UPDATE wide SET g = -g RETURNING *")
	require.Equal(t, "100000", admin.text("SELECT count(*) FROM wide WHERE g < 0"))
}

func TestTheQueryPathCountsChangedRows(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	session.exec("CREATE TABLE t (a int)")
	require.EqualValues(t, 5, session.issue("INSERT INTO t SELECT generate_series(1, 5)").TotalRecords)
	require.EqualValues(t, 2, session.issue("UPDATE t SET a = -a WHERE a < 3 RETURNING a").TotalRecords)
	require.EqualValues(t, 0, session.issue("DELETE FROM t WHERE false").TotalRecords)
	require.EqualValues(t, 5, session.issue("TABLE t").TotalRecords)
	require.EqualValues(t, -1, session.issue(endless).TotalRecords)
}

func TestAWriteAfterTheAcknowledgement(t *testing.T) {
	t.Parallel()
	behindGate := func(t *testing.T, divisor int, before ...string) (admin, *client, *flight.FlightInfo) {
		admin, session := writersScene(t)
		admin.exec("SELECT pg_advisory_lock(1)")
		session.exec(before...)
		return admin, session, session.issue(fmt.Sprintf(
			"SELECT repeat('x', 200000), CASE i WHEN 2 THEN after_gate(%d) END FROM generate_series(1, 2) i", divisor))
	}
	const openGate = "SELECT pg_advisory_unlock(1)"
	for name, check := range map[string]func(*testing.T){
		"fails, and the next call says so": func(t *testing.T) {
			admin, session, _ := behindGate(t, 0)
			admin.exec(openGate)
			session.refuses("INSERT INTO t VALUES (2)", codes.InvalidArgument, "earlier failure", "22012")
			require.Empty(t, session.text("TABLE t"))
		},
		"fails, and both its reader and the next call are told": func(t *testing.T) {
			admin, session, info := behindGate(t, 0)
			admin.exec(openGate)
			_, err := session.fetch(info, nil)
			requireStatus(t, err, codes.InvalidArgument, "22012")
			session.refuses("SELECT 1", codes.InvalidArgument, "earlier failure", "22012")
			require.Empty(t, session.text("TABLE t"))
		},
		"fails, and the commit says so": func(t *testing.T) {
			admin, session, _ := behindGate(t, 0, "BEGIN")
			admin.exec(openGate)
			session.refuses("COMMIT", codes.FailedPrecondition, "rolled back", "22012")
		},
		"fails, and closing the session says so": func(t *testing.T) {
			admin, session, _ := behindGate(t, 0)
			admin.exec(openGate)
			_, err := session.CloseSession(session.ctx, &flight.CloseSessionRequest{})
			requireStatus(t, err, codes.InvalidArgument, "22012")
		},
		"outlives its client": func(t *testing.T) {
			admin, session, _ := behindGate(t, 1)
			require.NoError(t, session.Close())
			admin.exec("SELECT pg_sleep(0.6)", openGate) // longer than a backend takes to notice a closed socket
			admin.await(t, "TABLE t", "1")
			admin.await(t, flightBackends("true"), "0")
		},
		"is cancelled": func(t *testing.T) {
			admin, session, info := behindGate(t, 1)
			require.Equal(t, flight.CancelStatusCancelled, session.cancel(info))
			admin.exec(openGate)
			require.Empty(t, session.text("TABLE t"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t)
		})
	}
}

func TestCancellingAFinishedWriteSaysThatItIsTooLate(t *testing.T) {
	t.Parallel()
	_, session := writersScene(t)
	info := session.issue(writers[0])
	require.Equal(t, flight.CancelStatusNotCancellable, session.cancel(info))
	require.Equal(t, "1", session.read(info, nil).String())
}

func TestAReadThroughAVolatileFunctionStillStreams(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE FUNCTION same(n int8) RETURNS int8 LANGUAGE plpgsql AS 'BEGIN RETURN n; END'")
	info := session.issue("SELECT same(generate_series(1, 9000000000000000000))")
	reader, err := session.DoGet(session.ctx, info.Endpoint[0].Ticket)
	require.NoError(t, err)
	require.True(t, reader.Next())
	require.Equal(t, flight.CancelStatusCancelled, session.cancel(info))
	requireStatus(t, drain(reader), codes.Canceled)
	require.Equal(t, "1", session.text("SELECT 1"))
}

func TestUnreadWritesNeverUseUpTheTickets(t *testing.T) {
	t.Parallel()
	admin, session := writersScene(t)
	for range 1100 {
		session.issue(writers[0])
	}
	require.Equal(t, "1100", admin.text("SELECT count(*) FROM t"))
}
