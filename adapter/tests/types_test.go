//go:build integration && linux

package tests

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

var (
	localTimestamp = &arrow.TimestampType{Unit: arrow.Microsecond}
	utcTimestamp   = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	utf8           = arrow.BinaryTypes.String
)

func decimalType(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

// raw prints a value with no arithmetic of arrow-go's in the way: a decimal as its unscaled
// integer, a date or time as its count, a float as its shortest form.
func raw(values arrow.Array, i int) string {
	if values.IsNull(i) {
		return "NULL"
	}
	switch typed := values.(type) {
	case *array.Decimal128:
		return typed.Value(i).BigInt().String()
	case *array.Decimal256:
		return typed.Value(i).BigInt().String()
	case *array.Date32:
		return strconv.Itoa(int(typed.Value(i)))
	case *array.Time64:
		return strconv.Itoa(int(typed.Value(i)))
	case *array.Timestamp:
		return strconv.Itoa(int(typed.Value(i)))
	case *array.MonthDayNanoInterval:
		return fmt.Sprint(typed.Value(i))
	case *array.Binary:
		return fmt.Sprintf("x%x", typed.Value(i))
	case *array.String:
		return strconv.Quote(typed.Value(i))
	case *array.List:
		var elements []string
		for start, end := typed.ValueOffsets(i); start < end; start++ {
			elements = append(elements, raw(typed.ListValues(), int(start)))
		}
		return "[" + strings.Join(elements, " ") + "]"
	default:
		return values.ValueStr(i)
	}
}

func (r result) rawColumn(column int) (values []string) {
	for _, batch := range r.batches {
		for i := range int(batch.NumRows()) {
			values = append(values, raw(batch.Column(column), i))
		}
	}
	return values
}

func TestEveryTypeAndItsEdges(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TYPE mood AS ENUM ('sad', 'glücklich'); CREATE TYPE pair AS (a int, b text);
		CREATE DOMAIN money2 AS numeric(9,2); CREATE DOMAIN price AS money2; CREATE DOMAIN ints AS int[]`)
	nines38, nines76 := strings.Repeat("9", 38), strings.Repeat("9", 76)
	for _, c := range []struct {
		sqlType   string
		arrowType arrow.DataType
		// values alternates PostgreSQL's literal and the raw Arrow value.
		values []string
	}{
		{"bool", arrow.FixedWidthTypes.Boolean, []string{"t", "true", "f", "false"}},
		{"int2", arrow.PrimitiveTypes.Int16, []string{"-32768", "-32768", "32767", "32767"}},
		{"int4", arrow.PrimitiveTypes.Int32, []string{"-2147483648", "-2147483648", "2147483647", "2147483647"}},
		{"int8", arrow.PrimitiveTypes.Int64, []string{"-9223372036854775808", "-9223372036854775808"}},
		{"oid", arrow.PrimitiveTypes.Uint32, []string{"4294967295", "4294967295"}},
		{"float4", arrow.PrimitiveTypes.Float32, []string{"NaN", "NaN", "-Infinity", "-Inf", "-0", "-0", "1.5", "1.5"}},
		{"float8", arrow.PrimitiveTypes.Float64, []string{"NaN", "NaN", "Infinity", "+Inf", "-0", "-0", "5e-324", "5e-324"}},
		{"numeric(12,2)", decimalType(12, 2), []string{"0", "0", "0.01", "1", "-0.01", "-1", "1000000000", "100000000000",
			"-9999999999.99", "-999999999999"}},
		{"numeric(30,20)", decimalType(30, 20),
			[]string{"0", "0", "1e-20", "1", "-1e-17", "-1000", "1e9", "1" + strings.Repeat("0", 29)}},
		{"numeric(20,0)", decimalType(20, 0), []string{"9999999999999999999", "9999999999999999999", "18446744073709551616",
			"18446744073709551616", "1e18", "1000000000000000000"}},
		{"numeric(38,0)", decimalType(38, 0), []string{nines38, nines38, "-" + nines38, "-" + nines38}},
		{"numeric(38,38)", decimalType(38, 38), []string{"0." + nines38, nines38, "0", "0"}},
		{"numeric(39,1)", &arrow.Decimal256Type{Precision: 39, Scale: 1}, []string{"-0.1", "-1"}},
		{"numeric(76,70)", &arrow.Decimal256Type{Precision: 76, Scale: 70},
			[]string{"-" + nines76 + "e-70", "-" + nines76, "1e-70", "1"}},
		{"numeric(77,0)", utf8, []string{"1", `"1"`}},
		{"numeric(2,-3)", utf8, []string{"12000", `"12000"`}},
		{"numeric(2,5)", utf8, []string{"0.00012", `"0.00012"`}},
		{"numeric", utf8, []string{"0.000", `"0.000"`, "NaN", `"NaN"`, "-Infinity", `"-Infinity"`}},
		{"text", utf8, []string{"", `""`, "żółw 🐢", `"żółw 🐢"`}},
		{"varchar(3)", utf8, []string{"ab", `"ab"`}},
		{"char(3)", utf8, []string{"a", `"a  "`}},
		{"name", utf8, []string{"pg", `"pg"`}},
		{"mood", utf8, []string{"glücklich", `"glücklich"`}},
		{"json", utf8, []string{"[1,  2]", `"[1,  2]"`}},
		{"jsonb", utf8, []string{"[1,  2]", `"[1, 2]"`}},
		{"bytea", arrow.BinaryTypes.Binary, []string{"", "x", `\x00ff`, "x00ff"}},
		{"date", arrow.FixedWidthTypes.Date32, []string{"1969-12-31", "-1", "9999-12-31", "2932896", "4714-11-24 BC",
			"-2440588", "infinity", "2147483647", "-infinity", "-2147483647"}},
		{"time", arrow.FixedWidthTypes.Time64us, []string{"00:00", "0", "23:59:59.999999", "86399999999"}},
		{"timestamp", localTimestamp, []string{"9999-12-31 23:59:59.999999", "253402300799999999", "infinity",
			"9223372036854775807", "-infinity", "-9223372036854775807", "294247-01-10 04:00:54.775806", "9223372036854775806"}},
		{"timestamptz", utcTimestamp, []string{"1970-01-01 01:00+01", "0", "0001-01-01 00:00+00", "-62135596800000000"}},
		{"interval", arrow.FixedWidthTypes.MonthDayNanoInterval, []string{"-1 year +2 days -0.000003 s", "{-12 2 -3000}"}},
		{"uuid", extensions.NewUUIDType(), []string{"00112233-4455-6677-8899-aabbccddeeff",
			"00112233-4455-6677-8899-aabbccddeeff"}},
		{"int4[]", arrow.ListOf(arrow.PrimitiveTypes.Int32), []string{"{}", "[]", "{1,NULL,3}", "[1 NULL 3]"}},
		{"text[]", arrow.ListOf(utf8), []string{`{"",NULL,"NULL"}`, `["" NULL "NULL"]`}},
		{"bool[]", arrow.ListOf(arrow.FixedWidthTypes.Boolean),
			[]string{"{t,f,NULL,t,t,t,t,t,t,f}", "[true false NULL true true true true true true false]"}},
		{"numeric(5,1)[]", arrow.ListOf(decimalType(5, 1)), []string{"{1.5,0}", "[15 0]"}},
		{"price", decimalType(9, 2), []string{"1.5", "150"}},
		{"price[]", arrow.ListOf(decimalType(9, 2)), []string{"{1.5}", "[150]"}},
		{"ints[]", arrow.ListOf(arrow.ListOf(arrow.PrimitiveTypes.Int32)),
			[]string{`{"{1,2}","{}",NULL}`, "[[1 2] [] NULL]"}},
		{"pair", utf8, []string{"(1,x)", `"(1,x)"`}},
		{"inet", utf8, []string{"::1", `"::1"`}},
		{"timetz", utf8, []string{"12:00+02", `"12:00:00+02"`}},
		{"int2vector", utf8, []string{"1 2", `"1 2"`}},
		{`"char"`, utf8, []string{"a", `"a"`}},
		// This one has no binary output function.
		{"aclitem", utf8, []string{"postgres=r/postgres", `"postgres=r/postgres"`}},
	} {
		t.Log(c.sqlType)
		admin.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (v " + c.sqlType + "); INSERT INTO t VALUES (NULL)")
		want := []string{"NULL"}
		for i := 0; i < len(c.values); i += 2 {
			admin.exec("INSERT INTO t VALUES ('" + c.values[i] + "')")
			want = append(want, c.values[i+1])
		}
		flight.bothPaths(func() {
			read := flight.query("SELECT v FROM t")
			require.True(t, arrow.TypeEqual(c.arrowType, read.schema.Field(0).Type), "%s is %s", c.sqlType,
				read.schema.Field(0).Type)
			require.Equal(t, want, read.rawColumn(0), c.sqlType)
		})
	}
}

func TestValuesThatArrowCannotHoldAreErrors(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	for sqlType, literal := range map[string]string{
		"numeric(5,2)": "NaN", "numeric(50,2)[]": "{NaN}", "time": "24:00", "interval": "2562048 hours",
		"timestamp": "294247-01-10 04:00:54.775807", "timestamptz": "294276-01-01", "int[]": "{{1},{2}}",
		"int2[]": "[5:6]={7,8}", "int[][]": "{1}", "int8[][]": "[1:1][0:0]={{1}}",
	} {
		admin.exec(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (culprit %s)", sqlType),
			"INSERT INTO t VALUES ('"+literal+"')")
		flight.bothPaths(func() { flight.refuses("SELECT * FROM t", codes.InvalidArgument, `"culprit"`, "Cast the column") })
	}
}

func TestColumnMetadata(t *testing.T) {
	t.Parallel()
	_, flight := scene(t)
	var got []string
	for _, column := range flight.query("SELECT 1, 1::numeric(7,3), ''::varchar(9), now()::timestamp(2), " +
		"'{}'::text[]").schema.Fields() {
		require.True(t, column.Nullable)
		metadata := flightsql.ColumnMetadata{Data: &column.Metadata}
		name, _ := metadata.TypeName()
		precision, _ := metadata.Precision()
		scale, _ := metadata.Scale()
		got = append(got, fmt.Sprint(name, " ", precision, " ", scale))
	}
	require.Equal(t, []string{"int4 10 0", "numeric 7 3", "varchar 9 0", "timestamp 22 2", "_text 0 0"}, got)
}

func TestDataframeOptions(t *testing.T) {
	t.Parallel()
	_, flight := scene(t)
	flight.exec("SET arrow_flight_sql.numeric_as_float = on", "SET arrow_flight_sql.uuid_as_text = on",
		"SET arrow_flight_sql.interval_as_text = on")
	read := flight.query("SELECT avg(x), 1::numeric(3,1), '00000000-0000-0000-0000-000000000001'::uuid, " +
		"'1 day'::interval FROM generate_series(1, 2) x")
	require.Equal(t, arrow.FLOAT64, read.schema.Field(0).Type.ID())
	require.Equal(t, arrow.DECIMAL128, read.schema.Field(1).Type.ID())
	require.Equal(t, arrow.STRING, read.schema.Field(2).Type.ID())
	require.Equal(t, "1.5|1|00000000-0000-0000-0000-000000000001|1 day", read.String())
}

func TestOtherDatabaseEncodings(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t, "ENCODING 'LATIN1'")
	admin.exec(`CREATE TYPE e AS ENUM ('é');
		CREATE TABLE t AS SELECT 'café' AS "né", '"é"'::jsonb j, 'é'::e, ARRAY['ü'] a`)
	flight.bothPaths(func() {
		read := flight.query("SELECT * FROM t")
		require.Equal(t, "né", read.schema.Field(0).Name)
		require.Equal(t, `café|"é"|é|["ü"]`, read.String())
	})
	require.EqualValues(t, 1, flight.ingest("u", create, named(utf8s(t, `["ß"]`))))
	require.Equal(t, "ß|1", admin.text("SELECT a, octet_length(a) FROM u"))

	admin, flight = scene(t, "ENCODING 'SQL_ASCII'")
	admin.exec(`CREATE TABLE good AS SELECT 'é' v; CREATE TABLE bad AS SELECT E'\xe9' v`)
	flight.bothPaths(func() {
		require.Equal(t, "é", flight.text("SELECT * FROM good"))
		flight.refuses("SELECT * FROM bad", codes.InvalidArgument, "22021")
	})
}

func TestClientEncodingStaysUTF8(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	role := admin.newRole("LOGIN")
	admin.exec("ALTER ROLE " + role + " SET client_encoding = LATIN1")
	flight := shared.connect(t, login{user: role})
	flight.refuses("SET client_encoding = LATIN1", codes.InvalidArgument, "always UTF8")
	require.Equal(t, "1", flight.text("SELECT length('é')"))
}

func TestTextResultOverTwoGibibytes(t *testing.T) {
	t.Parallel()
	if raceDetector {
		t.Skip("the race detector takes a minute over 2 GiB; the runs on other versions have none")
	}
	admin, flight := scene(t)
	const rows, length = 2100, 1 << 20
	admin.exec(fmt.Sprintf("CREATE TABLE t (v text COMPRESSION lz4); INSERT INTO t SELECT repeat('x', %d)", length),
		fmt.Sprintf("INSERT INTO t SELECT v FROM t, generate_series(2, %d)", rows))
	flight.bothPaths(func() {
		reader, total := flight.open(flight.ctx, "SELECT v FROM t"), 0
		for more := true; more; more = reader.Next() {
			total += len(reader.RecordBatch().Column(0).(*array.String).ValueBytes())
		}
		require.NoError(t, reader.Err())
		require.Equal(t, rows*length, total)
	})
	require.Greater(t, rows*length, math.MaxInt32)
}

func TestMessagesStayUnderFourMebibytes(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	// The first table's values are out of line. The second's are inline, and grow when expanded.
	admin.exec(`CREATE TABLE external AS SELECT repeat('x', n) v
		FROM unnest(ARRAY[200000, 4100000, 10, 4100000, 4100000]) n;
		CREATE TABLE inline (v text COMPRESSION lz4);
		INSERT INTO inline SELECT repeat('y', 400000) FROM generate_series(1, 9)`)
	flight.exec("SET arrow_flight_sql.batch_size = '3MB'")
	flight.bothPaths(func() {
		for _, sql := range []string{"SELECT v FROM external", "SELECT v, v, v, v FROM inline"} {
			require.True(t, admin.text(sql) == flight.text(sql), sql)
		}
	})

	limit := grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64 << 20))
	roomy := shared.connect(t, login{options: []grpc.DialOption{limit}})
	require.Len(t, roomy.text("SELECT repeat('z', 30000000)"), 30000000)
}
