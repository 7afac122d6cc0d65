package clients

import (
	"context"
	"testing"

	"flightbench/harness/internal/protocol"
)

// A scripted client takes the time that is listed for each set of parameters.
type scripted struct {
	client
	seconds []float64
}

func (s scripted) run(_ context.Context, set int) (protocol.Timing, error) {
	return protocol.Timing{Seconds: s.seconds[set]}, nil
}

func TestFurtherRunsStopEarlyOnlyIfTheyAgree(t *testing.T) {
	for name, test := range map[string]struct {
		seconds []float64
		further int
	}{
		"steady":             {[]float64{1, 1.05, 0.98, 1, 1, 1, 1}, 2},
		"a slow second":      {[]float64{1.3, 1, 1, 1, 1, 1, 1}, 6},
		"a stall after that": {[]float64{1, 1, 9, 1, 1, 1, 1}, 6},
	} {
		further, err := runFurther(t.Context(), scripted{seconds: test.seconds}, protocol.Timing{Seconds: test.seconds[0]}, 1)
		if err != nil || len(further) != test.further || further[1].Seconds != test.seconds[2] {
			t.Errorf("%s: got %v, %v", name, further, err)
		}
	}
}
