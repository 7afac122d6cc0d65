package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

// plainAdapter stands for an adapter that is not ours: a handshake, ad-hoc queries and
// prepared inserts of one integer column, every result in one message, and no extras.
// It can also be made to lie.
type plainAdapter struct {
	flightsql.BaseServer
	// tamper changes the rows of the nth query or insert, counted from 1.
	tamper  func(n int32, values []int32) []int32
	calls   atomic.Int32
	ingests atomic.Int32
}

func startAdapter(t *testing.T, adapter *plainAdapter) (protocol.Server, protocol.Adapter) {
	t.Helper()
	adapter.Alloc = memory.DefaultAllocator
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	service := flight.NewServerWithMiddleware([]flight.ServerMiddleware{flight.CreateServerBasicAuthMiddleware(adapter)})
	service.RegisterFlightService(flightsql.NewFlightServer(adapter))
	service.InitListener(listener)
	go func() { _ = service.Serve() }()
	t.Cleanup(service.Shutdown)

	server := protocol.Server{URL: postgres.URL, Flight: "grpc://" + listener.Addr().String()}
	answer, err := do(protocol.Job{Server: server, Inspect: &protocol.Inspect{WaitSeconds: 60}})
	must(t, err)
	return server, answer.Server.Adapter
}

func (a *plainAdapter) Validate(_, given string) (string, error) {
	if given != password {
		return "", status.Error(codes.Unauthenticated, "wrong password")
	}
	return "token", nil
}

func (a *plainAdapter) IsValid(token string) (any, error) {
	if token != "token" {
		return nil, status.Error(codes.Unauthenticated, "wrong token")
	}
	return token, nil
}

func (a *plainAdapter) open(ctx context.Context) (*pgx.Conn, error) {
	names := metadata.ValueFromIncomingContext(ctx, "x-flight-sql-database")
	if len(names) != 1 {
		return nil, fmt.Errorf("the call names the databases %q", names)
	}
	return fixture.Target{Server: postgres, Database: names[0]}.Postgres(ctx)
}

func (a *plainAdapter) pass(values []int32) []int32 {
	if a.tamper == nil {
		return values
	}
	return a.tamper(a.calls.Add(1), values)
}

func (a *plainAdapter) GetFlightInfoStatement(
	_ context.Context, query flightsql.StatementQuery, _ *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	ticket, err := flightsql.CreateStatementQueryTicket([]byte(query.GetQuery()))
	return &flight.FlightInfo{Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}}}, err
}

func (a *plainAdapter) DoGetStatement(
	ctx context.Context, ticket flightsql.StatementQueryTicket,
) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	conn, err := a.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close(ctx)
	var values []int32
	err = conn.QueryRow(ctx, "SELECT ARRAY("+string(ticket.GetStatementHandle())+")").Scan(&values)
	if err != nil {
		return nil, nil, err
	}
	builder := array.NewInt32Builder(a.Alloc)
	builder.AppendValues(a.pass(values), nil)
	column := builder.NewArray()
	schema := arrow.NewSchema([]arrow.Field{{Name: "int32", Type: column.DataType()}}, nil)
	chunks := make(chan flight.StreamChunk, 1)
	chunks <- flight.StreamChunk{Data: array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))}
	close(chunks)
	return schema, chunks, nil
}

func (a *plainAdapter) CreatePreparedStatement(
	_ context.Context, request flightsql.ActionCreatePreparedStatementRequest,
) (result flightsql.ActionCreatePreparedStatementResult, err error) {
	result.Handle = []byte(request.GetQuery())
	return result, nil
}

func (a *plainAdapter) ClosePreparedStatement(context.Context, flightsql.ActionClosePreparedStatementRequest) error {
	return nil
}

func (a *plainAdapter) DoPutPreparedStatementUpdate(
	ctx context.Context, update flightsql.PreparedStatementUpdate, rows flight.MessageReader,
) (int64, error) {
	return a.insert(ctx, string(update.GetPreparedStatementHandle()), rows)
}

func (a *plainAdapter) DoPutCommandStatementIngest(
	ctx context.Context, ingest flightsql.StatementIngest, rows flight.MessageReader,
) (int64, error) {
	a.ingests.Add(1)
	return a.insert(ctx, "INSERT INTO "+ingest.GetTable()+" VALUES ($1)", rows)
}

func (a *plainAdapter) insert(ctx context.Context, statement string, rows flight.MessageReader) (int64, error) {
	var values []int32
	for rows.Next() {
		values = slices.Concat(values, rows.RecordBatch().Column(0).(*array.Int32).Int32Values())
	}
	conn, err := a.open(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	var batch pgx.Batch
	for _, value := range a.pass(values) {
		batch.Queue(statement, value)
	}
	return int64(len(values)), errors.Join(rows.Err(), conn.SendBatch(ctx, &batch).Close())
}
