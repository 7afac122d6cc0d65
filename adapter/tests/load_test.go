//go:build integration && linux

package tests

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
)

// trustingCluster spares a test that logs in very often the cost of hashing passwords.
func trustingCluster(t *testing.T, settings ...string) *cluster {
	t.Helper()
	server := startCluster(t, settings...)
	server.setHBA(t, "host all all 127.0.0.0/8 trust")
	return server
}

// instrumented reports whether the server runs under a sanitizer or the race detector, whose own
// memory and slowness would otherwise be charged to the adapter.
func instrumented() bool { return raceDetector || os.Getenv("ARROW_FLIGHT_SQL_TEST_PRELOAD") != "" }

func TestSixtyFourConcurrentSessions(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t)
	admin := server.admin(t, "postgres")
	admin.exec("CREATE TABLE t AS SELECT i, md5(i::text) FROM generate_series(1, 10000) i")
	table := admin.text("TABLE t")
	var sessions []*client
	for range 64 {
		sessions = append(sessions, server.connect(t, login{}))
	}
	var group errgroup.Group
	for i, session := range sessions {
		group.Go(func() error {
			sum := fmt.Sprintf("SELECT sum(%d) FROM t", i)
			for sql, want := range map[string]string{"TABLE t": table, sum: strconv.Itoa(i * 10000)} {
				if read, err := session.try(sql); err != nil || read.String() != want {
					return fmt.Errorf("session %d got a wrong answer to %s: %w", i, sql, err)
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
}

func TestConnectQueryDropLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t)
	admin, gateway := server.admin(t, "postgres"), server.gatewayPID(t)
	descriptors, cycles := openDescriptors(t, gateway), 300
	for cycle := range cycles {
		session := server.connect(t, login{basicOnly: cycle%3 == 2 && cycle%100 > 1})
		switch cycle % 100 {
		case 0:
			session.open(session.ctx, endless)
		case 1:
			session.exec("BEGIN")
		default:
			require.Equal(t, "1", session.text("SELECT 1"))
		}
		require.NoError(t, session.Close())
	}
	admin.await(t, flightBackends("true"), "0")
	eventually(t, "the descriptors are closed", func() bool { return openDescriptors(t, gateway) <= descriptors })

	// On SIGQUIT a Go program lists its goroutines and exits. None may still be in a call or a connection.
	require.NoError(t, syscall.Kill(gateway, syscall.SIGQUIT))
	server.awaitLog(t, "the gateway stopped")
	require.Contains(t, server.log(), "grpc.(*Server).Serve")
	require.Empty(
		t,
		regexp.MustCompile(`internal/(auth|backend|session|statement|transport)\.\S+`).FindAllString(server.log(), 3),
	)
}

func TestFullServerIsAClearErrorAndRecovers(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t, "max_connections = 8", "superuser_reserved_connections = 0")
	var sessions []*client
	for range 6 {
		sessions = append(sessions, server.connect(t, login{}))
	}
	requireStatus(t, server.tryLogin(t, login{}), codes.ResourceExhausted, "arrow_flight_sql.max_sessions")

	// The quarter that Flight may not take is there for others.
	admin := server.admin(t, "postgres")
	require.NoError(t, sessions[0].Close())
	admin.await(t, flightBackends("true"), "5")
	server.admin(t, "postgres")
	eighth := server.admin(t, "postgres")
	requireStatus(t, server.tryLogin(t, login{}), codes.ResourceExhausted, "53300")
	eighth.close()
	eventually(t, "a login succeeds again", func() bool { return server.tryLogin(t, login{}) == nil })
}

func TestASlowReaderCostsLittleMemory(t *testing.T) {
	t.Parallel()
	rows, limit := int64(30_000_000), 64<<20
	if instrumented() {
		rows, limit = 10_000_000, 512<<20
	}
	server := trustingCluster(t)
	admin, gateway, session := server.admin(t, "postgres"), server.gatewayPID(t), server.connect(t, login{})
	backend, err := strconv.Atoi(session.text("SELECT pg_backend_pid()"))
	require.NoError(t, err)
	used := func() int {
		return privateBytes(t, gateway) + privateBytes(t, backend) + statusBytes(t, gateway, "RssShmem")
	}
	before := used()

	reader, read := session.open(session.ctx, fmt.Sprintf("SELECT generate_series(1::int8, %d)", rows)), int64(0)
	for batches, more := 0, true; more; batches, more = batches+1, reader.Next() {
		if batches%100 == 0 && read < rows/2 {
			// Stop reading until the query itself has had to stop.
			admin.await(t, flightBackends("wait_event = 'ClientWrite'"), "1")
		}
		read += reader.RecordBatch().NumRows()
		if batches%10 == 0 {
			require.Less(t, used()-before, limit)
		}
	}
	require.NoError(t, reader.Err())
	require.Equal(t, rows, read)
}

func TestIngestStreamsInBoundedMemory(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t)
	gateway, session := server.gatewayPID(t), server.connect(t, login{})
	session.exec("CREATE UNLOGGED TABLE t (a text COMPRESSION lz4)")
	before, most := privateBytes(t, gateway), 0
	const mebibytes = 400
	rows, err := session.ExecuteIngest(
		session.ctx,
		generated(named(utf8s(t, `["`+strings.Repeat("x", 1<<20)+`"]`)), func(sent int) (bool, error) {
			most = max(most, privateBytes(t, gateway))
			return sent < mebibytes, nil
		}),
		&flightsql.ExecuteIngestOpts{Table: "t", TableDefinitionOptions: appendOnly},
	)
	require.NoError(t, err)
	require.EqualValues(t, mebibytes, rows)
	require.Less(t, most-before, mebibytes<<20/2)
}

