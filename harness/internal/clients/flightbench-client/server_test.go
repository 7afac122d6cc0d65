package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/job"
)

func TestInspectRecordsSettingsButNoNames(t *testing.T) {
	t.Setenv("PGOPTIONS", "-c work_mem=6MB")
	answer, err := do(job.Job{Server: postgres, Inspect: &job.Inspect{}})
	must(t, err)
	info := *answer.Server
	if info.Version == "" || info.Adapter != (job.Adapter{}) ||
		!slices.Contains(info.Settings, job.Setting{Name: "work_mem", Value: "5MB"}) ||
		strings.Contains(fmt.Sprint(info), "private-name") {
		t.Errorf("got %+v", info)
	}
}

func TestBadLoginsAreNamedWithoutThePassword(t *testing.T) {
	served, _ := startAdapter(t, &plainAdapter{})
	execute(t, postgres, "CREATE ROLE guest LOGIN PASSWORD 'sesame'")
	defer execute(t, postgres, "DROP ROLE guest")
	guest := asRole(t, "guest", "sesame").URL
	for server, cause := range map[job.Server]string{
		asRole(t, "postgres", "sesame"):               "password authentication failed",
		{URL: "postgres://me:sesame@127.0.0.1:port/"}: "must look like postgres://",
		{URL: guest + "?sslmode=sometimes"}:           "sslmode",
		{URL: guest, Flight: served.Flight}:           "wrong password",
		{URL: guest, Flight: "127.0.0.1"}:             "must look like grpc://",
	} {
		_, err := do(job.Job{Server: server, Inspect: &job.Inspect{WaitSeconds: 60}})
		wantError(t, err, cause)
		if strings.Contains(err.Error(), "sesame") {
			t.Errorf("the password shows in %q", err)
		}
	}
}

func TestOnlyOurDatabaseIsChangedOrDropped(t *testing.T) {
	request := builtin(t, "insert-integer", 1)
	prepared := prepare(t, postgres, request)
	_, err := do(job.Job{Server: postgres, Drop: &job.Drop{}})
	must(t, err)

	// This fails unless ours is gone.
	execute(t, postgres, "CREATE DATABASE "+job.Database)
	defer execute(t, postgres, "DROP DATABASE "+job.Database+" WITH (FORCE)")
	theirs := inDatabase(job.Database)
	execute(t, theirs, "CREATE TABLE data AS SELECT 42 AS int32")
	before := prepare(t, theirs, usersQuery("TABLE data"))

	_, err = do(job.Job{Server: postgres, Prepare: &request})
	wantError(t, err, "did not create")
	_, err = sampleAndCheck(postgres, job.Copy, prepared, job.Adapter{})
	wantError(t, err, "did not create")
	_, err = do(job.Job{Server: postgres, Drop: &job.Drop{}})
	must(t, err)
	if after := prepare(t, theirs, usersQuery("TABLE data")); after.Expected != before.Expected {
		t.Errorf("their table went from %v to %v", before.Expected, after.Expected)
	}
}

func TestARoleThatIsNoSuperuser(t *testing.T) {
	_, err := do(job.Job{Server: postgres, Drop: &job.Drop{}})
	must(t, err)
	execute(t, postgres, "CREATE ROLE modest LOGIN PASSWORD 'modest'")
	defer execute(t, postgres, "DROP ROLE modest")
	modest, request := asRole(t, "modest", "modest"), builtin(t, "insert-string", 10)
	_, err = do(job.Job{Server: modest, Prepare: &request})
	wantError(t, err, "give the role CREATEDB")

	execute(t, postgres, "ALTER ROLE modest CREATEDB")
	prepare(t, modest, builtin(t, "integer", 10))
	prepared := prepare(t, modest, request)
	if notes := fmt.Sprint(prepared.Notes); !strings.Contains(notes, "not prewarmed") || !strings.Contains(notes, "CHECKPOINT") {
		t.Errorf("the notes are %s", notes)
	}
	checkClients(t, modest, prepared, job.Adapter{})
	_, err = do(job.Job{Server: modest, Drop: &job.Drop{}})
	must(t, err)
}
