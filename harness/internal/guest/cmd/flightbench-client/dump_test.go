package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/host/workload"
	"flightbench/harness/internal/protocol"
)

// fromFolder adds files to a folder, and reads it as the harness does.
func fromFolder(t *testing.T, dir string, files map[string]string) protocol.Prepare {
	t.Helper()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	all, err := workload.Load(t.Context(), dir)
	must(t, err)
	return protocol.Prepare{Workload: workload.ForClient(all[0], 1, 1), Dir: dir}
}

func TestEveryFormOfADumpLoads(t *testing.T) {
	execute(t, postgres, "CREATE ROLE shopkeeper")
	execute(t, postgres, `CREATE DATABASE "My Shop" OWNER shopkeeper`)
	execute(t, inDatabase("My%20Shop"), "CREATE TABLE item AS VALUES (1), (2); ALTER TABLE item OWNER TO shopkeeper")
	want := prepare(t, inDatabase("My%20Shop"), usersQuery("TABLE item")).Expected
	dir := t.TempDir()
	dumps := map[string][]string{
		"shop.dump": {"--format=custom"}, "shop.tar": {"--format=tar"}, "shop.sql.gz": {"--compress=1"},
		"create.sql": {"--create"},
	}
	for name, options := range dumps {
		options = append(options, "--no-sync", "--file="+filepath.Join(dir, name))
		dump, err := fixture.Target{Server: postgres, Database: "My Shop"}.Command(t.Context(), "pg_dump", options...)
		must(t, err)
		must(t, runCommand(dump))
	}
	must(t, runCommand(exec.Command("gzip", "--keep", filepath.Join(dir, "shop.dump"))))
	execute(t, postgres, `DROP DATABASE "My Shop"`)
	execute(t, postgres, "DROP ROLE shopkeeper")

	// The first dump names the missing role only after it has created its database.
	for _, name := range []string{"create.sql", "shop.dump", "shop.tar", "shop.sql.gz", "shop.dump.gz"} {
		request := fromFolder(t, dir, map[string]string{
			"prepare.sql": `\i outer.sql`, "outer.sql": `\ir ` + name, "query.sql": "TABLE item",
		})
		if got := prepare(t, postgres, request).Expected; got != want || got.Rows != 2 {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestQueriesFollowAScriptIntoItsDatabase(t *testing.T) {
	request := custom(
		"CREATE DATABASE shop;\n\\c shop\nCREATE TABLE item AS SELECT 1 AS id;\n\\echo -n done",
		"TABLE item",
	)
	for _, request.Loaded = range []bool{false, true} {
		prepared := prepare(t, postgres, request)
		_, err := sampleAndCheck(postgres, "pgx", prepared, protocol.Adapter{})
		if err != nil || prepared.Expected.Rows != 1 {
			t.Errorf("got %+v, %v", prepared, err)
		}
	}
}

func TestAFailedLoadSaysWhy(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"after it said:\nThe input is a PostgreSQL custom-format dump": {
			"prepare.sql": "PGDMP",
		},
		"a.sql.gz: unexpected EOF": {"prepare.sql": `\i a.sql.gz`, "a.sql.gz": "\x1f\x8b\x08"},
		"pg_restore: error":        {"prepare.sql": `\i a.dump`, "a.dump": "PGDMP\x7f\x7f"},
		"missing.sql: No such":     {"prepare.sql": `\i missing.sql`},
	} {
		files["query.sql"] = "SELECT 1"
		request := fromFolder(t, t.TempDir(), files)
		_, err := do(protocol.Job{Server: postgres, Prepare: &request})
		wantError(t, err, want)
		if answerWith(err).QueryFailed {
			t.Errorf("the query is blamed for %v", err)
		}
	}
}

func TestAFailedQueryLeavesTheDataToTheNext(t *testing.T) {
	request := custom("CREATE TABLE item AS SELECT 1 AS id", "SELECT no_such_function(id) FROM item")
	if _, err := do(protocol.Job{Server: postgres, Prepare: &request}); err == nil || !answerWith(err).QueryFailed {
		t.Fatalf("got %v", err)
	}
	request.Loaded, request.Workload.Query = true, "SELECT id + 1 FROM item"
	if prepared := prepare(t, postgres, request); prepared.Expected.Rows != 1 || prepared.Plan != "Seq Scan on item" {
		t.Errorf("got %+v", prepared)
	}
}

func TestStockTablesAreAnalysedAndNothingMore(t *testing.T) {
	const state = `SELECT reltuples = 1000, relallvisible > 0, EXISTS (SELECT FROM pg_proc WHERE proname = 'pg_prewarm')
		FROM pg_class WHERE relname = 'data'`
	for _, stock := range []bool{true, false} {
		request := custom("CREATE TABLE data WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 1000)", state)
		request.Stock = stock
		want := prepare(t, postgres, usersQuery(fmt.Sprintf("SELECT true, %t, %[1]t", !stock)))
		if got := prepare(t, postgres, request); got.Expected != want.Expected {
			t.Errorf("with Stock %t, the table is not in the right state", stock)
		}
	}
}
