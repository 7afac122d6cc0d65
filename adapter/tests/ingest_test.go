//go:build integration && linux

package tests

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

type mode = flightsql.TableDefinitionOptions

var (
	create = &mode{
		IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionCreate,
		IfExists:   flightsql.TableDefinitionOptionsTableExistsOptionFail,
	}
	appendOnly = &mode{
		IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionFail,
		IfExists:   flightsql.TableDefinitionOptionsTableExistsOptionAppend,
	}
	createOrAppend = &mode{
		IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionCreate,
		IfExists:   flightsql.TableDefinitionOptionsTableExistsOptionAppend,
	}
	replace = &mode{
		IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionCreate,
		IfExists:   flightsql.TableDefinitionOptionsTableExistsOptionReplace,
	}
)

func readerOf(t checker, batches ...arrow.RecordBatch) array.RecordReader {
	reader, err := array.NewRecordReader(batches[0].Schema(), batches)
	require.NoError(t, err)
	return reader
}

func (c *client) tryIngest(table string, how *mode, batches ...arrow.RecordBatch) (int64, error) {
	return c.ExecuteIngest(
		c.ctx,
		readerOf(c.t, batches...),
		&flightsql.ExecuteIngestOpts{Table: table, TableDefinitionOptions: how},
	)
}

func (c *client) ingest(table string, how *mode, batches ...arrow.RecordBatch) int64 {
	c.t.Helper()
	rows, err := c.tryIngest(table, how, batches...)
	require.NoError(c.t, err)
	return rows
}

// generated streams one batch again and again, for as long as more says.
func generated(batch arrow.RecordBatch, more func(sent int) (bool, error)) array.RecordReader {
	return array.ReaderFromIter(batch.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
		for sent := 0; ; sent++ {
			again, err := more(sent)
			if err != nil {
				yield(nil, err)
			}
			if batch.Retain(); err != nil || !again || !yield(batch, nil) {
				return
			}
		}
	})
}

func TestIngestModes(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	numbers, words := named(int64s(t, "[1, 2]")), named(utf8s(t, `["x"]`))

	_, err := flight.tryIngest("t", appendOnly, numbers)
	requireStatus(t, err, codes.NotFound, "does not exist")
	require.EqualValues(t, 4, flight.ingest("t", create, numbers, numbers))
	_, err = flight.tryIngest("t", create, numbers)
	requireStatus(t, err, codes.AlreadyExists)
	_, err = flight.tryIngest("t", &mode{}, numbers)
	requireStatus(t, err, codes.InvalidArgument)
	flight.ingest("t", appendOnly, numbers)
	flight.ingest("t", createOrAppend, numbers)
	require.Equal(t, "8", admin.text("SELECT count(*) FROM t"))
	flight.ingest("t", replace, words)
	require.Equal(t, "x", admin.text("TABLE t"))
	require.Zero(t, flight.ingest("empty", createOrAppend, numbers.NewSlice(0, 0)))
	require.Equal(t, "0", admin.text("SELECT count(a) FROM empty"))

	// A temporary table and a lasting one of the same name are never taken for each other.
	for range 2 {
		_, err = flight.ExecuteIngest(
			flight.ctx,
			readerOf(t, numbers),
			&flightsql.ExecuteIngestOpts{Table: "t", Temporary: true, TableDefinitionOptions: replace},
		)
		require.NoError(t, err)
	}
	flight.ingest("t", appendOnly, words)
	require.Equal(t, "1\n2", flight.text("TABLE t"))
	require.Equal(t, "x\nx", admin.text("TABLE t"))

	_, err = flight.ExecuteIngest(
		flight.ctx,
		readerOf(t, numbers),
		&flightsql.ExecuteIngestOpts{Table: "t", Catalog: new("postgres"), TableDefinitionOptions: replace},
	)
	requireStatus(t, err, codes.InvalidArgument, "catalog")
}

func TestIngestMatchesAndQuotesNames(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE SCHEMA "S.s"; CREATE TABLE reordered (id serial, b text, a int)`)
	flight.ingest("reordered", appendOnly, named(int64s(t, "[5]"), utf8s(t, `["five"]`)))
	require.Equal(t, "1|five|5", admin.text("TABLE reordered"))
	_, err := flight.tryIngest("reordered", appendOnly, batchOf([]arrow.Field{field("nope", utf8)}, utf8s(t, `["x"]`)))
	requireStatus(t, err, codes.InvalidArgument, "nope")

	const awkward = `A"); DROP TABLE reordered; --`
	_, err = flight.ExecuteIngest(flight.ctx, readerOf(t, batchOf([]arrow.Field{field(awkward, utf8)}, utf8s(t, `["x"]`))),
		&flightsql.ExecuteIngestOpts{Table: awkward, Schema: new("S.s"), TableDefinitionOptions: create})
	require.NoError(t, err)
	require.Equal(
		t,
		awkward+"|"+awkward,
		admin.text("SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'S.s'"),
	)
}

