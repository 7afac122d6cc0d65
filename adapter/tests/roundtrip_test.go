//go:build integration && linux

package tests

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The default seed keeps CI repeatable; -rapid.seed and -rapid.checks explore further.
func init() { _ = flag.Set("rapid.seed", "20240229") }

var scalarTypes = rapid.OneOf(
	rapid.SampledFrom([]arrow.DataType{
		arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
		arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64, utf8, arrow.BinaryTypes.Binary,
	}),
	rapid.SampledFrom([]arrow.DataType{
		arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Time64us, localTimestamp, utcTimestamp,
		arrow.FixedWidthTypes.MonthDayNanoInterval, extensions.NewUUIDType(),
	}),
	rapid.Custom(func(t *rapid.T) arrow.DataType {
		precision := rapid.Int32Range(1, 76).Draw(t, "precision")
		scale := rapid.Int32Range(0, precision).Draw(t, "scale")
		if precision > 38 {
			return &arrow.Decimal256Type{Precision: precision, Scale: scale}
		}
		return decimalType(precision, scale)
	}))

// drawUnscaled favours runs of zeros, where conversions between bases go wrong.
func drawUnscaled(t *rapid.T, dataType arrow.DataType) *big.Int {
	precision := int(dataType.(arrow.DecimalType).GetPrecision())
	digits := rapid.StringOfN(rapid.RuneFrom([]rune("0123456789")), 1, precision, -1).Draw(t, "digits")
	digits += strings.Repeat("0", rapid.IntRange(0, precision-len(digits)).Draw(t, "zeros"))
	value, _ := new(big.Int).SetString(rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign")+digits, 10)
	return value
}

func drawValue(t *rapid.T, builder array.Builder) {
	const firstDay, lastDay, microsPerDay = -2440588, 100_000_000, 86_400_000_000
	if rapid.IntRange(0, 4).Draw(t, "null") == 4 {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(rapid.Bool().Draw(t, "bool"))
	case *array.Int16Builder:
		b.Append(rapid.Int16().Draw(t, "int16"))
	case *array.Int32Builder:
		b.Append(rapid.Int32().Draw(t, "int32"))
	case *array.Int64Builder:
		b.Append(rapid.Int64().Draw(t, "int64"))
	case *array.Float32Builder:
		b.Append(math.Float32frombits(rapid.Uint32().Draw(t, "float32")))
	case *array.Float64Builder:
		b.Append(math.Float64frombits(rapid.Uint64().Draw(t, "float64")))
	case *array.StringBuilder:
		text := strings.ReplaceAll(rapid.String().Draw(t, "text"), "\x00", "")
		b.Append(strings.Repeat(text, rapid.SampledFrom([]int{1, 1, 40, 3000}).Draw(t, "repeats")))
	case *array.BinaryBuilder:
		b.Append(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case *array.Date32Builder:
		b.Append(arrow.Date32(rapid.Int32Range(firstDay, lastDay).Draw(t, "date")))
	case *array.Time64Builder:
		b.Append(arrow.Time64(rapid.Int64Range(0, microsPerDay-1).Draw(t, "time")))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(rapid.Int64Range(firstDay*microsPerDay, lastDay*microsPerDay).Draw(t, "timestamp")))
	case *array.MonthDayNanoIntervalBuilder:
		b.Append(arrow.MonthDayNanoInterval{
			Months: rapid.Int32().Draw(t, "months"), Days: rapid.Int32().Draw(t, "days"),
			Nanoseconds: rapid.Int64().Draw(t, "nanos") / 1000 * 1000,
		})
	case *extensions.UUIDBuilder:
		b.Append(uuid.UUID(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "uuid")))
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(drawUnscaled(t, b.Type())))
	case *array.Decimal256Builder:
		b.Append(decimal256.FromBigInt(drawUnscaled(t, b.Type())))
	case *array.ListBuilder:
		b.Append(true)
		for range rapid.IntRange(0, 10).Draw(t, "length") {
			drawValue(t, b.ValueBuilder())
		}
	}
}

// drawBatch is a slice of a larger batch, so that offsets are not zero.
func drawBatch(t *rapid.T) arrow.RecordBatch {
	rows := rapid.IntRange(1, 20).Draw(t, "rows")
	columns := make([]arrow.Array, rapid.IntRange(1, 6).Draw(t, "columns"))
	for i := range columns {
		dataType := scalarTypes.Draw(t, "type")
		if rapid.IntRange(0, 3).Draw(t, "list") == 3 {
			dataType = arrow.ListOf(dataType)
		}
		builder := array.NewBuilder(memory.DefaultAllocator, dataType)
		for range rows {
			drawValue(t, builder)
		}
		columns[i] = builder.NewArray()
	}
	return named(columns...).NewSlice(rapid.Int64Range(0, int64(rows-1)).Draw(t, "offset"), int64(rows))
}

