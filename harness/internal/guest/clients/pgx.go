package clients

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["pgx"] = func(t task) client { return &pgxClient{pgxConnections{task: t}} }
}

// pgxClient uses the extended protocol in binary format, and pgx's cache of prepared statements.
type pgxClient struct{ pgxConnections }

func (c *pgxClient) run(ctx context.Context, set int) (protocol.Timing, error) {
	if c.Case.Insert {
		return timed(func() error { return c.insert(ctx) })
	}
	return c.timedRead(func() ([]arrow.RecordBatch, error) { return c.read(ctx, c.Case.Binding(set).Values) })
}

// read takes the raw values, which spares it the cost of Scan.
func (c *pgxClient) read(ctx context.Context, parameters []string) ([]arrow.RecordBatch, error) {
	formats := make(pgx.QueryResultFormats, len(c.Case.Columns))
	for i, column := range c.Case.Columns {
		if !column.TextOnly {
			formats[i] = pgx.BinaryFormatCode
		}
	}
	arguments := []any{formats}
	for _, parameter := range parameters {
		arguments = append(arguments, parameter)
	}
	rows, err := c.conns[0].Query(ctx, c.Case.Query, arguments...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	builder := values.NewBuilder(c.Case.Columns)
	for rows.Next() {
		if err := builder.AppendRow(rows.RawValues()); err != nil {
			return nil, err
		}
	}
	return builder.Finish(), rows.Err()
}

// insert pipelines one array a statement. The single Sync makes them one transaction.
func (c *pgxClient) insert(ctx context.Context) error {
	pipeline := c.conns[0].PgConn().StartPipeline(ctx)
	pipeline.SendPrepare("", c.unnestInsert("$1"), nil)
	var array []byte
	for i, batch := range c.rows {
		// The server works on one array while the next is encoded.
		if i > 0 {
			if err := pipeline.Flush(); err != nil {
				return errors.Join(err, pipeline.Close())
			}
		}
		array = values.AppendBinaryArray(array[:0], batch)
		pipeline.SendQueryPrepared("", [][]byte{array}, []int16{pgx.BinaryFormatCode}, nil)
	}
	return errors.Join(pipeline.Sync(), pipeline.Close())
}
