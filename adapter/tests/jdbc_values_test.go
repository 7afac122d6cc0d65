//go:build integration && linux

package tests

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

const jdbc18, jdbc19 = "grpc-java-netty/1.71.0", "JDBC Flight SQL Driver 19.0.0 grpc-java-netty/1.75.0"

// connectAsJDBC sends the URL's properties as headers, as the driver does.
func connectAsJDBC(t *testing.T, admin admin, agent string, properties ...string) *client {
	t.Helper()
	session := shared.dial(t, login{database: admin.Config().Database,
		options: []grpc.DialOption{grpc.WithUserAgent(agent)}})
	session.ctx = metadata.AppendToOutgoingContext(session.ctx, properties...)
	require.NoError(t, session.logIn())
	return session
}

func TestJDBCStoresNoDecimalThroughAFloat(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	admin.exec(`CREATE DOMAIN price AS numeric(9,2); CREATE TABLE t (n numeric, fixed numeric(9,2), p price);
		INSERT INTO t VALUES (0, 0, 0); CREATE FUNCTION put(numeric) RETURNS void LANGUAGE sql AS 'UPDATE t SET n = $1'`)
	session := connectAsJDBC(t, admin, jdbc18)
	// The driver throws if it is given a BigDecimal for a string, or for a decimal of another scale.
	for sql, want := range map[string]string{
		"INSERT INTO t VALUES (?, ?, ?)":                   "utf8 decimal decimal",
		"UPDATE t SET n = n * ?, fixed = fixed + ?":        "utf8 decimal",
		"UPDATE t SET n = ? RETURNING n":                   "utf8",
		"UPDATE t SET n = ?::numeric(38,19)":               "decimal",
		"SELECT put(?)":                                    "utf8",
		"SELECT count(*) FROM t WHERE n > ? AND fixed > ?": "float64 decimal",
	} {
		require.Equal(t, want, typeNames(session.prepare(sql).ParameterSchema()), sql)
	}

	const exact = "1.0000000000000000001"
	session.exec("BEGIN")
	_, err := session.jdbcExecute("UPDATE t SET n = ?, fixed = fixed + ?", setString(exact), setBigDecimal(125, 2))
	require.NoError(t, err)
	session.exec("COMMIT")
	require.Equal(t, exact+"|1.25", admin.text("SELECT n, fixed FROM t"))
	_, err = session.jdbcExecute("SELECT 1 FROM t WHERE n > ?", setBigDecimal(123456789012345678, 3))
	requireStatus(t, err, codes.InvalidArgument, "15 digits")
}

func TestJDBCNeedsATimeZoneForATimestamptz(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	noon := setClock(time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC))
	setNull := func(builder array.Builder) bool {
		builder.AppendNull()
		return true
	}
	const inUTC = "SELECT (?::timestamptz AT TIME ZONE 'UTC')::text"
	gives := func(session *client, sql string, value jdbcSetter, want string) {
		t.Helper()
		got, err := session.jdbcExecute(sql, value)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	session := connectAsJDBC(t, admin, jdbc19)
	_, err := session.jdbcExecute(inUTC, noon)
	requireStatus(t, err, codes.InvalidArgument, "$1", "timezone=UTC", "SET timezone")
	gives(session, inUTC, setNull, "(null)")
	gives(session, "SELECT ?::timestamp::text", noon, "2024-01-01 12:00:00")
	session.exec("SET timezone = 'Europe/Paris'")
	gives(session, inUTC, noon, "2024-01-01 11:00:00")
	session.exec("RESET timezone", "BEGIN", "CREATE TABLE t (a timestamptz)")
	_, err = session.jdbcExecute("INSERT INTO t VALUES (?)", noon)
	requireStatus(t, err, codes.InvalidArgument, "timezone=UTC")

	gives(connectAsJDBC(t, admin, jdbc18, "timezone", "America/New_York"), inUTC, noon, "2024-01-01 17:00:00")
}

func TestJDBCIsToldOnlyWhatItCanUse(t *testing.T) {
	t.Parallel()
	admin, other := scene(t)
	old, later := connectAsJDBC(t, admin, jdbc18), connectAsJDBC(t, admin, jdbc19)
	for session, want := range map[*client]string{old: "utf8 false", later: "extension false", other: "extension true"} {
		supported := session.read(session.GetSqlInfo(session.ctx,
			[]flightsql.SqlInfo{flightsql.SqlInfoTransactionsSupported}))
		union := supported.batches[0].Column(1).(*array.DenseUnion)
		uuid := typeNames(session.query("SELECT gen_random_uuid()").schema)
		require.Equal(t, want, uuid+" "+union.Field(union.ChildID(0)).ValueStr(0))
	}
}
