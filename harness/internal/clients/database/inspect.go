// Package database does the jobs that are off the clock: it inspects the server,
// loads a case, computes the right answer, and cleans up.
package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/harness/internal/clients/connect"
	"flightbench/harness/internal/job"
)

// oldestServer is the first version with scans by ctid range.
const oldestServer = 140000

// Free text may name a host, a path, a person or a secret, so only the strings listed here are recorded.
const settingsQuery = `
SELECT name, CASE WHEN name ~ '_libraries$' THEN regexp_replace(setting, '[^,]*/', '', 'g') ELSE current_setting(name) END
FROM pg_settings
WHERE source NOT IN ('default', 'override', 'client', 'session')
  AND name NOT IN ('port', 'unix_socket_permissions')
  AND (vartype <> 'string' OR name IN ('DateStyle', 'TimeZone', 'default_table_access_method',
       'shared_preload_libraries', 'session_preload_libraries'))
ORDER BY name COLLATE "C"`

// Inspect waits for the server and describes it.
func Inspect(ctx context.Context, server job.Server, request job.Inspect) (job.ServerInfo, error) {
	// Even a server that is up needs a moment to answer.
	wait := max(time.Duration(request.WaitSeconds*float64(time.Second)), 2*time.Second)
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	target := connect.Target{Server: server, ReadOnly: true}
	conn, err := whenReady(ctx, target.Postgres)
	if err != nil {
		return job.ServerInfo{}, fmt.Errorf("log in to PostgreSQL: %w", err)
	}
	defer conn.Close(ctx)

	info, err := describeServer(ctx, conn)
	if err != nil || server.Flight == "" {
		return info, err
	}
	session, err := whenReady(ctx, target.Flight)
	if err != nil {
		return job.ServerInfo{}, err
	}
	defer session.Close()
	info.Adapter, err = describeAdapter(ctx, conn, session)
	return info, err
}

// whenReady retries a login while the server may still be starting. A refusal by the server ends it at once.
func whenReady[Connection any](ctx context.Context, login func(context.Context) (Connection, error)) (Connection, error) {
	for {
		connection, err := login(ctx)
		if err == nil || !isStarting(err) {
			return connection, err
		}
		select {
		case <-ctx.Done():
			return connection, fmt.Errorf("the server did not get ready in time: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func isStarting(err error) bool {
	if code := sqlState(err); code != "" {
		return code == cannotConnectNow
	}
	var network *net.OpError
	return errors.As(err, &network) || errors.Is(err, io.ErrUnexpectedEOF) || status.Code(err) == codes.Unavailable
}

// The SQLSTATE codes that are handled.
const (
	featureNotSupported   = "0A000"
	insufficientPrivilege = "42501"
	objectInUse           = "55006"
	cannotConnectNow      = "57P03"
)

func sqlState(err error) string {
	var failure *pgconn.PgError
	if errors.As(err, &failure) {
		return failure.Code
	}
	return ""
}

func describeServer(ctx context.Context, conn *pgx.Conn) (info job.ServerInfo, err error) {
	var number int
	err = conn.QueryRow(ctx, "SELECT current_setting('server_version'), current_setting('server_version_num')::int").
		Scan(&info.Version, &number)
	if err != nil {
		return info, err
	}
	if number < oldestServer {
		return info, fmt.Errorf("the server is PostgreSQL %s: use %d or later", info.Version, oldestServer/10000)
	}
	rows, _ := conn.Query(ctx, settingsQuery) // CollectRows reports the error
	info.Settings, err = pgx.CollectRows(rows, pgx.RowToStructByPos[job.Setting])
	return info, err
}

func describeAdapter(ctx context.Context, conn *pgx.Conn, session *connect.FlightSession) (job.Adapter, error) {
	var version string
	err := conn.QueryRow(ctx, "SELECT coalesce(current_setting('arrow_flight_sql.version', true), '')").Scan(&version)
	if version != "" {
		return job.Adapter{Name: job.OurAdapter, Version: version, PageScan: true, Ingest: true}, nil
	}
	return job.Adapter{Name: job.UnknownAdapter, Ingest: advertisesIngest(session.Context(ctx), session)}, err
}

// advertisesIngest takes any failure for a no: an adapter need not implement GetSqlInfo at all.
func advertisesIngest(ctx context.Context, session *connect.FlightSession) bool {
	const wanted = flightsql.SqlInfoFlightSqlServerBulkIngestion
	info, err := session.GetSqlInfo(ctx, []flightsql.SqlInfo{wanted})
	if err != nil || len(info.Endpoint) == 0 {
		return false
	}
	reader, err := session.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return false
	}
	defer reader.Release()
	if !reader.Next() || reader.RecordBatch().NumCols() != 2 || reader.RecordBatch().NumRows() != 1 {
		return false
	}
	value, ok := reader.RecordBatch().Column(1).(*array.DenseUnion)
	if !ok {
		return false
	}
	flags, ok := value.Field(value.ChildID(0)).(*array.Boolean)
	return ok && flags.Value(int(value.ValueOffset(0)))
}
