//go:build integration && linux

package tests

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// bulkScene has a session that forms tuples where it can, and a count of the ingests for which it has.
func bulkScene(t *testing.T) (admin admin, direct, ordinary *client, bulkIngests func() int) {
	t.Helper()
	server := startCluster(t)
	direct, ordinary = server.connect(t, login{}), server.connect(t, login{})
	direct.exec("SET log_min_messages = debug1")
	ordinary.exec("SET arrow_flight_sql.shared_memory = off", "SET log_min_messages = debug1")
	return server.admin(t, "postgres"), direct, ordinary, func() int {
		return strings.Count(server.log(), "forming the tuples")
	}
}

// bulkColumn is a column's definition, and SQL for the values that are sent to it, given a row's hash h.
type bulkColumn struct{ definition, values string }

func bulkColumns() []bulkColumn {
	from := func(sqlType, values string) string {
		list := strings.Fields(values)
		return fmt.Sprintf("(ARRAY['%s']::%s[])[1 + h %% %d]", strings.Join(list, "', '"), sqlType, len(list))
	}
	// The lengths surround the end of a short header, the start of TOAST and the size of COPY's buffer.
	const text = `left(repeat(md5(h::text) || 'é', 4000),
		CASE h % 400 WHEN 0 THEN 70000 WHEN 1 THEN 3000 ELSE h % 140 END)`
	const noise = `(SELECT string_agg(sha256((h::int8 + n)::text::bytea), '')
		FROM generate_series(0, CASE h % 300 WHEN 0 THEN 400 ELSE h % 5 END) n)`
	moments := "-infinity 4714-11-24T00:00BC 1999-12-31T23:59:59.999999 2024-02-29T12:00:00.55 294246-01-01 infinity"
	return []bulkColumn{
		{"bool", "h % 2 = 0"},
		{"int2", from("int2", "-32768 -1 0 258 32767")},
		{"int4", "hashint4(h)"},
		{"int8", "hashint8extended(h, 0)"},
		{"float4", from("float4", "NaN -0 -1.5 1e-45 Infinity")},
		{"float8", from("float8", "NaN -0 -1.5 1e300 -Infinity")},
		{"date", from("date", "-infinity 4714-11-24BC 1999-12-31 5874897-12-31 infinity")},
		{"time", from("time", "00:00 12:00:00.5 23:59:59.999999")},
		{"timestamp", from("timestamp", moments)},
		{"timestamptz", from("timestamptz", moments)},
		{"timestamp(0)", from("timestamp", moments)},
		{"interval", "h * interval '1 day 1 second'"},
		{"uuid", "md5(h::text)::uuid"},
		{"text", text},
		{"varchar", text},
		{"char(5)", "(h % 1000)::text"},
		{"bytea", noise},
		{"numeric(12,3)", "(h / 100.0)::numeric(12,2)"},
		{"int4[]", "ARRAY[h, NULL]"},
		// A few rows are refused.
		{"varchar(3)", "(h % 1002)::text"},
		{"numeric(3)", "(h % 1002)::numeric(9)"},
	}
}

// bulkOutcome is all that can be seen of an ingest: its error, the tuples as they are stored, and the statistics.
func bulkOutcome(flight *client, definition string, batches []arrow.RecordBatch) string {
	flight.exec("SELECT pg_stat_force_next_flush()", "BEGIN", definition)
	defer flight.exec("ROLLBACK")
	rows, err := flight.tryIngest("t", appendOnly, batches...)
	// Compressed or not, only the address of a value that lies out of line may differ.
	const hasExternal = "t_infomask & 4 <> 0"
	stored := flight.text(`SELECT page, lp, lp_len, t_infomask, t_infomask2, t_hoff, t_bits,
		CASE WHEN NOT ` + hasExternal + ` THEN md5(t_data) END
		FROM generate_series(0, pg_relation_size('t') / 8192 - 1) page, heap_page_items(get_raw_page('t', page))`)
	return fmt.Sprintln(rows, err, flight.text("SELECT pg_stat_get_xact_tuples_inserted('t'::regclass)"),
		stored, flight.text("SELECT md5(t::text) FROM t"))
}

