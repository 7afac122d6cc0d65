package cpuset

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	got, err := Parse(" 8, 0-3,2\n")
	if err != nil || got.String() != "0-3,8" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"a", "-1", "3-1", "1-", "1,,2", "0-99999999", "1-2-3"} {
		if got, err := Parse(bad); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", bad, got)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := Of(rapid.SliceOf(rapid.IntRange(0, 40)).Draw(t, "cpus")...)
		if got, err := Parse(set.String()); err != nil || !slices.Equal(got, set) {
			t.Fatalf("%q came back as %v, %v", set, got, err)
		}
	})
}
