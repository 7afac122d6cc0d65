//go:build integration && linux

package tests

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// mebibytesOfText is that many strings of a mebibyte each.
func mebibytesOfText(count int) arrow.Array {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	for range count {
		builder.Append(strings.Repeat("x", 1<<20))
	}
	return builder.NewArray()
}

// putByHand ingests into table t whatever send writes, and returns the call's error.
func (c *client) putByHand(send func(flight.FlightService_DoPutClient)) error {
	c.t.Helper()
	command, err := anypb.New(&flightpb.CommandStatementIngest{Table: "t", TableDefinitionOptions: createOrAppend})
	require.NoError(c.t, err)
	encoded, err := proto.Marshal(command)
	require.NoError(c.t, err)
	stream, err := c.Client.Client.DoPut(c.ctx)
	require.NoError(c.t, err)
	descriptor := &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: encoded}
	require.NoError(c.t, stream.Send(&flight.FlightData{FlightDescriptor: descriptor}))
	send(stream)
	for err = stream.CloseSend(); err == nil; {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *client) putWith(option ipc.Option, batches ...arrow.RecordBatch) error {
	return c.putByHand(func(stream flight.FlightService_DoPutClient) {
		writer := flight.NewRecordWriter(stream, ipc.WithSchema(batches[0].Schema()), option)
		for _, batch := range batches {
			// If the server has refused, the reply says why.
			_ = writer.Write(batch)
		}
	})
}

func TestIngestsWaitTheirTurnForMemory(t *testing.T) {
	t.Parallel()
	const sessions = 24
	server := trustingCluster(t, "arrow_flight_sql.memory_limit = 64MB")
	admin, gateway, batch := server.admin(t, "postgres"), server.gatewayPID(t), named(mebibytesOfText(8))
	before := statusBytes(t, gateway, "VmRSS")
	// The lock makes them all start at once.
	admin.exec("CREATE UNLOGGED TABLE t (a text COMPRESSION lz4)", "BEGIN; LOCK t IN SHARE MODE")
	var group errgroup.Group
	for i := range sessions {
		loader := server.connect(t, login{})
		group.Go(func() error {
			if i%4 == 0 {
				return loader.putWith(ipc.WithLZ4(), batch, batch)
			}
			_, err := loader.tryIngest("t", appendOnly, batch, batch)
			return err
		})
	}
	admin.await(t, "SELECT count(*) FROM pg_locks WHERE NOT granted", fmt.Sprint(sessions))
	// Those that wait for a lock hold no memory meanwhile.
	require.EqualValues(t, 8, server.connect(t, login{}).ingest("other", create, batch))
	admin.exec("COMMIT")
	require.NoError(t, group.Wait())
	require.Equal(t, fmt.Sprint(sessions*16), admin.text("SELECT count(*) FROM t"))
	if !instrumented() {
		require.Less(t, statusBytes(t, gateway, "VmHWM")-before, 128<<20)
	}
}

func TestAMessageHasALimitOnceDecompressed(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t, "arrow_flight_sql.memory_limit = 32MB")
	session, three := server.connect(t, login{}), mebibytesOfText(3)
	twelve := named(slices.Repeat([]arrow.Array{three}, 12)...)
	for _, compression := range []ipc.Option{ipc.WithZstd(), ipc.WithLZ4()} {
		requireStatus(t, session.putWith(compression, twelve), codes.ResourceExhausted, "decompresses to 37 MiB", "24 MiB",
			"send smaller batches")
	}
	_, err := session.tryIngest("t", create, twelve)
	requireStatus(t, err, codes.ResourceExhausted, "send smaller batches")
	bound := session.prepare("SELECT length($1)")
	bound.SetParameters(named(mebibytesOfText(25)))
	_, err = bound.Execute(session.ctx)
	requireStatus(t, err, codes.ResourceExhausted, "send smaller batches")

	require.NoError(t, session.putWith(ipc.WithZstd(), named(three)))
	require.Equal(t, "3", session.text("SELECT count(*) FROM t"))
}

func TestADeadlockThroughTheMemoryBudgetEnds(t *testing.T) {
	// This test is serial, because beside others its large upload can take longer than stall_timeout.
	server := trustingCluster(t, "arrow_flight_sql.memory_limit = 32MB", "arrow_flight_sql.stall_timeout = 2")
	admin, holder, waiter := server.admin(t, "postgres"), server.connect(t, login{}), server.connect(t, login{})
	waiter.exec("CREATE TABLE t (a text CHECK (pg_advisory_xact_lock_shared(1) IS NOT NULL))",
		"SELECT pg_advisory_lock(1)")
	large, done := named(mebibytesOfText(22)), make(chan error)
	go func() {
		_, err := holder.tryIngest("t", appendOnly, large)
		done <- err
	}()
	admin.await(t, "SELECT count(*) FROM pg_locks WHERE NOT granted", "1")
	require.EqualValues(t, 1, waiter.ingest("t", appendOnly, named(utf8s(t, `["small"]`))))
	_, err := waiter.tryIngest("t", appendOnly, large)
	requireStatus(t, err, codes.ResourceExhausted, "waits on a lock")

	// A client that leaves gives its share back.
	require.NoError(t, holder.Close())
	require.Error(t, <-done)
	require.EqualValues(t, 22, waiter.ingest("t", appendOnly, large))
}

