package upload

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

type recorded []*flight.FlightData

func (r *recorded) Send(data *flight.FlightData) error {
	*r = append(*r, &flight.FlightData{DataHeader: bytes.Clone(data.DataHeader), DataBody: bytes.Clone(data.DataBody)})
	return nil
}

// growingDictionary is a dictionary of one mebibyte, and a small delta to it.
func growingDictionary(t *testing.T, options ...ipc.Option) (first, delta *flight.FlightData) {
	kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	schema := arrow.NewSchema([]arrow.Field{{Type: kind}}, nil)
	builder := array.NewDictionaryBuilder(memory.DefaultAllocator, kind)
	var sent recorded
	writer := flight.NewRecordWriter(&sent, append(options, ipc.WithSchema(schema), ipc.WithDictionaryDeltas(true))...)
	for _, value := range []string{strings.Repeat("x", 1<<20), "y"} {
		require.NoError(t, builder.AppendValueFromString(value))
		require.NoError(t, writer.Write(array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, 1)))
	}
	return sent[1], sent[3]
}

func TestDictionariesAreLimited(t *testing.T) {
	newMessages := func() *messages {
		return &messages{
			ctx: t.Context(), limits: Limits{LargestMessage: 8 << 20},
			account: account{budget: new(Budget)}, dictionaries: map[int64]int64{},
		}
	}
	for _, options := range [][]ipc.Option{nil, {ipc.WithZstd()}, {ipc.WithLZ4()}} {
		first, delta := growingDictionary(t, options...)

		// A replacement frees what it replaces, and copies nothing.
		stream := newMessages()
		for range 5000 {
			require.NoError(t, stream.admit(first))
		}
		require.InDelta(t, 1<<20, stream.dictionaryBytes, 10_000)

		stream = newMessages()
		deltas, err := 0, stream.admit(first)
		for ; err == nil; deltas++ {
			err = stream.admit(delta)
		}
		require.ErrorIs(t, err, errTooManyDeltas)
		require.InDelta(t, 1750, deltas, 250)

		stream = newMessages()
		stream.limits.LargestMessage = 1<<20 + 20_000
		for err = stream.admit(first); err == nil; {
			err = stream.admit(delta)
		}
		require.ErrorContains(t, err, "dictionaries have 2 MiB")
	}
}
