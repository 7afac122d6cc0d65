//go:build integration && linux

package tests

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// checker is what testing.T and rapid.T have in common.
type checker interface {
	require.TestingT
	Helper()
}

// admin is an ordinary connection of the superuser's, to set the scene and to see what happened.
type admin struct {
	t checker
	*pgx.Conn
}

func (c *cluster) admin(t *testing.T, database string) admin {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), c.adminURL(database))
	require.NoError(t, err)
	connected := admin{t, conn}
	t.Cleanup(connected.close)
	return connected
}

func (a admin) close() { _ = a.Close(context.Background()) }

func (a admin) exec(statements ...string) {
	a.t.Helper()
	for _, sql := range statements {
		_, err := a.Exec(context.Background(), sql)
		require.NoError(a.t, err, sql)
	}
}

// table returns a query's rows as PostgreSQL prints them.
func (a admin) table(sql string) (rows [][]string) {
	a.t.Helper()
	result := a.PgConn().ExecParams(context.Background(), sql, nil, nil, nil, nil).Read()
	require.NoError(a.t, result.Err, sql)
	for _, values := range result.Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
			if value == nil {
				row[i] = array.NullValueStr
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (a admin) text(sql string) string {
	a.t.Helper()
	return joinRows(a.table(sql))
}

func joinRows(rows [][]string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, "|")
	}
	return strings.Join(lines, "\n")
}

func (a admin) await(t *testing.T, sql, want string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s gives %s", sql, want), func() bool { return a.text(sql) == want })
}

const flightActivity = "pg_stat_activity WHERE application_name = 'arrow_flight_sql' AND datname = current_database()"

// flightBackends counts the current database's Flight sessions that meet a condition.
func flightBackends(condition string) string {
	return "SELECT count(*) FROM " + flightActivity + " AND " + condition
}

var names atomic.Int64

func uniqueName(prefix string) string { return prefix + strconv.FormatInt(names.Add(1), 10) }

// scene is a new database on the shared server, with one connection of each kind.
func scene(t *testing.T, options ...string) (admin, *client) {
	t.Helper()
	database, server := uniqueName("db"), shared.admin(t, "postgres")
	server.exec("CREATE DATABASE " + database + " TEMPLATE template0 STRATEGY FILE_COPY " + strings.Join(options, " "))
	t.Cleanup(func() { server.exec("DROP DATABASE " + database + " WITH (FORCE)") })
	return shared.admin(t, database), shared.connect(t, login{database: database})
}

// newRole makes a role on the admin's server whose password is the usual one.
func (a admin) newRole(options string) string {
	a.t.Helper()
	role := uniqueName("role")
	a.exec(fmt.Sprintf("CREATE ROLE %s PASSWORD '%s' %s", role, password, options))
	return role
}

// login says how a Flight client connects. Its zero value is the superuser, from 127.0.0.1.
type login struct {
	user, database, from string
	password             *string
	transport            credentials.TransportCredentials
	// basicOnly sends the password with every call, in place of a handshake.
	basicOnly bool
	options   []grpc.DialOption
	// onDial is given each socket that the client opens.
	onDial func(net.Conn)
}

// client is arrow-go's Flight SQL client, with its default 4 MiB limit on messages.
type client struct {
	t checker
	*flightsql.Client
	ctx   context.Context
	login login
}

// severable can be closed in the middle of a call, where arrow-go's own Close races with the caller.
type severable struct {
	flight.Client
	conn *grpc.ClientConn
}

func (s severable) Close() error { return s.conn.Close() }

// dial does not log in.
func (c *cluster) dial(t *testing.T, as login) *client {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(cmp.Or(as.from, "127.0.0.1"))}}
	conn, err := grpc.NewClient("passthrough:///"+c.flightAddress(), append(as.options,
		grpc.WithTransportCredentials(cmp.Or(as.transport, insecure.NewCredentials())),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			socket, err := dialer.DialContext(ctx, "tcp", address)
			if err == nil && as.onDial != nil {
				as.onDial(socket)
			}
			return socket, err
		}))...)
	require.NoError(t, err)
	connected := &flightsql.Client{
		Client: severable{flight.NewClientFromConn(conn, nil), conn},
		Alloc:  memory.DefaultAllocator,
	}
	t.Cleanup(func() { _ = connected.Close() })
	ctx := t.Context()
	if as.database != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "x-flight-sql-database", as.database)
	}
	return &client{t, connected, ctx, as}
}

func (c *client) logIn() (err error) {
	user, secret := cmp.Or(c.login.user, superuser), *cmp.Or(c.login.password, new(password))
	if c.login.basicOnly {
		c.ctx = metadata.AppendToOutgoingContext(
			c.ctx,
			"authorization",
			"Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+secret)),
		)
		_, err = c.try("SELECT 1")
		return err
	}
	c.ctx, err = c.Client.Client.AuthenticateBasicToken(c.ctx, user, secret)
	return err
}

