package frame

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/stretchr/testify/require"
)

func encodeType(kind Kind, name string) []byte {
	class := map[Kind]Class{List: Array, Struct: Composite}[kind]
	return slices.Concat([]byte{byte(kind), byte(class)}, make([]byte, 20), []byte{1}, []byte(name+"\x00"))
}

// sample is the columns (n int4, words text[]) and one parameter.
var sample = slices.Concat(
	[]byte("D\x01\x00cn\x00"), encodeType(Int32, "int4"),
	[]byte("cwords\x00"), encodeType(List, "_text"), encodeType(UTF8, "text"),
	[]byte("p"), encodeType(UTF8, "text"), make([]byte, 5), encodeType(UTF8, "text"))

// sampleBatch is the rows (7, {hi}) and (NULL, {}).
func sampleBatch() []byte {
	message := []byte("L\x00\x00\x00\x02\x00\x00\x00")
	for _, number := range []uint64{
		2, 1, 2, 0, 1, 0, // nodes
		0, 1, 8, 8, 16, 0, 16, 12, 32, 0, 32, 8, 40, 2, // buffers
		0b01, 7, 1 << 32, 1, 2 << 32, 'h' | 'i'<<8, // body
	} {
		message = binary.LittleEndian.AppendUint64(message, number)
	}
	return message
}

type messages []*flight.FlightData

func (m *messages) Recv() (*flight.FlightData, error) {
	if len(*m) == 0 {
		return nil, io.EOF
	}
	next := (*m)[0]
	*m = (*m)[1:]
	return next, nil
}

func readWithArrow(t *testing.T, description *Description, batch Batch) *flight.Reader {
	t.Helper()
	reader, err := flight.NewRecordReader(&messages{
		{DataHeader: description.SchemaHeader()},
		{DataHeader: batch.Header(new(flatbuffers.Builder)), DataBody: bytes.Clone(batch.Body)},
	})
	require.NoError(t, err)
	return reader
}

func TestArrowReadsWhatIsFramed(t *testing.T) {
	description, err := ParseDescription(sample)
	require.NoError(t, err)
	require.Equal(t, "text", description.Parameters[0].Type.Name)
	batch, err := ParseBatch(sampleBatch(), description.Columns)
	require.NoError(t, err)
	require.True(t, batch.Last)

	reader := readWithArrow(t, description, batch)
	require.True(t, reader.Next(), reader.Err())
	rows, err := reader.RecordBatch().MarshalJSON()
	require.NoError(t, err)
	require.JSONEq(t, `[{"n": 7, "words": ["hi"]}, {"n": null, "words": []}]`, string(rows))
}

func TestEveryTruncatedBatchIsRefused(t *testing.T) {
	description, err := ParseDescription(sample)
	require.NoError(t, err)
	const padding = 6
	whole := sampleBatch()
	for length := range len(whole) - padding {
		_, err := ParseBatch(whole[:length], description.Columns)
		require.Error(t, err, length)
	}
}

func FuzzDescription(f *testing.F) {
	f.Add(sample)
	f.Add(sample[:30])
	f.Add(slices.Concat([]byte("D\x01c\x00"), encodeType(Struct, "pair"), []byte("\x00\x00\x00\x01a\x00"),
		encodeType(Int32, "int4")))
	f.Add(slices.Concat([]byte("D\x01c\x00"), bytes.Repeat(encodeType(List, ""), 100)))
	f.Fuzz(func(t *testing.T, message []byte) {
		if description, err := ParseDescription(message); err == nil {
			require.Equal(t, len(description.Columns), description.Schema().NumFields())
			require.NotEmpty(t, description.SchemaHeader())
		}
	})
}

func FuzzBatch(f *testing.F) {
	description, err := ParseDescription(sample)
	require.NoError(f, err)
	f.Add(sampleBatch())
	f.Add(slices.Concat([]byte("B\x00\x00\x00\xff\xff\xff\xff"), bytes.Repeat([]byte{0xff}, 200)))
	f.Fuzz(func(t *testing.T, message []byte) {
		batch, err := ParseBatch(message, description.Columns)
		if err != nil {
			return
		}
		// Whatever is accepted lies within the body, so Arrow's reader can slice it.
		if reader := readWithArrow(t, description, batch); reader.Next() {
			require.Equal(t, batch.Rows, reader.RecordBatch().NumRows())
		}
		for table := batch.buffers; len(table) > 0; {
			offset, length := consumeEntry(&table)
			require.LessOrEqual(t, uint64(offset)+uint64(length), uint64(len(batch.Body)))
		}
	})
}
