//go:build integration && linux

package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhichPlansTakeThePageScan(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE t AS SELECT 1 a, 'x'::varchar b, now() c; CREATE VIEW v AS SELECT b FROM t;
		CREATE MATERIALIZED VIEW m AS TABLE t; CREATE TABLE parent (a int, b text); CREATE TABLE child () INHERITS (parent);
		CREATE FUNCTION mine() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
		CREATE TABLE keyed AS SELECT i id, i a FROM generate_series(1, 10000) i; ALTER TABLE keyed ADD PRIMARY KEY (id);
		ANALYZE keyed, t`)
	flight.exec("SET enable_mergejoin = off")
	for want, queries := range map[string][]string{
		"^page scan$": {
			"SELECT * FROM t", "SELECT b, a, b FROM t", "SELECT FROM t", "TABLE v", "TABLE m",
			"SELECT * FROM t LIMIT 1 OFFSET 1", "SELECT a::int8, a::float8, b::text FROM t",
			"SELECT a FROM t UNION ALL SELECT a FROM m", "SELECT b, a::float4, b FROM parent WHERE a IN (1, 2)",
			"SELECT a FROM t WHERE a BETWEEN 0 AND (SELECT 5) AND b = 'x' AND c > now() - interval '1 day'",
			"SELECT a + 1, a::int2, mine(), random() FROM t", "SELECT upper(b) FROM parent",
			"SELECT id + t.a, b FROM keyed LEFT JOIN t USING (a)",
			"SELECT a + 1 FROM keyed WHERE id < 500 AND a > 0", "SELECT a FROM keyed ORDER BY id DESC LIMIT 5",
		},
		"^page filter: a column":    {"SELECT a, ctid FROM t WHERE a = 1", "SELECT t FROM t WHERE a = 1"},
		"^page filter: a condition": {"SELECT a FROM t WHERE a = 1 AND a % 2 = 1 LIMIT 1"},
		"^page filter: the plan": {
			"SELECT count(*) FROM t WHERE a = 1", "SELECT a FROM t WHERE a > 0 ORDER BY a",
		},
		"^page scan of some tables: the plan": {"SELECT a FROM t UNION ALL SELECT 2 LIMIT 1"},
		"^executor: a hash join": {
			"SELECT * FROM keyed JOIN t ON t.a = id + 1", "SELECT * FROM keyed FULL JOIN t USING (a)",
		},
		"^executor: an index scan": {"SELECT a FROM keyed WHERE id = 5"},
		"^executor: a condition": {
			"SELECT a FROM keyed WHERE id < 500 AND a % 2 = 0", "SELECT a FROM t WHERE a < (random() * 2)::int",
			"SELECT a FROM t WHERE a = mine()", "SELECT a FROM t WHERE a = 1 OR b = 'y'",
		},
		"^executor: the plan":      {"SELECT sum(a) FROM keyed WHERE id < 500", "SELECT count(*) FROM t"},
		"^executor: the statement": {"SELECT * FROM t FOR UPDATE", "UPDATE t SET a = 1 RETURNING a"},
	} {
		for _, sql := range queries {
			require.Regexp(t, want, scanOf(flight, sql), sql)
		}
	}
	flight.exec("SET arrow_flight_sql.page_scan = off")
	require.Equal(t, "executor: arrow_flight_sql.page_scan is off", scanOf(flight, "SELECT * FROM t"))
}

func TestFiltersTakeParametersAndReplaceAFewWorkers(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE t (a int, b int) PARTITION BY RANGE (a);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5000);
		CREATE TABLE high PARTITION OF t DEFAULT;
		INSERT INTO t SELECT i, i % 1000 FROM generate_series(1, 10000) i; ANALYZE t`)
	for _, mode := range []string{"force_custom_plan", "force_generic_plan"} {
		flight.exec("SET plan_cache_mode = " + mode)
		bound := flight.prepare("SELECT a FROM t WHERE a >= $1 AND b = $2 LIMIT $3")
		bound.SetParameters(named(int64s(t, "[6000, 0, null]"), int64s(t, "[7, 8, 9]"), int64s(t, "[2, 1, 5]")))
		require.Equal(t, "6007\n7007\n8", flight.read(bound.Execute(flight.ctx)).String())
	}
	require.Equal(t, "page scan", flight.text("SHOW arrow_flight_sql.last_scan"))

	flight.exec("SET parallel_setup_cost = 0", "SET parallel_tuple_cost = 0", "SET min_parallel_table_scan_size = 0")
	const sql = "SELECT a FROM t WHERE b = 7"
	for _, c := range []struct{ workers, sql, scan string }{
		{"2", sql, "page scan"},
		{"2", sql + " LIMIT 10", "page scan"},
		{"2", "SELECT a + 0 FROM t WHERE b = 7", "executor: the plan's parallel workers may be faster"},
		{"2", sql + " AND a % 2 = 1", "executor: a condition is not a plain test of one column"},
		{"4", sql, "executor: the plan's parallel workers may be faster"},
	} {
		flight.exec(
			"SET max_parallel_workers_per_gather = "+c.workers,
			"ALTER TABLE high SET (parallel_workers = "+c.workers+")",
		)
		require.Contains(t, flight.text("EXPLAIN "+c.sql), "Gather")
		require.ElementsMatch(t, strings.Split(admin.text(sql), "\n"), flight.query(c.sql).rawColumn(0))
		require.Equal(t, c.scan, flight.text("SHOW arrow_flight_sql.last_scan"))
	}
}