func (c *cluster) connect(t *testing.T, as login) *client {
	t.Helper()
	connected := c.dial(t, as)
	require.NoError(t, connected.logIn())
	return connected
}

// tryLogin reports whether a login is accepted, and holds nothing afterwards.
func (c *cluster) tryLogin(t *testing.T, as login) error {
	t.Helper()
	connected := c.dial(t, as)
	defer func() { _ = connected.Close() }()
	return connected.logIn()
}

// result is a whole stream.
type result struct {
	schema  *arrow.Schema
	batches []arrow.RecordBatch
}

func (r result) rows() (rows [][]string) {
	for _, batch := range r.batches {
		for i := range int(batch.NumRows()) {
			row := make([]string, batch.NumCols())
			for j, column := range batch.Columns() {
				row[j] = column.ValueStr(i)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (r result) String() string { return joinRows(r.rows()) }

func (r result) count() (rows int64) {
	for _, batch := range r.batches {
		rows += batch.NumRows()
	}
	return rows
}

// fetch reads the result of any GetFlightInfo. As ADBC does, it insists on the promised schema.
func (c *client) fetch(info *flight.FlightInfo, err error) (result, error) {
	if err != nil {
		return result{}, err
	}
	reader, err := c.DoGet(c.ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return result{}, err
	}
	defer reader.Release()
	read := result{schema: reader.Schema()}
	promised, err := flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)
	if err != nil || !promised.Equal(read.schema) {
		return result{}, fmt.Errorf("promised %v but streamed %v: %w", promised, read.schema, err)
	}
	for reader.Next() {
		reader.RecordBatch().Retain()
		read.batches = append(read.batches, reader.RecordBatch())
	}
	return read, reader.Err()
}

func (c *client) read(info *flight.FlightInfo, err error) result {
	c.t.Helper()
	read, err := c.fetch(info, err)
	require.NoError(c.t, err)
	return read
}

func (c *client) try(sql string) (result, error) { return c.fetch(c.Execute(c.ctx, sql)) }

func (c *client) query(sql string) result {
	c.t.Helper()
	read, err := c.try(sql)
	require.NoError(c.t, err, sql)
	return read
}

func (c *client) text(sql string) string {
	c.t.Helper()
	return c.query(sql).String()
}

func (c *client) exec(statements ...string) {
	c.t.Helper()
	for _, sql := range statements {
		_, err := c.ExecuteUpdate(c.ctx, sql)
		require.NoError(c.t, err, sql)
	}
}

// open starts a result, and reads only its first batch.
func (c *client) open(ctx context.Context, sql string) *flight.Reader {
	c.t.Helper()
	info, err := c.Execute(ctx, sql)
	require.NoError(c.t, err)
	reader, err := c.DoGet(ctx, info.Endpoint[0].Ticket)
	require.NoError(c.t, err)
	require.True(c.t, reader.Next(), reader.Err())
	return reader
}

func drain(reader *flight.Reader) error {
	for reader.Next() {
		continue
	}
	return reader.Err()
}

// background runs a query while the test goes on.
func (c *client) background(sql string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := c.try(sql)
		done <- err
	}()
	return done
}

func (c *client) withContext(ctx context.Context) *client {
	return &client{c.t, c.Client, ctx, c.login}
}

func (c *client) prepare(sql string) *flightsql.PreparedStatement {
	c.t.Helper()
	statement, err := c.Prepare(c.ctx, sql)
	require.NoError(c.t, err, sql)
	return statement
}

func (c *client) refuses(sql string, code codes.Code, parts ...string) {
	c.t.Helper()
	_, err := c.try(sql)
	requireStatus(c.t, err, code, parts...)
}

// bothPaths runs check with the page scan on, then off.
func (c *client) bothPaths(check func()) {
	c.t.Helper()
	for _, setting := range []string{"on", "off"} {
		c.exec("SET arrow_flight_sql.page_scan = " + setting)
		check()
	}
}

func requireStatus(t checker, err error, code codes.Code, parts ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, status.Code(err), err)
	for _, part := range parts {
		require.ErrorContains(t, err, part)
	}
}

func field(name string, dataType arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dataType, Nullable: true}
}

func batchOf(fields []arrow.Field, columns ...arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

func arrayOf(t checker, dataType arrow.DataType, json string) arrow.Array {
	t.Helper()
	values, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(json))
	require.NoError(t, err)
	return values
}

// named makes a batch of columns called a, b, c and so on.
func named(columns ...arrow.Array) arrow.RecordBatch {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = field(string(rune('a'+i)), column.DataType())
	}
	return batchOf(fields, columns...)
}

func int64s(t checker, json string) arrow.Array { return arrayOf(t, arrow.PrimitiveTypes.Int64, json) }
func utf8s(t checker, json string) arrow.Array  { return arrayOf(t, arrow.BinaryTypes.String, json) }

// endless is a result that never ends, and needs no memory on the server.
const endless = "SELECT generate_series(1, 9000000000000000000)"