func TestIngestNeedsOnlyTheInsertPrivilege(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	role := admin.newRole("LOGIN")
	admin.exec("CREATE TABLE t (a int); CREATE TABLE closed (a int); GRANT INSERT ON t TO " + role)
	flight := shared.connect(t, login{user: role, database: admin.Config().Database})
	require.EqualValues(t, 1, flight.ingest("t", appendOnly, named(int64s(t, "[1]"))))
	_, err := flight.tryIngest("closed", appendOnly, named(int64s(t, "[1]")))
	requireStatus(t, err, codes.PermissionDenied)
}

func TestIngestIsAllOrNothing(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE TABLE t (a int2 CHECK (a <> 13)); INSERT INTO t VALUES (0)")
	good := named(int64s(t, "[1, 2]"))

	for _, wrap := range [][2]string{{"SELECT", "SELECT"}, {"BEGIN", "COMMIT"}} {
		flight.exec(wrap[0])
		_, err := flight.tryIngest("t", appendOnly, good, named(int64s(t, "[32768]")))
		requireStatus(t, err, codes.InvalidArgument, `"a"`, "32768 is out of range")
		_, err = flight.tryIngest("t", appendOnly, good, named(int64s(t, "[13]")))
		requireStatus(t, err, codes.InvalidArgument, "23514")
		_, err = flight.tryIngest("t", replace, named(utf8s(t, `["\u0000"]`)))
		requireStatus(t, err, codes.InvalidArgument, "22021")
		flight.exec(wrap[1])
		require.Equal(t, "0", admin.text("TABLE t"))
	}

	// The client gives up after its first batches have been copied.
	ctx, cancel := context.WithCancel(flight.ctx)
	defer cancel()
	_, err := flight.ExecuteIngest(ctx, generated(good, func(sent int) (bool, error) {
		if sent < 20000 {
			return true, nil
		}
		admin.await(
			t,
			"SELECT count(*) FROM pg_stat_progress_copy WHERE tuples_processed > 0 AND datname = current_database()",
			"1",
		)
		return false, errors.New("the source has failed")
	}), &flightsql.ExecuteIngestOpts{Table: "t", TableDefinitionOptions: appendOnly})
	require.Error(t, err)
	cancel()
	require.Equal(t, "0", flight.text("TABLE t"))
}

func TestIngestInATransaction(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	transaction, err := flight.BeginTransaction(flight.ctx)
	require.NoError(t, err)
	_, err = flight.ExecuteIngest(flight.ctx, readerOf(t, named(int64s(t, "[1]"))),
		&flightsql.ExecuteIngestOpts{Table: "t", TransactionId: transaction.ID(), TableDefinitionOptions: create})
	require.NoError(t, err)
	require.Equal(t, "1", flight.text("TABLE t"))
	require.NoError(t, transaction.Rollback(flight.ctx))
	require.Equal(t, "t", admin.text("SELECT to_regclass('t') IS NULL"))
}

// writeEveryWay puts one Arrow column into table t by ingest, by ingest beside a column that has no
// binary form, and by parameters. check runs after each.
func writeEveryWay(admin admin, flight *client, values arrow.Array, check func(err error)) {
	admin.exec("ALTER TABLE t ADD COLUMN IF NOT EXISTS b inet; TRUNCATE t")
	_, err := flight.tryIngest("t", appendOnly, named(values))
	check(err)

	admin.exec("TRUNCATE t")
	_, err = flight.tryIngest(
		"t",
		appendOnly,
		named(values, array.MakeArrayOfNull(memory.DefaultAllocator, utf8, values.Len())),
	)
	check(err)

	admin.exec("TRUNCATE t")
	insert := flight.prepare("INSERT INTO t (a) VALUES ($1)")
	insert.SetParameters(named(values))
	_, err = insert.ExecuteUpdate(flight.ctx)
	check(err)
	require.NoError(flight.t, insert.Close(flight.ctx))
}

