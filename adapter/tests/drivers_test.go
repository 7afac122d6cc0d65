//go:build integration && linux

package tests

import (
	"database/sql"
	"net/url"
	"testing"
	"time"

	_ "github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func TestDatabaseSQLDriver(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	ctx := t.Context()
	source := url.URL{
		Scheme: "flightsql", User: url.UserPassword(superuser, password), Host: shared.flightAddress(),
		RawQuery: "x-flight-sql-database=" + admin.Config().Database,
	}
	db, err := sql.Open("flightsql", source.String())
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	db.SetMaxOpenConns(1)

	_, err = db.ExecContext(
		ctx,
		"CREATE TABLE t (id int2, name text, score real, ok bool, at timestamptz, day date, price numeric(6,2), blob bytea)",
	)
	require.NoError(t, err)
	moment := time.Date(2024, 2, 29, 12, 0, 0, 123456000, time.UTC)
	outcome, err := db.ExecContext(
		ctx,
		"INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
		1,
		"one",
		0.5,
		true,
		moment,
		moment,
		9.99,
		`\x00ff`,
	)
	require.NoError(t, err)
	affected, err := outcome.RowsAffected()
	require.NoError(t, err)
	require.EqualValues(t, 1, affected)

	const lookUp = "SELECT name, score, price, at, day, blob, NULL FROM t WHERE id = $1 AND name = $2"
	var (
		name         string
		score, price float64
		at, day      time.Time
		blob         []byte
		nothing      sql.NullString
	)
	require.NoError(
		t,
		db.QueryRowContext(ctx, lookUp, 1, "one").
			Scan(&name, &score, &price, &at, &day, &blob, &nothing),
	)
	require.Equal(t, []any{"one", 0.5, 9.99, moment, moment.Truncate(24 * time.Hour), []byte{0, 255}, false},
		[]any{name, score, price, at, day, blob, nothing.Valid})

	var number int64
	require.NoError(t, db.QueryRowContext(ctx, "SELECT $1, $2", 7, "seven").Scan(&number, &name))
	require.Equal(t, []any{int64(7), "seven"}, []any{number, name})

	var less bool
	require.NoError(t, db.QueryRowContext(ctx, "SELECT $1 < $2, 7 / $3", 9, 10, 2.0).Scan(&less, &score))
	require.True(t, less && score == 3.5)

	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
		transaction, err := db.BeginTx(ctx, nil)
		require.NoError(t, err)
		require.NoError(t, transaction.QueryRowContext(ctx, "INSERT INTO t (id) VALUES ($1) RETURNING id", 2).Scan(&number))
		require.NoError(t, end(transaction))
	}
	require.Equal(t, "1\n2", admin.text("SELECT id FROM t ORDER BY 1"))

	// QueryRow walks away from the rest of a result, and the next query follows at once.
	for range 5 {
		require.NoError(t, db.QueryRowContext(ctx, "SELECT generate_series(1, 1000000)").Scan(&number))
	}
	// The driver would drop an error that came in mid-stream.
	_, err = db.QueryContext(ctx, "SELECT 1 / (90000 - i) FROM generate_series(1, 100000) i")
	requireStatus(t, err, codes.InvalidArgument, "22012")
	requireStatus(t, db.QueryRowContext(ctx, "SELECT 1 / (id - id) FROM t").Scan(&number), codes.InvalidArgument, "22012")
	require.NoError(t, db.QueryRowContext(ctx, "SELECT count(*) FROM t").Scan(&number))
	require.EqualValues(t, 2, number)
}
