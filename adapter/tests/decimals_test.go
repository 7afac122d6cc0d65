//go:build integration && linux

package tests

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"pgregory.net/rapid"
)

// frameOf is a decimal as pandas sends it, with the precision and scale of its own digits.
func frameOf(t checker, value string) arrow.Array {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(value, "-"), ".")
	return arrayOf(t, decimalType(int32(len(whole+fraction)), int32(len(fraction))), `["`+value+`"]`)
}

func TestANewTableTakesLargerDecimalsLater(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	session.ingest("t", create, named(frameOf(t, "1.5")))
	session.ingest("t", appendOnly, named(frameOf(t, "12.5")))
	_, err := session.tryIngest("t", appendOnly, named(frameOf(t, "1.25")))
	requireStatus(t, err, codes.InvalidArgument, `"a"`, "1.25 would lose digits in type numeric(38,1)")
	require.Equal(t, "1.5\n12.5", admin.text("TABLE t"))
}

func TestADecimalNeverLosesDigits(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE DOMAIN price AS numeric(9,1); CREATE TYPE priced AS (v numeric(9,1))")
	const loses = "would lose digits"
	for _, c := range []struct{ sqlType, fits, stored, tooFine string }{
		{"numeric(9,1)", "-1.500", "-1.5", "-1.501"},
		{"numeric(9,0)", "0.00", "0", "0.01"},
		{"numeric(2,-3)", "12000.0", "12000", "1"},
		{"price", "1.20", "1.2", "1.25"},
		{"float8", "0.100000000000000000000", "0.1", "1.0000000000000000001"},
		{"float4", "16777216", "1.6777216e+07", "16777217"},
	} {
		requireStored(admin, session, frameOf(t, c.fits), c.sqlType, c.stored)
		requireRefused(admin, session, frameOf(t, c.tooFine), c.sqlType, c.tooFine+" "+loses)
	}
	requireRefused(admin, session, int64s(t, "[12345]"), "numeric(2,-3)", loses)
	requireRefused(admin, session, oneList(frameOf(t, "1.25")), "numeric(9,1)[]", loses)
	requireRefused(admin, session, inStruct(t, frameOf(t, "1.25")), "priced", loses)

	admin.exec("DROP TABLE t; CREATE TABLE t (a numeric(9,1), fine numeric(9,3)); INSERT INTO t VALUES (0, 0)")
	for _, sql := range []string{
		"UPDATE t SET a = $1",
		"UPDATE t SET a = $1 WHERE a <> $1",
		"UPDATE t SET fine = $1, a = $1",
		"INSERT INTO t VALUES (1), ($1)",
		"INSERT INTO t SELECT $1",
		"WITH new AS (INSERT INTO t VALUES ($1)) SELECT 1",
		"MERGE INTO t USING (SELECT) s ON true WHEN MATCHED THEN UPDATE SET a = $1",
	} {
		_, err := session.bound(sql, frameOf(t, "1.25"))
		require.ErrorContains(t, err, loses, sql)
	}
	// A cast asks for the rounding.
	_, err := session.bound("UPDATE t SET a = $1::numeric(9,1)", frameOf(t, "1.25"))
	require.NoError(t, err)
	require.Equal(t, "1.3|0.000", admin.text("TABLE t"))

	// The fix that the error names works for a statement that is already prepared.
	update := session.prepare("UPDATE t SET a = $1")
	update.SetParameters(named(frameOf(t, "1.25")))
	_, err = update.ExecuteUpdate(session.ctx)
	require.ErrorContains(t, err, loses)
	admin.exec("ALTER TABLE t ALTER a TYPE numeric(9,2)")
	_, err = update.ExecuteUpdate(session.ctx)
	require.NoError(t, err)
	require.Equal(t, "1.25", admin.text("SELECT a FROM t"))
}

const sales = `CREATE DOMAIN rate AS numeric(6,5);
	CREATE TABLE sales (id int, quantity bigint, price numeric(12,2), tax rate, rounded numeric(3,-2), wide numeric(50,3),
		free numeric, day date);
	INSERT INTO sales VALUES (1, 3, 19.99, 0.19, 1200, 1e40, 1 / 3.0, '2024-02-29'),
	(2, -70, 0.05, 0, -100, -0.001, 5, NULL),
		(3, NULL, 1234.5, 1.00001, NULL, NULL, NULL, '1999-12-31'), (4, 1, NULL, NULL, 0, 7, -0.5, NULL)`

