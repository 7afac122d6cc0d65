package backend

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/sqlstate"
)

// Row is a row of values in text form; nil is NULL.
type Row [][]byte

// ParameterRows calls bind with each row of parameters, and stops at its first error. bind does not
// keep the row.
type ParameterRows func(bind func(Row) error) error

// Execute runs a statement once for each row of parameters, or once with its request's Values if
// parameters is nil. The rows are pipelined under a single Sync, and so succeed or fail together.
// The result goes to sink, if there is one. Execute returns how many rows were returned or changed.
func (c *Conn) Execute(ctx context.Context, statement *Statement, parameters ParameterRows, sink Sink) (int64, error) {
	name := statement.name
	if c.parsed != statement {
		name = statementName
		c.queueParse(name, statement.Request)
	}
	if sink != nil {
		sink.Described(statement.Description)
	}
	call := exchange{conn: c, reply: reply{sink: sink, statement: statement.Description}}
	return call.execute(ctx, name, statement.Request, parameters)
}

// Run is Prepare and Execute in one round trip. It is for use outside a transaction, because finding a
// kept plan out of date is an error.
func (c *Conn) Run(ctx context.Context, request Request, parameters ParameterRows, sink Sink) (int64, error) {
	if err := request.check(); err != nil {
		return 0, err
	}
	kept, parsed := c.plans.find(request)
	if parsed {
		c.queueRequest(trialMark+demandKept, kept.name)
	} else {
		c.queueParse(kept.name, request)
		c.queueRequest(describeStatement, kept.name)
	}
	call := exchange{conn: c, reply: reply{sink: sink}}
	rows, err := call.execute(ctx, kept.name, request, parameters)
	if err != nil {
		kept.key = nil
	}
	if parsed && call.statement == nil && sqlstate.Of(err) == stalePlan {
		return c.Run(ctx, request, parameters, sink)
	}
	return rows, c.explain(err, request)
}

func (e *exchange) execute(ctx context.Context, name string, request Request, parameters ParameterRows) (int64, error) {
	conn := e.conn
	// The statement may be one that deallocates itself.
	conn.parsed = nil

	bind := &pgproto3.Bind{PreparedStatement: name}
	queueRow := func(row Row) {
		bind.Parameters = row
		conn.queue(bind)
		if request.ReportBind {
			conn.queue(&pgproto3.Flush{})
		}
		conn.queue(&pgproto3.Execute{})
	}
	// Closing the portal frees the snapshot and the buffers of a read that was stopped.
	ending := []pgproto3.FrontendMessage{&pgproto3.Close{ObjectType: 'P'}, &pgproto3.Sync{}}
	if parameters == nil {
		queueRow(request.Values)
		conn.queue(ending...)
	} else {
		e.stream = func(ctx context.Context) error {
			err := Guard(func() error {
				return parameters(func(row Row) error {
					queueRow(row)
					return e.flushIfFull(ctx)
				})
			})
			if err != nil {
				conn.queueFailure()
			}
			conn.queue(ending...)
			_ = conn.flush()
			return err
		}
	}
	switch err := e.run(ctx); {
	case err != nil:
		return 0, err
	case e.statement == nil:
		return 0, errNotDescribed
	case e.sink != nil && e.sawRows:
		return 0, errors.New("the arrow_flight_sql module did not convert the result")
	}
	return e.affected, nil
}

// Script runs several statements as psql -c does: all or none, unless they end transactions
// themselves. It drops any results, and returns how many rows were changed.
func (c *Conn) Script(ctx context.Context, sql string) (int64, error) {
	if strings.ContainsRune(sql, 0) {
		return 0, errNUL
	}
	c.parsed = nil
	c.queue(&pgproto3.Query{String: scriptMark + sql})
	call := exchange{conn: c, reply: reply{statement: &frame.Description{}}}
	err := call.run(ctx)
	return call.affected, err
}

// Guard runs code that walks a client's Arrow data. Buffers that contradict their own metadata
// make arrow-go panic; that is the client's error, and must not leave a request half written.
func Guard(walk func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = sqlstate.Errorf(sqlstate.DataException, "the Arrow data is malformed: %v", cause)
		}
	}()
	return walk()
}
