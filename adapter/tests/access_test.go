//go:build integration && linux

package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

// remote is a loopback address that is not the gateway's own.
const remote = "127.0.0.2"

func (c *cluster) setHBA(t *testing.T, lines ...string) {
	t.Helper()
	require.NoError(t, c.write("data/pg_hba.conf", adminLine+strings.Join(lines, "\n")+"\n"))
	c.reload(t)
}

func TestHBAIsJudgedByTheClientsOwnAddress(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	admin := server.admin(t, "postgres")
	scram, expired := admin.newRole("LOGIN"), admin.newRole("LOGIN VALID UNTIL '2000-01-01'")
	admin.exec("SET password_encryption = md5; CREATE ROLE passwordless LOGIN")
	md5 := admin.newRole("LOGIN")
	const wrongPassword = "password authentication failed"

	for _, gatewayMethod := range []string{"trust", "md5"} {
		for _, c := range []struct{ line, user, password, refusal string }{
			{"host all all 127.0.0.2/32 trust", scram, password, ""},
			{"host all all 127.0.0.2/32 scram-sha-256", scram, password, ""},
			{"host all all 127.0.0.2/32 scram-sha-256", scram, "wrong", wrongPassword},
			{"host all all 127.0.0.2/32 scram-sha-256", scram, "", wrongPassword},
			{"host all all 127.0.0.2/32 scram-sha-256", md5, password, wrongPassword},
			{"host all all 127.0.0.2/32 scram-sha-256", expired, password, wrongPassword},
			{"host all all 127.0.0.2/32 scram-sha-256", "nobody", password, wrongPassword},
			{"host all all 127.0.0.2/32 md5", md5, password, ""},
			{"host all all 127.0.0.2/32 md5", scram, password, ""},
			{"host all all 127.0.0.2/32 md5", md5, "wrong", wrongPassword},
			{"host all all 127.0.0.2/32 password", scram, password, ""},
			{"host all all 127.0.0.2/32 password", "passwordless", "", wrongPassword},
			{"hostnossl all all 127.0.0.2/32 password", scram, password, ""},
			{"hostssl all all 127.0.0.2/32 trust", scram, password, "no pg_hba.conf entry"},
			{"host all " + md5 + " 127.0.0.2/32 trust", scram, password, "no pg_hba.conf entry"},
			{"host template1 all 127.0.0.2/32 trust", scram, password, "no pg_hba.conf entry"},
			{"", superuser, password, `no pg_hba.conf entry for host "127.0.0.2"`},
			// A rejected host cannot tell a right password from a wrong one.
			{"host all all 127.0.0.2/32 reject", scram, password, "pg_hba.conf rejects"},
			{"host all all 127.0.0.2/32 reject", scram, "wrong", "pg_hba.conf rejects"},
			{"host all all 127.0.0.2/32 ident", scram, password, `method "ident" is not supported`},
		} {
			server.setHBA(t, "host all all 127.0.0.1/32 "+gatewayMethod, c.line)
			err := server.tryLogin(t, login{user: c.user, password: &c.password, from: remote})
			t.Log(gatewayMethod, c)
			if c.refusal == "" {
				require.NoError(t, err)
			} else {
				requireStatus(t, err, codes.Unauthenticated, c.refusal)
			}
		}
	}
	admin.await(t, flightBackends("true"), "0")
}

func TestASocketTrustLineLetsNobodyElseIn(t *testing.T) {
	t.Parallel()
	// Without loopback in listen_addresses the gateway takes the socket, where the superuser is trusted.
	server := startCluster(t, "listen_addresses = ''")
	requireStatus(t, server.tryLogin(t, login{password: new("wrong"), from: remote}), codes.Unauthenticated)
	require.Equal(t, remote, server.connect(t, login{from: remote}).text("SELECT host(inet_client_addr())"))
}

