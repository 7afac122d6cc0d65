//go:build integration && linux

package tests

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

var (
	int64Type, float32Type = arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float32
	jsonType               = &extensions.JSONType{ExtensionBase: arrow.ExtensionBase{Storage: utf8}}
	pairType               = arrow.StructOf(field("k", utf8), field("w", int64Type))
	matrixType             = arrow.ListOf(arrow.ListOf(int64Type))
)

// requireStored writes values into a column of a type in every way, and compares what PostgreSQL prints.
func requireStored(admin admin, flight *client, values arrow.Array, sqlType, want string) {
	admin.t.Helper()
	admin.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (a " + sqlType + ")")
	writeEveryWay(admin, flight, values, func(err error) {
		require.NoError(admin.t, err, "%s into %s", values, sqlType)
		require.Equal(admin.t, want, admin.text("SELECT a FROM t"), "%s into %s", values.DataType(), sqlType)
	})
}

func requireRefused(admin admin, flight *client, values arrow.Array, sqlType string, parts ...string) {
	admin.t.Helper()
	admin.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (a " + sqlType + ")")
	writeEveryWay(admin, flight, values, func(err error) {
		requireStatus(admin.t, err, codes.InvalidArgument, parts...)
		require.Empty(admin.t, admin.table("TABLE t"))
	})
}

// inStruct makes each value the field v of a struct.
func inStruct(t checker, values arrow.Array) arrow.Array {
	wrapped, err := array.NewStructArray([]arrow.Array{values}, []string{"v"})
	require.NoError(t, err)
	return wrapped
}

func documentsOf(t checker, texts string) arrow.Array {
	return array.NewExtensionArrayWithStorage(jsonType, utf8s(t, texts))
}

func TestNestedValuesBecomeJSON(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	pairs := arrayOf(t, arrow.ListOf(pairType), `[[{"k": "a", "w": 2}], [], null, [null, {"k": null, "w": null}]]`)
	for _, c := range []struct {
		values arrow.Array
		want   string
	}{
		{pairs, `[{"k": "a", "w": 2}]` + "\n[]\n(null)\n" + `[null, {"k": null, "w": null}]`},
		{arrayOf(t, pairType, `[{"k": "a"}, null]`), `{"k": "a", "w": null}` + "\n(null)"},
		{arrayOf(t, arrow.StructOf(), `[{}]`), `{}`},
		{arrayOf(t, matrixType, `[[[1], [], null, [2, null]]]`), "[[1], [], null, [2, null]]"},
		{arrayOf(t, arrow.MapOf(utf8, pairType), `[[{"key": "x", "value": {"w": 1}}, {"key": "", "value": null}], [], null]`),
			`{"": null, "x": {"k": null, "w": 1}}` + "\n{}\n(null)"},
		{arrayOf(t, arrow.MapOf(int64Type, utf8), `[[{"key": -1, "value": "x"}]]`), `{"-1": "x"}`},
		{documentsOf(t, `["{\"a\":1}", "null", null]`), `{"a": 1}` + "\nnull\n(null)"},
		{array.NewDictionaryArray(&arrow.DictionaryType{IndexType: int64Type, ValueType: pairs.DataType()},
			int64s(t, "[1, null, 0, 2]"), pairs),
			"[]\n(null)\n" + `[{"k": "a", "w": 2}]` + "\n(null)"},
	} {
		flight.ingest("made", replace, named(c.values))
		require.Equal(t, "jsonb", admin.text("SELECT DISTINCT pg_typeof(a) FROM made"))
		requireStored(admin, flight, c.values, "jsonb", c.want)
	}
	requireStored(admin, flight, pairs, "json[]",
		`{"{\"k\":\"a\",\"w\":2}"}`+"\n{}\n(null)\n"+`{NULL,"{\"k\":null,\"w\":null}"}`)
	requireStored(admin, flight, arrayOf(t, arrow.ListOf(utf8), `[["1"]]`), "jsonb", `["1"]`)

	untyped := flight.prepare("SELECT $1")
	untyped.SetParameters(named(array.NewSlice(pairs, 0, 1)))
	require.Equal(t, `[{"k": "a", "w": 2}]`, flight.read(untyped.Execute(flight.ctx)).String())

	requireRefused(admin, flight, arrayOf(t, arrow.MapOf(utf8, utf8),
		`[[{"key": "x", "value": "1"}, {"key": "x", "value": "2"}]]`), "jsonb", `key "x" twice`)
	requireRefused(admin, flight, inStruct(t, documentsOf(t, `["1, \"admin\": true"]`)), "jsonb", "not JSON")
	notUTF8 := array.NewStringBuilder(memory.DefaultAllocator)
	notUTF8.Append("\xff")
	requireRefused(admin, flight, inStruct(t, notUTF8.NewArray()), "jsonb", "22021")
	twice, err := array.NewStructArray([]arrow.Array{pairs, pairs}, []string{"v", "v"})
	require.NoError(t, err)
	requireRefused(admin, flight, twice, "jsonb", `two fields called "v"`)
}