func TestRowSecurityTakesTheExecutor(t *testing.T) {
	t.Parallel()
	admin, owner := scene(t)
	role := admin.newRole("LOGIN")
	admin.exec(
		`CREATE TABLE t (a int) PARTITION BY HASH (a);
		CREATE TABLE part PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		INSERT INTO t VALUES (1), (2); ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY plain ON t USING (a = 1);
		CREATE VIEW theirs AS TABLE t; ALTER VIEW theirs OWNER TO ` + role + "; GRANT SELECT ON t TO " + role,
	)
	limited := shared.connect(t, login{user: role, database: owner.login.database})
	for session, sql := range map[*client]string{limited: "TABLE t", owner: "TABLE theirs"} {
		require.Equal(t, "1", session.text(sql))
		require.Equal(t, "executor: row security applies", scanOf(session, sql))
	}
	require.True(t, usesPageScan(owner, "SELECT a FROM t WHERE a = 1"))
}

func TestJoinsThatTurnOutNotToBeLookups(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE facts AS SELECT i, i % 5000 k FROM generate_series(1, 12000) i;
		CREATE TABLE names AS SELECT k, md5(k::text) FROM generate_series(1, 4000) k; ANALYZE`)
	const sql = "SELECT i, md5 FROM facts JOIN names USING (k)"
	const executors = "page filter: the hashed side of a join has a key twice, or does not fit in memory"
	for _, step := range [][2]string{
		{"SET enable_mergejoin = off", "page scan"},
		{"SET work_mem = '64kB'", executors},
		{"RESET work_mem; INSERT INTO names VALUES (NULL, 'none'), (NULL, 'none')", "page scan"},
		{"INSERT INTO names VALUES (4000, 'again')", executors},
	} {
		flight.exec(step[0], "SET arrow_flight_sql.page_scan = off")
		want := flight.text(sql)
		flight.exec("SET arrow_flight_sql.page_scan = on")
		requireSameText(t, want, flight.text(sql), step[0])
		require.Equal(t, step[1], flight.text("SHOW arrow_flight_sql.last_scan"), step[0])
	}
}

func TestNothingRunsBeyondALimit(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE a AS SELECT generate_series(1, 3) n; CREATE TABLE b AS TABLE a; CREATE TABLE log (n int);
		CREATE FUNCTION put(n int) RETURNS int LANGUAGE sql AS 'INSERT INTO log VALUES (n) RETURNING n';
		CREATE TABLE parts (n int) PARTITION BY LIST (n); CREATE TABLE one PARTITION OF parts FOR VALUES IN (1);
		CREATE TABLE two PARTITION OF parts FOR VALUES IN (2); INSERT INTO parts VALUES (1), (2)`)
	const first, guarded = "SELECT n FROM a UNION ALL ", "SELECT n FROM b WHERE (SELECT put(5)) > 0"
	for sql, writes := range map[string]string{
		first + guarded + " LIMIT 1":                                                "",
		first + guarded + " LIMIT 3":                                                "",
		first + guarded + " LIMIT 1 OFFSET 2":                                       "",
		first + guarded + " LIMIT 4":                                                "5",
		first + "SELECT n FROM b WHERE n < (SELECT put(5)) LIMIT 3":                 "",
		first + "SELECT n FROM parts WHERE n = (SELECT put(1)) LIMIT 3":             "",
		"SELECT n FROM parts WHERE (SELECT true) UNION ALL " + guarded + " LIMIT 1": "",
		"SELECT put(n) FROM a LIMIT 1 OFFSET 1":                                     "1\n2",
	} {
		flight.exec("SET arrow_flight_sql.page_scan = on")
		require.True(t, usesPageScan(flight, sql), sql)
		flight.bothPaths(func() {
			admin.exec("TRUNCATE log")
			flight.query(sql)
			require.Equal(t, writes, admin.text("TABLE log"), sql)
		})
	}
}
