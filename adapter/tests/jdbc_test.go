//go:build integration && linux

package tests

import (
	"context"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
)

// These tests are not Arrow's JDBC driver. They make the calls that its ArrowFlightMetaImpl makes, and
// fill parameters as its converters do.

// jdbcSetter is one setXxx call. It reports false where the driver would throw.
type jdbcSetter func(array.Builder) bool

func setLong(value int64) jdbcSetter {
	return func(builder array.Builder) bool {
		typed, ok := builder.(*array.Int64Builder)
		if ok {
			typed.Append(value)
		}
		return ok
	}
}

func setString(value string) jdbcSetter {
	return func(builder array.Builder) bool {
		typed, ok := builder.(*array.StringBuilder)
		if ok {
			typed.Append(value)
		}
		return ok
	}
}

// setClock writes milliseconds of the local clock, whatever the vector's unit and zone.
func setClock(reading time.Time) jdbcSetter {
	return func(builder array.Builder) bool {
		millis := reading.UnixMilli()
		switch typed := builder.(type) {
		case *array.TimestampBuilder:
			typed.Append(arrow.Timestamp(millis))
		case *array.Time32Builder:
			typed.Append(arrow.Time32(millis % 86_400_000))
		case *array.Time64Builder:
			typed.Append(arrow.Time64(millis % 86_400_000))
		default:
			return false
		}
		return true
	}
}

func setBigDecimal(unscaled int64, scale int32) jdbcSetter {
	return func(builder array.Builder) bool {
		switch typed := builder.(type) {
		case *array.Decimal128Builder:
			typed.Append(decimal128.FromI64(unscaled))
			return typed.Type().(*arrow.Decimal128Type).Scale == scale
		case *array.Float64Builder:
			typed.Append(decimal128.FromI64(unscaled).ToFloat64(scale))
			return true
		default:
			return false
		}
	}
}

// jdbcExecute prepares, as the driver does for any statement, and leaves the handle open.
func (c *client) jdbcExecute(sql string, setters ...jdbcSetter) (string, error) {
	c.t.Helper()
	statement := c.prepare(sql)
	if len(setters) > 0 {
		row := array.NewRecordBuilder(memory.DefaultAllocator, statement.ParameterSchema())
		for i, set := range setters {
			require.True(c.t, set(row.Field(i)), "the driver cannot fill a %s", row.Field(i).Type())
		}
		statement.SetParameters(row.NewRecordBatch())
	}
	if statement.DatasetSchema().NumFields() == 0 {
		_, err := statement.ExecuteUpdate(c.ctx)
		return "", err
	}
	read, err := c.fetch(statement.Execute(c.ctx))
	return read.String(), err
}

func TestJDBCCallSequence(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{jdbc18, jdbc19} {
		admin, _ := scene(t)
		session := connectAsJDBC(t, shared.admin(t, "postgres"), agent, "autocommit", "true")
		require.Empty(t, session.setOptions(map[string]any{"catalog": admin.Config().Database}))
		execute := func(sql string, setters ...jdbcSetter) string {
			text, err := session.jdbcExecute(sql, setters...)
			require.NoError(t, err, sql)
			return text
		}

		execute("SET timezone = 'Europe/Paris'; CREATE TABLE t (id int PRIMARY KEY, ts timestamp, tz timestamptz, " +
			"tod time, price numeric(20,2), n numeric, u uuid)")
		clock := setClock(time.Date(2024, 7, 1, 12, 30, 45, 123e6, time.UTC))
		const id = "00000000-0000-0000-0000-000000000001"
		execute("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", setLong(1), clock, clock, clock,
			setBigDecimal(123456789012345678, 2), setString("0.125"), setString(id))
		require.Equal(t, "1|2024-07-01 12:30:45.123|2024-07-01 10:30:45.123+00|12:30:45.123|1234567890123456.78|0.125|"+id,
			admin.text("TABLE t"))
		require.Equal(t, "1", execute("SELECT id FROM t WHERE tz = ? AND price > ? AND 'why?' <> ''", clock,
			setBigDecimal(123456789012345677, 2)))
		_, err := session.Prepare(session.ctx, "SELECT ? + ?")
		requireStatus(t, err, codes.InvalidArgument, "cast them")

		session.read(session.GetSqlInfo(session.ctx, nil))
		require.Equal(t, "t", session.read(session.GetTables(session.ctx,
			&flightsql.GetTablesOpts{TableNameFilterPattern: new("t"), IncludeSchema: true})).pick(2))
		require.Equal(t, "id", session.read(session.GetPrimaryKeys(session.ctx,
			flightsql.TableRef{DBSchema: new("public"), Table: "t"})).pick(3))

		// A Statement that is used again prepares the next SQL before it closes the last result.
		kept := session.prepare("SELECT id FROM t WHERE id = ?")
		ctx, closeResult := context.WithCancel(session.ctx)
		session.open(ctx, "SELECT repeat('x', 1000) FROM generate_series(1, 30000)")
		session.prepare("TABLE t")
		closeResult()
		for range 1100 {
			execute("SELECT 1")
		}
		kept.SetParameters(named(int64s(t, "[1]")))
		require.Equal(t, "1", session.read(kept.Execute(session.ctx)).String())

		// Its commit and rollback send nothing, so only SQL makes a transaction.
		for _, sql := range []string{"BEGIN", "DELETE FROM t", "ROLLBACK"} {
			execute(sql)
		}
		require.Equal(t, "1", execute("SELECT count(*) FROM t"))
	}
}