func TestJSONLosesNothingOfAValue(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	types, nines := arrow.FixedWidthTypes, strings.Repeat("9", 38)
	for _, c := range []struct {
		arrowType  arrow.DataType
		json, want string
	}{
		{arrow.Null, "null", "null"},
		{types.Boolean, "true", "true"},
		{int64Type, `"-9223372036854775807"`, "-9223372036854775807"},
		{arrow.PrimitiveTypes.Uint64, `"18446744073709551615"`, "18446744073709551615"},
		{decimalType(38, 0), `"` + nines + `"`, nines},
		{decimalType(5, 3), `"-0.050"`, "-0.050"},
		{decimalType(5, -2), `"0"`, "0"},
		{float32Type, "0.1", "0.1"},
		{arrow.PrimitiveTypes.Float64, "5e-324", "5e-324"},
		{arrow.PrimitiveTypes.Float64, `"NaN"`, `"NaN"`},
		{arrow.PrimitiveTypes.Float64, `"-Inf"`, `"-Infinity"`},
		{utf8, `"\"\\\n\u0000🐢"`, `"\"\\\u000a\u0000🐢"`},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: utf8}, `"x"`, `"x"`},
		{arrow.BinaryTypes.Binary, `"AP8="`, `"\\x00ff"`},
		{extensions.NewUUIDType(), `"00112233-4455-6677-8899-aabbccddeeff"`, `"00112233-4455-6677-8899-aabbccddeeff"`},
		{types.Date32, "-719163", `"0001-12-31 BC"`},
		{types.Time64ns, "3661000000001", `"01:01:01.000000001"`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, "-1", `"1969-12-31T23:59:59.999999999"`},
		{utcTimestamp, "1500000", `"1970-01-01T00:00:01.5+00:00"`},
		{utcTimestamp, "9223372036854775807", `"infinity"`},
		{types.Duration_ns, "-1", `"P0M0DT-0.000000001S"`},
		{types.Duration_s, "100", `"P0M0DT100S"`},
		{types.MonthDayNanoInterval, `{"months": -1, "days": 2, "nanoseconds": 0}`, `"P-1M2DT0S"`},
	} {
		requireStored(admin, flight, inStruct(t, arrayOf(t, c.arrowType, "["+c.json+"]")), "json", `{"v":`+c.want+"}")
	}
	requireStored(admin, flight, inStruct(t, documentsOf(t, `["[1,  2]"]`)), "json", `{"v":[1,  2]}`)
}

