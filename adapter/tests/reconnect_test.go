//go:build integration && linux

package tests

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// reconnect closes the client's connection, waits until its backend has gone, and returns the same
// client on a new connection.
func (c *client) reconnect(t *testing.T, admin admin) *client {
	t.Helper()
	require.NoError(t, c.Close())
	admin.await(t, flightBackends("true"), "0")
	return shared.dial(t, c.login).withContext(c.ctx)
}

func TestASessionOutlivesGRPCsIdleTimeout(t *testing.T) {
	t.Parallel()
	admin, first := scene(t)
	require.NoError(t, first.Close())
	role := admin.newRole("")
	admin.exec("CREATE SCHEMA s; GRANT USAGE ON SCHEMA s TO PUBLIC; CREATE TABLE t (a int); GRANT ALL ON t TO PUBLIC")
	session := shared.connect(t, login{
		database: first.login.database, options: []grpc.DialOption{grpc.WithIdleTimeout(2 * time.Second)},
	})
	require.Empty(t, session.setOptions(map[string]any{"schema": "s"}))
	// arrow-go leaves the stream of an update open, and a connection with one is never idle.
	for _, sql := range []string{
		"SET app.tenant = 'é'", "SET log_min_duration_statement = '1h'", "SET ROLE " + role,
		"PREPARE twice (int) AS SELECT 2 * $1",
	} {
		session.query(sql)
	}
	insert := session.prepare("INSERT INTO public.t VALUES (1)")

	// As under Python, there is a transaction that has only read.
	transaction := begin(session)
	session.query("SET work_mem = '7MB'")
	session.query("SET LOCAL lock_timeout = '9s'")
	require.Empty(t, session.text("TABLE public.t"))
	admin.await(t, flightBackends("true"), "0")

	const settings = `SELECT current_user, current_schema(), current_setting('app.tenant'), current_setting('work_mem'),
		current_setting('log_min_duration_statement'), current_setting('lock_timeout')`
	require.Equal(t, role+"|s|é|7MB|1h|9s", session.read(transaction.Execute(session.ctx, settings)).String())
	require.Equal(t, "42", session.text("EXECUTE twice (21)"))
	session.read(insert.Execute(session.ctx))
	require.Empty(t, admin.text("TABLE t"))
	require.NoError(t, transaction.Commit(session.ctx))
	require.Equal(t, "1", admin.text("TABLE t"))
	require.Equal(t, role+"|s|é|7MB|1h|0", session.text(settings))
}

func TestATransactionsModesAndItsRollbackSurviveAReconnect(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	session.exec("SET work_mem = '5MB'", "BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY", "RESET work_mem")
	session = session.reconnect(t, admin)
	const settings = `SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only'),
		current_setting('work_mem')`
	require.Equal(t, "serializable|on|4MB", session.text(settings))
	session.exec("ROLLBACK")
	require.Equal(t, "read committed|off|5MB", session.text(settings))
}

func TestALostTransactionComesBackFailed(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int)")
	for _, c := range []struct{ sql, loss string }{
		{"INSERT INTO t VALUES (1)", "had written"},
		{"NOTIFY somebody", "had written"},
		{"LOCK t IN SHARE MODE", "held locks"},
		{"SELECT pg_advisory_xact_lock(1)", "held locks"},
		{"DECLARE c CURSOR FOR SELECT 1", "had open cursors"},
		{"SAVEPOINT s", "had savepoints"},
		{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1", "had taken its snapshot"},
	} {
		session.exec("BEGIN", c.sql)
		session = session.reconnect(t, admin)
		session.refuses("INSERT INTO t VALUES (2)", codes.FailedPrecondition, c.loss)
		session.refuses("COMMIT", codes.FailedPrecondition, "rolled back", c.loss)
		require.Empty(t, session.text("TABLE t"))
	}
}

func TestTheNextCallSaysWhatElseWasLost(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	for sql, loss := range map[string]string{
		"CREATE TEMP TABLE own ()":                "temporary tables",
		"SELECT pg_advisory_lock(1)":              "advisory locks",
		"DECLARE c CURSOR WITH HOLD FOR SELECT 1": "cursors",
		"SELECT 1; PREPARE p AS SELECT 1":         `the statement "p"`,
	} {
		session.exec(sql)
		session = session.reconnect(t, admin)
		session.refuses("SELECT 1", codes.FailedPrecondition, "has lost: "+loss)
		require.Equal(t, "1", session.text("SELECT 1"))
	}
	session.exec("CREATE TEMP TABLE own ()", "DROP TABLE own")
	require.Equal(t, "1", session.reconnect(t, admin).text("SELECT 1"))
}

func TestASessionDoesNotContinueWithoutItsRoleOrItsLogin(t *testing.T) {
	t.Parallel()
	admin, first := scene(t)
	require.NoError(t, first.Close())
	tenant := admin.newRole("")
	for _, change := range []string{"REVOKE " + tenant + " FROM ", "ALTER ROLE "} {
		user := admin.newRole("LOGIN IN ROLE " + tenant)
		session := shared.connect(t, login{user: user, database: first.login.database})
		session.exec("SET ROLE " + tenant)
		session = session.reconnect(t, admin)
		if change == "ALTER ROLE " {
			user += " NOLOGIN"
		}
		admin.exec(change + user)
		_, err := session.try("SELECT 1")
		require.Error(t, err)
		session.refuses("SELECT 1", codes.Unauthenticated, "log in again")
	}
}

func TestAClientWithoutATokenIsToldOfALostTransactionOrRole(t *testing.T) {
	t.Parallel()
	admin, first := scene(t)
	require.NoError(t, first.Close())
	admin.exec("CREATE TABLE t (a int)")
	session := shared.connect(t, login{database: first.login.database, basicOnly: true})

	session.exec("BEGIN", "INSERT INTO t VALUES (-1)")
	session = session.reconnect(t, admin)
	session.refuses("INSERT INTO t VALUES (1)", codes.Aborted, "rolled back")
	require.Empty(t, session.text("TABLE t"))

	session.exec("SET ROLE " + admin.newRole(""))
	session = session.reconnect(t, admin)
	session.refuses("TABLE t", codes.Aborted, "SET ROLE")
	require.Equal(t, superuser, session.reconnect(t, admin).text("SELECT current_user"))
}
