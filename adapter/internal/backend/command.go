package backend

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"
)

// Command runs SQL of the gateway's own, which returns no rows.
func (c *Conn) Command(ctx context.Context, sql string) error {
	c.queue(&pgproto3.Query{String: sql})
	return (&exchange{conn: c}).run(ctx)
}

// Query runs a small query of the gateway's own, with arguments in text form.
func (c *Conn) Query(ctx context.Context, sql string, arguments ...[]byte) ([]Row, error) {
	// The module leaves the rows of a named portal as they are.
	const portal = "arrow_flight_sql"
	c.queueOwn(sql, portal, arguments)
	c.queue(
		&pgproto3.Execute{Portal: portal},
		&pgproto3.Close{ObjectType: 'P', Name: portal},
		&pgproto3.Sync{})
	call := exchange{conn: c, reply: reply{keepRows: true}}
	err := call.run(ctx)
	return call.rows, err
}
