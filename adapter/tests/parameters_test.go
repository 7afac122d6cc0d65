//go:build integration && linux

package tests

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func (c *client) bound(sql string, values ...arrow.Array) (result, error) {
	c.t.Helper()
	statement := c.prepare(sql)
	defer func() { require.NoError(c.t, statement.Close(c.ctx)) }()
	statement.SetParameters(named(values...))
	return c.fetch(statement.Execute(c.ctx))
}

func TestParametersKeepTheirTypes(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	session := server.connect(t, login{})
	session.exec("CREATE TABLE t AS SELECT 5 n, '7'::varchar s, true b, '{1,2}'::int[] a, " +
		"'00000000-0000-0000-0000-000000000001'::uuid u")
	integer := func(value string) arrow.Array { return int64s(t, "["+value+"]") }
	text := func(value string) arrow.Array { return utf8s(t, `["`+value+`"]`) }
	noon, null := arrayOf(t, localTimestamp, `["2020-01-02 12:00:00"]`), arrayOf(t, arrow.Null, "[null]")
	type values = []arrow.Array
	cases := []struct {
		sql    string
		values values
		want   string
	}{
		{"SELECT $1 < $2, greatest($1, $2)", values{integer("9"), integer("10")}, "true|10"},
		{"SELECT 7 / $1", values{arrayOf(t, arrow.PrimitiveTypes.Float64, "[2]")}, "3.5"},
		{"SELECT date '2020-01-02' >= $1", values{noon}, "false"},
		{"SELECT date_trunc('day', $1)::text", values{noon}, "2020-01-02 00:00:00"},
		{"SELECT $1 + $2", values{integer("1"), integer("5000000000")}, "5000000001"},
		{"SELECT concat($1, 'x')", values{integer("1")}, "1x"},
		{"SELECT n FROM t WHERE n < $1", values{integer("5000000000")}, "5"},
		{"SELECT n FROM t WHERE $1 IS NULL OR n = $1", values{integer("5")}, "5"},
		{"SELECT cardinality($1)", values{arrayOf(t, arrow.ListOf(utf8), `[["a", "b"]]`)}, "2"},

		// A string or a NULL is what the statement takes it for, or else text.
		{"SELECT $1 < $2", values{text("9"), text("10")}, "false"},
		{"SELECT $1 < $2", values{text("9"), integer("10")}, "true"},
		{"SELECT concat($1, 'x')", values{text("a")}, "ax"},
		{"SELECT n /* é */ FROM t WHERE ($1 IS NULL OR n = $1) AND ($2 IS NULL OR u = $2)", values{text("5"), null}, "5"},
		{"SELECT n FROM t WHERE u = ANY($1)", values{arrayOf(t, arrow.ListOf(utf8),
			`[["00000000-0000-0000-0000-000000000001"]]`)}, "5"},

		// Only the parameters that must be are narrowed or inferred.
		{"SELECT substr('abc', $1, $2), $3 * $4", values{integer("2"), integer("1"), integer("100000"), integer("100000")},
			"b|10000000000"},
		{"SELECT (date '2020-01-02' - $1)::text", values{integer("1")}, "2020-01-01"},
		{"SELECT $1 < $2 FROM t WHERE s = $3 AND b = $4", values{integer("9"), integer("10"), integer("7"), integer("1")},
			"true"},
		{"SELECT n FROM t WHERE a @> $1", values{arrayOf(t, arrow.ListOf(arrow.PrimitiveTypes.Int64), "[[2]]")}, "5"},
		{"SELECT round($1, $2)::text", values{arrayOf(t, arrow.PrimitiveTypes.Float64, "[1.25]"), integer("1")}, "1.3"},

		{"SELECT n FROM t WHERE n > ? AND 'why?' <> '' LIMIT ?", values{integer("4"), integer("1")}, "5"},
		{`SELECT ?+1, '{"k": 1}'::jsonb ? ?, '{"k": 1}'::jsonb ?| ARRAY[?]`, values{integer("1"), text("k"), text("j")},
			"2|true|false"},
	}
	for _, before := range []string{"SELECT 1", "BEGIN"} {
		session.exec(before)
		for _, c := range cases {
			read, err := session.bound(c.sql, c.values...)
			require.NoError(t, err, c.sql)
			require.Equal(t, c.want, read.String(), c.sql)
		}
	}
	session.exec("COMMIT")
	require.NotContains(t, server.log(), "ERROR", "finding the types is no error of the client's")

	_, err := session.bound("SELECT substr('abc', $1)", integer("5000000000"))
	requireStatus(t, err, codes.InvalidArgument, "22003")
	_, err = session.bound("SELECT no_such_function($1)", integer("1"))
	requireStatus(t, err, codes.InvalidArgument, "no_such_function(bigint)")
	session.refuses("/* arrow_flight_sql: trial */ TABLE nowhere", codes.NotFound)
	server.awaitLog(t, `"nowhere" does not exist`)
}

func TestSQLThatMeansSomethingAsItStandsKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	for sql, want := range map[string]string{
		`SELECT j ? 'a', j ?| '{a,z}', j ?& '{a,z}', j @? '$.a' FROM (SELECT '{"a": 1}'::jsonb j) t`: "true|true|false|true",
		"SELECT ?- lseg '((0,0),(1,0))', ?| lseg '((0,0),(1,0))'":                                    "true|false",
		"PREPARE p AS SELECT $1::int":                                                                "",
		"CREATE FUNCTION f(int) RETURNS int BEGIN ATOMIC SELECT 1; SELECT $1; END":                   "",
	} {
		statement := session.prepare(sql)
		require.Zero(t, statement.ParameterSchema().NumFields(), sql)
		require.Equal(t, want, session.read(statement.Execute(session.ctx)).String(), sql)
	}
}

func TestAScriptIsAllOrNothing(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	for name, update := range map[string]func(string) (int64, error){
		"plain":    func(sql string) (int64, error) { return session.ExecuteUpdate(session.ctx, sql) },
		"prepared": func(sql string) (int64, error) { return session.prepare(sql).ExecuteUpdate(session.ctx) },
	} {
		script := strings.ReplaceAll("CREATE TABLE T (a text); INSERT INTO T VALUES (';'), ('?'); SELECT 1; "+
			"DELETE FROM T WHERE a = '?' RETURNING a;", " T ", " "+name+" ")
		for ending, want := range map[string]string{
			"SELECT 1 / 0": "22012", "COPY " + name + " TO STDOUT": "0A000", "COPY " + name + " FROM STDIN": "0A000",
		} {
			_, err := update(script + ending)
			requireStatus(t, err, codes.InvalidArgument, want)
		}
		rows, err := update(script)
		require.NoError(t, err)
		require.EqualValues(t, 3, rows)
		require.Equal(t, ";", admin.text("TABLE "+name))
	}
	session.refuses("SELECT 1; SELECT 2", codes.InvalidArgument, "as an update")
}
