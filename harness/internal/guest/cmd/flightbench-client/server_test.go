package main

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

func TestTheSettingsAreThoseOfTheMeasuredSessions(t *testing.T) {
	t.Setenv("PGOPTIONS", "-c work_mem=6MB")
	request := custom(
		`ALTER DATABASE :"DBNAME" SET temp_buffers = '9MB'; ALTER DATABASE :"DBNAME" SET search_path = private_name`,
		"SELECT current_setting('application_name')",
	)
	server := protocol.Server{URL: postgres.URL + "?options=-c%20random_page_cost%3D2"}
	answer, err := do(protocol.Job{Server: server, Prepare: &request})
	must(t, err)
	got := fmt.Sprint(answer.Session.Settings)
	for _, want := range []string{
		"{work_mem 5MB}", "{temp_buffers 9MB}", "{random_page_cost 2}", "{search_path (set, but not recorded)}",
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "private") || answer.Session.TLS {
			t.Errorf("want %s and no names in %s", want, got)
		}
	}
	if named := prepare(t, server, usersQuery("SELECT 'flightbench'")); named.Expected != answer.Case.Expected {
		t.Error("our sessions have no application_name")
	}
	request.Named = []string{"arrow_flight_sql.pagescan"}
	_, err = do(protocol.Job{Server: server, Prepare: &request})
	wantError(t, err, "has no setting arrow_flight_sql.pagescan")
}

func TestALockIsNotWaitedForWithoutEnd(t *testing.T) {
	request := builtin(t, "integer", 1)
	prepare(t, postgres, request)
	holder, err := fixture.Target{Server: inDatabase(protocol.Database)}.Postgres(t.Context())
	must(t, err)
	defer holder.Close(t.Context())
	_, err = holder.Exec(t.Context(), "BEGIN; LOCK data")
	must(t, err)
	// A busy machine may also need the whole timeout to answer, and is then given more.
	for timeout := 0.25; ; timeout *= 2 {
		_, err = do(protocol.Job{Server: postgres, Prepare: &request, TimeoutSeconds: timeout})
		if err == nil || !strings.Contains(err.Error(), "has not answered") {
			break
		}
	}
	wantError(t, err, "a lock in database afs_benchmark", fmt.Sprint(holder.PgConn().PID()))
}

func TestASilentServerIsNotWaitedForWithoutEnd(t *testing.T) {
	// Like a paused server, a listener that nobody serves still takes connections.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	request := builtin(t, "integer", 1)
	server := protocol.Server{URL: "postgres://me@" + silent.Addr().String() + "/db"}
	_, err = do(protocol.Job{Server: server, Prepare: &request, TimeoutSeconds: 0.2})
	wantError(t, err, "has not answered for 200ms")
}

func TestServerCPUCoversOnlyTheTimedQueries(t *testing.T) {
	counter, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer counter.Close()
	// This counter counts the rows ever inserted, and a million for each table ever created.
	prepared := prepare(t, postgres, builtin(t, "insert-integer", 10))
	watcher, err := fixture.Target{Server: inDatabase(protocol.Database)}.Postgres(t.Context())
	must(t, err)
	defer watcher.Close(t.Context())
	go func() {
		_ = protocol.ServeCounters(counter, func() (reading protocol.Counters) {
			const query = "SELECT count(*) + 1000000 * 'data'::regclass::oid::bigint FROM data"
			_ = watcher.QueryRow(t.Context(), query).Scan(&reading.CPUNanoseconds)
			return reading
		})
	}()
	job := protocol.Measure{Driver: "copy", Case: prepared, CPUCounter: counter.Addr().String()}
	answer, err := do(protocol.Job{Server: postgres, Measure: &job})
	must(t, err)
	if answer.Sample.ServerCPUSeconds != 20e-9 {
		t.Errorf("the counter moved by %g", answer.Sample.ServerCPUSeconds*1e9)
	}
}

