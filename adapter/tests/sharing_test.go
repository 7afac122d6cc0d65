//go:build integration && linux

package tests

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

const (
	holdingSnapshots = "backend_xmin IS NOT NULL"
	shareAnySize     = "SET min_parallel_table_scan_size = 0"
)

// largeScene has a table t whose every share is more than the buffers on the way to a client hold.
func largeScene(t *testing.T, setting string) (admin, *client) {
	admin, session := scene(t)
	admin.exec("CREATE UNLOGGED TABLE t AS SELECT g id, repeat('x', 20000) FROM generate_series(1, 4000) g")
	session.exec(shareAnySize, "SET arrow_flight_sql."+setting)
	return admin, session
}

func (c *client) fetchEndpoint(info *flight.FlightInfo, index int) (result, error) {
	return c.fetch(&flight.FlightInfo{Schema: info.Schema, Endpoint: info.Endpoint[index:]}, nil)
}

// sortedRows fetches the endpoints last to first.
func (c *client) sortedRows(info *flight.FlightInfo) string {
	c.t.Helper()
	var rows []string
	for index := range slices.Backward(info.Endpoint) {
		read, err := c.fetchEndpoint(info, index)
		require.NoError(c.t, err)
		for _, row := range read.rows() {
			rows = append(rows, strings.Join(row, "|"))
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, "\n")
}

func TestSharedScansGiveTheSerialRows(t *testing.T) {
	t.Parallel()
	admin, serial := scene(t)
	reader := admin.newRole("")
	admin.exec(`CREATE SCHEMA s; GRANT USAGE ON SCHEMA s TO PUBLIC; CREATE TABLE public.t AS SELECT 0 id;
		CREATE TABLE s.t AS SELECT g id, nullif(g % 7, 0) n, point(g / 3.0, 1) p,
			timestamptz '2020-01-01' + g * interval '1 hour' AS at FROM generate_series(1, 9000) g;
		DELETE FROM s.t WHERE id BETWEEN 2000 AND 4000; CREATE TABLE s.empty (id int);
		CREATE TABLE s.parted (id int, v text) PARTITION BY HASH (id);
		CREATE TABLE s.p0 PARTITION OF s.parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE s.p1 PARTITION OF s.parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO s.parted SELECT g, g FROM generate_series(1, 3000) g;
		GRANT SELECT ON ALL TABLES IN SCHEMA s TO ` + reader)
	for _, setting := range []string{"scan_workers = 3", "partitions = 3"} {
		sharing := shared.connect(t, serial.login)
		sharing.exec("SET arrow_flight_sql."+setting, shareAnySize, "SET arrow_flight_sql.batch_size = '8kB'")
		for _, session := range []*client{serial, sharing} {
			session.exec(
				"SET search_path = s",
				"SET extra_float_digits = -10",
				"SET timezone = 'Asia/Tokyo'",
				"SET ROLE "+reader,
			)
		}
		for _, sql := range []string{
			"TABLE t", "SELECT id FROM t WHERE n > 2 AND at < '2020-09-01'", "TABLE parted",
			"SELECT v FROM parted WHERE id = 5", "TABLE empty",
		} {
			require.True(
				t,
				serial.sortedRows(serial.issue(sql)) == sharing.sortedRows(sharing.issue(sql)),
				"%s, %s",
				setting,
				sql,
			)
		}
		query := sharing.prepare("SELECT id FROM t WHERE id < $1")
		query.SetParameters(named(int64s(t, "[3]")))
		info, err := query.Execute(sharing.ctx)
		require.NoError(t, err)
		require.Equal(t, "1\n2", sharing.sortedRows(info))
		sharing.refuses("TABLE public.t", codes.PermissionDenied)

		admin.await(t, flightBackends("true"), "5")
		require.NoError(t, sharing.Close())
		admin.await(t, flightBackends("true"), "1")
	}
}

func TestWhatCannotBeSharedRunsSerially(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	owner := admin.newRole("")
	admin.exec(
		`CREATE TABLE t AS SELECT generate_series(1, 1000) id, now() at;
		CREATE TABLE guarded AS TABLE t; GRANT SELECT ON guarded TO PUBLIC;
		ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON guarded USING (id < 3)`,
	)
	session.exec("SET arrow_flight_sql.partitions = 2", "CREATE TEMP TABLE own AS TABLE t")
	for _, c := range []struct {
		before, sql     string
		endpoints, rows int
	}{
		{"BEGIN", "TABLE t", 2, 1000},
		{"BEGIN ISOLATION LEVEL REPEATABLE READ", "TABLE t", 2, 1000},
		{"BEGIN ISOLATION LEVEL REPEATABLE READ; SAVEPOINT s", "TABLE t", 1, 1000},
		{"BEGIN ISOLATION LEVEL SERIALIZABLE", "TABLE t", 1, 1000},
		{"BEGIN; DELETE FROM t WHERE id > 5", "TABLE t", 1, 5},
		{"BEGIN; SET LOCAL ROLE " + owner, "TABLE guarded", 1, 2},
		{"BEGIN", "TABLE own", 1, 1000},
		{"BEGIN", "TABLE t LIMIT 7", 1, 7},
		{"BEGIN", "SELECT id FROM t WHERE at < now()", 1, 1000},
		{"BEGIN", "SELECT id FROM t WHERE at < 'now'", 1, 1000},
		{"BEGIN", "SELECT sum(id) FROM t", 1, 1},
		{"BEGIN", "SHOW work_mem", 1, 1},
	} {
		session.exec(c.before)
		info := session.issue(c.sql)
		require.Len(t, info.Endpoint, c.endpoints, c)
		require.Len(t, strings.Split(session.sortedRows(info), "\n"), c.rows, c)
		session.exec("ROLLBACK")
	}
}

func TestPartitionsShareOneSnapshot(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	fillT(admin)
	want := session.sortedRows(session.issue("TABLE t"))
	session.exec("SET arrow_flight_sql.partitions = 4", "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
	before := shared.connect(t, session.login)
	before.exec("SET arrow_flight_sql.partitions = 4")
	early := before.issue("TABLE t")
	admin.exec(
		"UPDATE t SET id = -id WHERE id % 2 = 0; DELETE FROM t WHERE id > 15000",
		"VACUUM t",
		"INSERT INTO t TABLE t",
	)
	late := session.issue("TABLE t")
	session.exec("COMMIT")

	elsewhere := shared.connect(t, session.login)
	for _, info := range []*flight.FlightInfo{early, late} {
		require.Len(t, info.Endpoint, 4)
		require.True(t, want == elsewhere.sortedRows(info))
	}
	_, err := shared.connect(t, login{user: admin.newRole("LOGIN"), database: session.login.database}).fetch(late, nil)
	requireStatus(t, err, codes.NotFound)

	// The session does not wait for its own workers' locks, and they notice what it has done.
	stale := session.issue("TABLE t")
	session.exec("TRUNCATE t")
	_, err = session.fetch(stale, nil)
	requireStatus(t, err, codes.Aborted, "again")
	session.cancel(stale)
	admin.await(t, flightBackends(holdingSnapshots), "0")
}

func TestNoOrderOfFetchingHangsAndAFailedFetchCanBeRepeated(t *testing.T) {
	t.Parallel()
	admin, session := largeScene(t, "partitions = 3")
	info := session.issue("TABLE t")
	// As ADBC does: all are opened, and read in order. The last is dropped halfway.
	ctx, drop := context.WithCancel(session.ctx)
	var readers []*flight.Reader
	for i, ctx := range []context.Context{session.ctx, session.ctx, ctx} {
		reader, err := session.DoGet(ctx, info.Endpoint[i].Ticket)
		require.NoError(t, err)
		require.True(t, reader.Next())
		readers = append(readers, reader)
	}
	rows := countRest(t, readers[0]) + countRest(t, readers[1])
	drop()
	again, err := session.fetchEndpoint(info, 2)
	require.NoError(t, err)
	require.EqualValues(t, 4000, rows+again.count())
	require.InDelta(t, 4000/3, again.count(), 300)

	session.issue("SELECT 1")
	admin.await(t, flightBackends(holdingSnapshots), "0")
}

func TestASharedScanEndsAsAWhole(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"scan_workers = 3", "partitions = 3"} {
		for name, end := range map[string]func(admin, *client, *flight.FlightInfo){
			"cancel":      func(_ admin, session *client, info *flight.FlightInfo) { session.cancel(info) },
			"lost client": func(_ admin, session *client, _ *flight.FlightInfo) { _ = session.Close() },
			"killed worker": func(a admin, _ *client, _ *flight.FlightInfo) {
				// Until the gateway's queue is full, a worker is blocked only for moments.
				const blocked = flightActivity + " AND wait_event = 'ClientWrite'"
				a.await(t, "SELECT pg_terminate_backend(min(pid))::text FROM "+blocked, "true")
			},
		} {
			t.Run(setting+", "+name, func(t *testing.T) {
				admin, session := largeScene(t, setting)
				info := session.issue("SELECT *, repeat again FROM t")
				reader, err := session.DoGet(session.ctx, info.Endpoint[0].Ticket)
				require.NoError(t, err)
				admin.await(t, flightBackends("wait_event = 'ClientWrite'"), fmt.Sprint(4-len(info.Endpoint)))
				end(admin, session, info)
				require.Error(t, drain(reader))
				admin.await(t, flightBackends(holdingSnapshots), "0")
			})
		}
	}
}

func TestAnOpenPartitionGivesWayToItsSessionsNextChange(t *testing.T) {
	t.Parallel()
	_, session := largeScene(t, "partitions = 2")
	session.exec("SET arrow_flight_sql.spool_limit = '1MB'")
	reader, err := session.DoGet(session.ctx, session.issue("TABLE t").Endpoint[0].Ticket)
	require.NoError(t, err)
	session.exec("ALTER TABLE t ADD c int")
	requireStatus(t, drain(reader), codes.ResourceExhausted, "spool_limit")
}

func TestUnfetchedPartitionsGiveWayToLoginsAtEveryLimit(t *testing.T) {
	t.Parallel()
	for limit, settings := range map[string][]string{
		"max_sessions": {"arrow_flight_sql.max_sessions = 5"},
		"max_connections": {
			"max_connections = 6", "superuser_reserved_connections = 0", "arrow_flight_sql.max_sessions = 99",
		},
		"role": nil,
	} {
		t.Run(limit, func(t *testing.T) {
			server := trustingCluster(t, append(settings, "arrow_flight_sql.partitions = 2")...)
			admin, options := server.admin(t, "postgres"), "LOGIN"
			if limit == "role" {
				options += " CONNECTION LIMIT 5"
			}
			as := login{user: admin.newRole(options)}
			admin.exec("CREATE TABLE t AS SELECT 1 id; GRANT SELECT ON t TO PUBLIC")
			session := server.connect(t, as)
			older, newer := session.issue("TABLE t"), session.issue("TABLE t")
			require.Equal(t, "5", admin.text(flightBackends("true")))
			server.connect(t, as)
			_, err := session.fetch(older, nil)
			requireStatus(t, err, codes.NotFound)
			require.Equal(t, "1", session.sortedRows(newer))
		})
	}
}

func TestWorkersCountAsSessionsAndGiveWayToLogins(t *testing.T) {
	t.Parallel()
	server := trustingCluster(
		t,
		"arrow_flight_sql.max_sessions = 4",
		"arrow_flight_sql.scan_workers = 8",
		"min_parallel_table_scan_size = 0",
	)
	admin, session := server.admin(t, "postgres"), server.connect(t, login{})
	fillT(admin)
	require.EqualValues(t, manyRows, session.query("TABLE t").count())
	require.Equal(t, "4", admin.text(flightBackends("true")))
	for range 3 {
		server.connect(t, login{})
	}
	require.EqualValues(t, manyRows, session.query("TABLE t").count())
	admin.await(t, flightBackends("true"), "4")
}