// randomShape makes up a nested type, and a maker of values for it as JSON.
func randomShape(random *rand.Rand, depth int) (arrow.DataType, func() string) {
	var (
		dataType arrow.DataType
		value    func() string
	)
	several := func(each func() string) string {
		items := make([]string, random.IntN(4))
		for i := range items {
			items[i] = each()
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	switch choice := random.IntN(4); {
	case depth == 0 && choice < 2:
		dataType, value = arrow.PrimitiveTypes.Int32, func() string { return fmt.Sprint(random.Int32() - 1<<30) }
	case depth == 0:
		awkward := []string{"", "NULL", `"`, `\`, "{", ")", ",", " ", "\t\n", "é"}
		dataType, value = utf8, func() string {
			text, _ := json.Marshal(awkward[random.IntN(len(awkward))] + awkward[random.IntN(len(awkward))])
			return string(text)
		}
	case choice < 2:
		element, elementValue := randomShape(random, depth-1)
		dataType, value = arrow.ListOf(element), func() string { return several(elementValue) }
	default:
		first, firstValue := randomShape(random, depth-1)
		second, secondValue := randomShape(random, random.IntN(depth))
		dataType = arrow.StructOf(field("x", first), field("y", second))
		value = func() string { return `{"x":` + firstValue() + `,"y":` + secondValue() + "}" }
	}
	return dataType, func() string {
		if random.IntN(6) == 0 {
			return "null"
		}
		return value()
	}
}

// mirror creates the PostgreSQL type that has the same shape, with a domain for each inner array.
func (a admin) mirror(dataType arrow.DataType) string {
	name := uniqueName("shape")
	switch typed := dataType.(type) {
	case *arrow.ListType:
		a.exec("CREATE DOMAIN " + name + " AS " + a.mirror(typed.Elem()) + "[]")
	case *arrow.StructType:
		a.exec(fmt.Sprintf("CREATE TYPE %s AS (x %s, y %s)", name, a.mirror(typed.Field(0).Type),
			a.mirror(typed.Field(1).Type)))
	case *arrow.StringType:
		return "text"
	default:
		return "int"
	}
	return name
}

func TestRandomNestedValuesSurviveBothWays(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	flight.exec("SET arrow_flight_sql.composite_as_struct = on", "SET arrow_flight_sql.max_n_rows_per_record_batch = 7")
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 16 {
		dataType, value := randomShape(random, 1+round%4)
		rows := make([]string, 20)
		for i := range rows {
			rows[i] = value()
		}
		values, want := array.NewSlice(arrayOf(t, dataType, "["+strings.Join(rows, ",")+"]"), 1, 20),
			"["+strings.Join(rows[1:], ",")+"]"
		for _, sqlType := range []string{"jsonb", admin.mirror(dataType)} {
			admin.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (a " + sqlType + ")")
			writeEveryWay(admin, flight, values, func(err error) {
				require.NoError(t, err, dataType)
				require.JSONEq(t, want, admin.text("SELECT jsonb_agg(a) FROM t"), dataType)
			})
		}
		flight.bothPaths(func() {
			var got []string
			for _, batch := range flight.query("SELECT a FROM t").batches {
				encoded, err := batch.Column(0).MarshalJSON()
				require.NoError(t, err)
				got = append(got, strings.TrimSpace(string(encoded))[1:len(strings.TrimSpace(string(encoded)))-1])
			}
			require.JSONEq(t, want, "["+strings.Join(got, ",")+"]", dataType)
		})
	}
}

func TestStructsMeetCompositeTypesByName(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TYPE pair AS (w int2, gone int, other date, k varchar(3)); ALTER TYPE pair DROP ATTRIBUTE gone;
		CREATE DOMAIN weighty AS pair CHECK ((VALUE).w > 0); CREATE TYPE narrow AS (k text)`)
	pairs := arrayOf(t, pairType, `[{"k": "a\"", "w": 2}, {"k": ""}, {}, null]`)
	requireStored(admin, flight, pairs, "pair", `(2,,"a""")`+"\n"+`(,,"")`+"\n(,,)\n(null)")
	requireStored(admin, flight, arrayOf(t, arrow.ListOf(arrow.ListOf(pairType)), `[[[{"w": 1}], [null]]]`), "weighty[]",
		`{{"(1,,)"},{NULL}}`)
	requireRefused(admin, flight, arrayOf(t, pairType, `[{"w": 0}]`), "weighty", "23514")
	requireRefused(admin, flight, arrayOf(t, pairType, `[{"w": 32768}]`), "pair", "out of range")
	requireRefused(admin, flight, arrayOf(t, pairType, `[{"k": "long"}]`), "pair", "too long")
	requireRefused(admin, flight, pairs, "narrow", `narrow has no field "w"`)
}

func TestListsOfListsBecomeArrays(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	requireStored(admin, flight, arrayOf(t, matrixType, "[[[1, 2], [3, null]], [[5]], [], [[], []], null]"), "int[]",
		"{{1,2},{3,NULL}}\n{{5}}\n{}\n{}\n(null)")
	requireStored(admin, flight, arrayOf(t, matrixType, "[[[1, 2]]]"), "text[]", "{{1,2}}")
	requireStored(admin, flight, arrayOf(t, arrow.LargeListOf(arrow.FixedSizeListOf(1, arrow.ListOf(float32Type))),
		"[[[[1, 2]], [[3, 4.5]]]]"), "numeric[]", "{{{1,2}},{{3,4.5}}}")
	for _, ragged := range []string{"[[1, 2], [3]]", "[[], [1]]", "[[1], null]", "[null]"} {
		values := arrayOf(t, matrixType, "[[[0]], "+ragged+"]")
		requireRefused(admin, flight, values, "int[]", "ragged")
		_, err := flight.tryIngest("t", appendOnly, named(values))
		require.ErrorContains(t, err, `column "a"`)
	}
}

func TestListsOfNumbersBecomeVectors(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	// This stand-in keeps the text that it is given. pgvector itself is tried too where it is installed.
	admin.exec(`CREATE TYPE verbatim;
		CREATE FUNCTION verbatim_in(cstring) RETURNS verbatim LANGUAGE internal IMMUTABLE STRICT AS 'textin';
		CREATE FUNCTION verbatim_out(verbatim) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'textout';
		CREATE TYPE verbatim (INPUT = verbatim_in, OUTPUT = verbatim_out, LIKE = text)`)
	sqlTypes, floats := []string{"verbatim"}, arrayOf(t, arrow.FixedSizeListOf(3, float32Type), "[[0.1, -2, 3e-07], null]")
	if admin.text("SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'") == "1" {
		t.Log("with pgvector")
		admin.exec("CREATE EXTENSION vector")
		sqlTypes = append(sqlTypes, "vector(3)")
		requireRefused(admin, flight, floats, "vector(2)", "expected 2 dimensions")

		nearest := flight.prepare("SELECT '[0,0]'::vector <-> $1")
		nearest.SetParameters(named(arrayOf(t, arrow.ListOf(arrow.PrimitiveTypes.Float64), "[[3, 4]]")))
		require.Equal(t, "5", flight.read(nearest.Execute(flight.ctx)).String())
	}
	for _, sqlType := range sqlTypes {
		requireStored(admin, flight, floats, sqlType, "[0.1,-2,3e-07]\n(null)")
		requireStored(admin, flight, arrayOf(t, matrixType, "[[[1, 2, 3], null]]"), sqlType+"[]", `{"[1,2,3]",NULL}`)
	}
	requireRefused(admin, flight, arrayOf(t, arrow.ListOf(int64Type), "[[1, 2]]"), "int4range", "cannot become")
}

// The gateway takes a batch in slices of 16,384 rows.
func TestEachRowOfALongBatchKeepsItsOwnValue(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	const rows = 16_400
	var columns []arrow.Array
	for _, c := range []struct {
		arrowType arrow.DataType
		json      string
	}{
		{int64Type, "%d"}, {arrow.BinaryTypes.StringView, `"%d"`}, {pairType, `{"w": %d}`},
		{arrow.ListOf(int64Type), "[%d]"}, {arrow.LargeListOf(int64Type), "[%d]"},
		{arrow.FixedSizeListOf(1, int64Type), "[%d]"},
		{arrow.ListViewOf(int64Type), "[%d]"}, {arrow.LargeListViewOf(int64Type), "[%d]"},
		{arrow.MapOf(utf8, int64Type), `[{"key": "w", "value": %d}]`},
	} {
		values := make([]string, rows)
		for i := range values {
			values[i] = fmt.Sprintf(c.json, i)
			if i%7 == 0 {
				values[i] = "null"
			}
		}
		columns = append(columns, arrayOf(t, c.arrowType, "["+strings.Join(values, ",")+"]"))
	}
	require.EqualValues(t, rows, flight.ingest("t", create, named(columns...)))
	require.Equal(t, "14057|14057|2343", admin.text(`SELECT count(DISTINCT a),
		count(*) FILTER (WHERE ARRAY[b::int8, (c->'w')::int8, (i->'w')::int8] || d || e || f || g || h
		= array_fill(a, '{8}')),
		count(*) FILTER (WHERE t IS NULL) FROM t`))
}
