//go:build integration && linux

package tests

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func TestLongTableNamesAreNotTakenForEachOther(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	flight.exec("SET standard_conforming_strings = off")
	one, two := named(int64s(t, "[1]")), named(int64s(t, "[2]"))
	refused := func(name, other string, modes ...*mode) {
		t.Helper()
		for _, how := range modes {
			_, err := flight.tryIngest(name, how, two)
			requireStatus(t, err, codes.AlreadyExists, "63 bytes", other[len(other)-4:])
		}
	}
	// The second stem is cut to 60 bytes, since its next character has four.
	for stem, tail := range map[string]string{`it's \` + strings.Repeat("a", 57): "_", strings.Repeat("ż", 30): "🐢"} {
		first, second, contents := stem+tail+"2023", stem+tail+"2024", "TABLE "+pgx.Identifier{stem}.Sanitize()
		for _, how := range []*mode{create, replace, appendOnly, createOrAppend} {
			flight.ingest(first, how, one)
		}
		refused(second, first, create, replace, appendOnly, createOrAppend)
		refused(stem, first, replace)
		flight.ingest(stem, appendOnly, one)
		require.Equal(t, "1\n1\n1\n1", admin.text(contents))

		admin.exec("DROP " + contents)
		flight.ingest(stem, create, one)
		refused(first, stem, replace, appendOnly)
		require.Equal(t, "1", admin.text(contents))

		// A table that SQL made has no other name on record.
		admin.exec("DROP "+contents, "CREATE TABLE "+pgx.Identifier{first}.Sanitize()+" (a int)")
		flight.ingest(first, appendOnly, two)
		require.Equal(t, "2", admin.text(contents))
	}

	long := strings.Repeat("b", 70)
	flight.ingest(long, create, one)
	admin.exec("ALTER TABLE " + long + " RENAME TO short")
	flight.ingest("short", replace, two)
	require.Equal(t, "2|t", admin.text("SELECT a, obj_description('short'::regclass) IS NULL FROM short"))
}

func TestOnlyAppendFollowsTheSearchPath(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE SCHEMA mine; CREATE TABLE public.t AS SELECT 0 AS a")
	flight.exec("SET search_path = missing, mine, public")
	one := named(int64s(t, "[1]"))

	flight.ingest("t", appendOnly, one)
	flight.ingest("t", createOrAppend, one)
	_, err := flight.tryIngest("t", &mode{IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionFail,
		IfExists: replace.IfExists}, one)
	requireStatus(t, err, codes.NotFound, `"mine"."t"`)
	for _, how := range []*mode{replace, create} {
		flight.ingest("t", how, one)
		require.Equal(t, "1", admin.text("TABLE mine.t"))
		admin.exec("DROP TABLE mine.t")
	}

	flight.exec("SET search_path = pg_temp, public")
	flight.ingest("t", replace, one)
	flight.ingest("t", appendOnly, one)
	require.Equal(t, "1\n1", flight.text("TABLE pg_temp.t"))
	require.Equal(t, "0\n1\n1", admin.text("TABLE public.t"))
}

func TestIngestObeysRowSecurity(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	role := admin.newRole("LOGIN")
	admin.exec(`CREATE TABLE t (a int GENERATED ALWAYS AS IDENTITY, b jsonb, owner name DEFAULT current_user);
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON t FOR INSERT WITH CHECK (a < 100);
		GRANT INSERT ON t TO ` + role)
	flight := shared.connect(t, login{user: role, database: admin.Config().Database})
	pairs := arrayOf(t, pairType, `[{"k": "x", "w": 1}, null]`)
	allowed, forbidden := named(int64s(t, "[7, 8]"), pairs), named(int64s(t, "[9, 100]"), pairs)

	require.Zero(t, flight.ingest("t", appendOnly, allowed.NewSlice(0, 0)))
	for _, wrap := range [][2]string{{"SELECT", "SELECT"}, {"BEGIN", "COMMIT"}} {
		admin.exec("TRUNCATE t")
		flight.exec(wrap[0])
		require.EqualValues(t, 2, flight.ingest("t", appendOnly, allowed))
		_, err := flight.tryIngest("t", appendOnly, append(slices.Repeat([]arrow.RecordBatch{allowed}, 2000), forbidden)...)
		requireStatus(t, err, codes.PermissionDenied, "row-level security")
		flight.exec(wrap[1])
		require.Equal(t, `7|{"k": "x", "w": 1}|`+role+"\n8|(null)|"+role, admin.text("TABLE t"))
	}
}

func TestAppendingATableToItsTwin(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (START 41), n int,
			twice int GENERATED ALWAYS AS (2 * n) STORED, "Half" int GENERATED ALWAYS AS (n / 2) STORED);
		INSERT INTO t (n) VALUES (0), (4); DELETE FROM t WHERE n = 0; CREATE TABLE twin (LIKE t INCLUDING ALL)`)
	_, err := flight.tryIngest("twin", appendOnly, flight.query("TABLE t").batches...)
	requireStatus(t, err, codes.InvalidArgument, `leave out "twice", "Half"`)
	flight.ingest("twin", appendOnly, flight.query("SELECT id, n FROM t").batches...)
	require.Equal(t, "42|4|8|2", admin.text("TABLE twin"))
}
