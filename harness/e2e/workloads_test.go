//go:build e2e

package e2e

import (
	"fmt"
	"os"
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
	check(t, build.Run(build.Command(t.Context(), "gzip", filepath.Join(u.dir, "vectors/item.sql"))))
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

	run := must(results.Open(filepath.Join(u.dir, "run")))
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

func TestThroughPgBouncerTheDatabaseIsOnlyRead(t *testing.T) {
	image := must(derive(t, fmt.Sprintf(pooledServer, must(builder.Server(t.Context())).ID)))
	port, pooled := freePort(), freePort()
	server := startServer(t, image, docker.HostNetwork, []string{"POSTGRES_PASSWORD=secret", "PGPASSWORD=secret"},
		"-p", port, "-c", "listen_addresses=127.0.0.1", "-c", "shared_preload_libraries=")
	sql := func(port, role, query string) string {
		return dockerCLI(t, "exec", server.ID, "psql", "-h", "127.0.0.1", "-p", port, "-U", role, "-Atc", query, "postgres")
	}
	sql(port, "postgres", `CREATE TABLE item AS SELECT 1 AS id; CREATE SEQUENCE ticket;
		CREATE ROLE reader LOGIN PASSWORD 'secret'; GRANT ALL ON item, ticket TO reader;
		ALTER ROLE reader SET default_transaction_read_only = on`)
	u := newUser(t, "PGPASSWORD=secret")
	u.write(map[string]string{
		"pgbouncer.ini": fmt.Sprintf(poolerSettings, port, pooled),
		"users.txt":     `"postgres" "secret"` + "\n" + `"reader" "secret"` + "\n",
		"write.sql":     "SELECT nextval('ticket') > 0 AS ok",
		"read.sql":      "SELECT * FROM item",
	})
	for _, file := range []string{"pgbouncer.ini", "users.txt"} {
		check(t, os.Chmod(filepath.Join(u.dir, file), 0o644))
		dockerCLI(t, "cp", filepath.Join(u.dir, file), server.ID+":/tmp/")
	}
	dockerCLI(t, "exec", "--detach", server.ID, "pgbouncer", "/tmp/pgbouncer.ini")
	eventually(t, "PgBouncer", func() bool {
		ready := build.Command(t.Context(), "docker", "exec", server.ID, "pg_isready", "-h", "127.0.0.1", "-p", pooled)
		return build.Run(ready) == nil
	})
	bench := func(role, file string) []string {
		return flavoured("bench", "-server=postgres://"+role+"@127.0.0.1:"+pooled+"/postgres", "-workloads="+file,
			"-clients=libpq,copy,floor", "-rounds=1", "-out="+role+"-"+file+".run")
	}

	u.fails("the session is not read-only", bench("postgres", "write.sql")...)
	u.fails("in a read-only transaction", bench("reader", "write.sql")...)
	if called := sql(port, "postgres", "SELECT is_called FROM ticket"); called != "f" {
		t.Error("the sequence has moved")
	}

	u.succeeds(bench("reader", "read.sql")...)
	u.finished("reader-read.sql.run")
	// PgBouncer itself gives the session each client's name and encoding.
	const leftovers = `SELECT name FROM pg_settings WHERE source = 'session'
		AND name NOT IN ('application_name', 'client_encoding') UNION ALL SELECT name FROM pg_prepared_statements`
	if left := sql(pooled, "reader", leftovers); left != "" {
		t.Errorf("the pooled session was left with %s", left)
	}
}
