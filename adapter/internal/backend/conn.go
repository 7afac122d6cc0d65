// Package backend is the gateway's connection to one ordinary PostgreSQL backend.
//
// pgconn logs in. After that the socket is read here, so that a record batch lands in a buffer that
// can be handed to gRPC as it is.
package backend

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/slots"
)

// clientOption tells the module who the real client is. The module answers under the same name.
const clientOption = "arrow_flight_sql.client"

// Target is the PostgreSQL to log in to.
type Target struct {
	Network, Address string
	Secret           string
}

// Credentials are a client's own.
type Credentials struct {
	User, Password, Database string
}

// Origin is where a client connects from; pg_hba.conf is judged by it.
type Origin struct {
	Address netip.AddrPort
	TLS     bool
}

// Settings are those that PostgreSQL reports whenever they change.
type Settings struct {
	ServerVersion  string
	HotStandby     bool
	SessionTimeout time.Duration // zero for never
	clientEncoding string
}

// Conn serves one caller at a time. Only Abort may be called meanwhile.
type Conn struct {
	target    Target
	socket    net.Conn
	in        *bufio.Reader
	out       []byte
	cancelKey pgproto3.CancelRequest
	slots     *slots.Slots // nil until a large result

	settings          Settings
	transactionStatus byte
	transactionsEnded uint64
	lost              error

	// parsed is the statement that the backend now holds under statementName, if any.
	parsed *Statement
	// A result is described twice, at Parse and at Execute; this saves decoding it twice.
	lastDescription        *frame.Description
	lastDescriptionMessage []byte
}

// Connect logs in as the client. A refusal wraps a *pgconn.PgError.
func Connect(ctx context.Context, target Target, credentials Credentials, origin Origin) (*Conn, error) {
	config, err := loginConfig(target, credentials, origin)
	if err != nil {
		return nil, err
	}
	login, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			return nil, refusal
		}
		return nil, status.Errorf(codes.Unavailable, "the gateway could not log in to PostgreSQL: %v", errors.Unwrap(err))
	}
	if login.ParameterStatus(clientOption) != "checked" {
		_ = login.Close(ctx)
		return nil, status.Error(codes.Unavailable, "the server that the gateway reached did not check the client against pg_hba.conf")
	}
	hijacked, err := login.Hijack()
	if err != nil {
		_ = login.Close(ctx)
		return nil, err
	}
	conn := &Conn{
		target:            target,
		socket:            hijacked.Conn,
		in:                bufio.NewReader(hijacked.Conn),
		cancelKey:         pgproto3.CancelRequest{ProcessID: hijacked.PID, SecretKey: hijacked.SecretKey},
		transactionStatus: hijacked.TxStatus,
	}
	for name, value := range hijacked.ParameterStatuses {
		conn.settings.update(name, value)
	}
	return conn, nil
}

func loginConfig(target Target, credentials Credentials, origin Origin) (*pgconn.Config, error) {
	// In a start-up packet a NUL would end the name and begin an option.
	if credentials.User == "" || strings.ContainsRune(credentials.User+credentials.Password+credentials.Database, 0) {
		return nil, status.Error(codes.Unauthenticated, "the user name is empty, or the login contains a NUL byte")
	}
	// Nothing of the client's is parsed: it is only ever assigned to fields.
	config, err := pgconn.ParseConfig("host=127.0.0.1 user=unused password=unused sslmode=disable")
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database = credentials.User, credentials.Password, credentials.Database
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return target.dial(ctx) }
	config.RuntimeParams = map[string]string{
		clientOption: fmt.Sprintf("%s %s %d %t", target.Secret,
			origin.Address.Addr().Unmap().WithZone(""), origin.Address.Port(), origin.TLS),
		"application_name": "arrow_flight_sql",
		"client_encoding":  "UTF8",
		// Without this, a query that sends nothing would outlive a closed session or a dead gateway.
		"client_connection_check_interval": "250ms",
	}
	return config, nil
}

func (t Target) dial(ctx context.Context) (net.Conn, error) {
	var dialer net.Dialer
	return dialer.DialContext(ctx, t.Network, t.Address)
}

func (s *Settings) update(name, value string) {
	switch name {
	case "server_version":
		s.ServerVersion = value
	case "in_hot_standby":
		s.HotStandby = value == "on"
	case "client_encoding":
		s.clientEncoding = value
	case "arrow_flight_sql.session_timeout":
		s.SessionTimeout = parseTimeout(value)
	}
}

// parseTimeout reads a setting of seconds as SHOW prints it.
func parseTimeout(shown string) time.Duration {
	number := strings.TrimRight(shown, "sminhd")
	count, _ := strconv.Atoi(number)
	unit := time.Second
	switch shown[len(number):] {
	case "min":
		unit = time.Minute
	case "h":
		unit = time.Hour
	case "d":
		unit = 24 * time.Hour
	}
	return time.Duration(max(count, 0)) * unit
}

// Settings are as of the last command.
func (c *Conn) Settings() Settings { return c.settings }

// Transaction identifies the open transaction block, failed or not. It is zero outside one.
func (c *Conn) Transaction() uint64 {
	if c.transactionStatus == 'I' {
		return 0
	}
	return c.transactionsEnded + 1
}

// Lost is why the connection can no longer be used, or nil.
func (c *Conn) Lost() error { return c.lost }

// Close says goodbye to the backend, which rolls back any open transaction. It is due after Abort too.
func (c *Conn) Close() {
	_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
	c.queue(&pgproto3.Terminate{})
	_ = c.flush()
	c.Abort()
	c.slots.Close()
	c.slots = nil
}

// Abort closes the socket, whatever is running. The backend notices, stops and rolls back.
func (c *Conn) Abort() { _ = c.socket.Close() }