func TestEveryArrowTypeIsTaken(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	types := arrow.FixedWidthTypes
	nanos := &arrow.TimestampType{Unit: arrow.Nanosecond}
	for _, c := range []struct {
		arrowType           arrow.DataType
		json, sqlType, want string
	}{
		{arrow.Null, "[null]", "text", "(null)"},
		{types.Boolean, "[true, null, false]", "boolean", "t\n(null)\nf"},
		{arrow.PrimitiveTypes.Int8, "[-128]", "smallint", "-128"},
		{arrow.PrimitiveTypes.Uint8, "[255]", "smallint", "255"},
		{arrow.PrimitiveTypes.Uint16, "[65535]", "integer", "65535"},
		{arrow.PrimitiveTypes.Uint32, "[4294967295]", "bigint", "4294967295"},
		{arrow.PrimitiveTypes.Uint64, "[18446744073709551615, 0]", "numeric(20,0)", "18446744073709551615\n0"},
		{types.Float16, "[1.5]", "real", "1.5"},
		{arrow.PrimitiveTypes.Float64, `["NaN", "-Inf", 1e300]`, "double precision", "NaN\n-Infinity\n1e+300"},
		{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["-0.05"]`, "numeric(9,2)", "-0.05"},
		{&arrow.Decimal64Type{Precision: 12, Scale: 0}, `["1000000000"]`, "numeric(18,0)", "1000000000"},
		{
			decimalType(38, 9), `["0", "0.000000001", "1000000000"]`,
			"numeric(38,9)", "0.000000000\n0.000000001\n1000000000.000000000",
		},
		{utf8, `["", null, "\\N", "a\tb\r\n\\."]`, "text", "\n(null)\n\\N\na\tb\r\n\\."},
		{arrow.BinaryTypes.LargeString, `["large"]`, "text", "large"},
		{arrow.BinaryTypes.StringView, `["short", "longer than twelve bytes"]`, "text", "short\nlonger than twelve bytes"},
		{arrow.BinaryTypes.LargeBinary, `["AP8=", ""]`, "bytea", "\\x00ff\n\\x"},
		{arrow.BinaryTypes.BinaryView, `["AP8="]`, "bytea", `\x00ff`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AP8="]`, "bytea", `\x00ff`},
		{
			extensions.NewUUIDType(), `["00112233-4455-6677-8899-aabbccddeeff"]`,
			"uuid", "00112233-4455-6677-8899-aabbccddeeff",
		},
		{
			types.Date32, "[2932896, -719163, 2147483647, -2147483647]",
			"date", "9999-12-31\n0001-12-31 BC\ninfinity\n-infinity",
		},
		{types.Date64, "[-86400000]", "date", "1969-12-31"},
		{types.Time32s, "[3661]", "time without time zone", "01:01:01"},
		{types.Time64ns, "[1501]", "time without time zone", "00:00:00.000002"},
		{&arrow.TimestampType{Unit: arrow.Second}, "[253402300799]", "timestamp without time zone", "9999-12-31 23:59:59"},
		{
			nanos, "[-1, 499, 999999999]",
			"timestamp without time zone", "1970-01-01 00:00:00\n1970-01-01 00:00:00\n1970-01-01 00:00:01",
		},
		{
			&arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Asia/Tokyo"}, "[1]",
			"timestamp with time zone", "1970-01-01 00:00:00.001+00",
		},
		{utcTimestamp, "[9223372036854775807, -9223372036854775807]", "timestamp with time zone", "infinity\n-infinity"},
		{types.Duration_s, "[-90000]", "interval", "-25:00:00"},
		{types.Duration_ns, "[-1999]", "interval", "-00:00:00.000002"},
		{
			types.MonthDayNanoInterval, `[{"months": -1, "days": 2, "nanoseconds": 3000}]`,
			"interval", "-1 mons +2 days 00:00:00.000003",
		},
		{
			&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: utf8}, `["x", null, "y", "x"]`,
			"text", "x\n(null)\ny\nx",
		},
		{
			arrow.LargeListOf(arrow.BinaryTypes.LargeString), `[[], null, ["a\"\\", null, "NULL"]]`, "text[]",
			"{}\n(null)\n" + `{"a\"\\",NULL,"NULL"}`,
		},
		{arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), "[[1, 2], [3, 4]]", "real[]", "{1,2}\n{3,4}"},
		{arrow.ListViewOf(arrow.PrimitiveTypes.Uint8), "[[1], [2, 3]]", "smallint[]", "{1}\n{2,3}"},
	} {
		values := arrayOf(t, c.arrowType, c.json)
		flight.ingest("t", replace, named(values))
		require.Equal(
			t,
			c.sqlType,
			admin.text(`SELECT format_type(atttypid, atttypmod) FROM pg_attribute
				WHERE attrelid = 't'::regclass AND attnum = 1`),
		)
		writeEveryWay(admin, flight, values, func(err error) {
			require.NoError(t, err, c.arrowType)
			require.Equal(t, c.want, admin.text("SELECT a FROM t"), c.arrowType)
		})
	}
}

