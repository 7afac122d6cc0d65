//go:build integration && linux

package tests

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

const sleeping = "SELECT pg_sleep(600)"

func TestInterruptedQueries(t *testing.T) {
	t.Parallel()
	type interruption struct {
		do func(admin, *client, context.CancelFunc)
		// code is the client's error; with OK, any error will do.
		code     codes.Code
		survives bool
	}
	signal := func(function string) func(admin, *client, context.CancelFunc) {
		return func(a admin, _ *client, _ context.CancelFunc) {
			a.exec("SELECT " + function + "(pid) FROM " + flightActivity)
		}
	}
	for name, how := range map[string]interruption{
		"cancel":               {func(_ admin, _ *client, cancel context.CancelFunc) { cancel() }, codes.Canceled, true},
		"vanish":               {func(_ admin, c *client, _ context.CancelFunc) { _ = c.Close() }, codes.OK, false},
		"statement_timeout":    {func(admin, *client, context.CancelFunc) {}, codes.Canceled, true},
		"pg_cancel_backend":    {signal("pg_cancel_backend"), codes.Canceled, true},
		"pg_terminate_backend": {signal("pg_terminate_backend"), codes.Unavailable, false},
	} {
		for when, sql := range map[string]string{"before rows": sleeping, "in mid-stream": endless} {
			t.Run(name+" "+when, func(t *testing.T) {
				admin, session := scene(t)
				session.exec("CREATE TABLE t (a int)", "BEGIN", "INSERT INTO t VALUES (1)")
				if name == "statement_timeout" {
					session.exec("SET LOCAL statement_timeout = '1s'")
				}
				ctx, cancel := context.WithCancel(session.ctx)
				defer cancel()
				if sql == endless {
					reader := session.open(ctx, sql)
					how.do(admin, session, cancel)
					requireFailure(t, drain(reader), how.code)
				} else {
					done := session.withContext(ctx).background(sql)
					eventually(t, "the query runs", func() bool {
						return len(done) > 0 || admin.text(flightBackends("wait_event = 'PgSleep'")) == "1"
					})
					how.do(admin, session, cancel)
					requireFailure(t, <-done, how.code)
				}

				if name == "cancel" && sql == endless {
					// A reader that goes away ends the read, and nothing else.
					session.exec("COMMIT")
					require.Equal(t, "1", admin.text("TABLE t"))
					return
				}
				admin.await(t, "SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass", "0")
				if how.survives {
					session.refuses("COMMIT", codes.FailedPrecondition, "rolled back")
					require.Empty(t, session.text("TABLE t"))
				} else {
					admin.await(t, flightBackends("true"), "0")
				}
				require.Empty(t, admin.table("TABLE t"))
			})
		}
	}
}

func requireFailure(t *testing.T, err error, code codes.Code) {
	t.Helper()
	require.Error(t, err)
	if code != codes.OK {
		requireStatus(t, err, code)
	}
}

func TestATerminatedIdleBackendIsReported(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	session := shared.connect(t, login{database: admin.Config().Database, basicOnly: true})
	session.exec("BEGIN")
	admin.exec("SELECT pg_terminate_backend(" + session.text("SELECT pg_backend_pid()") + ", 10000)")
	session.refuses("COMMIT", codes.Unavailable, "57P01")
	// A client that retries on Unavailable must not land in a new session unawares.
	session.refuses("COMMIT", codes.Aborted, "rolled back")
	require.Equal(t, "1", session.text("SELECT 1"))
}

func TestAStalledClientLosesItsLocks(t *testing.T) {
	t.Parallel()
	server := startCluster(t, "arrow_flight_sql.stall_timeout = 1")
	admin := server.admin(t, "postgres")
	admin.exec("CREATE TABLE t AS SELECT 1 a")
	const locks = "SELECT count(*) > 0 FROM pg_locks WHERE relation = 't'::regclass"

	reading := server.connect(t, login{})
	reader := reading.open(reading.ctx, "SELECT repeat('x', 2000), generate_series(1, 30000) FROM t")
	admin.await(t, locks, "f")
	require.EqualValues(t, 30000, countRest(t, reader))

	writing := server.connect(t, login{})
	_, err := writing.ExecuteIngest(writing.ctx, generated(named(int64s(t, "[2]")), func(sent int) (bool, error) {
		if sent == 1 {
			admin.await(t, locks, "t")
			admin.await(t, locks, "f")
		}
		return sent == 0, nil
	}), &flightsql.ExecuteIngestOpts{Table: "t", TableDefinitionOptions: appendOnly})
	requireStatus(t, err, codes.Aborted, "stall_timeout")
	server.awaitLog(t, "sent nothing for arrow_flight_sql.stall_timeout")
	require.Equal(t, "1", writing.text("TABLE t"))

	// This one has no call open, so only the keepalive can find it out.
	var silent atomic.Bool
	idle := (&cluster{flightPort: relay(t, server.flightAddress(), &silent)}).connect(t, login{})
	idle.exec("BEGIN", "LOCK t")
	require.Equal(t, "t", admin.text(locks))
	silent.Store(true)
	admin.await(t, locks, "f")
	server.awaitLog(t, "answered no keepalive")
}

// relay forwards one connection until silent is set, and from then on swallows what both sides send.
func relay(t *testing.T, target string, silent *atomic.Bool) (port int) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = listener.Close(), server.Close() })
	go func() {
		if client, err := listener.Accept(); err == nil {
			go func() { _, _ = io.Copy(muffler{server, silent}, client) }()
			_, _ = io.Copy(muffler{client, silent}, server)
			_ = client.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

type muffler struct {
	to     io.Writer
	silent *atomic.Bool
}

func (m muffler) Write(data []byte) (int, error) {
	if m.silent.Load() {
		return len(data), nil
	}
	return m.to.Write(data)
}
