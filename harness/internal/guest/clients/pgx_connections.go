package clients

import (
	"bufio"
	"context"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/harness/internal/guest/fixture"
)

// pgxConnections are those of a Go client that speaks PostgreSQL's own protocol.
type pgxConnections struct {
	task
	thisProcess
	conns []*pgx.Conn
}

func (c *pgxConnections) connect(ctx context.Context) (float64, error) {
	return c.open(ctx, 1)
}

func (c *pgxConnections) open(ctx context.Context, connections int) (float64, error) {
	timing, err := timed(func() error {
		config, err := c.target.Config()
		if err != nil {
			return err
		}
		// By itself pgx reads 8 KiB a system call. This is the size that the Flight client reads.
		config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
			return pgproto3.NewFrontend(bufio.NewReaderSize(r, fixture.SocketBufferBytes), w)
		}
		for range connections {
			conn, err := pgx.ConnectConfig(ctx, config)
			if err != nil {
				return err
			}
			c.conns = append(c.conns, conn)
		}
		return nil
	})
	return timing.Seconds, err
}

func (c *pgxConnections) close(ctx context.Context) {
	for _, conn := range c.conns {
		conn.Close(ctx)
	}
}
