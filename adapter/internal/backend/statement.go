package backend

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/sqlstate"
	"flightbench/adapter/internal/sqltext"
)

// These comments are agreed with the module's requests.h.
const (
	describeStatement = "/* arrow_flight_sql: describe the statement"
	describeKept      = "/* arrow_flight_sql: describe if valid"
	demandKept        = "/* arrow_flight_sql: describe or fail"
	describeTypes     = "/* arrow_flight_sql: describe types%s */ UNLISTEN nothing"
	trialMark         = "/* arrow_flight_sql: trial */ "
	scriptMark        = "/* arrow_flight_sql: script */ "
	// stalePlan is the SQLSTATE with which demandKept fails.
	stalePlan = sqlstate.InvalidSQLStatementName
)

// statementName is that of a statement which is parsed for one execution.
const statementName = "arrow_flight_sql"

var (
	errNotDescribed = errors.New("the arrow_flight_sql module did not describe the statement")
	errNUL          = sqlstate.Errorf(sqlstate.DataException, "the SQL contains a NUL byte")
)

// Request is a client's SQL.
type Request struct {
	SQL string
	// Types may fix the types of some $n; zero leaves one to be inferred.
	Types []uint32
	// Key, if set, lets the backend keep the statement's plan for as long as that is valid.
	Key *PlanKey
	// Values are the parameters of a single execution. They are written before any reply is read, so
	// they must fit in the socket's buffer.
	Values Row
	// ReportBind makes the backend say at once when the statement has its snapshot.
	ReportBind bool
	// trial keeps a failure to parse out of the server log.
	trial bool
}

func (r Request) check() error {
	if strings.ContainsRune(r.SQL, 0) {
		return errNUL
	}
	return nil
}

// unmarked keeps a client's SQL from passing for a request to the module. The length stays the same,
// and with it the positions in errors.
func unmarked(sql string) string {
	if rest, marked := strings.CutPrefix(sql, "/* arrow_flight_sql:"); marked {
		return "/* arrow_flight_sql " + rest
	}
	return sql
}

// Statement is a request that the backend has accepted.
type Statement struct {
	*frame.Description
	Request
	name string
}

// Describe is Prepare for SQL that is run once.
func (c *Conn) Describe(ctx context.Context, sql string, types []uint32) (*Statement, error) {
	return c.Prepare(ctx, Request{SQL: sql, Types: types})
}

// Prepare parses a request without running it.
func (c *Conn) Prepare(ctx context.Context, request Request) (*Statement, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	return c.prepare(ctx, request)
}

func (c *Conn) prepare(ctx context.Context, request Request) (*Statement, error) {
	kept, parsed := c.plans.find(request)
	call := exchange{conn: c}
	switch {
	case c.Failed():
		// Only COMMIT and ROLLBACK parse in a failed transaction, and they have nothing to describe.
		c.queueParse(kept.name, request)
		call.description = &frame.Description{}
	case parsed:
		c.queueRequest(describeKept, kept.name)
	default:
		c.queueParse(kept.name, request)
		c.queueRequest(describeStatement, kept.name)
	}
	description, err := call.describe(ctx)
	if err != nil {
		kept.key = nil
		if parsed && errors.Is(err, errNotDescribed) {
			return c.prepare(ctx, request)
		}
		return nil, c.explain(err, request)
	}
	c.parsed = &Statement{description, request, kept.name}
	return c.parsed, nil
}

// explain adds the fix to PostgreSQL's refusal to prepare several statements.
func (c *Conn) explain(err error, request Request) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if ok && failure.Routine == "exec_parse_message" && c.Text(request.SQL).IsScript() {
		failure.Hint = "Send several statements as an update, with no parameters."
	}
	return err
}

// Try parses SQL as Describe does, but a failure is not logged and does not fail the transaction.
// A failure's Position counts from the start of sql.
func (c *Conn) Try(ctx context.Context, sql string, types []uint32) (parameters []frame.Parameter, err error) {
	request := Request{SQL: sql, Types: types, trial: true}
	if err := request.check(); err != nil {
		return nil, err
	}
	trial := func() error {
		statement, err := c.prepare(ctx, request)
		if err == nil {
			parameters = statement.Parameters
		} else if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			failure.Position = max(0, failure.Position-int32(len(trialMark)))
		}
		return err
	}
	if c.InTransaction() {
		err = c.Atomically(ctx, trial)
	} else {
		err = trial()
	}
	return parameters, err
}

// Text is sql with the session's rules for quoting.
func (c *Conn) Text(sql string) sqltext.Text {
	return sqltext.Text{SQL: sql, Backslashes: c.settings.Backslashes}
}

// TypeRef is a type as pg_attribute gives it.
type TypeRef struct {
	OID    uint32
	Typmod int32
}

// DescribeTypes says how the module would return each type.
func (c *Conn) DescribeTypes(ctx context.Context, types []TypeRef) ([]frame.Column, error) {
	var pairs []byte
	for _, ref := range types {
		pairs = fmt.Appendf(pairs, " %d %d", ref.OID, ref.Typmod)
	}
	c.queue(&pgproto3.Parse{Query: fmt.Sprintf(describeTypes, pairs)})
	description, err := (&exchange{conn: c}).describe(ctx)
	if err != nil {
		return nil, err
	}
	if len(description.Columns) != len(types) {
		return nil, errNotDescribed
	}
	return description.Columns, nil
}

func (e *exchange) describe(ctx context.Context) (*frame.Description, error) {
	e.conn.queue(&pgproto3.Sync{})
	if err := e.run(ctx); err != nil {
		return nil, err
	}
	if e.description == nil {
		return nil, errNotDescribed
	}
	return e.description, nil
}

func (c *Conn) queueParse(name string, request Request) {
	sql := unmarked(request.SQL)
	if request.trial {
		sql = trialMark + sql
	}
	c.parsed = nil
	c.queue(
		&pgproto3.Close{ObjectType: 'S', Name: name},
		&pgproto3.Parse{Name: name, Query: sql, ParameterOIDs: request.Types},
	)
}

// queueRequest asks the module about the named statement.
func (c *Conn) queueRequest(comment, name string) {
	c.queue(&pgproto3.Parse{Query: comment + " */ UNLISTEN " + name})
}
