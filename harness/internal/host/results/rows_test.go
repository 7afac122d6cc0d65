package results

import (
	"testing"

	"pgregory.net/rapid"
)

func TestParseRows(t *testing.T) {
	for want, texts := range map[int64][]string{
		1:    {"1", " 1 ", "1.0"},
		10:   {"010"},
		1500: {"1.5K", "1,5k", "1,500", "1.500"},
		1e6: {"1M", "1 m", "1000K", "1,000,000", "1.000.000", "1\u00a0000\u00a0000", "1'000'000", "1_000_000", "10,00,000",
			"1e6", "1,00E+06", "1000000.00", "1,000,000.00", "1.000.000,00"},
	} {
		for _, text := range texts {
			if got, err := ParseRows(text); got != want || err != nil {
				t.Errorf("ParseRows(%q) = %d, %v", text, got, err)
			}
		}
	}
	for _, text := range []string{"", "10X", "0", "-1", "1.5", "M", "1,000K", "1,00,0", "1,000,00", "1,000.50", "0x10",
		"1/2", "1e30", "99999999999G"} {
		if got, err := ParseRows(text); err == nil {
			t.Errorf("ParseRows(%q) = %d", text, got)
		}
	}
}

func TestFormattedRowsParse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.Int64Range(1, 1e9).Draw(t, "rows") * rapid.SampledFrom([]int64{1, 1e3, 1e6, 1e9}).Draw(t, "unit")
		if got, err := ParseRows(FormatRows(rows)); got != rows || err != nil {
			t.Fatalf("%s parses as %d, %v", FormatRows(rows), got, err)
		}
	})
}
