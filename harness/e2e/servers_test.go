//go:build e2e

package e2e

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/protocol"
)

// startServer runs a server image as `docker run` would, until the test ends.
func startServer(
	t *testing.T, image docker.Image, network docker.Network, env []string, args ...string,
) *docker.Container {
	t.Helper()
	spec := docker.Spec{Image: image.ID, Role: "test", Network: network, Env: env, Args: args}
	server := must(engine.Create(t.Context(), spec))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(server.Log(context.Background(), 40))
		}
		check(t, server.Remove())
	})
	check(t, server.Start(t.Context()))
	eventually(t, "a server on TCP", func() bool {
		_, after, _ := strings.Cut(server.Log(t.Context(), 200), "listening on IPv4")
		return strings.Contains(after, "ready to accept connections")
	})
	return server
}

// A runningServer listens on free ports of this machine's loopback.
type runningServer struct {
	id, port string
	// url and flight are the values of -server and -flight.
	url, flight string
}

func startOnLoopback(t *testing.T, image docker.Image, env ...string) runningServer {
	port, flight := freePort(), "grpc://127.0.0.1:"+freePort()
	server := startServer(t, image, docker.HostNetwork, env,
		"-p", port, "-c", "listen_addresses=127.0.0.1", "-c", "arrow_flight_sql.uri="+flight)
	return runningServer{server.ID, port, "postgres://postgres@127.0.0.1:" + port + "/postgres", flight}
}

func (s runningServer) flags() []string {
	return []string{"-server=" + s.url, "-flight=" + s.flight}
}

func (s runningServer) sql(t *testing.T, database, query string) string {
	return dockerCLI(t, "exec", s.id, "psql", "-p", s.port, "-d", database, "-Atc", query)
}

func TestARunningServer(t *testing.T) {
	const password = "PGPASSWORD=p@ss w0rd"
	server := startOnLoopback(t, must(builder.Server(t.Context())), "POSTGRES_PASSWORD=p@ss w0rd")
	bench, doctor := flavoured(tiny(server.flags()...)...), append([]string{"doctor"}, server.flags()...)

	t.Run("refuses a wrong password", func(t *testing.T) {
		u := newUser(t, "PGPASSWORD=wrong")
		u.fails("password authentication failed", bench...)
		assert.Regexp(t, "log in to Flight SQL: .*password authentication failed", u.fails("", doctor...))
	})
	t.Run("is measured, and its password is stored nowhere", func(t *testing.T) {
		u := newUser(t, password)
		u.succeeds(doctor...)
		assert.NotContains(t, u.succeeds(bench...), "w0rd")
		u.finished("run")
		for _, file := range must(build.Read(os.DirFS(u.dir), "run")) {
			assert.NotContains(t, string(file.Content), "w0rd", file.Name)
		}
	})
	t.Run("keeps a database that is someone else's", func(t *testing.T) {
		server.sql(t, "postgres", "CREATE DATABASE "+protocol.Database) // This fails if the last run left its own.
		server.sql(t, protocol.Database, "CREATE TABLE data AS SELECT 'precious' AS x")
		newUser(t, password).fails(protocol.Database, bench...)
		assert.Equal(t, "precious", server.sql(t, protocol.Database, "TABLE data"))
	})
	t.Run("gets the address's options in Flight's sessions too", func(t *testing.T) {
		u := newUser(t, password)
		u.write(map[string]string{
			"mine/query.sql": "SELECT current_setting('work_mem'), current_setting('search_path'), current_setting('jit')",
		})
		url := server.url + "?options=-c%20work_mem%3D9MB%20-c%20search_path%3Da,b"
		u.succeeds(flavoured(tiny("-workloads=./mine", "-set=jit=off", "-server="+url, "-flight="+server.flight)...)...)
		u.finished("run")
		u.reportHas("run", "work_mem | 9MB |", "jit | off |")
	})
	t.Run("is named when it does not answer", func(t *testing.T) {
		dockerCLI(t, "pause", server.id)
		newUser(t, password).fails("log in to PostgreSQL", slices.Concat(bench, []string{"-timeout=2s"})...)
	})
}

func TestAnImageWithoutTheLibraryShowsItsLog(t *testing.T) {
	server := must(builder.Server(t.Context()))
	image := must(derive(t, "FROM "+server.ID+"\nUSER root\nRUN rm /usr/lib/postgresql/*/lib/arrow_flight_sql.so"))
	u := newUser(t)
	u.fails(`could not access file "arrow_flight_sql"`, flavoured(tiny("-image="+image.Name)...)...)
	assert.Empty(t, must(os.ReadDir(u.dir)), "a run with no sample must leave nothing")
}