// rawFromPgx prints what pgx has read as raw prints the Arrow value that should equal it.
func rawFromPgx(value any, dataType arrow.DataType) string {
	switch typed := value.(type) {
	case nil:
		return "NULL"
	case string:
		return strconv.Quote(typed)
	case []byte:
		return fmt.Sprintf("x%x", typed)
	case [16]byte:
		return uuid.UUID(typed).String()
	case pgtype.Time:
		return strconv.FormatInt(typed.Microseconds, 10)
	case pgtype.Interval:
		return fmt.Sprint(arrow.MonthDayNanoInterval{Months: typed.Months, Days: typed.Days,
			Nanoseconds: typed.Microseconds * 1000})
	case time.Time:
		if dataType.ID() == arrow.DATE32 {
			return strconv.FormatInt(typed.Unix()/86400, 10)
		}
		return strconv.FormatInt(typed.UnixMicro(), 10)
	case pgtype.Numeric:
		unscaled, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", typed.Int,
			typed.Exp+dataType.(arrow.DecimalType).GetScale()))
		return unscaled.RatString()
	case []any:
		elements := make([]string, len(typed))
		for i, element := range typed {
			elements[i] = rawFromPgx(element, dataType.(*arrow.ListType).Elem())
		}
		return "[" + strings.Join(elements, " ") + "]"
	default:
		return fmt.Sprint(value)
	}
}

func TestRandomTablesSurviveEveryRoute(t *testing.T) {
	t.Parallel()
	sceneAdmin, sceneClient := scene(t)
	rapid.Check(t, func(t *rapid.T) {
		admin, flight := admin{t, sceneAdmin.Conn}, &client{t, sceneClient.Client, sceneClient.ctx, sceneClient.login}
		written := drawBatch(t)
		var placeholders []string
		for i := range int(written.NumCols()) {
			placeholders = append(placeholders, "$"+strconv.Itoa(i+1))
		}

		flight.ingest("t", replace, written)
		admin.exec("DROP TABLE IF EXISTS u; CREATE TABLE u (LIKE t)")
		insert := flight.prepare("INSERT INTO u VALUES (" + strings.Join(placeholders, ", ") + ")")
		insert.SetParameters(written)
		_, err := insert.ExecuteUpdate(flight.ctx)
		require.NoError(t, err)
		require.NoError(t, insert.Close(flight.ctx))

		flight.exec(fmt.Sprint("SET arrow_flight_sql.max_n_rows_per_record_batch = ",
			rapid.IntRange(1, 30).Draw(t, "batch rows")))
		// A short row may fill a gap on an earlier page, so the order is not quite the one written.
		for _, table := range []string{"t", "u"} {
			want := result{batches: []arrow.RecordBatch{written}}.rawRows()
			require.ElementsMatch(t, want, readWithPgx(admin, table, written.Schema()), "pgx on %s", table)
			flight.bothPaths(func() {
				read := flight.query("TABLE " + table)
				require.ElementsMatch(t, want, read.rawRows(), table)
				for i, column := range written.Columns() {
					require.True(t, arrow.TypeEqual(widest(column.DataType()), read.schema.Field(i).Type))
				}
			})
		}
	})
}

// widest is the type in which a new table returns the values.
func widest(dataType arrow.DataType) arrow.DataType {
	switch typed := dataType.(type) {
	case *arrow.Decimal128Type:
		return decimalType(38, typed.Scale)
	case *arrow.Decimal256Type:
		return &arrow.Decimal256Type{Precision: 76, Scale: typed.Scale}
	case *arrow.ListType:
		return arrow.ListOf(widest(typed.Elem()))
	default:
		return dataType
	}
}

func (r result) rawRows() (rows []string) {
	for _, batch := range r.batches {
		for i := range int(batch.NumRows()) {
			var row []string
			for _, column := range batch.Columns() {
				row = append(row, raw(column, i))
			}
			rows = append(rows, strings.Join(row, "|"))
		}
	}
	return rows
}

func readWithPgx(admin admin, table string, schema *arrow.Schema) []string {
	rows, _ := admin.Query(context.Background(), "TABLE "+table, pgx.QueryExecModeDescribeExec)
	read, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		values, err := row.Values()
		printed := make([]string, len(values))
		for i, value := range values {
			printed[i] = rawFromPgx(value, schema.Field(i).Type)
		}
		return strings.Join(printed, "|"), err
	})
	require.NoError(admin.t, err)
	return read
}
