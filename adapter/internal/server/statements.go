package server

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/session"
)

var noColumns = &frame.Description{}

// inTransaction is any command that may name a transaction.
type inTransaction interface{ GetTransactionId() []byte }

func use(ctx context.Context, command inTransaction, work func(*session.Session, *backend.Conn) error) error {
	return callerOf(ctx).UseIn(ctx, session.ID(command.GetTransactionId()), work)
}

func (*sqlService) GetFlightInfoStatement(ctx context.Context, command flightsql.StatementQuery, descriptor *flight.FlightDescriptor) (info *flight.FlightInfo, err error) {
	err = use(ctx, command, func(owner *session.Session, conn *backend.Conn) error {
		info, err = issue(ctx, owner, conn, session.Prepared{SQL: command.GetQuery()}, descriptor)
		return err
	})
	return info, err
}

func (*sqlService) GetSchemaStatement(ctx context.Context, command flightsql.StatementQuery, _ *flight.FlightDescriptor) (result *flight.SchemaResult, err error) {
	err = use(ctx, command, func(_ *session.Session, conn *backend.Conn) error {
		result, err = schemaOf(ctx, conn, session.Prepared{SQL: command.GetQuery()})
		return err
	})
	return result, err
}

func (*sqlService) DoPutCommandStatementUpdate(ctx context.Context, command flightsql.StatementUpdate) (affected int64, err error) {
	err = use(ctx, command, func(_ *session.Session, conn *backend.Conn) error {
		affected, err = update(ctx, conn, command.GetQuery(), nil, nil)
		return err
	})
	return affected, err
}

func describe(ctx context.Context, conn *backend.Conn, prepared session.Prepared) (*backend.Statement, error) {
	if prepared.Binding == nil {
		return conn.Describe(ctx, prepared.SQL, nil)
	}
	return conn.Describe(ctx, prepared.SQL, prepared.Binding.Types)
}

func schemaOf(ctx context.Context, conn *backend.Conn, prepared session.Prepared) (*flight.SchemaResult, error) {
	statement, err := describe(ctx, conn, prepared)
	if err != nil {
		return nil, err
	}
	return &flight.SchemaResult{Schema: statement.SerializedSchema()}, nil
}

func update(ctx context.Context, conn *backend.Conn, sql string, types []uint32, rows backend.ParameterRows) (int64, error) {
	statement, err := conn.Describe(ctx, sql, types)
	if err != nil {
		return 0, err
	}
	if rows == nil && len(statement.Parameters) > 0 {
		return 0, pgvalue.WrongParameterCount(len(statement.Parameters), 0)
	}
	return conn.Execute(ctx, statement, rows, nil)
}

// issue answers a GetFlightInfo. A statement with a result runs when its ticket is fetched, so that
// it can stream. One without runs now, since many clients never fetch its ticket.
func issue(ctx context.Context, owner *session.Session, conn *backend.Conn, prepared session.Prepared, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	statement, err := describe(ctx, conn, prepared)
	if err != nil {
		return nil, err
	}
	if prepared.Binding == nil && len(statement.Parameters) > 0 {
		return nil, pgvalue.WrongParameterCount(len(statement.Parameters), 0)
	}
	id := owner.EmptyTicket()
	if statement.ReturnsRows {
		id, err = owner.AddTicket(&session.Ticket{Statement: statement, Binding: prepared.Binding, Transaction: conn.Transaction()})
	} else {
		_, err = conn.Execute(ctx, statement, prepared.Binding.Rows(), nil)
	}
	if err != nil {
		return nil, err
	}
	ticket, err := flightsql.CreateStatementQueryTicket([]byte(id))
	return flightInfo(descriptor, statement.SerializedSchema(), ticket), err
}

func flightInfo(descriptor *flight.FlightDescriptor, schema, ticket []byte) *flight.FlightInfo {
	return &flight.FlightInfo{
		FlightDescriptor: descriptor,
		Schema:           schema,
		Endpoint:         []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
		Ordered:          true,
		TotalRecords:     -1,
		TotalBytes:       -1,
	}
}

func fetch(ctx context.Context, id session.ID, sink backend.Sink) error {
	owner, err := callerOf(ctx).Owner(id, "ticket")
	if err != nil {
		return err
	}
	if id == owner.EmptyTicket() {
		return sink.Begin(noColumns)
	}
	return owner.Redeem(ctx, id, func(ctx context.Context, conn *backend.Conn, ticket *session.Ticket) error {
		_, err := conn.Execute(ctx, ticket.Statement, ticket.Binding.Rows(), sink)
		return err
	})
}

func (*sqlService) CancelFlightInfo(ctx context.Context, request *flight.CancelFlightInfoRequest) (flight.CancelFlightInfoResult, error) {
	outcome, err := cancelTicket(ctx, request.GetInfo())
	return flight.CancelFlightInfoResult{Status: outcome}, err
}

func cancelTicket(ctx context.Context, info *flight.FlightInfo) (flight.CancelStatus, error) {
	if len(info.GetEndpoint()) != 1 || info.Endpoint[0].GetTicket() == nil {
		return flight.CancelStatusUnspecified, status.Error(codes.InvalidArgument, "the FlightInfo to cancel is not one of this server's")
	}
	ticket, notStatement := flightsql.GetStatementQueryTicket(info.Endpoint[0].Ticket)
	if notStatement != nil {
		return flight.CancelStatusNotCancellable, nil
	}
	id := session.ID(ticket.GetStatementHandle())
	owner, err := callerOf(ctx).Owner(id, "ticket")
	if err != nil {
		return flight.CancelStatusUnspecified, err
	}
	if id == owner.EmptyTicket() {
		return flight.CancelStatusNotCancellable, nil
	}
	running, err := owner.CancelTicket(id)
	if running {
		return flight.CancelStatusCancelling, nil
	}
	return flight.CancelStatusCancelled, err
}
