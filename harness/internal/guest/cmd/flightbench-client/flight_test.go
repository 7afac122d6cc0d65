package main

import (
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"flightbench/harness/internal/protocol"
)

func TestFlightNeedsNoExtras(t *testing.T) {
	server, adapter := startAdapter(t, &plainAdapter{})
	if adapter != (protocol.Adapter{Name: protocol.UnknownAdapter}) {
		t.Fatalf("the adapter is described as %+v", adapter)
	}
	// One message of more than gRPC's default limit.
	large := prepare(t, server, protocol.Prepare{Workload: usersQuery("SELECT generate_series(1, 1100000)").Workload})
	for _, client := range []string{"flight", "adbc"} {
		_, err := sampleAndCheck(server, client, large, adapter)
		must(t, err)
	}
	_, err := sampleAndCheck(server, "flight-executor", large, adapter)
	wantError(t, err, "no page scan")
}

func TestFlightIngestsOnlyWhereAdvertised(t *testing.T) {
	for advertised, want := range map[bool]int32{false: 0, true: 2} {
		plain := &plainAdapter{}
		must(t, plain.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerBulkIngestion, advertised))
		server, adapter := startAdapter(t, plain)
		_, err := sampleAndCheck(server, "flight", prepare(t, server, builtin(t, "insert-integer", 100)), adapter)
		must(t, err)
		if got := plain.ingests.Load(); got != want {
			t.Errorf("advertised %v: %d ingests, want %d", advertised, got, want)
		}
	}
}

func TestADBCIngests(t *testing.T) {
	plain := &plainAdapter{}
	server, adapter := startAdapter(t, plain)
	_, err := sampleAndCheck(server, "adbc", prepare(t, server, builtin(t, "insert-integer", 100)), adapter)
	if err != nil || plain.ingests.Load() != 2 {
		t.Errorf("%d ingests: %v", plain.ingests.Load(), err)
	}
}

func TestWrongAnswersAreCaught(t *testing.T) {
	lies := map[string]func([]int32) []int32{
		"one wrong value":   func(v []int32) []int32 { v[50]++; return v },
		"the same sum":      func(v []int32) []int32 { v[1]++; v[2]--; return v },
		"a row missing":     func(v []int32) []int32 { return v[1:] },
		"a row for another": func(v []int32) []int32 { v[0] = v[1]; return v },
	}
	for _, name := range []string{"integer", "insert-integer"} {
		prepared := prepare(t, postgres, builtin(t, name, 100))
		sampleWith := func(lie func([]int32) []int32, run int32) error {
			server, adapter := startAdapter(t, &plainAdapter{tamper: func(n int32, values []int32) []int32 {
				if n == run {
					return lie(values)
				}
				return values
			}})
			_, err := sampleAndCheck(server, "flight", prepared, adapter)
			return err
		}
		must(t, sampleWith(func(v []int32) []int32 { slices.Reverse(v); return v }, 1))
		for kind, lie := range lies {
			for run := int32(1); run <= 2; run++ {
				if err := sampleWith(lie, run); !errors.Is(err, protocol.ErrWrongAnswer) {
					t.Errorf("%s, %s on run %d: got %v", name, kind, run, err)
				}
			}
		}
	}
}
