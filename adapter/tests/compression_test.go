//go:build integration && linux

package tests

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

// bodyBytes is the size of a result as it is sent.
func (c *client) bodyBytes(sql string) (total int) {
	c.t.Helper()
	stream, err := c.Client.Client.DoGet(c.ctx, c.issue(sql).Endpoint[0].Ticket)
	require.NoError(c.t, err)
	for {
		data, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return total
		}
		require.NoError(c.t, err)
		total += len(data.DataBody)
	}
}

func TestCompression(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(`CREATE TABLE t AS SELECT i, nullif(i % 3, 0) n, 'the same words ' || i % 7 s, sha256(i::text::bytea) noise,
		md5(i::text)::uuid u, ARRAY[i, 1] a, '' e FROM generate_series(1, 30000) i`)
	session.exec("SET arrow_flight_sql.batch_size = '100kB'")
	const noise = "SELECT u FROM t"
	want, plain, plainNoise := session.text("TABLE t"), session.bodyBytes("TABLE t"), session.bodyBytes(noise)

	for _, mode := range []string{"lz4", "zstd", "auto"} {
		session.exec("SET arrow_flight_sql.compression = " + mode)
		require.True(t, want == session.text("TABLE t"), mode)
		require.Equal(t, plainNoise, session.bodyBytes(noise), mode)
		require.Equal(t, "1", session.text("SELECT 1"))
		if mode != "auto" {
			require.Less(t, session.bodyBytes("TABLE t"), plain*85/100, mode)
		}
		session.abandon(endless)
		read, err := session.try("SELECT 1 / (100000 - i) FROM generate_series(1, 100000) i")
		requireStatus(t, err, codes.InvalidArgument, "22012")
		require.Positive(t, read.count())
	}

	withHeader := func(value string) *client {
		return session.withContext(metadata.AppendToOutgoingContext(session.ctx, "x-flight-sql-compression", value))
	}
	session.exec("SET arrow_flight_sql.compression = zstd")
	require.Equal(t, plain, withHeader("off").bodyBytes("TABLE t"))
	session.exec("RESET arrow_flight_sql.compression")
	require.Less(t, withHeader("ZSTD").bodyBytes("TABLE t"), plain*85/100)
	withHeader("gzip").refuses("TABLE t", codes.InvalidArgument, "x-flight-sql-compression", "off, lz4, zstd, auto")
}
