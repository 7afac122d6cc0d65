package clients

import (
	"context"

	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["floor"] = func(t task) client { return &floorClient{pgxConnections{task: t}} }
}

// floorClient runs the executor and sends no rows. Unlike EXPLAIN ANALYZE, MOVE adds no instrumentation.
type floorClient struct{ pgxConnections }

func (c *floorClient) run(ctx context.Context, set int) (protocol.Timing, error) {
	// The statements of one message share a transaction, and the cursor and the setting end with it.
	// Without the setting, a cursor is planned for the first tenth of its rows.
	statements := "SET LOCAL cursor_tuple_fraction = 1; " +
		"DECLARE result NO SCROLL CURSOR FOR " + c.Case.Binding(set).Query + "; MOVE ALL IN result"
	var rows int64
	timing, err := timed(func() error {
		tag, err := c.conns[0].Exec(ctx, statements)
		rows = tag.RowsAffected()
		return err
	})
	timing.Received.Rows = rows
	return timing, err
}
