package values

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/harness/internal/protocol"
)

// Agreement with SQL is tested on a real server, in flightbench-client. These are the forms that only an adapter sends.

// digestAfterFirst digests a slice of the values, to exercise Arrow's offsets.
func digestAfterFirst(
	t *testing.T, kind protocol.Kind, dataType arrow.DataType, values string,
) (protocol.Digest, error) {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "c", Type: dataType, Nullable: true}}, nil)
	batch := array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
	return DigestBatches([]protocol.Column{{Kind: kind}}, []arrow.RecordBatch{batch.NewSlice(1, batch.NumRows())})
}

func TestArrowFormsAgreeWithText(t *testing.T) {
	for _, test := range []struct {
		kind        protocol.Kind
		dataType    arrow.DataType
		value, text string
	}{
		{protocol.Numeric, &arrow.Decimal256Type{Precision: 50, Scale: 3}, "-0.05", "-0.050"},
		{protocol.Numeric, &arrow.Decimal256Type{Precision: 50}, "100", "100"},
		{protocol.Text, arrow.BinaryTypes.String, "é", "é"},
		{protocol.Text, arrow.BinaryTypes.LargeString, "é", "é"},
		{protocol.Text, arrow.BinaryTypes.StringView, "é", "é"},
		{protocol.Timestamp, arrow.FixedWidthTypes.Timestamp_us, "2020-01-01T00:00:00.5Z", "2020-01-01 05:30:00.5+05:30"},
		{protocol.Date, arrow.BinaryTypes.String, "2020-01-01", "2020-01-01"},
	} {
		text := NewTextDigest([]protocol.Column{{Kind: test.kind}})
		text.AddNull()
		if err := text.Add([]byte(test.text)); err != nil {
			t.Fatal(err)
		}
		want, _ := text.Digest()
		got, err := digestAfterFirst(t, test.kind, test.dataType, `["`+test.value+`", "`+test.value+`", null]`)
		if err != nil || got != want || got.Rows != 2 {
			t.Errorf("%s: got %v, %v, want %v", test.dataType, got, err, want)
		}
	}
}

func TestAnUnknownFormIsNeverPassed(t *testing.T) {
	_, err := digestAfterFirst(t, protocol.Timestamp, arrow.FixedWidthTypes.Timestamp_s, "[1, 2]")
	if err == nil || !strings.Contains(err.Error(), "cannot verify") {
		t.Errorf("got %v", err)
	}
}
