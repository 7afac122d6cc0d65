//go:build integration && linux

package tests

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// createExtension runs the script itself for a build of the library that has not been installed.
func (a admin) createExtension() {
	if !filepath.IsAbs(library) {
		a.exec("CREATE EXTENSION arrow_flight_sql")
		return
	}
	script, err := os.ReadFile(filepath.Join(filepath.Dir(library), "arrow_flight_sql--1.0.sql"))
	require.NoError(a.t, err)
	a.exec(strings.ReplaceAll(string(script), "MODULE_PATHNAME", library))
}

func TestTheViewsShowAStalledReaderToThoseWhoMaySeeIt(t *testing.T) {
	t.Parallel()
	server := startCluster(t, "log_temp_files = 0")
	admin := server.admin(t, "postgres")
	admin.createExtension()
	fillT(admin)
	role, other := admin.newRole("LOGIN"), admin.newRole("")
	admin.exec("GRANT SELECT ON t TO PUBLIC")
	session := server.connect(t, login{user: role})
	session.query("SELECT generate_series(1, 3)")
	const row = "SELECT usename, client_addr, tls, state, rows_sent, bytes_sent > 12 FROM arrow_flight_sql_sessions"
	admin.await(t, row, role+"|127.0.0.1|f|idle|3|t")
	require.Equal(t, "active", session.text("SELECT state FROM arrow_flight_sql_sessions"))

	const waiting = "SELECT state, bytes_spilled > 30e6 FROM arrow_flight_sql_sessions"
	unread := session.issue(allOfT)
	admin.await(t, waiting, "waiting for reader|f")
	session.query("SELECT 1")
	admin.await(t, waiting, "waiting for reader|t")
	require.Equal(
		t,
		"t",
		admin.text("SELECT sum(size) = (SELECT bytes_spilled FROM arrow_flight_sql_gateway) FROM pg_ls_tmpdir()"),
	)

	const gateway = `SELECT pid, up_since < now(), restarts, last_error, memory_bytes > 0, sessions, logins
		FROM arrow_flight_sql_gateway`
	require.Equal(t, fmt.Sprint(server.gatewayPID(t), "|t|0|(null)|t|1|1"), admin.text(gateway))
	admin.exec("SET ROLE " + other)
	require.Equal(t, role+strings.Repeat("|(null)", 5), admin.text(row))
	require.Equal(t, "(null)"+strings.Repeat("|(null)", 6), admin.text(gateway))
	admin.exec("RESET ROLE", "GRANT pg_read_all_stats TO "+other, "SET ROLE "+other)
	require.Equal(t, "waiting for reader|t", admin.text(waiting))

	session.read(unread, nil)
	server.awaitLog(t, `temporary file: path "base/pgsql_tmp/`)
	require.Equal(
		t,
		fmt.Sprint(manyRows+5, "|0"),
		admin.text("SELECT rows_sent, bytes_spilled FROM arrow_flight_sql_gateway"),
	)

	session.issue(allOfT)
	session.query("SELECT 1")
	server.harmedOnPurpose = true
	require.NoError(t, syscall.Kill(server.gatewayPID(t), syscall.SIGKILL))
	admin.await(t, "SELECT restarts, last_error ~ 'signal 9', logins FROM arrow_flight_sql_gateway", "1|t|0")
	require.Empty(t, server.spoolFiles(t))
}

func TestSpillingObeysEveryLimit(t *testing.T) {
	t.Parallel()
	server := startCluster(t, "arrow_flight_sql.total_spool_limit = 48MB")
	admin := server.admin(t, "postgres")
	fillT(admin)
	spill := func(session *client) func() error {
		info := session.issue(allOfT)
		session.query("SELECT 1")
		return func() error {
			_, err := session.fetch(info, nil)
			return err
		}
	}
	limited := server.connect(t, login{})
	limited.exec("SET temp_file_limit = '2MB'")
	requireStatus(t, spill(limited)(), codes.ResourceExhausted, "temp_file_limit")
	limited.refuses("DELETE FROM t RETURNING repeat('x', 200)", codes.ResourceExhausted, "temp_file_limit")

	first, second := spill(server.connect(t, login{})), spill(server.connect(t, login{}))
	requireStatus(t, second(), codes.ResourceExhausted, "total_spool_limit")
	require.NoError(t, first())
}

func TestAnEmptyURITurnsFlightOff(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	admin, gateway := server.admin(t, "postgres"), server.gatewayPID(t)
	admin.createExtension()
	require.NoError(t, server.configure("arrow_flight_sql.uri = ''"))
	server.reload(t)
	eventually(t, "the gateway is gone", func() bool { return !isRunning(gateway) })
	require.False(t, server.acceptsFlight())
	require.Equal(t, "(null)|0", admin.text("SELECT pid, restarts FROM arrow_flight_sql_gateway"))

	require.NoError(t, server.configure())
	server.reload(t)
	server.awaitLogin(t)
	require.NotRegexp(t, "WARNING|restarting", server.log())
}

func TestStrangersCannotUseUpTheGatewayOrKeepAClientOut(t *testing.T) {
	t.Parallel()
	server := startCluster(t, "authentication_timeout = 600")
	session, gateway := server.connect(t, login{}), server.gatewayPID(t)
	before := openDescriptors(t, gateway)
	var strangers []net.Conn
	for range 400 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.flightAddress())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		strangers = append(strangers, conn)
	}
	require.NoError(t, strangers[0].SetReadDeadline(time.Now().Add(waitLimit)))
	_, err := io.ReadAll(strangers[0])
	require.NoError(t, err)
	eventually(t, "only 256 strangers are left", func() bool { return openDescriptors(t, gateway) <= before+256 })
	require.Equal(t, "1", session.text("SELECT 1"))
	require.Equal(t, "1", server.connect(t, login{}).text("SELECT 1"))
}
