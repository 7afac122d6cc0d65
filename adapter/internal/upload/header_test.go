package upload

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"flightbench/adapter/internal/sqlstate"
)

func (r *recorded) NextLength() (int64, error) {
	if len(*r) == 0 {
		return 0, io.EOF
	}
	return int64(proto.Size((*r)[0])), nil
}

// Receive uses the spare body, as the server's codec does.
func (r *recorded) Receive(_ int64, message proto.Message) error {
	data, next := message.(*flight.FlightData), (*r)[0]
	data.FlightDescriptor, data.DataHeader = &flight.FlightDescriptor{}, next.DataHeader
	data.DataBody = append(data.DataBody[:0], next.DataBody...)
	*r = (*r)[1:]
	return nil
}

// readAll returns the number of rows in the messages.
func readAll(t testing.TB, sent ...*flight.FlightData) (rows int64, err error) {
	stream, err := Open(t.Context(), new(recorded(sent)), new(Budget), Limits{LargestMessage: 1 << 20})
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	for stream.Schema() != nil && rows < 1<<20 && stream.Next() {
		rows += stream.RecordBatch().NumRows()
	}
	return rows, stream.Err()
}

func record(t testing.TB, dataType arrow.DataType, json string, options ...ipc.Option) recorded {
	values, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(json))
	require.NoError(t, err)
	metadata := arrow.NewMetadata([]string{"key"}, []string{"value"})
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: dataType, Metadata: metadata}}, &metadata)
	batch := array.NewRecordBatchWithMetadata(schema, []arrow.Array{values}, int64(values.Len()), metadata)
	var sent recorded
	require.NoError(t, flight.NewRecordWriter(&sent, append(options, ipc.WithSchema(schema))...).Write(batch))
	return sent
}

func contentOf(data *flight.FlightData) table {
	root := table{flatbuffers.Table{Bytes: data.DataHeader, Pos: flatbuffers.GetUOffsetT(data.DataHeader)}}
	return root.child(messageHeader)
}

func (t table) claim(number flatbuffers.VOffsetT, length uint32) {
	binary.LittleEndian.PutUint32(t.Bytes[t.Vector(t.offset(number))-4:], length)
}

// sharingSchema has structs that many levels deep, and each refers width times to the same child.
func sharingSchema(levels, width int, name string) *flight.FlightData {
	const structType = 13
	builder := flatbuffers.NewBuilder(0)
	nameOffset := builder.CreateString(name)
	builder.StartObject(0)
	empty := builder.EndObject()
	var children flatbuffers.UOffsetT
	for range levels {
		builder.StartObject(fieldMetadata)
		builder.PrependUOffsetTSlot(fieldName, nameOffset, 0)
		builder.PrependByteSlot(fieldTypeType, structType, 0)
		builder.PrependUOffsetTSlot(fieldType, empty, 0)
		builder.PrependUOffsetTSlot(fieldChildren, children, 0)
		children = builder.CreateVectorOfTables(slices.Repeat([]flatbuffers.UOffsetT{builder.EndObject()}, width))
	}
	builder.StartObject(schemaMetadata)
	builder.PrependUOffsetTSlot(schemaFields, children, 0)
	schema := builder.EndObject()
	builder.StartObject(messageMetadata)
	builder.PrependByteSlot(messageHeaderType, byte(ipc.MessageSchema), 0)
	builder.PrependUOffsetTSlot(messageHeader, schema, 0)
	builder.Finish(builder.EndObject())
	return &flight.FlightData{DataHeader: builder.FinishedBytes()}
}