func TestValuesMeetColumnsOfOtherTypes(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
	flight.exec("SET timezone = 'Asia/Tokyo'", "SET datestyle = 'SQL, DMY'", "SET intervalstyle = sql_standard")
	float64s := arrow.PrimitiveTypes.Float64
	const refused = "refused"
	for _, c := range []struct {
		arrowType           arrow.DataType
		json, sqlType, want string
	}{
		{utf8, `["{\"b\":  1}"]`, "jsonb", `{"b": 1}`},
		{utf8, `["ok"]`, "mood", "ok"},
		{utf8, `["bad"]`, "mood", refused},
		{utf8, `["1.50"]`, "numeric", "1.50"},
		{utf8, `["toolong"]`, "varchar(3)", refused},
		{arrow.ListOf(utf8), `[["ok"]]`, "mood[]", "{ok}"},
		{arrow.ListOf(arrow.PrimitiveTypes.Int64), `[[1]]`, "positive[]", "{1}"},
		{arrow.ListOf(arrow.PrimitiveTypes.Int64), `[[0]]`, "positive[]", refused},
		{arrow.ListOf(arrow.ListOf(utf8)), `[[["x"]]]`, "text[]", "{{x}}"},
		{arrow.StructOf(field("x", utf8)), `[{"x": "y"}]`, "text", refused},
		{arrow.PrimitiveTypes.Int64, "[2147483648]", "int", refused},
		{arrow.PrimitiveTypes.Int64, "[-1]", "oid", refused},
		{arrow.PrimitiveTypes.Int64, "[-7]", "numeric(3,1)", "-7.0"},
		{arrow.PrimitiveTypes.Int64, "[100]", "numeric(3,1)", refused},
		{arrow.PrimitiveTypes.Int64, "[7]", "text", "7"},
		{arrow.PrimitiveTypes.Uint64, "[7]", "int2", "7"},
		{float64s, "[3000000]", "int", "3000000"},
		{float64s, "[1.5]", "int", refused},
		{float64s, "[1e300]", "real", refused},
		{decimalType(5, 2), `["5.00"]`, "int", "5"},
		{arrow.BinaryTypes.Binary, `["AP8="]`, "text", refused},
		{&arrow.TimestampType{Unit: arrow.Second}, "[9223372036854775807]", "timestamp", refused},
		{localTimestamp, "[-9223372036854775808]", "timestamp", refused},
		{localTimestamp, "[118800000000]", "timestamptz", "1970-01-02 00:00:00+00"},
		{utcTimestamp, "[0]", "timestamp", "1970-01-01 00:00:00"},
		{arrow.FixedWidthTypes.Date32, "[-2147483648]", "date", refused},
		{arrow.FixedWidthTypes.Time64us, "[-1]", "time", refused},
		{
			arrow.FixedWidthTypes.MonthDayNanoInterval, `[{"months": -1, "days": 2, "nanoseconds": 0}]`,
			"interval", "-1 mons +2 days",
		},
	} {
		admin.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (a " + c.sqlType + ")")
		writeEveryWay(admin, flight, arrayOf(t, c.arrowType, c.json), func(err error) {
			t.Log(c)
			if c.want == refused {
				requireStatus(t, err, codes.InvalidArgument)
				require.Empty(t, admin.table("TABLE t"))
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.want, admin.text("SELECT a FROM t"))
		})
	}
}

func TestNanosecondsRoundAsPostgresRounds(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec("CREATE TABLE t (a timestamp)")
	// Every value is a tie, before 1970 or after.
	const ties = `SELECT second * 1000000000::int8 + n * 1000 + 500
		FROM generate_series(-1, 0) second, generate_series(0, 999999, 997) n`
	want := admin.text(fmt.Sprintf(`SELECT (CASE WHEN v < 0 THEN '1969-12-31 23:59:59.' ELSE '1970-01-01 00:00:00.' END
		|| lpad(((v + 1000000000) %% 1000000000)::text, 9, '0'))::timestamp FROM (%s) t (v)`, ties))
	values := arrayOf(
		t,
		&arrow.TimestampType{Unit: arrow.Nanosecond},
		admin.text("SELECT json_agg(v) FROM ("+ties+") t (v)"),
	)
	writeEveryWay(admin, flight, values, func(err error) {
		require.NoError(t, err)
		require.Equal(t, want, admin.text("SELECT a FROM t"))
	})
}
