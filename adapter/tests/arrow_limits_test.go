//go:build integration && linux

package tests

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// oneList is a single list of all the values.
func oneList(values arrow.Array) arrow.Array {
	offsets := memory.NewBufferBytes(arrow.Int32Traits.CastToBytes([]int32{0, int32(values.Len())}))
	buffers, children := []*memory.Buffer{nil, offsets}, []arrow.ArrayData{values.Data()}
	return array.MakeFromData(array.NewData(arrow.ListOf(values.DataType()), 1, buffers, children, 0, 0))
}

func TestASmallMessageCannotCostMuch(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	session, gateway := server.connect(t, login{}), server.gatewayPID(t)
	before := statusBytes(t, gateway, "VmHWM")

	nulls := array.MakeFromData(array.NewData(arrow.Null, math.MaxInt32, []*memory.Buffer{nil}, nil, math.MaxInt32, 0))
	noElements := array.MakeFromData(array.NewData(arrow.FixedSizeListOf(1, arrow.Null), math.MaxInt32,
		[]*memory.Buffer{nil}, []arrow.ArrayData{nulls.Data()}, 0, 0))
	repeated := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: int64Type, ValueType: utf8},
		int64s(t, "["+strings.Repeat("0,", 9999)+"0]"), mebibytesOfText(1))
	for _, values := range []arrow.Array{nulls, noElements, repeated} {
		for _, sqlType := range []string{"jsonb", "text[]"} {
			session.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (a " + sqlType + ")")
			_, err := session.tryIngest("t", appendOnly, named(oneList(values)))
			requireStatus(t, err, codes.InvalidArgument, "8 times the size of its batch")
		}
	}

	deep := int64Type
	for range 100 {
		deep = arrow.ListOf(deep)
	}
	requireStatus(t, session.putByHand(func(stream flight.FlightService_DoPutClient) {
		schema := arrow.NewSchema([]arrow.Field{field("a", deep)}, nil)
		require.NoError(t, flight.NewRecordWriter(stream, ipc.WithSchema(schema)).Close())
	}), codes.ResourceExhausted, "64 levels")

	_, err := session.Prepare(session.ctx, "SELECT 1 IN ("+strings.Repeat("?,", 4<<20)+"?)")
	requireStatus(t, err, codes.ResourceExhausted, "65535 parameters")

	session.exec("CREATE TYPE level0 AS ()")
	for i := range 19 {
		session.exec(fmt.Sprintf("CREATE TYPE level%d AS (a level%d, b level%[2]d)", i+1, i))
	}
	session.refuses("SELECT NULL::level19", codes.ResourceExhausted, "16 MiB to describe")

	require.Equal(t, "0", session.text("SELECT count(*) FROM t"))
	if !instrumented() {
		require.Less(t, statusBytes(t, gateway, "VmHWM")-before, 384<<20)
	}
}

// cutting passes on a stream's messages, without the end of the second batch's body.
type cutting struct {
	flight.DataStreamWriter
	sent int
}

func (c *cutting) Send(data *flight.FlightData) error {
	c.sent++
	if c.sent == 3 {
		data.DataBody = slices.Clone(data.DataBody[:len(data.DataBody)*9/10])
	}
	return c.DataStreamWriter.Send(data)
}

func TestABatchThatIsCutShortStoresNothing(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a bigint)")
	batch := named(int64s(t, "["+strings.Repeat("7,", 9999)+"7]"))
	requireStatus(t, session.putByHand(func(stream flight.FlightService_DoPutClient) {
		writer := flight.NewRecordWriter(&cutting{DataStreamWriter: stream}, ipc.WithSchema(batch.Schema()))
		require.NoError(t, writer.Write(batch))
		require.NoError(t, writer.Write(batch))
	}), codes.InvalidArgument, "shorter than its buffers")
	require.Equal(t, "0", admin.text("SELECT count(*) FROM t"))
}
