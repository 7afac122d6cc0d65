//go:build integration && linux

package tests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargeResultsPassThroughSharedSlots(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t)
	admin, gateway := server.admin(t, "postgres"), server.gatewayPID(t)
	mappings := func() int {
		maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", gateway))
		require.NoError(t, err)
		return strings.Count(string(maps), "memfd:arrow_flight_sql")
	}
	// One row is too large for a slot, and must keep its place among the others.
	admin.exec(`CREATE TABLE t AS SELECT i, repeat(md5(i::text), CASE i WHEN 15000 THEN 100000 ELSE i % 60 END)
		FROM generate_series(1, 20000) i`)
	want := admin.text("TABLE t")

	session := server.connect(t, login{})
	session.exec("SET arrow_flight_sql.shared_memory = off")
	require.True(t, want == session.text("TABLE t"))
	require.Zero(t, mappings())

	session.exec("RESET arrow_flight_sql.shared_memory")
	session.bothPaths(func() { require.True(t, want == session.text("TABLE t")) })
	require.Equal(t, 1, mappings())
	require.Greater(t, statusBytes(t, gateway, "RssShmem"), 128<<10, "no batch was read from a slot")

	// A result that is abandoned with every slot in use must not spoil the next.
	ctx, cancel := context.WithCancel(session.ctx)
	session.open(ctx, "SELECT t.* FROM t, generate_series(1, 1000)")
	admin.await(t, flightBackends("wait_event = 'ClientWrite'"), "1")
	cancel()
	admin.await(t, flightBackends("state = 'idle'"), "1")
	require.True(t, want == session.text("TABLE t"))

	for range 12 {
		session.abandon("SELECT t.* FROM t, generate_series(1, 1000)")
	}
	session.exec("SELECT 1")
	eventually(t, "every slot is free again", func() bool { return busySlots(t, session) == 0 })

	require.NoError(t, session.Close())
	eventually(t, "the gateway has let go of the slots", func() bool { return mappings() == 0 })
}

// busySlots reads the flags in the memory that a session's backend shares.
func busySlots(t *testing.T, session *client) byte {
	const busyOffset = 20
	descriptors, _ := filepath.Glob("/proc/" + session.text("SELECT pg_backend_pid()") + "/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.Contains(target, "memfd:arrow_flight_sql") {
			memory, err := os.ReadFile(descriptor)
			require.NoError(t, err)
			return memory[busyOffset]
		}
	}
	t.Fatal("the backend shares no memory")
	return 0
}
