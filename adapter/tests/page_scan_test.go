//go:build integration && linux

package tests

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// scanOf runs a query and asks how it was read, so that no comparison of the two paths passes by taking one twice.
func scanOf(flight *client, sql string) string {
	flight.query(sql)
	return flight.text("SHOW arrow_flight_sql.last_scan")
}

func usesPageScan(flight *client, sql string) bool { return scanOf(flight, sql) == "page scan" }

func TestErrorsComeInTheOrderOfTheRows(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE t (id int, late time, list int[], early numeric(3));
		INSERT INTO t VALUES (1, '1:00', '{}', 1), (2, '1:00', '{}', 'NaN'), (3, '1:00', '{{1}}', 1), (4, '24:00', '{}', 1)`)
	flight.bothPaths(func() {
		for sql, want := range map[string]string{
			"SELECT late, list, early FROM t":   `"early"`,
			"SELECT late, list FROM t":          `"list"`,
			"SELECT 1 / (id - 3), early FROM t": `"early"`,
			"SELECT early, 1 / (id - 2) FROM t": "division by zero",
			"SELECT 1 / (id - 4), list FROM t":  `"list"`,
		} {
			_, err := flight.try(sql)
			require.ErrorContains(t, err, want, sql)
		}
	})
}

func TestComputedColumnsOfAnySize(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE TABLE t AS SELECT i, nullif(i % 3, 0) n, md5(i::text) FROM generate_series(1, 100) i")
	// The client refuses a message of over 4 MiB, and one page makes 20 MB.
	const sql = "SELECT n, repeat(md5, CASE WHEN i % 25 = 0 THEN 115000 ELSE i * 30 END), md5, i::text FROM t"
	requireSameText(t, admin.text(sql), flight.text(sql), sql)
	require.Equal(t, "page scan", flight.text("SHOW arrow_flight_sql.last_scan"))
}

func TestAComputedValueLastsForOneRow(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	// array_append returns an expanded array, which has a memory context of its own.
	admin.exec(`CREATE TABLE t AS SELECT i, ARRAY[i] list FROM generate_series(1, 2000) i;
		CREATE FUNCTION contexts() RETURNS int8 LANGUAGE sql AS 'SELECT count(*) FROM pg_get_backend_memory_contexts()
			WHERE name = ''expanded array'''`)
	const held = "cardinality(array_append(list, 1)) + CASE i WHEN 2000 THEN contexts() ELSE 0 END"
	flight.bothPaths(func() {
		require.Equal(t, "3", flight.text("SELECT "+held+" FROM t OFFSET 1999"))
		require.Equal(t, "3", flight.text("SELECT max("+held+") FROM t WHERE i > 0"))
	})
}

func TestAJoinThatRepeatsALargeValue(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE facts AS SELECT i % 50 k FROM generate_series(1, 1000) i;
		CREATE TABLE large AS SELECT 1 k, repeat('x', 300000) stored; ANALYZE`)
	for _, side := range []string{"large", "(SELECT k, stored || '' stored FROM large OFFSET 0) computed"} {
		sql := "SELECT k, stored FROM facts LEFT JOIN " + side + " USING (k)"
		requireSameText(t, admin.text(sql), flight.text(sql), sql)
		require.Equal(t, "page scan", flight.text("SHOW arrow_flight_sql.last_scan"))
	}
}

func TestComputedColumnsUnderJIT(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE facts AS SELECT md5(i::text), i, nullif(i % 9, 0) k FROM generate_series(1, 1000) i;
		CREATE TABLE names AS SELECT k, 'name ' || k AS name FROM generate_series(1, 5) k; ANALYZE`)
	const sql = "SELECT i + k, name || i, md5 FROM facts LEFT JOIN names USING (k)"
	flight.exec("SET jit = on", "SET jit_above_cost = 0")
	requireSameText(t, admin.text(sql), flight.text(sql), sql)
	require.Equal(t, "page scan", flight.text("SHOW arrow_flight_sql.last_scan"))
}

func TestAnIndexScanMarksDeadEntries(t *testing.T) {
	t.Parallel()
	// Another test's transaction would keep the rows from being dead.
	server := startCluster(t, "enable_seqscan = off", "enable_bitmapscan = off")
	admin, flight := server.admin(t, "postgres"), server.connect(t, login{})
	admin.exec("CREATE TABLE t AS SELECT i id, i a FROM generate_series(1, 3000) i; ALTER TABLE t ADD PRIMARY KEY (id)",
		"VACUUM ANALYZE t", "DELETE FROM t WHERE id > 1000 AND id % 2 = 0")
	flight.exec("BEGIN")
	for _, want := range []string{"3000|2000", "5000|4000"} {
		require.True(t, usesPageScan(flight, "SELECT a FROM t WHERE id > (SELECT 0)"))
		require.Equal(t, want, flight.text(`SELECT pg_stat_get_xact_tuples_returned('t_pkey'::regclass),
			pg_stat_get_xact_tuples_fetched('t_pkey'::regclass)`))
	}
}

func TestPageScanAgreesOnUntidyTables(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	other := shared.admin(t, flight.login.database)
	admin.exec("CREATE TABLE t (id int, doomed text, small int2, body text, big int8, tail name)")
	for _, change := range []string{
		"SELECT 'empty'",
		`INSERT INTO t SELECT i, repeat('d', i % 7), i % 100, repeat('b', i % 300), i, 'n' || i
			FROM generate_series(1, 3000) i`,
		"UPDATE t SET small = NULL WHERE id % 5 = 0; UPDATE t SET body = NULL, tail = NULL WHERE id % 11 = 0",
		"DELETE FROM t WHERE id % 3 = 0 OR id BETWEEN 1000 AND 1500",
		"UPDATE t SET body = repeat('compressed', 2000) WHERE id % 97 = 0",
		"UPDATE t SET body = (SELECT string_agg(md5(id::text || n), '') FROM generate_series(1, 400) n) WHERE id % 101 = 0",
		"ALTER TABLE t DROP COLUMN doomed",
		"ALTER TABLE t ADD COLUMN added int, ADD COLUMN filled text DEFAULT 'default', ADD COLUMN number int8 DEFAULT 7",
		"INSERT INTO t (id, added, filled) VALUES (-1, 1, NULL), (-2, NULL, 'own')",
		"VACUUM t",
		"VACUUM FULL t",
	} {
		admin.exec(change)
		// What is in flight elsewhere must not show.
		other.exec("BEGIN; INSERT INTO t (id) SELECT generate_series(9000, 9300); DELETE FROM t WHERE id % 13 = 0")
		for _, sql := range []string{"SELECT * FROM t", "SELECT tail, id, tail FROM t", "SELECT big FROM t"} {
			flight.bothPaths(func() { require.True(t, admin.text(sql) == flight.text(sql), "%s after %s", sql, change) })
		}
		other.exec("ROLLBACK")
	}

	flight.exec(
		"SET arrow_flight_sql.page_scan = on",
		"BEGIN",
		"DELETE FROM t WHERE id > 0",
		"INSERT INTO t (id) VALUES (5)",
	)
	require.ElementsMatch(t, []string{"-1", "-2", "5"}, flight.query("SELECT id FROM t").rawColumn(0))
	require.True(t, usesPageScan(flight, "SELECT id FROM t"))
}

func TestWidestAndNarrowestResults(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	columns := make([]string, 1600)
	for i := range columns {
		columns[i] = fmt.Sprintf("nullif(i + %d, 9)::int2 c%d", i, i)
	}
	admin.exec("CREATE TABLE t AS SELECT " + strings.Join(columns, ", ") + " FROM generate_series(1, 200) i")
	flight.bothPaths(func() {
		require.True(t, admin.text("TABLE t") == flight.text("TABLE t"))
		require.EqualValues(t, 200, flight.query("SELECT FROM t").count())
	})
}

func TestRowBoundOfABatch(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	role := admin.newRole("LOGIN SUPERUSER")
	admin.exec("CREATE TABLE t AS SELECT i, nullif(i % 3, 0) n, (i % 2 = 0)::text b FROM generate_series(1, 1000) i",
		"ALTER ROLE "+role+" SET arrow_flight_sql.max_n_rows_per_record_batch = 7")
	flight := shared.connect(t, login{user: role, database: admin.Config().Database})
	flight.bothPaths(func() {
		read := flight.query("TABLE t")
		require.Equal(t, admin.text("TABLE t"), read.String())
		for _, batch := range read.batches {
			require.LessOrEqual(t, batch.NumRows(), int64(7))
		}
	})
}

func TestBatchesGrowToBatchSize(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE TABLE t AS SELECT i::int8 FROM generate_series(1, 300000) i")
	flight.exec("SET arrow_flight_sql.batch_size = '400kB'")
	flight.bothPaths(func() {
		read := flight.query("TABLE t")
		require.EqualValues(t, 300000, read.count())
		var kilobytes []int64
		for _, batch := range read.batches {
			kilobytes = append(kilobytes, batch.NumRows()*8/1024)
		}
		require.InDelta(t, 128, kilobytes[0], 16, kilobytes)
		require.InDelta(t, 400, slices.Max(kilobytes), 16, kilobytes)
	})
}

func TestPageScanUnderWritesAndVacuum(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE TABLE accounts (id int PRIMARY KEY, balance int, note text)",
		"INSERT INTO accounts SELECT i, 0, 'n' FROM generate_series(1, 5000) i")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	writes := make(chan error, 1)
	go func() {
		var err error
		for round := 0; err == nil && ctx.Err() == nil; round++ {
			// Each transfer keeps the sum at zero.
			_, err = admin.Exec(t.Context(), `UPDATE accounts SET balance = balance + CASE WHEN id % 2 = 0 THEN 1 ELSE -1 END,
				note = repeat('n', $1 % 40) WHERE (id + 1) / 2 % 10 = $1 % 10`, round)
			if err == nil && round%3 == 0 {
				_, err = admin.Exec(t.Context(), "VACUUM accounts")
			}
		}
		writes <- err
	}()
	flight.exec("SET arrow_flight_sql.batch_size = '1kB'", "SET enable_sort = off")
	for changed, last := 0, int32(0); changed < 30 && len(writes) == 0; {
		var sum, moved int32
		read := flight.query("SELECT balance, note FROM accounts" + []string{"", " ORDER BY id"}[changed%2])
		require.Equal(t, "page scan", flight.text("SHOW arrow_flight_sql.last_scan"))
		for _, batch := range read.batches {
			for _, balance := range batch.Column(0).(*array.Int32).Values() {
				sum, moved = sum+balance, moved+max(balance, 0)
			}
		}
		require.EqualValues(t, 5000, read.count())
		require.Zero(t, sum)
		if moved != last {
			changed, last = changed+1, moved
		}
	}
	stop()
	require.NoError(t, <-writes)
}

func TestPageScanTakesPartInSerializable(t *testing.T) {
	t.Parallel()
	admin, first := scene(t)
	second := shared.connect(t, first.login)
	admin.exec("CREATE TABLE on_call AS SELECT generate_series(1, 100) doctor, true awake",
		"CREATE INDEX ON on_call (doctor)")
	for sql, scan := range map[string]string{
		"TABLE on_call":                            "^page scan$",
		"SELECT doctor + 1 FROM on_call":           "^page scan$",
		"SELECT count(*) FROM on_call WHERE awake": "^page filter",
		"TABLE on_call ORDER BY doctor":            "^executor: an index scan is serializable",
	} {
		for _, flight := range []*client{first, second} {
			flight.exec("BEGIN ISOLATION LEVEL SERIALIZABLE", "SET LOCAL enable_sort = off")
			require.Regexp(t, scan, scanOf(flight, sql))
		}
		// These read nothing, so only the scans' locks can reveal the conflict.
		first.exec("INSERT INTO on_call VALUES (3)")
		second.exec("INSERT INTO on_call VALUES (4)")
		first.exec("COMMIT")
		second.refuses("COMMIT", codes.Aborted, "40001")
	}
}

func TestStatisticsCountFlightQueries(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE EXTENSION pg_stat_statements; CREATE TABLE t AS SELECT generate_series(1, 1000) counted")
	flight.bothPaths(func() { flight.query("SELECT counted FROM t") })
	const recorded = ` FROM pg_stat_statements
		WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND query `
	const figures = "SELECT calls, rows, min_exec_time > 0, shared_blks_hit + shared_blks_read >= 10"
	require.Equal(t, "2|2000|t|t", admin.text(figures+recorded+"= 'SELECT counted FROM t'"))
	require.Empty(t, admin.table("SELECT query"+recorded+"LIKE '%UNLISTEN%' AND query !~ 'pg_stat'"))
	require.NoError(t, flight.Close())
	admin.await(t, "SELECT seq_scan, seq_tup_read FROM pg_stat_user_tables", "2|2000")
}

func TestThePageScanJoinsASynchronisedScan(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t)
	admin, session := server.admin(t, "postgres"), server.connect(t, login{})
	admin.exec("CREATE TABLE t AS SELECT generate_series(1, 200000) i",
		"SET synchronize_seqscans = on", "SELECT FROM t OFFSET 100000 LIMIT 1")
	session.exec("SET synchronize_seqscans = on")

	rows := strings.Split(session.text("TABLE t"), "\n")
	first := slices.Index(rows, "1")
	require.Positive(t, first, "the scan did not start in mid-table")
	require.True(
		t,
		admin.text("SELECT generate_series(1, 200000)") == strings.Join(slices.Concat(rows[first:], rows[:first]), "\n"),
	)
}
