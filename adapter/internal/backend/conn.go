// Package backend is the gateway's connection to one ordinary PostgreSQL backend.
//
// The socket is read here, and not by pgconn, so that a record batch lands in a buffer that can be
// handed to gRPC as it is.
package backend

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/adapter/internal/clientcert"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/postmaster"
	"flightbench/adapter/internal/slots"
)

// exitTimeout is how long Close waits for a backend to exit.
const exitTimeout = time.Second

// Postmaster is the PostgreSQL server as the operating system shows it.
type Postmaster interface {
	Dial(ctx context.Context) (net.Conn, error)
	// Backend returns a handle that goes on naming this process even if its id is used again.
	Backend(pid int) (postmaster.Process, error)
}

// Target is the PostgreSQL to log in to.
type Target struct {
	Postmaster Postmaster
	Secret     string
}

// Credentials are a client's own.
type Credentials struct {
	User, Password, Database string
}

// Origin is where a client connects from; pg_hba.conf is judged by it.
type Origin struct {
	Address     netip.AddrPort
	TLS         bool
	Certificate clientcert.Names
}

// SameClient reports whether pg_hba.conf cannot tell two origins apart.
func (o Origin) SameClient(other Origin) bool {
	other.Address = netip.AddrPortFrom(other.Address.Addr(), o.Address.Port())
	return o == other
}

// Login is all that it takes to start a backend for a client.
type Login struct {
	Credentials
	Origin Origin
	// Settings become the session's defaults. Their names are the gateway's choice, never a client's.
	Settings []Setting
}

// Conn serves one caller at a time. Only StopRead may be called meanwhile.
type Conn struct {
	// OnClose, if set, is called once the backend has gone.
	OnClose func()

	target    Target
	socket    net.Conn
	process   postmaster.Process
	in        *bufio.Reader
	out       []byte
	cancelKey pgproto3.CancelRequest
	slots     *slots.Slots // nil until a large result

	settings          Settings
	transactionStatus byte
	// failedWith is the error that has failed the open transaction, if one has.
	failedWith *pgconn.PgError
	lost       error
	// usedPrepare is set once the client has run SQL's PREPARE.
	usedPrepare bool

	// parsed is the statement that can be executed without being parsed again, if any.
	parsed *Statement
	plans  plans
	// descriptions saves decoding, and serialising the schema of, those that keep coming.
	descriptions map[string]*frame.Description
}

// Connect logs in as the client.
func Connect(ctx context.Context, target Target, login Login) (*Conn, error) {
	socket, started, err := logIn(ctx, target, login)
	if err != nil {
		return nil, err
	}
	process, err := target.Postmaster.Backend(int(started.cancelKey.ProcessID))
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return &Conn{
		target:            target,
		socket:            socket,
		process:           process,
		in:                bufio.NewReader(socket),
		cancelKey:         started.cancelKey,
		settings:          started.settings,
		transactionStatus: 'I',
	}, nil
}

// PID is the backend's process id.
func (c *Conn) PID() int { return int(c.cancelKey.ProcessID) }

// Settings are as of the last command.
func (c *Conn) Settings() Settings { return c.settings }

// InTransaction reports whether a transaction block is open, failed or not.
func (c *Conn) InTransaction() bool { return c.transactionStatus != 'I' }

// Failed reports whether the open transaction can only be rolled back.
func (c *Conn) Failed() bool { return c.transactionStatus == 'E' }

// Lost is why the connection can no longer be used, or nil.
func (c *Conn) Lost() error { return c.lost }

// StopRead ends the running result at its next row, with no error. It must be used only on a pure
// read. The module's stop.c is the other side.
func (c *Conn) StopRead() { _ = c.process.Signal(syscall.SIGUSR2) }

// Close ends the backend, which rolls back any open transaction. It waits for the process to exit, so
// that its locks and its place in max_connections are free.
func (c *Conn) Close() {
	_ = c.socket.SetDeadline(time.Now().Add(exitTimeout))
	c.queue(&pgproto3.Terminate{})
	_ = c.flush()
	_, _ = io.Copy(io.Discard, c.in)
	c.abort()
	_ = c.process.Release()
	c.slots.Close()
	if c.OnClose != nil {
		c.OnClose()
	}
}

// abort closes the socket, whatever is running. The backend notices, stops and rolls back.
func (c *Conn) abort() { _ = c.socket.Close() }