func TestTicketsAndHandlesAreLimited(t *testing.T) {
	t.Parallel()
	session := shared.connect(t, login{})
	first := session.issue("SELECT 1")
	handle := session.prepare("SELECT 1")
	for range 1023 {
		session.issue("SELECT 1")
		session.prepare("SELECT 1")
	}
	require.Equal(t, "1", session.text("SELECT 1"))
	_, err := session.fetch(first, nil)
	requireStatus(t, err, codes.NotFound)
	_, err = session.Prepare(session.ctx, "SELECT 1")
	requireStatus(t, err, codes.ResourceExhausted, "1024 prepared")

	require.NoError(t, handle.Close(session.ctx))
	require.Equal(t, "2", session.read(session.prepare("SELECT 2").Execute(session.ctx)).String())
}

func TestMessageSizeIsLimitedAndSmallBeforeLogin(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t)
	gateway := server.gatewayPID(t)
	before, large := privateBytes(t, gateway), "SELECT 1"+strings.Repeat(" ", 64<<20)
	server.dial(t, login{}).refuses(large, codes.Unauthenticated)
	require.Less(t, privateBytes(t, gateway)-before, 32<<20)

	session := server.connect(t, login{})
	_, err := session.ExecuteUpdate(session.ctx, large[:20<<20])
	require.NoError(t, err)
	session.refuses(strings.Repeat(" ", 257<<20), codes.ResourceExhausted, "larger than max")
}

func TestStrangersAreDisconnected(t *testing.T) {
	t.Parallel()
	server := startCluster(t, "authentication_timeout = 1")
	session := server.connect(t, login{})
	const prefaceAndSettings = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	for _, sent := range []string{"", prefaceAndSettings} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.flightAddress())
		require.NoError(t, err)
		_, err = io.WriteString(conn, sent)
		require.NoError(t, cmp.Or(err, conn.SetReadDeadline(time.Now().Add(waitLimit))))
		received, err := io.ReadAll(conn)
		require.NoError(t, cmp.Or(err, conn.Close()))
		// The server's first frame states the limit on streams: setting 3, value 128.
		require.Contains(t, string(received), "\x00\x03\x00\x00\x00\x80")
	}
	require.Equal(t, "1", session.text("SELECT 1"))
}
