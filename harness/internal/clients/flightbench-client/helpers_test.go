package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"flightbench/harness/internal/clients/connect"
	"flightbench/harness/internal/job"
	"flightbench/harness/internal/workload"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, arguments ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t tester, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

// do sends a job as the harness does.
func do(request job.Job) (job.Answer, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return job.Answer{}, err
	}
	return serve(context.Background(), bytes.NewReader(encoded))
}

func execute(t tester, server job.Server, statements string) {
	t.Helper()
	ctx := context.Background()
	conn, err := connect.Target{Server: server}.Postgres(ctx)
	must(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	must(t, err)
}

func inDatabase(name string) job.Server {
	return job.Server{URL: strings.TrimSuffix(postgres.URL, "postgres") + name}
}

func asRole(t tester, name, password string) job.Server {
	address, err := url.Parse(postgres.URL)
	must(t, err)
	address.User = url.UserPassword(name, password)
	return job.Server{URL: address.String()}
}

func prepare(t tester, server job.Server, request job.Prepare) job.Case {
	t.Helper()
	answer, err := do(job.Job{Server: server, Prepare: &request})
	must(t, err)
	return *answer.Case
}

func builtin(t tester, name string, rows int64) job.Prepare {
	t.Helper()
	w, err := workload.Load(name)
	must(t, err)
	return job.Prepare{Workload: w, Rows: rows, Seed: 7}
}

// usersQuery runs on the database of the server's URL.
func usersQuery(query string) job.Prepare {
	return job.Prepare{Workload: workload.Workload{Name: "mine", Own: true, Query: query}, Rows: 1, UsersServer: true}
}

// sampleAndCheck takes one sample and judges it, as the harness does.
func sampleAndCheck(server job.Server, client string, prepared job.Case, adapter job.Adapter) (job.Sample, error) {
	answer, err := do(job.Job{Server: server,
		Measure: &job.Measure{Client: client, Case: prepared, Adapter: adapter, ServerCPUs: 3, Sender: sender}})
	if err != nil {
		return job.Sample{}, err
	}
	var after job.Answer
	if prepared.Insert {
		if after, err = do(job.Job{Server: server, ReadBack: &job.ReadBack{Case: prepared}}); err != nil {
			return job.Sample{}, err
		}
	}
	return *answer.Sample, prepared.Check(client, *answer.Sample, after.Inserted)
}

// checkClients samples every client that can serve the case, and returns their names.
func checkClients(t tester, server job.Server, prepared job.Case, adapter job.Adapter) string {
	t.Helper()
	var served []string
	for _, client := range job.Clients() {
		if client.SkipReason(prepared, adapter) != "" {
			continue
		}
		sample, err := sampleAndCheck(server, client.Name, prepared, adapter)
		if err != nil {
			t.Fatalf("%s: %v", client.Name, err)
		}
		if min(sample.ConnectSeconds, sample.First.Seconds, sample.Second.Seconds, sample.CPUSeconds()) <= 0 ||
			sample.PeakMemoryBytes <= 0 {
			t.Fatalf("%s left a measurement out: %+v", client.Name, sample)
		}
		served = append(served, client.Name)
	}
	return strings.Join(served, " ")
}