func TestJDBCWritesOnlyInATransactionUnlessItAsksForAutocommit(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	admin.exec(`CREATE TABLE t (n int);
		CREATE FUNCTION put() RETURNS void LANGUAGE sql AS 'INSERT INTO t VALUES (1)';
		CREATE PROCEDURE put_and_commit() LANGUAGE plpgsql AS 'BEGIN TRUNCATE t; COMMIT; END'`)
	const insert = "INSERT INTO t VALUES (1)"
	session := connectAsJDBC(t, admin, jdbc18)
	requireRefusal := func(sql string, setters ...jdbcSetter) {
		t.Helper()
		_, err := session.jdbcExecute(sql, setters...)
		requireStatus(t, err, codes.FailedPrecondition, "Send BEGIN and COMMIT", "autocommit=true")
	}

	session.exec("BEGIN", insert, "COMMIT AND CHAIN", insert, "ROLLBACK AND CHAIN", insert, "COMMIT")
	session.exec("BEGIN; " + insert + "; COMMIT")
	transaction := begin(session)
	_, err := transaction.ExecuteUpdate(session.ctx, insert)
	require.NoError(t, err)
	require.NoError(t, transaction.Commit(session.ctx))
	session.exec("BEGIN")
	session.refuses("SELECT 1 / 0", codes.InvalidArgument)
	session.refuses("COMMIT", codes.FailedPrecondition)

	for _, sql := range []string{
		"DROP TABLE t", insert, "DELETE FROM t RETURNING n", "SELECT put()", "SELECT lo_create(0)", "CALL put_and_commit()",
		"SELECT 1; " + insert, "BEGIN; COMMIT; " + insert, "WITH gone AS (DELETE FROM t) SELECT 1",
	} {
		requireRefusal(sql)
	}
	requireRefusal("INSERT INTO t VALUES (?)", setLong(1))
	require.Equal(t, "4", session.text("SELECT count(*) FROM t"))

	role := admin.newRole("LOGIN SUPERUSER")
	admin.exec("ALTER ROLE " + role + " SET arrow_flight_sql.jdbc_autocommit = on")
	java := []grpc.DialOption{grpc.WithUserAgent(jdbc19)}
	shared.connect(t, login{user: role, database: admin.Config().Database, options: java}).exec(insert)
	connectAsJDBC(t, admin, jdbc19, "autocommit", "true").exec(insert)
	session.exec("SET arrow_flight_sql.jdbc_autocommit = on", insert, "CREATE TEMPORARY TABLE kept ()", "RESET ALL")
	require.Equal(t, "7", admin.text("SELECT count(*) FROM t"))

	require.NoError(t, session.Close())
	admin.await(t, "SELECT count(*) FROM pg_class WHERE relname = 'kept'", "0")
}
