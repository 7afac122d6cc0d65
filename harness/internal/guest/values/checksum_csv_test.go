package values

import (
	"bufio"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flightbench/harness/internal/protocol"
)

func TestCSVHasTheDigestOfItsValues(t *testing.T) {
	texts := rapid.Ptr(rapid.StringOf(rapid.SampledFrom([]rune("a,\"\n\r é"))), true)
	rapid.Check(t, func(t *rapid.T) {
		columns := make([]protocol.Column, rapid.IntRange(1, 3).Draw(t, "columns"))
		lineEnd, want := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"), NewTextDigest(columns)
		var data strings.Builder
		for _, row := range rapid.SliceOf(rapid.SliceOfN(texts, len(columns), len(columns))).Draw(t, "rows") {
			fields := make([]string, len(row))
			for i, value := range row {
				if value == nil {
					want.AddNull()
					continue
				}
				if err := want.Add([]byte(*value)); err != nil {
					t.Fatal(err)
				}
				fields[i] = *value
				if *value == "" || strings.ContainsAny(*value, ",\"\r\n") {
					fields[i] = `"` + strings.ReplaceAll(*value, `"`, `""`) + `"`
				}
			}
			data.WriteString(strings.Join(fields, ",") + lineEnd)
		}
		// The small buffer makes values straddle its end.
		got, err := DigestCSV(columns, bufio.NewReaderSize(strings.NewReader(data.String()), 16))
		if got != want.digest || err != nil {
			t.Fatalf("%q: got %v, %v", data.String(), got, err)
		}
	})
}
