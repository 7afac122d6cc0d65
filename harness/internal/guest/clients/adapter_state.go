package clients

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"flightbench/harness/internal/protocol"
)

// A flightSQLClient can run a statement in its session, off the clock.
type flightSQLClient interface {
	query(ctx context.Context, statement string) ([]arrow.RecordBatch, error)
}

// describeAdapter asks our adapter how it served the session that was just measured.
func describeAdapter(ctx context.Context, t task, session flightSQLClient, sample *protocol.Sample) {
	// A server image of an earlier release lacks these settings, and its sample is as good without them.
	show := func(setting string) string {
		batches, _ := session.query(ctx, "SHOW arrow_flight_sql."+setting)
		for _, batch := range batches {
			if batch.NumRows() > 0 {
				return batch.Column(0).ValueStr(0)
			}
		}
		return ""
	}
	if !t.Case.Insert {
		sample.Scan = show("last_scan")
	}
	sample.SharedMemory = show("shared_memory_state")
}
