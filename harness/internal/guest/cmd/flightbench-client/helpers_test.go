package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"runtime/debug"
	"strings"

	"golang.org/x/sync/errgroup"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
	"flightbench/harness/internal/protocol"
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
func do(request protocol.Job) (protocol.Answer, error) {
	request.Version = protocol.Version
	encoded, err := json.Marshal(request)
	if err != nil {
		return protocol.Answer{}, err
	}
	// A sample turns the collector off, as its process would end with it.
	defer debug.SetGCPercent(100)
	return serve(context.Background(), bytes.NewReader(encoded))
}

func execute(t tester, server protocol.Server, statements string) {
	t.Helper()
	ctx := context.Background()
	conn, err := fixture.Target{Server: server}.Postgres(ctx)
	must(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	must(t, err)
}

func inDatabase(name string) protocol.Server {
	return protocol.Server{URL: strings.TrimSuffix(postgres.URL, "postgres") + name}
}

func asRole(t tester, name, password string) protocol.Server {
	address, err := url.Parse(postgres.URL)
	must(t, err)
	address.User = url.UserPassword(name, password)
	return protocol.Server{URL: address.String()}
}

func prepare(t tester, server protocol.Server, request protocol.Prepare) protocol.Case {
	t.Helper()
	answer, err := do(protocol.Job{Server: server, Prepare: &request})
	must(t, err)
	return *answer.Case
}

func builtin(t tester, name string, rows int64) protocol.Prepare {
	t.Helper()
	w, err := workload.Builtin(name)
	must(t, err)
	return protocol.Prepare{Workload: workload.ForClient(w, rows, 7), Rows: rows, Seed: 7}
}

// usersQuery runs on the database of the server's URL.
func usersQuery(query string) protocol.Prepare {
	return protocol.Prepare{
		Workload:    workload.ForClient(results.Workload{Name: "mine", Custom: true, Query: query}, 1, 0),
		Rows:        1,
		UsersServer: true,
	}
}

// sampleAndCheck takes one sample and judges it, as the harness does.
func sampleAndCheck(
	server protocol.Server, client string, prepared protocol.Case, adapter protocol.Adapter,
) (protocol.Sample, error) {
	described := results.Plan{Clients: experiment.Catalogue()}.Client(client)
	if reason := experiment.Unfit(described, prepared, adapter); reason != "" {
		return protocol.Sample{}, fmt.Errorf("skipped: %s", reason)
	}
	job := experiment.Measure(described, prepared, adapter)
	job.ServerCPUs, job.Sender = 3, sender
	answer, err := do(protocol.Job{Server: server, Measure: &job})
	if err != nil {
		return protocol.Sample{}, err
	}
	var after protocol.Answer
	if prepared.Insert {
		after, err = do(protocol.Job{Server: server, ReadBack: &protocol.ReadBack{Case: prepared}})
		if err != nil {
			return protocol.Sample{}, err
		}
	}
	return *answer.Sample, job.Verify(*answer.Sample, after.Inserted)
}

// checkClients samples every client that can serve the case and needs no image, and returns their names.
func checkClients(t tester, server protocol.Server, prepared protocol.Case, adapter protocol.Adapter) string {
	t.Helper()
	var served []string
	var samples errgroup.Group
	if prepared.Insert { // all clients fill the same table
		samples.SetLimit(1)
	}
	for _, client := range experiment.Catalogue() {
		if client.HasImage() || experiment.Unfit(client, prepared, adapter) != "" || prepared.Insert && !client.Inserts {
			continue
		}
		served = append(served, client.Name)
		// A small sample is mostly pauses, so the clients run at once.
		samples.Go(func() error {
			sample, err := sampleAndCheck(server, client.Name, prepared, adapter)
			if err != nil {
				return fmt.Errorf("%s: %w", client.Name, err)
			}
			least := min(sample.ConnectSeconds, sample.First.Seconds, sample.Second.Seconds, sample.CPUSeconds())
			if least <= 0 || sample.PeakMemoryBytes <= 0 {
				return fmt.Errorf("%s left a measurement out: %+v", client.Name, sample)
			}
			return nil
		})
	}
	must(t, samples.Wait())
	return strings.Join(served, " ")
}