func TestSumsAreNumbers(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(sales, "CREATE VIEW totals AS SELECT sum(price) total FROM sales")
	for sql, want := range map[string]string{
		"SELECT sum(quantity) FROM sales":                                      "decimal(38, 0)",
		"SELECT sum(price ORDER BY free) FROM sales":                           "decimal(38, 2)",
		"SELECT max(price) FROM sales":                                         "decimal(38, 2)",
		"SELECT price * quantity FROM sales":                                   "decimal(38, 2)",
		"SELECT round(avg(price), 2) FROM sales":                               "decimal(38, 2)",
		"SELECT sum(price * (1 + tax)) FROM sales":                             "decimal(38, 7)",
		"SELECT price * 1.5 FROM sales GROUP BY 1":                             "decimal(38, 3)",
		"SELECT extract(year FROM day) FROM sales":                             "decimal(38, 0)",
		"SELECT extract(epoch FROM day + time '1:2:3.000004') FROM sales":      "decimal(38, 6)",
		"SELECT lag(price, 1, 0.125) OVER (ORDER BY id) FROM sales":            "decimal(38, 3)",
		"SELECT total FROM totals":                                             "decimal(38, 2)",
		"SELECT 1 UNION SELECT tax FROM sales UNION SELECT total FROM totals":  "decimal(38, 5)",
		"VALUES (1.5), (NULL), (2.25)":                                         "decimal(38, 2)",
		"SELECT v FROM (SELECT 1.5 v) a FULL JOIN (SELECT 2.25 v) b USING (v)": "decimal(38, 2)",
		"UPDATE sales SET id = id RETURNING -price":                            "decimal(38, 2)",
		"SELECT sum(wide) FROM sales":                                          "decimal256(76, 3)",
		"SELECT tax * tax * tax * tax FROM sales":                              "decimal256(76, 20)",

		"SELECT avg(price) FROM sales":       "utf8",
		"SELECT price / 3 FROM sales":        "utf8",
		"SELECT sum(free) FROM sales":        "utf8",
		"SELECT round(price, id) FROM sales": "utf8",
		"SELECT round(price, 57) FROM sales": "utf8",
		"SELECT 'NaN'::numeric":              "utf8",
		"WITH RECURSIVE r (v) AS (SELECT 0.5 UNION SELECT v * v FROM r WHERE v > 0.1) TABLE r": "utf8",
	} {
		read := session.query(sql)
		require.Equal(t, want, fmt.Sprint(read.schema.Field(0).Type), sql)
		requireSameNumbers(t, admin.table(sql), read, sql)
		require.True(t, session.prepare(sql).DatasetSchema().Equal(read.schema), sql)
	}

	doubling := "SELECT 1.5 v"
	for range 60 {
		doubling = "SELECT v + v v FROM (" + doubling + " OFFSET 0) t"
	}
	requireSameNumbers(t, admin.table(doubling), session.query(doubling), "60 subqueries")
}

func TestASumThatDoesNotFitIsAnError(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t AS SELECT 9e35::numeric(38,2) v, 'Infinity'::numeric free FROM generate_series(1, 2)")
	queries := []string{"SELECT sum(v) culprit FROM t", "SELECT round(max(free), 2) culprit FROM t"}
	for _, sql := range queries {
		session.refuses(sql, codes.InvalidArgument, `"culprit"`, "Cast the column", "numeric_as_text")
	}
	session.exec("SET arrow_flight_sql.numeric_as_text = on")
	for _, sql := range queries {
		require.Equal(t, admin.text(sql), session.text(sql))
	}
	session.exec("SET arrow_flight_sql.numeric_as_float = on")
	require.Equal(t, "float64", typeNames(session.query(queries[0]).schema))
}

// requireSameNumbers compares a result's first column with PostgreSQL's text, by exact value.
func requireSameNumbers(t checker, printed [][]string, read result, sql string) {
	t.Helper()
	exact := func(text string) string {
		if number, ok := new(big.Rat).SetString(text); ok {
			return number.RatString()
		}
		return strings.Replace(text, "(null)", "NULL", 1)
	}
	var want, got []string
	for _, row := range printed {
		want = append(want, exact(row[0]))
	}
	for _, value := range read.rawColumn(0) {
		if decimal, ok := read.schema.Field(0).Type.(arrow.DecimalType); ok && value != "NULL" {
			value = fmt.Sprintf("%se-%d", value, decimal.GetScale())
		}
		got = append(got, exact(strings.Trim(value, `"`)))
	}
	require.ElementsMatch(t, want, got, sql)
}

// drawNumeric is an expression over sales whose scale follows from PostgreSQL's rules.
func drawNumeric(t *rapid.T, depth int) string {
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "leaf") == 3 {
		return rapid.SampledFrom([]string{
			"price", "tax", "(+ rounded)", "quantity::numeric", "0.5", "12.340", "1e3", "NULL::numeric", "free::numeric(7,4)",
		}).Draw(t, "operand")
	}
	pattern := rapid.SampledFrom([]string{
		"(@ + @)", "(@ * @)", "(@ - @)", "(@ % 0.7)", "(- @)", "abs(@)", "round(@ / 7, 3)", "trunc(@, -1)", "round(free + @)",
		"ceil(@)", "floor(@)", "sign(@)", "div(@, 0.3)", "coalesce(@, @)", "greatest(@, @)", "nullif(@, @)",
		"CASE WHEN id % 2 = 0 THEN @ ELSE @ END", "(SELECT @)", "(SELECT sum(v) FROM (VALUES (@), (@)) t (v))",
		"(WITH c AS (SELECT @ v) SELECT (SELECT min(v) FROM c))", "(SELECT max(v) FROM (SELECT @ UNION SELECT @) t (v))",
	}).Draw(t, "pattern")
	parts := strings.Split(pattern, "@")
	for i := range parts[1:] {
		parts[i] += drawNumeric(t, depth-1)
	}
	return strings.Join(parts, "")
}

func TestRandomExpressionsAreExactDecimals(t *testing.T) {
	t.Parallel()
	sceneAdmin, sceneClient := scene(t)
	sceneAdmin.exec(sales)
	rapid.Check(t, func(t *rapid.T) {
		admin, session := admin{t, sceneAdmin.Conn}, *sceneClient
		session.t = t
		sql := strings.Replace(rapid.SampledFrom([]string{
			"SELECT @ FROM sales", "SELECT sum(@) FROM sales", "SELECT max(@) OVER (ORDER BY id) FROM sales",
			"SELECT min(v) FROM sales, LATERAL (SELECT @ v) l GROUP BY id % 2",
		}).Draw(t, "query"), "@", drawNumeric(t, 3), 1)
		read := session.query(sql)
		require.Implements(t, (*arrow.DecimalType)(nil), read.schema.Field(0).Type, sql)
		requireSameNumbers(t, admin.table(sql), read, sql)
	})
}
