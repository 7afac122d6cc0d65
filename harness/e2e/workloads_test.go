//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
)

func testWorkload(name string) string {
	return must(filepath.Abs(filepath.Join("testdata/workloads", name)))
}

func TestWorkloadsAsPeopleKeepThem(t *testing.T) {
	u := newUser(t)
	u.write(map[string]string{
		"vectors/workload.toml": `packages = ["postgresql-$PG_MAJOR-pgvector"]`,
		"vectors/prepare.sql":   `\i item.sql.gz`,
		"vectors/item.sql":      "CREATE EXTENSION vector; CREATE TABLE item AS SELECT '[1,2]'::vector AS v",
		"vectors/query.sql":     "SELECT v::text FROM item",
	})
	check(t, build.Run(build.Command(t.Context(), "gzip", u.path("vectors/item.sql"))))
	workloads := []string{
		testWorkload("one-bad-query"), testWorkload("dump-makes-its-database"), testWorkload("parallel-ties"),
	}
	want := "dump-makes-its-database one-bad-query/a one-bad-query/c"
	if builder.Flavour.Postgres == build.DefaultPostgres { // Debian has pgvector for no other
		workloads, want = append(workloads, "./vectors"), want+" vectors"
	}
	output := u.fails("no_such_function", flavoured("bench", "-workloads="+strings.Join(workloads, ","),
		"-set=max_parallel_workers_per_gather=2,parallel_setup_cost=0,parallel_tuple_cost=0",
		"-clients=pgx", "-rounds=2", "-out=run")...)

	run := must(results.Open(u.path("run")))
	samples := map[string]int{}
	for _, sample := range run.Samples {
		samples[sample.Workload]++
		if sample.Status != results.OK {
			t.Errorf("got %+v", sample)
		}
	}
	for _, name := range strings.Fields(want) {
		if samples[name] != 2 {
			t.Errorf("%s has %d samples", name, samples[name])
		}
	}
	// The ties may also fall the same way every time.
	if samples["parallel-ties"] < 2 && !strings.Contains(output, "ties under LIMIT") {
		t.Errorf("the ties are not named in:\n%s", output)
	}
}

const pooledServer = `FROM %s
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends pgbouncer
USER postgres`

// The pool has one connection, so the next client gets whatever a session was left with.
const poolerSettings = `[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = /tmp/users.txt
pool_mode = transaction
default_pool_size = 1
ignore_startup_parameters = options
`

// startPooler runs PgBouncer in the server's container, and returns its port.
func startPooler(t *testing.T, server *docker.Container, serverPort, more string) (port string) {
	port = freePort()
	const script = `printf '"%s" "secret"\n' postgres reader > /tmp/users.txt
		printf %s "$2" > /tmp/$1.ini && exec pgbouncer /tmp/$1.ini`
	settings := fmt.Sprintf(poolerSettings, serverPort, port) + more
	dockerCLI(t, "exec", "--detach", server.ID, "sh", "-c", script, "sh", port, settings)
	eventually(t, "PgBouncer", func() bool {
		ready := build.Command(t.Context(), "docker", "exec", server.ID, "pg_isready", "-h", "127.0.0.1", "-p", port)
		return build.Run(ready) == nil
	})
	return port
}

func TestThroughPgBouncerTheDatabaseIsOnlyRead(t *testing.T) {
	// Older releases of Debian have a PgBouncer that tracks no extra parameters.
	newest := *builder
	newest.Flavour = build.Flavour{Postgres: build.DefaultPostgres}
	image := must(derive(t, fmt.Sprintf(pooledServer, must(newest.Server(t.Context())).ID)))
	direct := freePort()
	server := startServer(t, image, docker.HostNetwork, []string{"POSTGRES_PASSWORD=secret", "PGPASSWORD=secret"},
		"-p", direct, "-c", "listen_addresses=127.0.0.1", "-c", "shared_preload_libraries=")
	sql := func(port, role, query string) string {
		return dockerCLI(t, "exec", server.ID, "psql", "-h", "127.0.0.1", "-p", port, "-U", role, "-Atc", query, "postgres")
	}
	sql(direct, "postgres", `CREATE TABLE item AS SELECT 1 AS id; CREATE SEQUENCE ticket;
		CREATE ROLE reader LOGIN PASSWORD 'secret'; GRANT ALL ON item, ticket TO reader;
		ALTER ROLE reader SET default_transaction_read_only = on`)
	dropping := startPooler(t, server, direct, "")
	tracking := startPooler(t, server, direct, "track_extra_parameters = default_transaction_read_only\n")
	u := newUser(t, "PGPASSWORD=secret")
	u.write(map[string]string{"write.sql": "SELECT nextval('ticket') > 0 AS ok", "read.sql": "SELECT * FROM item"})
	bench := func(port, role, file string) []string {
		return flavoured("bench", "-server=postgres://"+role+"@127.0.0.1:"+port+"/postgres", "-workloads="+file,
			"-clients=libpq,copy,floor", "-rounds=1")
	}

	u.fails("the session is not read-only", bench(dropping, "postgres", "write.sql")...)
	for port, role := range map[string]string{dropping: "reader", tracking: "postgres"} {
		u.fails("in a read-only transaction", bench(port, role, "write.sql")...)
		u.succeeds(append(bench(port, role, "read.sql"), "-out="+role)...)
		u.finished(role)
		const leftovers = `SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val
			AND name <> 'application_name' UNION ALL SELECT name FROM pg_prepared_statements`
		if left := sql(port, role, leftovers); left != "" {
			t.Errorf("the pooled session of %s was left with %s", role, left)
		}
	}
	if called := sql(direct, "postgres", "SELECT is_called FROM ticket"); called != "f" {
		t.Error("the sequence has moved")
	}
}
