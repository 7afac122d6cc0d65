package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
	"flightbench/harness/internal/protocol"
)

func custom(prepare, query string) protocol.Prepare {
	return protocol.Prepare{
		Workload: workload.ForClient(results.Workload{Name: "mine", Custom: true, Prepare: prepare, Query: query}, 2000, 3),
		Rows:     2000,
		Seed:     3,
	}
}

func TestCustomWorkloadWithAnyTypes(t *testing.T) {
	request := custom(`
		CREATE SCHEMA "odd schema";
		CREATE TYPE mood AS ENUM ('sad', 'glad');
		CREATE DOMAIN price AS numeric(9, 2);
		CREATE TABLE "odd schema"."it's; ""odd""" AS
		SELECT n, 'glad'::mood AS mood, (n * random())::price AS price, repeat(md5(n::text), n / 2000 * 70000) AS long,
		       CASE WHEN n % 3 = 0 THEN ARRAY[n] END AS list, n * interval '1 hour' AS "a ""name"""
		FROM generate_series(1, :rows) AS n`,
		`-- a comment
		SELECT *, n, point(n, 1) FROM "odd schema"."it's; ""odd""" AS t WHERE n <= :rows AND (n > 10 OR n = 1)`)
	prepared := prepare(t, postgres, request)
	if got := checkClients(t, postgres, prepared, protocol.Adapter{}); got != readers || prepared.Expected.Rows != 1991 {
		t.Errorf("%d rows served by %q", prepared.Expected.Rows, got)
	}
	if len(prepared.Notes) != 3 || !strings.Contains(prepared.Notes[0], `"list" is checked only by its NULLs`) {
		t.Errorf("the notes are %q", prepared.Notes)
	}
	if again := prepare(t, postgres, request); again.Expected != prepared.Expected {
		t.Errorf("one seed gave %v, then %v", prepared.Expected, again.Expected)
	}
	execute(t, inDatabase(protocol.Database), `UPDATE "odd schema"."it's; ""odd""" SET list = NULL WHERE n = 12`)
	_, err := sampleAndCheck(postgres, "pgx", prepared, protocol.Adapter{})
	if !errors.Is(err, protocol.ErrAnswerChanges) {
		t.Errorf("after a change to the data, got %v", err)
	}
}

func TestUnusualResults(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT 1 WHERE false":                       serialReaders,
		"SELECT ''":                                  serialReaders,
		"SELECT NULL":                                serialReaders,
		"SELECT NULL::pg_am, (NULL, NULL)":           serialReaders,
		"SELECT acldefault('r', 10)":                 "libpq psql pgx floor wire",
		"WITH t AS (SELECT 1) SELECT * FROM t, t t2": serialReaders,
		"SELECT " + strings.Repeat("1, ", 999) + "2": serialReaders,
	} {
		if got := checkClients(t, postgres, prepare(t, postgres, usersQuery(query)), protocol.Adapter{}); got != want {
			t.Errorf("%.40s: served by %q, want %q", query, got, want)
		}
	}
}

func TestCustomWorkloadErrorsNameFileAndLine(t *testing.T) {
	for _, test := range []struct{ prepare, query, where, cause string }{
		{"SELECT 1;\n\nCREATE TABEL t ();", "SELECT 1", "mine/prepare.sql:3:", "syntax error"},
		{"", "-- éééééééééééééééééé\nSELECT 1,\nnope,\n2", "mine/query.sql:3:", `"nope" does not exist`},
		{"", "\n\nSELECT 1 / n FROM generate_series(0, 1) AS n", "mine/query.sql:3:", "division by zero"},
		{"", "SELECT random()", "mine/query.sql:1:", "ties under LIMIT"},
		{"", "SELECT now()", "mine/query.sql:1:", "ties under LIMIT"},
		{"", "SELECT $1::int", "mine/query.sql:1:", "parameters"},
		{"", "SHOW work_mem", "mine/query.sql:1:", "can stand in a FROM clause"},
	} {
		request := custom(test.prepare, test.query)
		_, err := do(protocol.Job{Server: postgres, Prepare: &request})
		wantError(t, err, test.where, test.cause)
	}
}

func TestUsersDatabaseIsOnlyRead(t *testing.T) {
	execute(t, postgres, "CREATE DATABASE shop TEMPLATE template0 ENCODING 'LATIN1'")
	defer execute(t, postgres, "DROP DATABASE shop WITH (FORCE)")
	shop := inDatabase("shop")
	execute(t, shop, `
		CREATE TABLE orders AS SELECT 'café' AS item, date '2020-02-01' AS day;
		CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
		ALTER DATABASE shop SET DateStyle = 'German'`)

	for query, cause := range map[string]string{
		"DELETE FROM orders":                                 "returns no columns",
		"DELETE FROM orders RETURNING *":                     "FROM clause",
		"WITH d AS (DELETE FROM orders RETURNING *) TABLE d": "FROM clause",
		"SELECT wipe()":                                      "read-only",
	} {
		request := usersQuery(query)
		_, err := do(protocol.Job{Server: shop, Prepare: &request})
		wantError(t, err, cause)
	}

	// Every client must find itself read-only, or its answer differs.
	request := usersQuery("SELECT *, current_setting('transaction_read_only') FROM orders")
	request.Workload.Prepare = "DROP TABLE orders"
	prepared := prepare(t, shop, request)
	notes := strings.Join(prepared.Notes, "\n")
	if prepared.Expected.Rows != 1 || !strings.Contains(notes, "prepare.sql was not run") ||
		!strings.Contains(notes, `"day"`) {
		t.Fatalf("%d rows, with the notes %q", prepared.Expected.Rows, notes)
	}
	checkClients(t, shop, prepared, protocol.Adapter{})
}

func TestAScriptReadsItsFilesAndADumpOfAnotherOwner(t *testing.T) {
	request := custom("\\i dump.sql\n\\copy public.orders FROM 'orders.csv' CSV HEADER", "TABLE orders")
	request.Dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(request.Dir, "orders.csv"), []byte("id,note\n1,\"a, b\"\n2,\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(request.Dir, "dump.sql"), []byte(`
		CREATE TABLE public.orders (id int, note text);
		SELECT pg_catalog.lo_create('16481');
		ALTER TABLE public.orders OWNER TO "Shop Owner";
		GRANT SELECT ON public.orders TO reporter;`), 0o644))
	if prepared := prepare(t, postgres, request); prepared.Expected.Rows != 2 || len(prepared.Notes) != 1 {
		t.Errorf("got %+v", prepared)
	}
}