func TestRandomIngestsAreExactlyCopys(t *testing.T) {
	t.Parallel()
	admin, direct, ordinary, bulkIngests := bulkScene(t)
	admin.exec("CREATE EXTENSION pageinspect")
	columns, refused := bulkColumns(), 0
	const seeds = 42
	for seed := range seeds {
		random := rand.New(rand.NewPCG(uint64(seed), 4))
		definitions, values, changes := []string{"gone int2", "unsent int8"}, []string{}, "ALTER TABLE t DROP gone"
		for i := range 1 + random.IntN(oneOf(random, 2, 10)) {
			column := oneOf(random, columns...)
			if i == 0 {
				column = columns[seed%len(columns)]
			}
			definitions = append(definitions, fmt.Sprintf("c%d %s", i, column.definition))
			values = append(values, fmt.Sprintf("(SELECT %s FROM abs(hashint4(n + %d)) h WHERE h %% %d <> 0) AS c%d",
				column.values, random.IntN(1e6), oneOf(random, 7, 1<<30), i))
			if column.definition == "bytea" {
				changes += fmt.Sprintf(", ALTER c%d SET STORAGE %s", i, oneOf(random, "PLAIN", "MAIN", "EXTERNAL"))
			}
		}
		if random.IntN(2) == 0 {
			definitions, changes = definitions[2:], "SELECT"
		}
		random.Shuffle(len(definitions), func(i, j int) { definitions[i], definitions[j] = definitions[j], definitions[i] })
		definition := "CREATE TABLE t (" + strings.Join(definitions, ", ") + "); " + changes
		batches := ordinary.query(fmt.Sprintf("SELECT %s FROM generate_series(1, %d) n",
			strings.Join(values, ", "), oneOf(random, 1, 1000, 1300, 2100))).batches

		want := bulkOutcome(ordinary, definition, batches)
		requireSameText(t, want, bulkOutcome(direct, definition, batches), fmt.Sprintf("seed %d: %s", seed, definition))
		if strings.HasPrefix(want, "0 rpc error") {
			refused++
		}
	}
	t.Log(bulkIngests(), "formed directly;", refused, "refused")
	require.Greater(t, bulkIngests(), seeds*3/4)
	require.Positive(t, refused)
	require.Less(t, refused, seeds/2)
}

func TestWhichIngestsFormTuplesDirectly(t *testing.T) {
	t.Parallel()
	admin, flight, _, bulkIngests := bulkScene(t)
	admin.exec(`CREATE DOMAIN small AS int8 CHECK (VALUE < 2);
		CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'triggered'; END$$;
		CREATE TABLE parent (a int8) PARTITION BY LIST (a); CREATE TABLE keys (a int8 PRIMARY KEY)`)
	rows := named(int64s(t, "[1, 2, 2, null]"))
	for _, c := range []struct {
		table, refusal string
		direct         bool
	}{
		{table: "CREATE TABLE t (a int8)", direct: true},
		{table: "CREATE UNLOGGED TABLE t (b text, a int2)", direct: true},
		{table: "CREATE TABLE t (a int8, b int DEFAULT 7)"},
		{table: "CREATE TABLE t (a int8, b int8 GENERATED ALWAYS AS (a) STORED)"},
		{table: "CREATE TABLE t (a text)"},
		{table: "CREATE TABLE t (a int8 NOT NULL)", refusal: "23502"},
		{table: "CREATE TABLE t (a int8 CHECK (a < 2))", refusal: "23514"},
		{table: "CREATE TABLE t (a small)", refusal: "23514"},
		{table: "CREATE TABLE t (a int8 UNIQUE)", refusal: "23505"},
		{table: "CREATE TABLE t (a int8 REFERENCES keys)", refusal: "23503"},
		{table: "CREATE TABLE t PARTITION OF parent FOR VALUES IN (1)", refusal: "23514"},
		{table: "CREATE TABLE t (a int8) PARTITION BY LIST (a)", refusal: "23514"},
		{table: "CREATE TABLE t (a int8); CREATE TRIGGER f AFTER INSERT ON t EXECUTE FUNCTION fail()", refusal: "triggered"},
	} {
		admin.exec("DROP TABLE IF EXISTS t", c.table)
		before := bulkIngests()
		_, err := flight.tryIngest("t", appendOnly, rows)
		require.Equal(t, c.direct, bulkIngests() > before, c.table)
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal, c.table)
			continue
		}
		require.NoError(t, err, c.table)
		require.Equal(t, "1\n2\n2\n(null)", admin.text("SELECT a FROM t"), c.table)
	}
}

func TestABulkIngestChecksItsText(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE TABLE t (a text)")
	for _, bad := range []string{"a\x00b", "\xc3", strings.Repeat("long", 100) + "\xff"} {
		builder := array.NewStringBuilder(flight.Alloc)
		builder.AppendValues([]string{"good", bad}, nil)
		_, err := flight.tryIngest("t", appendOnly, named(builder.NewArray()))
		requireStatus(t, err, codes.InvalidArgument, "22021")
	}
	require.Empty(t, admin.table("TABLE t"))

	admin, flight = scene(t, "ENCODING LATIN1")
	flight.ingest("t", create, named(utf8s(t, `["é", "é"]`)))
	require.Equal(t, "é|1\né|1", admin.text("SELECT a, octet_length(a) FROM t"))
}

func TestABulkIngestTakesPartInSerializable(t *testing.T) {
	t.Parallel()
	admin, first := scene(t)
	second := shared.connect(t, first.login)
	admin.exec("CREATE TABLE t (a int8)")
	for _, flight := range []*client{first, second} {
		flight.exec("BEGIN ISOLATION LEVEL SERIALIZABLE")
		flight.query("TABLE t")
	}
	first.ingest("t", appendOnly, named(int64s(t, "[1]")))
	second.ingest("t", appendOnly, named(int64s(t, "[2]")))
	first.exec("COMMIT")
	second.refuses("COMMIT", codes.Aborted, "40001")
}
