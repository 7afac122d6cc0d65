//go:build integration && linux

package tests

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

type optionErrors = map[string]*flight.SetSessionOptionsResultError

func (c *client) setOptions(options map[string]any) optionErrors {
	c.t.Helper()
	values, err := flight.NewSessionOptionValues(options)
	require.NoError(c.t, err)
	outcome, err := c.SetSessionOptions(c.ctx, &flight.SetSessionOptionsRequest{SessionOptions: values})
	require.NoError(c.t, err)
	return outcome.Errors
}

func (c *client) option(name string) string {
	c.t.Helper()
	options, err := c.GetSessionOptions(c.ctx, &flight.GetSessionOptionsRequest{})
	require.NoError(c.t, err)
	return options.SessionOptions[name].GetStringValue()
}

func TestSessionOptions(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	database := admin.Config().Database
	admin.exec(`CREATE SCHEMA "My, Schema"`)
	session := shared.connect(t, login{})
	require.Equal(t, "postgres", session.option("catalog"))

	require.Empty(t, session.setOptions(map[string]any{"work_mem": "7MB", "arrow_flight_sql.uuid_as_text": true}))
	require.Empty(t, session.setOptions(map[string]any{"catalog": database, "schema": "My, Schema"}))
	require.Equal(
		t,
		database+"|My, Schema|7MB",
		session.text("SELECT current_database(), current_schema(), current_setting('work_mem')"),
	)
	require.Equal(t, "on 7MB", session.option("arrow_flight_sql.uuid_as_text")+" "+session.option("work_mem"))
	require.Empty(t, session.setOptions(map[string]any{"work_mem": nil}))
	require.Equal(t, "4MB", session.text("SHOW work_mem"))

	session.exec("BEGIN")
	refused := session.setOptions(
		map[string]any{"no_such": "1", "work_mem": "lots", "catalog": "postgres", "shared_buffers": "1GB"},
	)
	require.Equal(t, flight.SetSessionOptionsResultErrorInvalidName, refused["no_such"].GetValue())
	require.Equal(t, flight.SetSessionOptionsResultErrorInvalidValue, refused["work_mem"].GetValue())
	require.Equal(t, flight.SetSessionOptionsResultErrorInvalidValue, refused["catalog"].GetValue())
	require.Equal(t, flight.SetSessionOptionsResultErrorError, refused["shared_buffers"].GetValue())
	session.exec("COMMIT")

	require.Contains(t, session.setOptions(map[string]any{"catalog": "nowhere"}), "catalog")
	require.Equal(t, database, session.option("catalog"))
	admin.await(t, flightBackends("true"), "2")
}

func TestOptionsOutliveRollbacks(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE SCHEMA s2; CREATE TABLE t (a int UNIQUE INITIALLY DEFERRED)")
	for _, undo := range [][]string{
		{"ROLLBACK"}, {"ROLLBACK TO s"}, {"SELECT 1 / 0", "COMMIT"}, {"INSERT INTO public.t VALUES (1), (1)", "COMMIT"},
	} {
		session.exec("RESET search_path", "BEGIN", "SAVEPOINT s")
		require.Empty(t, session.setOptions(map[string]any{"schema": "s2"}))
		for _, sql := range undo {
			_, _ = session.ExecuteUpdate(session.ctx, sql) // some are meant to fail
		}
		require.Equal(t, "s2", session.text("SELECT current_schema()"), undo)
		session.exec("ROLLBACK")
		require.Equal(t, "s2", session.option("schema"), undo)
	}
}

func TestAnOptionIsSetAgainOnlyIfARollbackUndidIt(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(`CREATE SCHEMA a; CREATE TABLE a.t AS SELECT 1 n; CREATE SCHEMA b; CREATE TABLE b.t AS SELECT 1 n`)
	session.exec("BEGIN")
	require.Empty(t, session.setOptions(map[string]any{"schema": "a"}))
	session.exec("SET search_path = b", "SAVEPOINT s", "ROLLBACK TO s")
	// Finding the placeholder takes a trial parse, which rolls back to a savepoint too.
	deletion := session.prepare("DELETE FROM t WHERE n = ?")
	deletion.SetParameters(named(int64s(t, "[1]")))
	_, err := deletion.ExecuteUpdate(session.ctx)
	require.NoError(t, err)
	session.exec("COMMIT")
	require.Equal(t, "1|0", admin.text("SELECT (SELECT count(*) FROM a.t), (SELECT count(*) FROM b.t)"))
}

