package clients

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["copy"] = func(t task) client { return &copyClient{pgxConnections{task: t}} }
}

// copyClient moves rows by binary COPY and holds them as Arrow, as the ADBC driver for PostgreSQL does.
type copyClient struct{ pgxConnections }

func (c *copyClient) run(ctx context.Context, set int) (protocol.Timing, error) {
	if c.Case.Insert {
		return timed(func() error { return c.insert(ctx) })
	}
	return c.timedRead(func() ([]arrow.RecordBatch, error) {
		return copyOut(ctx, c.conns[0], c.Case.Binding(set).Query, c.Case.Columns)
	})
}

func copyOut(
	ctx context.Context, conn *pgx.Conn, query string, columns []protocol.Column,
) ([]arrow.RecordBatch, error) {
	builder := values.NewBuilder(columns)
	_, err := conn.PgConn().CopyTo(ctx, &values.CopyWriter{Builder: builder}, "COPY ("+query+") TO STDOUT (FORMAT binary)")
	if err != nil {
		return nil, err
	}
	return builder.Finish(), nil
}

func (c *copyClient) insert(ctx context.Context) error {
	data := io.MultiReader(
		strings.NewReader(values.CopyHeader), &copyRows{batches: c.rows}, strings.NewReader(values.CopyTrailer))
	_, err := c.conns[0].PgConn().CopyFrom(ctx, data, "COPY "+fixture.InsertTable+" FROM STDIN (FORMAT binary)")
	return err
}

// copyRows encodes a batch at a time, so that the server works meanwhile.
type copyRows struct {
	batches []arrow.RecordBatch
	encoded []byte
	unread  bytes.Reader
}

func (r *copyRows) Read(into []byte) (int, error) {
	if r.unread.Len() == 0 && len(r.batches) > 0 {
		r.encoded = values.AppendCopyRows(r.encoded[:0], r.batches[0])
		r.batches = r.batches[1:]
		r.unread.Reset(r.encoded)
	}
	return r.unread.Read(into)
}
