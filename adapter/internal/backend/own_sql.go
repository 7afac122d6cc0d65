package backend

import "github.com/jackc/pgx/v5/pgproto3"

// These requests are agreed with the module's search_path.c.
const (
	restrictSearchPath = "/* arrow_flight_sql: restrict search_path"
	restoreSearchPath  = "/* arrow_flight_sql: restore search_path"
)

// queueOwn parses and binds SQL of the gateway's own, whose names can only mean what is in pg_catalog.
// Otherwise a database's owner could define an operator or a type that runs as whoever lists tables.
// The portal is executed under the session's own search_path, so the SQL can still read or set it.
func (c *Conn) queueOwn(sql, portal string, arguments [][]byte) {
	c.queueRequest(restrictSearchPath, "nothing")
	c.queue(&pgproto3.Parse{Query: sql}, &pgproto3.Bind{DestinationPortal: portal, Parameters: arguments})
	c.queueRequest(restoreSearchPath, "nothing")
}
