package server

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/parameters"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/statement"
)

// target is the session that a call runs in, and what the call expects of that session.
type target struct {
	*session.Session
	scope session.Scope
}

// targetOf is the caller's own session, unless the command names a transaction of another.
func targetOf(ctx context.Context, command interface{ GetTransactionId() []byte }) (found target, err error) {
	from, id := callerOf(ctx), session.ID(command.GetTransactionId())
	found = target{from.Session, session.Scope{Transaction: id, Upload: from.upload}}
	if id != "" {
		found.Session, err = from.owner(id, "transaction")
	}
	return found, err
}

func (*sqlService) GetFlightInfoStatement(
	ctx context.Context, command flightsql.StatementQuery, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	in, err := targetOf(ctx, command)
	if err != nil {
		return nil, err
	}
	return in.execute(ctx, session.Query{Request: backend.Request{SQL: command.GetQuery()}}, descriptor)
}

func (*sqlService) GetSchemaStatement(
	ctx context.Context, command flightsql.StatementQuery, _ *flight.FlightDescriptor,
) (*flight.SchemaResult, error) {
	in, err := targetOf(ctx, command)
	if err != nil {
		return nil, err
	}
	return in.describe(ctx, backend.Request{SQL: command.GetQuery()})
}

func (*sqlService) DoPutCommandStatementUpdate(
	ctx context.Context, command flightsql.StatementUpdate,
) (affected int64, err error) {
	in, err := targetOf(ctx, command)
	if err != nil {
		return 0, err
	}
	err = in.Use(ctx, in.scope, func(ctx context.Context, conn *backend.Conn) error {
		affected, err = update(ctx, conn, backend.Request{SQL: command.GetQuery()}, nil)
		return err
	})
	return affected, err
}

func (t target) execute(
	ctx context.Context, query session.Query, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	query.AnswerAt = answerAt(ctx)
	answer, err := t.Execute(ctx, t.scope, query)
	if err != nil {
		return nil, err
	}
	tickets := make([][]byte, len(answer.Tickets))
	for i, id := range answer.Tickets {
		if tickets[i], err = flightsql.CreateStatementQueryTicket([]byte(id)); err != nil {
			return nil, err
		}
	}
	info := flightInfo(descriptor, answer.SerializedSchema(), tickets...)
	info.TotalRecords = answer.Rows
	return info, nil
}

func (t target) describe(ctx context.Context, request backend.Request) (schema *flight.SchemaResult, err error) {
	err = t.Read(ctx, t.scope, func(ctx context.Context, conn *backend.Conn) error {
		prepared, err := conn.Prepare(ctx, request)
		if err == nil {
			schema = &flight.SchemaResult{Schema: prepared.SerializedSchema()}
		}
		return err
	})
	return schema, err
}

func update(
	ctx context.Context,
	conn *backend.Conn,
	request backend.Request,
	rows backend.ParameterRows,
) (int64, error) {
	if rows == nil && conn.Text(request.SQL).IsScript() {
		return conn.Script(ctx, request.SQL)
	}
	prepared, err := conn.Prepare(ctx, request)
	if err != nil {
		return 0, err
	}
	if rows == nil && len(prepared.Parameters) > 0 {
		return 0, parameters.WrongCount(len(prepared.Parameters), 0)
	}
	return conn.Execute(ctx, prepared, rows, nil)
}

func flightInfo(descriptor *flight.FlightDescriptor, schema []byte, tickets ...[]byte) *flight.FlightInfo {
	endpoints := make([]*flight.FlightEndpoint, len(tickets))
	for i, ticket := range tickets {
		endpoints[i] = &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: ticket}}
	}
	return &flight.FlightInfo{
		FlightDescriptor: descriptor,
		Schema:           schema,
		Endpoint:         endpoints,
		Ordered:          len(tickets) == 1,
		TotalRecords:     statement.UnknownRows,
		TotalBytes:       -1,
	}
}