func TestLargeValuesCostTheBackendLittle(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	peakAfter := func(session *client, work func()) int {
		backend, err := strconv.Atoi(session.text("SELECT pg_backend_pid()"))
		require.NoError(t, err)
		before := statusBytes(t, backend, "VmHWM")
		work()
		if instrumented() {
			return 0
		}
		return statusBytes(t, backend, "VmHWM") - before
	}
	session.exec("CREATE UNLOGGED TABLE t (a text COMPRESSION lz4)")
	require.Less(t, peakAfter(session, func() {
		require.EqualValues(t, 64, session.ingest("t", appendOnly,
			slices.Repeat([]arrow.RecordBatch{named(mebibytesOfText(8))}, 8)...))
	}), 32<<20)

	// The query's value and one copy. The ordinary protocol makes two.
	const size = 64<<20 + 3
	limit := grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(2 * size))
	roomy := shared.connect(t, login{options: []grpc.DialOption{limit}})
	require.Less(t, peakAfter(roomy, func() {
		read := roomy.query(fmt.Sprintf("SELECT repeat('x', size) FROM generate_series(%d, %[1]d) size", size))
		require.Equal(t, size, strings.Count(read.batches[0].Column(0).ValueStr(0), "x"))
	}), size*5/2)
}

func TestTheKernelWouldKillTheGatewayFirst(t *testing.T) {
	t.Parallel()
	score, err := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", shared.gatewayPID(t)))
	require.NoError(t, err)
	require.Equal(t, "1000\n", string(score))
}

func TestAMessageMayHoldOnlyAppMetadata(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	batch := named(int64s(t, "[1]"))
	require.NoError(t, session.putByHand(func(stream flight.FlightService_DoPutClient) {
		writer := flight.NewRecordWriter(stream, ipc.WithSchema(batch.Schema()))
		for range 2 {
			require.NoError(t, stream.Send(&flight.FlightData{AppMetadata: []byte("before")}))
			require.NoError(t, writer.Write(batch))
		}
		require.NoError(t, stream.Send(&flight.FlightData{AppMetadata: []byte("after")}))
	}))
	require.Equal(t, "1\n1", admin.text("TABLE t"))

	for _, malformed := range []*flight.FlightData{
		{DataBody: []byte("no header")}, {DataHeader: []byte("not a flatbuffer")},
	} {
		requireStatus(t, session.putByHand(func(stream flight.FlightService_DoPutClient) {
			require.NoError(t, flight.NewRecordWriter(stream, ipc.WithSchema(batch.Schema())).Write(batch))
			require.NoError(t, stream.Send(malformed))
		}), codes.InvalidArgument, "malformed")
	}
	require.Equal(t, "1\n1", admin.text("TABLE t"))
}

func TestDictionaryDeltas(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	builder := array.NewDictionaryBuilder(memory.DefaultAllocator,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: utf8})
	var batches []arrow.RecordBatch
	rows := 0
	for _, length := range []int{1, 0, 16_384, 16_385, 40_000} {
		for range length {
			rows++
			require.NoError(t, builder.AppendValueFromString(fmt.Sprint(rows)))
		}
		batches = append(batches, named(builder.NewArray()))
	}
	require.NoError(t, session.putWith(ipc.WithDictionaryDeltas(true), batches...))
	require.Equal(t, fmt.Sprintf("%d|%[1]d|%[1]d", rows),
		admin.text("SELECT count(*), count(DISTINCT a), max(a::int) FROM t"))
}

func TestAStrangerCannotFillItsWindows(t *testing.T) {
	t.Parallel()
	server := newCluster(t)
	require.NoError(t, server.start("shared_preload_libraries = 'auth_delay, "+library+"'",
		"auth_delay.milliseconds = 50", "arrow_flight_sql.memory_limit = 4GB"))
	require.NoError(t, server.awaitFlight())
	gateway, stranger, sql := server.gatewayPID(t), server.dial(t, login{}), "SELECT 1"+strings.Repeat(" ", 8<<20)
	with := func(password string) *client {
		return stranger.withContext(metadata.AppendToOutgoingContext(t.Context(), "authorization",
			"Basic "+base64.StdEncoding.EncodeToString([]byte(superuser+":"+password))))
	}
	before := statusBytes(t, gateway, "VmHWM")
	var calls []<-chan error
	for range 16 {
		calls = append(calls, with("wrong").background(sql))
	}
	for _, call := range calls {
		requireStatus(t, <-call, codes.Unauthenticated)
	}
	if !instrumented() {
		require.Less(t, statusBytes(t, gateway, "VmHWM")-before, 32<<20)
	}
	// The connection is none the worse, and a first call may be a large one.
	_, err := stranger.ExecuteUpdate(with(password).ctx, sql)
	require.NoError(t, err)
}