func TestSchemasAreLimited(t *testing.T) {
	claimsFields, cyclic := sharingSchema(1, 1, "a"), sharingSchema(2, 1, "a")
	contentOf(claimsFields).claim(schemaFields, 1<<31)
	// An offset that wraps round makes the field its own child.
	outer := contentOf(cyclic).element(schemaFields, 0)
	child := outer.Vector(outer.offset(fieldChildren))
	binary.LittleEndian.PutUint32(cyclic.DataHeader[child:], uint32(outer.Pos-child))

	for name, c := range map[string]struct {
		schema *flight.FlightData
		want   error
	}{
		"the deepest":     {sharingSchema(deepestField, 1, "a"), nil},
		"the widest":      {sharingSchema(1, mostFields, "a"), nil},
		"too deep":        {sharingSchema(20_000, 1, "a"), errTooDeep},
		"a cycle":         {cyclic, errTooDeep},
		"claimed fields":  {claimsFields, errTooManyFields},
		"shared children": {sharingSchema(40, 2, "a"), errTooManyFields},
		"a shared name":   {sharingSchema(1, 1000, strings.Repeat("a", 100_000)), errHeaderTooLarge},
	} {
		_, err := readAll(t, c.schema)
		require.Equal(t, c.want, err, name)
	}
}

func TestABatchThatContradictsItselfIsRefused(t *testing.T) {
	put := binary.LittleEndian.PutUint64
	for name, spoil := range map[string]func(table, *flight.FlightData){
		"a short body": func(_ table, data *flight.FlightData) { data.DataBody = data.DataBody[:len(data.DataBody)-8] },
		"no body":      func(_ table, data *flight.FlightData) { data.DataBody = nil },
		"a negative start": func(batch table, _ *flight.FlightData) {
			put(batch.vector(batchBuffers, entrySize)[16:], 1<<64-8)
		},
		"claimed buffers":  func(batch table, _ *flight.FlightData) { batch.claim(batchBuffers, 1<<31) },
		"claimed variadic": func(batch table, _ *flight.FlightData) { put(batch.vector(batchVariadicCounts, 8), 1<<34) },
	} {
		const values = `["sixteen letters.", "sixteen others.."]`
		good, bad := record(t, arrow.BinaryTypes.StringView, values), record(t, arrow.BinaryTypes.StringView, values)[1]
		spoil(contentOf(bad), bad)
		rows, err := readAll(t, good[0], good[1], bad)
		require.Equal(t, sqlstate.DataException, sqlstate.Of(err), "%s: %v", name, err)
		require.EqualValues(t, 2, rows, name)
	}
}

func TestValuesAreNotReadFromBeyondTheirBuffer(t *testing.T) {
	sent := record(t, arrow.PrimitiveTypes.Int64, "[1, 2]")
	const lengthOfValues = entrySize + 8
	binary.LittleEndian.PutUint64(contentOf(sent[1]).vector(batchBuffers, entrySize)[lengthOfValues:], 8)
	_, err := readAll(t, sent...)
	require.Equal(t, sqlstate.DataException, sqlstate.Of(err), err)
}

func FuzzMessages(f *testing.F) {
	dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	nested := arrow.MapOf(arrow.FixedWidthTypes.Timestamp_us, arrow.FixedSizeListOf(1, arrow.Null))
	for _, sent := range []recorded{
		record(f, arrow.PrimitiveTypes.Int64, "[1, null]"),
		record(f, arrow.BinaryTypes.StringView, `["longer than twelve bytes"]`, ipc.WithLZ4()),
		record(f, arrow.ListViewOf(arrow.BinaryTypes.Binary), `[["AP8="]]`, ipc.WithZstd()),
		record(f, nested, `[[{"key": 1, "value": [null]}]]`),
		record(f, dictionary, `["a", "a"]`),
	} {
		middle, last := sent[1], sent[len(sent)-1]
		f.Add(sent[0].DataHeader, middle.DataHeader, middle.DataBody, last.DataHeader, last.DataBody)
	}
	f.Fuzz(func(t *testing.T, schema, header, body, lastHeader, lastBody []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		middle := &flight.FlightData{DataHeader: header, DataBody: body}
		_, err := readAll(t, &flight.FlightData{DataHeader: bytes.Clone(schema)}, middle, middle,
			&flight.FlightData{DataHeader: lastHeader, DataBody: lastBody})
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(256<<20))
		if err != nil && len(schema) > 0 {
			require.NotEmpty(t, sqlstate.Of(err), err)
		}
	})
}
