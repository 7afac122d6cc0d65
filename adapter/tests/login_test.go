//go:build integration && linux

package tests

import (
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// standIn listens where PostgreSQL was meant to, and counts the bytes that it is sent.
func standIn(t *testing.T, network, address string) *atomic.Int64 {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	received := new(atomic.Int64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			count, _ := conn.Read(make([]byte, 1000))
			received.Add(int64(count))
			_ = conn.Close()
		}
	}()
	return received
}

func TestTheGatewayLogsInOnlyToItsOwnPostgres(t *testing.T) {
	t.Parallel()
	server := newCluster(t)
	onPort := standIn(t, "tcp", fmt.Sprintf("127.0.0.1:%d", server.port))
	const addresses = "listen_addresses = '127.0.0.1, 127.0.0.3'"
	require.NoError(t, server.start(addresses))
	require.NoError(t, server.awaitFlight())
	server.awaitLog(t, fmt.Sprintf("not at 127.0.0.1:%d: PostgreSQL does not listen there", server.port))
	require.Equal(t, "1", server.connect(t, login{}).text("SELECT 1"))

	directory := server.path("elsewhere")
	socket := fmt.Sprintf("%s/.s.PGSQL.%d", directory, server.port)
	require.NoError(t, os.Mkdir(directory, 0o755))
	onSocket := standIn(t, "unix", socket)
	require.NoError(t, os.Chmod(socket, 0o777))
	require.NoError(t, server.configure(addresses, fmt.Sprintf("arrow_flight_sql.socket_directory = '%s'", directory)))
	server.reload(t)
	eventually(t, "the gateway has the new directory", func() bool { return server.tryLogin(t, login{}) != nil })
	requireStatus(t, server.tryLogin(t, login{}), codes.Unavailable, "is not this server")

	require.Zero(t, onPort.Load()+onSocket.Load())
}

func TestAuthDelayAppliesInEitherOrder(t *testing.T) {
	t.Parallel()
	const delay = 300 * time.Millisecond
	server := newCluster(t)
	// Only the module's own check finds the password wrong.
	require.NoError(t, server.write("data/pg_hba.conf",
		adminLine+"host all all 127.0.0.1/32 trust\nhost all all 127.0.0.2/32 scram-sha-256\n"))
	for _, order := range []string{"auth_delay, " + library, library + ", auth_delay"} {
		require.NoError(t, server.start("shared_preload_libraries = '"+order+"'",
			fmt.Sprint("auth_delay.milliseconds = ", delay.Milliseconds())))
		require.NoError(t, server.awaitFlight())
		require.NoError(t, server.tryLogin(t, login{from: remote}))
		start := time.Now()
		requireStatus(t, server.tryLogin(t, login{from: remote, password: new("wrong")}), codes.Unauthenticated)
		require.GreaterOrEqual(t, time.Since(start), delay, order)
		require.NoError(t, server.stopCleanly())
	}
}

func TestPasswordsThatPostgresTakesWork(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	admin := server.admin(t, "postgres")
	role := admin.newRole("LOGIN")
	works := func(secret string) {
		t.Helper()
		admin.exec(fmt.Sprintf("ALTER ROLE %s PASSWORD $q$%s$q$", role, secret))
		require.NoError(t, server.tryLogin(t, login{user: role, password: &secret}), "%+q", secret)
	}
	for _, method := range []string{"password", "md5", "scram-sha-256"} {
		server.setHBA(t, "host all all 127.0.0.1/32 "+method)
		admin.exec("SET password_encryption = '" + map[bool]string{true: "md5", false: "scram-sha-256"}[method == "md5"] +
			"'")
		works("mc²µ")
		requireStatus(t, server.tryLogin(t, login{user: role, password: new("mc³µ")}), codes.Unauthenticated)
	}

	// Mapped, dropped, normalised, prohibited before or after that, unassigned, and right to left.
	for _, secret := range []string{
		"a\u200bb", "a\u1806²", "\u00ad", "a\u0340", "²\u0007", "²🐢", "e\u0301א", "א²א", "א\ufe70", "\u2135a", " a:=\t ",
	} {
		works(secret)
	}
	alphabet, random := []rune("aZ1 ²µﬁÅe\u0301\u00a0\u00ad\u3000\u200d\u0340\u2028אب한\u1112\u1161Ａ🐢\ue000"),
		rand.New(rand.NewPCG(1, 2))
	for range 40 {
		secret := make([]rune, 1+random.IntN(4))
		for i := range secret {
			secret[i] = alphabet[random.IntN(len(alphabet))]
		}
		works(string(secret))
	}
}

func TestTheClientsLineGivesTheIdentity(t *testing.T) {
	t.Parallel()
	server := startCluster(t, "log_connections = on")
	admin := server.admin(t, "postgres")
	hasSystemUser := admin.text("SELECT to_regproc('system_user') IS NOT NULL") == "t"
	authenticated := func(role string) []string {
		return regexp.MustCompile(`connection authenticated: \w+="`+role+`".*`).FindAllString(server.log(), -1)
	}
	for _, gatewayMethod := range []string{"trust", "scram-sha-256"} {
		for _, method := range []string{"trust", "password", "md5", "scram-sha-256"} {
			server.setHBA(t, "host all all 127.0.0.1/32 "+gatewayMethod, "host all all 127.0.0.2/32 "+method)
			role := admin.newRole("LOGIN")
			if method != "trust" {
				require.Error(t, server.tryLogin(t, login{user: role, from: remote, password: new("wrong")}))
				require.Empty(t, authenticated(role))
			}
			ordinary := server.ordinaryFromRemote(t, role, nil)
			want := authenticated(role)
			session := server.connect(t, login{user: role, from: remote})
			require.Equal(t, slices.Concat(want, want), authenticated(role), "%s, %s", gatewayMethod, method)
			if hasSystemUser {
				require.Equal(t, ordinary.text("SELECT SYSTEM_USER"), session.text("SELECT SYSTEM_USER"))
			}
		}
	}
}

// ordinaryFromRemote logs in over PostgreSQL's own protocol, from the address of a Flight client.
func (c *cluster) ordinaryFromRemote(t *testing.T, role string, security *tls.Config) admin {
	t.Helper()
	config, err := pgx.ParseConfig(fmt.Sprintf("host=127.0.0.1 port=%d dbname=postgres sslmode=disable", c.port))
	require.NoError(t, err)
	config.User, config.Password, config.TLSConfig = role, password, security
	config.DialFunc = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(remote)}}).DialContext
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	connected := admin{t, conn}
	t.Cleanup(connected.close)
	return connected
}