func TestATransactionsModeIsNoSessionOption(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	session.exec("BEGIN")
	require.Contains(t, session.setOptions(map[string]any{"transaction_read_only": true}), "transaction_read_only")
	require.Empty(t, session.setOptions(map[string]any{"default_transaction_read_only": true}))
	session.exec("COMMIT")
	session.refuses("CREATE TABLE t ()", codes.FailedPrecondition, "read-only")
}

func TestJDBCsDatabaseHeaderNamesTheDatabase(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	session := shared.dial(t, login{})
	session = session.withContext(metadata.AppendToOutgoingContext(session.ctx, "database", admin.Config().Database))
	require.NoError(t, session.logIn())
	require.Equal(t, admin.Config().Database, session.text("SELECT current_database()"))
}

func TestAHandleFromBeforeACatalogChangeCanBeClosed(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	statement := session.prepare("SELECT 1")
	require.Empty(t, session.setOptions(map[string]any{"catalog": "postgres"}))
	require.NoError(t, statement.Close(session.ctx))
}

func TestCloseSessionRollsBackAndKillsTheToken(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	session.exec("BEGIN", "CREATE TABLE t ()")
	closed, err := session.CloseSession(session.ctx, &flight.CloseSessionRequest{})
	require.NoError(t, err)
	require.Equal(t, flight.CloseSessionResultClosed, closed.Status)
	session.refuses("SELECT 1", codes.Unauthenticated)
	admin.await(t, flightBackends("true"), "0")
	require.Equal(t, "t", admin.text("SELECT to_regclass('t') IS NULL"))
}

func TestASessionKeepsItsBackendUntilItsLastConnectionCloses(t *testing.T) {
	t.Parallel()
	admin, first := scene(t)
	second := shared.dial(t, login{}).withContext(first.ctx)
	pid := first.text("SELECT pg_backend_pid()")
	require.Equal(t, pid, second.text("SELECT pg_backend_pid()"))
	require.NoError(t, first.Close())
	require.Equal(t, pid, second.text("SELECT pg_backend_pid()"))
	require.NoError(t, second.Close())
	admin.await(t, flightBackends("true"), "0")
}

func TestBasicOnEveryCallIsOneSession(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	as := login{database: admin.Config().Database, basicOnly: true}
	session := shared.connect(t, as)
	pid := session.text("SELECT pg_backend_pid()")
	require.Equal(t, pid, session.text("SELECT pg_backend_pid()"))
	require.NotEqual(t, pid, shared.connect(t, as).text("SELECT pg_backend_pid()"))

	// On the same connection, other credentials never get that session.
	intruder := &client{t, session.Client, t.Context(), login{password: new("wrong"), basicOnly: true}}
	requireStatus(t, intruder.logIn(), codes.Unauthenticated)
	elsewhere := &client{t, session.Client, t.Context(), login{basicOnly: true}}
	require.NoError(t, elsewhere.logIn())
	require.Equal(t, "postgres", elsewhere.text("SELECT current_database()"))
	require.Equal(t, pid, session.text("SELECT pg_backend_pid()"))
}

func TestADatabaseHeaderAfterTheHandshakeIsNotIgnored(t *testing.T) {
	t.Parallel()
	session := shared.connect(t, login{})
	session.withContext(metadata.AppendToOutgoingContext(session.ctx, "x-flight-sql-database", "template1")).
		refuses("SELECT 1", codes.InvalidArgument, "with the handshake")
}

func TestIdleSessionsEnd(t *testing.T) {
	t.Parallel()
	admin, withToken := scene(t)
	withPassword := shared.connect(t, login{database: withToken.login.database, basicOnly: true})
	for _, session := range []*client{withToken, withPassword} {
		session.exec("BEGIN; SET arrow_flight_sql.session_timeout = 1")
	}
	admin.await(t, flightBackends("true"), "0")
	shared.awaitLog(t, "idle for longer than arrow_flight_sql.session_timeout")
	withToken.refuses("COMMIT", codes.Unauthenticated, "rolled back", "session_timeout")
	withPassword.refuses("COMMIT", codes.Aborted, "rolled back", "session_timeout")
	require.Equal(t, "1", withPassword.text("SELECT 1"))
}