func TestRolesAreLimitedAsForAnyClient(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	database := admin.Config().Database
	requireStatus(t, shared.tryLogin(t, login{user: admin.newRole("NOLOGIN")}), codes.Unauthenticated,
		"not permitted to log in")
	requireStatus(t, shared.tryLogin(t, login{password: new("")}), codes.Unauthenticated)
	requireStatus(t, shared.tryLogin(t, login{database: "nowhere"}), codes.NotFound)
	shared.dial(t, login{}).refuses("SELECT 1", codes.Unauthenticated, "Basic")

	role := admin.newRole("LOGIN CONNECTION LIMIT 1")
	admin.exec(fmt.Sprintf(`CREATE TABLE t AS SELECT i AS open, i AS closed FROM generate_series(1, 4) i;
		GRANT SELECT (open) ON t TO %s`, role))
	session := shared.connect(t, login{user: role, database: database})
	requireStatus(t, shared.tryLogin(t, session.login), codes.ResourceExhausted, "too many connections")
	session.bothPaths(func() {
		session.refuses("TABLE t", codes.PermissionDenied, "42501")
		require.Equal(t, "1\n2\n3\n4", session.text("SELECT open FROM t"))
	})
	admin.exec("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
	session.bothPaths(func() { require.Empty(t, session.text("SELECT open FROM t")) })
	admin.exec("CREATE POLICY even ON t USING (closed % 2 = 0)")
	session.bothPaths(func() { require.Equal(t, "2\n4", session.text("SELECT open FROM t")) })

	admin.exec("REVOKE CONNECT ON DATABASE " + database + " FROM PUBLIC")
	requireStatus(t, shared.tryLogin(t, login{user: admin.newRole("LOGIN"), database: database}), codes.PermissionDenied)
}

func TestNamesAreOnlyNames(t *testing.T) {
	t.Parallel()
	admin := shared.admin(t, "postgres")
	const name = `x' user=postgres options='-c a=b" \`
	quoted := pgx.Identifier{name}.Sanitize()
	admin.exec("CREATE ROLE "+quoted+" LOGIN PASSWORD 'a:b'", "CREATE DATABASE "+quoted)
	t.Cleanup(func() { admin.exec("DROP DATABASE "+quoted+" WITH (FORCE)", "DROP ROLE "+quoted) })
	session := shared.connect(t, login{user: name, password: new("a:b"), database: name})
	require.Equal(t, name+"|"+name, session.text("SELECT current_user, current_database()"))
	requireStatus(t, shared.tryLogin(t, login{user: superuser + "\x00options\x00-c work_mem=1GB"}), codes.Unauthenticated,
		"NUL")
}

func TestTicketsAndHandlesBelongToOneRoleAndDatabase(t *testing.T) {
	t.Parallel()
	admin, owner := scene(t)
	info, err := owner.Execute(owner.ctx, "SELECT 'mine'")
	require.NoError(t, err)
	handle, transaction := owner.prepare("SELECT 'also mine'").Handle(), begin(owner)
	runHandle := func(session *client) (result, error) {
		return session.fetch(flightsql.NewPreparedStatement(session.Client, handle).Execute(session.ctx))
	}

	for _, as := range []login{
		{user: admin.newRole("LOGIN SUPERUSER"), database: owner.login.database}, {database: "postgres"},
	} {
		stranger := shared.connect(t, as)
		_, err = stranger.fetch(info, nil)
		requireStatus(t, err, codes.NotFound)
		_, err = stranger.CancelFlightInfo(stranger.ctx, &flight.CancelFlightInfoRequest{Info: info})
		requireStatus(t, err, codes.NotFound)
		_, err = runHandle(stranger)
		requireStatus(t, err, codes.NotFound)
		require.NoError(t, flightsql.NewPreparedStatement(stranger.Client, handle).Close(stranger.ctx),
			"as for any unknown handle")
		_, err = stranger.ExecuteIngest(stranger.ctx, readerOf(t, named(int64s(t, "[1]"))),
			&flightsql.ExecuteIngestOpts{Table: "t", TransactionId: transaction.ID(), TableDefinitionOptions: create})
		requireStatus(t, err, codes.NotFound)
	}

	sibling := shared.connect(t, owner.login)
	require.Equal(t, "mine", sibling.read(info, nil).String())
	read, err := runHandle(sibling)
	require.NoError(t, err)
	require.Equal(t, "also mine", read.String())

	handle[len(handle)-1] ^= 1
	_, err = runHandle(owner)
	requireStatus(t, err, codes.NotFound)
}

func TestATokenIsGoodOnlyFromItsOwnHost(t *testing.T) {
	t.Parallel()
	session := shared.connect(t, login{})
	shared.dial(t, login{from: remote}).withContext(session.ctx).refuses("SELECT 1", codes.Unauthenticated)
	session.withContext(metadata.AppendToOutgoingContext(t.Context(), "authorization",
		"Bearer guess")).refuses("SELECT 1", codes.Unauthenticated)

	headers, _ := metadata.FromOutgoingContext(session.ctx)
	token := strings.TrimPrefix(headers.Get("authorization")[0], "Bearer ")
	require.GreaterOrEqual(t, len(token), 26)
	require.NotContains(t, shared.log(), token)
}

func TestTheRealClientIsOnRecord(t *testing.T) {
	t.Parallel()
	admin := shared.admin(t, "postgres")
	session := shared.connect(t, login{from: remote})
	pid := session.text("SELECT pg_backend_pid()")
	require.Equal(t, remote+"|arrow_flight_sql",
		admin.text("SELECT host(client_addr), application_name FROM pg_stat_activity WHERE pid = "+pid))
	session.exec("DO $$BEGIN RAISE LOG 'on record'; END$$")
	shared.awaitLog(t, remote+" LOG:  on record")
	require.Error(t, shared.tryLogin(t, login{user: "mistyped", from: remote}))
	shared.awaitLog(t, remote+` FATAL:  password authentication failed for user "mistyped"`)

	// Nobody else can claim an address, or learn the secret that would let them.
	session.refuses("SHOW arrow_flight_sql.client", codes.NotFound)
	forged, err := pgx.ParseConfig(shared.adminURL("postgres"))
	require.NoError(t, err)
	forged.RuntimeParams["arrow_flight_sql.client"] = strings.Repeat("0", 64) + " 127.0.0.3 1 false"
	_, err = pgx.ConnectConfig(t.Context(), forged)
	require.ErrorContains(t, err, "only this server's Flight SQL gateway")
}
