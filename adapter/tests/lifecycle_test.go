//go:build integration && linux

package tests

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// occupy opens an idle session, one in a transaction, one in a query and one that has stopped
// reading. It returns a check that the last two have ended in errors.
func (c *cluster) occupy(t *testing.T) (requireFailed func()) {
	t.Helper()
	c.connect(t, login{})
	c.connect(t, login{}).exec("BEGIN")
	query, stalled := c.connect(t, login{}).background(sleeping), c.connect(t, login{})
	reader, admin := stalled.open(stalled.ctx, endless), c.admin(t, "postgres")
	admin.await(t, flightBackends("wait_event IN ('PgSleep', 'ClientWrite')"), "2")
	admin.close()
	return func() {
		require.Error(t, <-query)
		require.Error(t, drain(reader))
	}
}

func (c *cluster) awaitLogin(t *testing.T) {
	t.Helper()
	eventually(t, "Flight is back", func() bool { return c.tryLogin(t, login{}) == nil })
}

func TestKillingTheGatewayHarmsNobodyElse(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	admin := server.admin(t, "postgres")
	for range 2 {
		requireFailed := server.occupy(t)
		require.NoError(t, syscall.Kill(server.gatewayPID(t), syscall.SIGKILL))
		requireFailed()
		admin.await(t, flightBackends("true"), "0")
		server.awaitLogin(t)
	}
	require.NotContains(t, server.log(), "reinitializing")
	server.harmedOnPurpose = true
}

func TestShutdownIsPromptAndLeavesNoGateway(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]syscall.Signal{
		"smart": syscall.SIGTERM, "fast": syscall.SIGINT, "immediate": syscall.SIGQUIT, "killed": syscall.SIGKILL,
	} {
		t.Run(name, func(t *testing.T) {
			server := startCluster(t)
			gateway, requireFailed := server.gatewayPID(t), server.occupy(t)
			require.NoError(t, server.stop(mode))
			eventually(t, "the gateway is gone", func() bool { return !isRunning(gateway) })
			requireFailed()
		})
	}
}

func TestCrashRecoveryBringsFlightBack(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	server.harmedOnPurpose = true
	gateway, requireFailed := server.gatewayPID(t), server.occupy(t)
	victim, err := strconv.Atoi(server.connect(t, login{}).text("SELECT pg_backend_pid()"))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(victim, syscall.SIGKILL))
	requireFailed()
	server.awaitLog(t, "reinitializing")
	server.awaitLogin(t)
	require.False(t, isRunning(gateway))
}

func TestAGatewayThatCannotStartIsExplainedAndRetried(t *testing.T) {
	t.Parallel()
	requireRetries := func(t *testing.T, server *cluster, explanation string) {
		server.awaitLog(t, explanation)
		require.Regexp(t, "WARNING: .*"+regexp.QuoteMeta(explanation), server.log())
		server.awaitLog(t, "restarting it in 500 ms")
		require.True(t, server.acceptsSQL())
	}
	t.Run("busy port", func(t *testing.T) {
		server := newCluster(t)
		squatter, err := new(net.ListenConfig).Listen(t.Context(), "tcp", server.flightAddress())
		require.NoError(t, err)
		require.NoError(t, server.start())
		requireRetries(t, server, "address already in use; free the port")
		require.NoError(t, squatter.Close())
		server.awaitLogin(t)
	})
	t.Run("bad URI", func(t *testing.T) {
		server := newCluster(t)
		require.NoError(t, server.start("arrow_flight_sql.uri = 'localhost:15432'"))
		requireRetries(t, server, "write grpc://HOST:PORT")
		require.NoError(t, server.configure())
		server.reload(t)
		server.awaitLogin(t)
	})
	t.Run("missing", func(t *testing.T) {
		server := newCluster(t)
		require.NoError(t, server.start("arrow_flight_sql.gateway_path = '/nowhere/gateway'"))
		requireRetries(t, server, `could not run the gateway "/nowhere/gateway"`)
	})
	t.Run("exits at once", func(t *testing.T) {
		server := newCluster(t)
		require.NoError(t, server.start("arrow_flight_sql.gateway_path = '/bin/true'"))
		server.awaitLog(t, "exit code 0); restarting it in 500 ms")
	})
	t.Run("mismatched", func(t *testing.T) {
		gateway, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", shared.gatewayPID(t)))
		require.NoError(t, err)
		// The script makes the real gateway hear from a module of another version.
		server := newCluster(t)
		require.NoError(
			t,
			server.write("gateway", fmt.Sprintf("#!/bin/sh\necho '{\"version\":\"0.0.1\"}' | '%s'\n", gateway)),
		)
		require.NoError(t, os.Chmod(server.path("gateway"), 0o700))
		require.NoError(t, server.start(fmt.Sprintf("arrow_flight_sql.gateway_path = '%s'", server.path("gateway"))))
		requireRetries(t, server, "but the loaded module is 0.0.1")
	})
}

func TestHotStandbyServesReads(t *testing.T) {
	t.Parallel()
	primary := startCluster(t)
	primary.admin(t, "postgres").exec("CREATE TABLE t AS SELECT generate_series(1, 3) a")
	standby, err := emptyCluster()
	standby.cleanUpAfter(t)
	require.NoError(t, err)
	require.NoError(
		t,
		standby.run(
			"pg_basebackup",
			"--no-sync",
			"--checkpoint=fast",
			"--dbname",
			primary.adminURL("postgres"),
			"--pgdata",
			standby.path("data"),
		),
	)
	require.NoError(t, standby.write("data/standby.signal", ""))
	require.NoError(t, standby.start(
		fmt.Sprintf("primary_conninfo = '%s'", primary.adminURL("postgres")), "max_standby_streaming_delay = 0"))
	standby.awaitLogin(t)

	session := standby.connect(t, login{})
	primary.connect(t, login{}).exec("DELETE FROM t WHERE a = 2")
	session.bothPaths(func() {
		eventually(t, "the standby has caught up", func() bool { return session.text("TABLE t") == "1\n3" })
	})
	// Under a savepoint, PostgreSQL would end the session for a conflict with recovery.
	session.exec("BEGIN")
	conflicting := session.background("SELECT pg_sleep(600) FROM t")
	standby.admin(t, "postgres").await(t, flightBackends("wait_event = 'PgSleep'"), "1")
	primary.admin(t, "postgres").exec("ALTER TABLE t ALTER a SET NOT NULL")
	requireStatus(t, <-conflicting, codes.Aborted, "ERROR", "conflict with recovery")

	session.exec("ROLLBACK", "RESET ALL", "SET arrow_flight_sql.partitions = 2")
	partitions := session.issue("TABLE t")
	require.Len(t, partitions.Endpoint, 2)
	require.Equal(t, "1\n3", session.sortedRows(partitions))
	session.refuses("DELETE FROM t", codes.FailedPrecondition, "25006")
	readOnly := session.read(
		session.GetSqlInfo(session.ctx, []flightsql.SqlInfo{flightsql.SqlInfoFlightSqlServerReadOnly}),
	)
	require.True(t, strings.Contains(readOnly.String(), "true"))
}
