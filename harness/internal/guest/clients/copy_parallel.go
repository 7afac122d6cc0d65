package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["copy-parallel"] = func(t task) client { return &parallelCopyClient{pgxConnections{task: t}} }
}

// parallelCopyClient splits a table's pages between connections that share a snapshot, as DuckDB's scanner does.
type parallelCopyClient struct{ pgxConnections }

const (
	beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	// Parallel workers would each scan the whole table to find one share, on CPUs that are taken already.
	noWorkers = "SET LOCAL max_parallel_workers_per_gather = 0"
)

func (c *parallelCopyClient) connect(ctx context.Context) (float64, error) {
	return c.open(ctx, max(1, c.ServerCPUs))
}

func (c *parallelCopyClient) run(ctx context.Context, _ int) (protocol.Timing, error) {
	timing, err := c.timedRead(func() ([]arrow.RecordBatch, error) { return c.read(ctx) })
	if err != nil {
		return timing, err
	}
	for _, conn := range c.conns {
		if conn.PgConn().TxStatus() != 'I' {
			_, failure := conn.Exec(ctx, "COMMIT")
			err = errors.Join(err, failure)
		}
	}
	return timing, err
}

func (c *parallelCopyClient) read(ctx context.Context) ([]arrow.RecordBatch, error) {
	if len(c.conns) == 1 {
		return copyOut(ctx, c.conns[0], c.Case.Query, c.Case.Columns)
	}
	snapshot, pages, err := c.exportSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	// A table of few pages leaves some connections idle.
	shares := int(max(1, min(int64(len(c.conns)), pages)))
	parts, failures := make([][]arrow.RecordBatch, shares), make([]error, shares)
	var readers sync.WaitGroup
	for i, conn := range c.conns[:shares] {
		readers.Go(func() {
			if i > 0 {
				_, failures[i] = conn.Exec(ctx, beginSnapshot+"; SET TRANSACTION SNAPSHOT '"+snapshot+"'; "+noWorkers)
			}
			if failures[i] == nil {
				parts[i], failures[i] = copyOut(ctx, conn, c.Case.Scan.Select+pageRange(i, shares, pages), c.Case.Columns)
			}
		})
	}
	readers.Wait()
	return slices.Concat(parts...), errors.Join(failures...)
}

func (c *parallelCopyClient) exportSnapshot(ctx context.Context) (snapshot string, pages int64, err error) {
	var batch pgx.Batch
	batch.Queue(beginSnapshot)
	batch.Queue(noWorkers)
	batch.Queue("SELECT pg_export_snapshot(), pg_relation_size($1::text::regclass) / current_setting('block_size')::int",
		c.Case.Scan.Table).QueryRow(func(row pgx.Row) error { return row.Scan(&snapshot, &pages) })
	err = c.conns[0].SendBatch(ctx, &batch).Close()
	return snapshot, pages, err
}

// pageRange leaves the first and the last share open-ended, so no row can fall outside.
func pageRange(share, shares int, pages int64) (conditions string) {
	if share > 0 {
		conditions += fmt.Sprintf(" AND ctid >= '(%d,0)'", pages*int64(share)/int64(shares))
	}
	if share < shares-1 {
		conditions += fmt.Sprintf(" AND ctid < '(%d,0)'", pages*int64(share+1)/int64(shares))
	}
	return conditions
}
