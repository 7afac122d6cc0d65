package server

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/parameters"
	"flightbench/adapter/internal/session"
)

// sqlHandlePrefix marks a handle that is its own SQL, and so holds nothing in the gateway. JDBC
// prepares every statement, and never closes those of a Statement that is used again.
const sqlHandlePrefix = "sql:"

var errJDBCNeedsTypes = status.Error(codes.InvalidArgument,
	"the statement does not parse until its parameters have types, and JDBC cannot send any: "+
		"cast them, as in ?::integer, and check the names of its functions")

func (*sqlService) CreatePreparedStatement(
	ctx context.Context, request flightsql.ActionCreatePreparedStatementRequest,
) (created flightsql.ActionCreatePreparedStatementResult, err error) {
	in, err := targetOf(ctx, request)
	if err != nil {
		return created, err
	}
	java, inTransaction := isJava(ctx), in.scope.Transaction != ""
	err = in.Read(ctx, in.scope, func(ctx context.Context, conn *backend.Conn) error {
		template, description, err := parameters.Prepare(ctx, conn, request.GetQuery())
		switch {
		case err != nil:
			return err
		case description != nil:
			created.DatasetSchema, created.IsUpdate = description.Schema(), new(!description.ReturnsRows)
		case java:
			return errJDBCNeedsTypes
		}
		// Told nothing, database/sql sends each Go value as it is. Told a type, it refuses any other.
		if !isDatabaseSQL(ctx) || len(template.Parameters) == 0 {
			created.ParameterSchema = template.Schema(java)
		}
		if java && !inTransaction && len(template.Parameters) == 0 {
			created.Handle = []byte(sqlHandlePrefix + template.SQL)
			return nil
		}
		handle, err := in.AddHandle(session.Prepared{Template: template, InTransaction: inTransaction})
		created.Handle = []byte(handle)
		return err
	})
	return created, err
}

func (*sqlService) ClosePreparedStatement(
	ctx context.Context, request flightsql.ActionClosePreparedStatementRequest,
) error {
	handle := session.ID(request.GetPreparedStatementHandle())
	if owner, unknown := callerOf(ctx).owner(handle, "prepared statement"); unknown == nil {
		owner.CloseHandle(handle)
	}
	return nil
}

// preparedCall is a call on a prepared statement.
type preparedCall struct {
	session.Prepared
	in target
}

func findPrepared(ctx context.Context, command flightsql.PreparedStatementQuery) (found preparedCall, err error) {
	from, handle := callerOf(ctx), string(command.GetPreparedStatementHandle())
	found.in = target{from.Session, session.Scope{Upload: from.upload}}
	if sql, isSQL := strings.CutPrefix(handle, sqlHandlePrefix); isSQL {
		found.Template = &parameters.Template{SQL: sql}
		return found, nil
	}
	if found.in.Session, err = from.owner(session.ID(handle), "prepared statement"); err != nil {
		return found, err
	}
	found.Prepared, err = found.in.Handle(session.ID(handle))
	found.in.scope.PreparedInTransaction = found.InTransaction
	return found, err
}

// checked forgets the parameters' types after a failure, which a change to a table may have caused.
func (p preparedCall) checked(err error) error {
	if err != nil {
		p.Forget()
	}
	return err
}

func (p preparedCall) boundRequest() backend.Request {
	if p.Binding == nil {
		return p.Request(p.Declared)
	}
	return p.Request(p.Binding.Types)
}

func (*sqlService) GetFlightInfoPreparedStatement(
	ctx context.Context, command flightsql.PreparedStatementQuery, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	prepared, err := findPrepared(ctx, command)
	if err != nil {
		return nil, err
	}
	query := session.Query{Request: prepared.boundRequest(), Binding: prepared.Binding}
	info, err := prepared.in.execute(ctx, query, descriptor)
	return info, prepared.checked(err)
}

func (*sqlService) GetSchemaPreparedStatement(
	ctx context.Context, command flightsql.PreparedStatementQuery, _ *flight.FlightDescriptor,
) (*flight.SchemaResult, error) {
	prepared, err := findPrepared(ctx, command)
	if err != nil {
		return nil, err
	}
	schema, err := prepared.in.describe(ctx, prepared.boundRequest())
	return schema, prepared.checked(err)
}

// parameterRows returns nil rows if the stream has no columns: a statement without parameters arrives as
// an empty batch, and runs once.
func (p preparedCall) parameterRows(
	ctx context.Context,
	records flight.MessageReader,
	borrow parameters.Borrower,
) (types []uint32, rows backend.ParameterRows, err error) {
	schema, err := streamSchema(records)
	if err != nil || schema.NumFields() == 0 {
		return p.Declared, nil, err
	}
	encoding, err := p.Choose(ctx, schema, borrow)
	return encoding.Types, encoding.Rows(records), err
}

// DoPutPreparedStatementUpdate streams the rows to the backend as they arrive.
func (*sqlService) DoPutPreparedStatementUpdate(
	ctx context.Context,
	command flightsql.PreparedStatementUpdate,
	records flight.MessageReader,
) (affected int64, err error) {
	prepared, err := findPrepared(ctx, command)
	if err != nil {
		return 0, err
	}
	err = prepared.in.Use(ctx, prepared.in.scope, func(ctx context.Context, conn *backend.Conn) error {
		lend := func(work func(*backend.Conn) error) error { return work(conn) }
		types, rows, err := prepared.parameterRows(ctx, records, lend)
		if err == nil {
			affected, err = update(ctx, conn, prepared.Request(types), rows)
		}
		return err
	})
	return affected, prepared.checked(err)
}

// DoPutPreparedStatementQuery keeps the rows for the GetFlightInfo that follows.
func (*sqlService) DoPutPreparedStatementQuery(
	ctx context.Context,
	command flightsql.PreparedStatementQuery,
	records flight.MessageReader,
	_ flight.MetadataWriter,
) ([]byte, error) {
	prepared, err := findPrepared(ctx, command)
	if err != nil {
		return nil, err
	}
	types, rows, err := prepared.parameterRows(ctx, records, func(work func(*backend.Conn) error) error {
		// A rollback aborts the upload, and so ends ctx too.
		return prepared.in.Read(ctx, prepared.in.scope, func(_ context.Context, conn *backend.Conn) error {
			return work(conn)
		})
	})
	if err != nil {
		return nil, prepared.checked(err)
	}
	handle := command.GetPreparedStatementHandle()
	var binding *session.Binding
	if rows != nil {
		binding = &session.Binding{Types: types}
		if err := backend.Guard(func() error { return rows(binding.Append) }); err != nil {
			return nil, err
		}
	} else if prepared.Binding == nil {
		return handle, nil
	}
	return handle, prepared.in.Bind(session.ID(handle), binding)
}
