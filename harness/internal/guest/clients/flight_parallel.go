package clients

import (
	"fmt"
	"slices"

	"flightbench/harness/internal/protocol"
)

// mostScanWorkers is the largest value that the adapter's setting takes.
const mostScanWorkers = 64

// The workers log in during the first query, and so on the clock, unlike copy-parallel's connections.
func init() {
	drivers["flight-parallel"] = func(t task) client {
		count := min(max(1, t.ServerCPUs), mostScanWorkers)
		workers := protocol.Setting{Name: "arrow_flight_sql.scan_workers", Value: fmt.Sprint(count)}
		t.Settings = append(slices.Clone(t.Settings), workers)
		return &flightClient{task: t}
	}
}