func TestBadLoginsAreNamedWithoutThePassword(t *testing.T) {
	served, _ := startAdapter(t, &plainAdapter{})
	execute(t, postgres, "CREATE ROLE guest LOGIN PASSWORD 'sesame'")
	defer execute(t, postgres, "DROP ROLE guest")
	guest := asRole(t, "guest", "sesame").URL
	for server, cause := range map[protocol.Server]string{
		asRole(t, "postgres", "sesame"):               "password authentication failed",
		{URL: "postgres://me:sesame@127.0.0.1:port/"}: "must look like postgres://",
		{URL: guest + "?sslmode=sometimes"}:           "sslmode",
		{URL: guest, Flight: served.Flight}:           "wrong password",
		{URL: guest, Flight: "127.0.0.1"}:             "must look like grpc://",
	} {
		_, err := do(protocol.Job{Server: server, Inspect: &protocol.Inspect{WaitSeconds: 60}})
		wantError(t, err, cause)
		if strings.Contains(err.Error(), "sesame") {
			t.Errorf("the password shows in %q", err)
		}
	}
}

func TestOnlyOurDatabaseIsChangedOrDropped(t *testing.T) {
	request := builtin(t, "insert-integer", 1)
	prepared := prepare(t, postgres, request)
	_, err := do(protocol.Job{Server: postgres, Drop: &protocol.Drop{}})
	must(t, err)

	// This fails unless ours is gone.
	execute(t, postgres, "CREATE DATABASE "+protocol.Database)
	defer execute(t, postgres, "DROP DATABASE "+protocol.Database+" WITH (FORCE)")
	theirs := inDatabase(protocol.Database)
	execute(t, theirs, "CREATE TABLE data AS SELECT 42 AS int32")
	before := prepare(t, theirs, usersQuery("TABLE data"))

	_, err = do(protocol.Job{Server: postgres, Prepare: &request})
	wantError(t, err, "did not create")
	_, err = sampleAndCheck(postgres, "copy", prepared, protocol.Adapter{})
	wantError(t, err, "did not create")
	_, err = do(protocol.Job{Server: postgres, Drop: &protocol.Drop{}})
	must(t, err)
	if after := prepare(t, theirs, usersQuery("TABLE data")); after.Expected != before.Expected {
		t.Errorf("their table went from %v to %v", before.Expected, after.Expected)
	}
}

func TestARoleThatIsNoSuperuser(t *testing.T) {
	_, err := do(protocol.Job{Server: postgres, Drop: &protocol.Drop{}})
	must(t, err)
	execute(t, postgres, "CREATE ROLE modest LOGIN PASSWORD 'modest'")
	defer execute(t, postgres, "DROP ROLE modest")
	modest, request := asRole(t, "modest", "modest"), builtin(t, "insert-string", 10)
	_, err = do(protocol.Job{Server: modest, Prepare: &request})
	wantError(t, err, "give the role CREATEDB")

	execute(t, postgres, "ALTER ROLE modest CREATEDB")
	prepare(t, modest, builtin(t, "integer", 10))
	prepared := prepare(t, modest, request)
	notes := fmt.Sprint(prepared.Notes)
	if !strings.Contains(notes, "not prewarmed") || !strings.Contains(notes, "CHECKPOINT") {
		t.Errorf("the notes are %s", notes)
	}
	checkClients(t, modest, prepared, protocol.Adapter{})
	_, err = do(protocol.Job{Server: modest, Drop: &protocol.Drop{}})
	must(t, err)
}

func TestStandardClientsUseTheSocketThatTheyAreGiven(t *testing.T) {
	server := protocol.Server{URL: postgres.URL, Socket: socketDir}
	prepared := prepare(t, server, usersQuery("SELECT inet_client_addr() IS NULL"))
	if want := prepare(t, postgres, usersQuery("SELECT true")); prepared.Expected != want.Expected {
		t.Fatal("the session is on TCP")
	}
	checkClients(t, server, prepared, protocol.Adapter{})
}
