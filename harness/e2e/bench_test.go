//go:build e2e

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/local"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// tiny is the quickest run that uses both protocols.
func tiny(more ...string) []string {
	return append([]string{"bench", "-sizes=1K", "-rounds=1", "-clients=flight,libpq", "-out=run"}, more...)
}

func TestEveryClientAndTheRecord(t *testing.T) {
	u := newUser(t)
	output := u.succeeds(flavoured("bench", "-workloads=integer:100K,insert-string:10", "-rounds=1", "-servermemory=1G", "-clientmemory=512M", "-out=run")...)
	run := u.finished("run")
	if len(run.Plan.Cases[0].Clients) < 9 || !strings.Contains(output, "flight-executor") {
		t.Errorf("clients: %v\n%s", run.Plan.Cases[0].Clients, output)
	}
	for _, sample := range run.Samples {
		if sample.ServerCPUSeconds <= 0 || sample.ServerPeakBytes <= 0 || sample.ClientPeakBytes <= 0 || sample.WallSeconds <= 0 {
			t.Errorf("a reading is missing: %+v", sample)
		}
	}
	env := run.Environment
	if env.ServerResources != run.Plan.ServerResources || env.ClientResources != run.Plan.ClientResources || env.ServerResources.MemoryBytes != 1<<30 {
		t.Errorf("limits in force: %+v, %+v", env.ServerResources, env.ClientResources)
	}
	if env.Adapter.Name != results.BuiltinAdapter || env.Machine.Kernel == "" || len(env.Images[0].Packages) == 0 || len(env.Build.Modules) == 0 || len(env.Postgres.Settings) == 0 {
		t.Errorf("environment: %+v", env)
	}
	if record := string(must(os.ReadFile(filepath.Join(u.dir, "run/run.json")))); strings.Contains(record, `"`+must(os.Hostname())+`"`) || strings.Contains(record, u.dir) {
		t.Error("run.json names this machine")
	}

	u.fails("never overwrites", tiny()...)
	check(t, os.Remove(filepath.Join(u.dir, "run/README.md")))
	u.env = []string{"DOCKER_HOST=unix://" + filepath.Join(u.dir, "none")}
	u.succeeds("report", "run")
	must(os.Stat(filepath.Join(u.dir, "run/README.md")))
}

func TestReproducePublished(t *testing.T) {
	u := newUser(t)
	output := u.succeeds(flavoured("reproduce", "-sizes=100K", "-rounds=1", "-out=run")...)
	if run := u.finished("run"); strings.Join(run.Plan.Cases[0].Clients, " ") != "flight libpq psql" || !strings.Contains(strings.ToLower(output), "compared with") {
		t.Errorf("clients %v\n%s", run.Plan.Clients, output)
	}
}

func TestAFinishedRunIsProlonged(t *testing.T) {
	u := newUser(t)
	u.succeeds(flavoured("bench", "-sizes=1,2", "-rounds=1", "-clients=flight", "-out=run")...)
	must(bench.Prolong(t.Context(), filepath.Join(u.dir, "run"), []results.CaseID{{Workload: "integer", Rows: 2}}, bench.Options{Log: t.Output()}))
	if samples := u.finished("run").Samples; len(samples) != 3 || samples[2].Rows != 2 || samples[2].Round != 2 {
		t.Errorf("got %+v", samples)
	}
	u.reportHas("run", "Rounds were added where a verdict was still open: 1 in integer 2.")
}

// forgetBundled removes the names under which a run's images travel.
func forgetBundled(t *testing.T, run results.Run) {
	for name := range strings.FieldsSeq(dockerCLI(t, "images", "--format={{.Repository}}:{{.Tag}}", "flightbench/bundle")) {
		for _, image := range run.Environment.Images {
			if strings.HasSuffix(name, image.ID[7:19]) {
				dockerCLI(t, "rmi", name)
			}
		}
	}
}

func TestBundleNeedsNoBuild(t *testing.T) {
	sender := newUser(t)
	sender.write(map[string]string{"mine/query.sql": "TABLE t;\r\n", "mine/prepare.sql": "CREATE TABLE t (n int);\n\\copy t FROM n.csv", "mine/n.csv": "1\n2\n"})
	sender.succeeds(flavoured(tiny("-workloads=./mine")...)...)
	sent := sender.finished("run")
	bundle := strings.TrimSpace(sender.succeeds("bundle", "run"))
	sender.fails("exists already", "bundle", "run")
	forgetBundled(t, sent)
	t.Cleanup(func() { forgetBundled(t, sent) })

	receiver := newUser(t, "PATH="+t.TempDir()) // no go
	receiver.succeeds("reproduce", "-from="+bundle, "-out=run")
	got := receiver.finished("run")
	if got.Environment.Images[0].ID != sent.Environment.Images[0].ID || got.Plan.Seeds != sent.Plan.Seeds || got.Plan.Cases[0].ID().String() != "mine" ||
		got.Samples[0].ResultRows != 2 || got.Environment.Adapter != sent.Environment.Adapter || got.Environment.Adapter.Source == "" {
		t.Errorf("got %+v", got.Plan)
	}
	withoutEngine(t).fails("add -runtime=local if you trust them", "reproduce", "-from="+filepath.Join(sender.dir, "run"))
	check(t, os.Truncate(bundle, 1<<20))
	receiver.fails("cut short", "reproduce", "-from="+bundle)
}

func TestAUsersImage(t *testing.T) {
	server := must(builder.Server(t.Context()))
	// Like the official image, this one starts as root.
	image := must(derive(t, "FROM "+server.ID+"\nUSER root"))
	u := newUser(t)
	u.succeeds(flavoured(tiny("-image=" + image.Name)...)...)
	if run := u.finished("run"); run.Environment.Images[0].ID != image.ID {
		t.Errorf("measured %s", run.Environment.Images[0].Name)
	}
}

func TestAnImageWithoutTheLibraryShowsItsLog(t *testing.T) {
	image := must(derive(t, "FROM "+must(builder.Server(t.Context())).ID+"\nUSER root\nRUN rm /usr/lib/postgresql/*/lib/arrow_flight_sql.so"))
	u := newUser(t)
	u.fails(`could not access file "arrow_flight_sql"`, flavoured(tiny("-image="+image.Name)...)...)
	if left := must(os.ReadDir(u.dir)); len(left) > 0 {
		t.Errorf("a run with no sample left %v", left)
	}
}

func TestARunningServer(t *testing.T) {
	const password = "p@ss w0rd"
	port, flight := freePort(), "grpc://127.0.0.1:"+freePort()
	server := startServer(t, must(builder.Server(t.Context())), docker.HostNetwork, []string{"POSTGRES_PASSWORD=" + password},
		"-p", port, "-c", "listen_addresses=127.0.0.1", "-c", "arrow_flight_sql.uri="+flight)
	sql := func(query string) string { return dockerCLI(t, "exec", server.ID, "psql", "-p", port, "-Atc", query) }
	args := flavoured(tiny("-server=postgres://postgres@127.0.0.1:"+port+"/postgres", "-flight="+flight)...)

	newUser(t, "PGPASSWORD=wrong").fails("password authentication failed", args...)
	doctor := []string{"doctor", "-server=postgres://postgres@127.0.0.1:" + port + "/postgres", "-flight=" + flight}
	newUser(t, "PGPASSWORD=wrong").fails(`log in to Flight SQL: "FATAL: password authentication failed`, doctor...)
	u := newUser(t, "PGPASSWORD="+password)
	u.succeeds(doctor...)
	output := u.succeeds(args...)
	u.finished("run")
	for _, file := range append(must(build.Read(os.DirFS(u.dir), "run")), build.File{Name: "output", Content: []byte(output)}) {
		if strings.Contains(string(file.Content), "w0rd") {
			t.Errorf("the password is in %s", file.Name)
		}
	}

	sql("CREATE DATABASE " + protocol.Database) // fails if the run left its own
	dockerCLI(t, "exec", server.ID, "psql", "-p", port, "-d", protocol.Database, "-c", "CREATE TABLE data AS SELECT 'precious' AS x")
	newUser(t, "PGPASSWORD="+password).fails(protocol.Database, args...)
	if got := dockerCLI(t, "exec", server.ID, "psql", "-p", port, "-d", protocol.Database, "-Atc", "TABLE data"); got != "precious" {
		t.Errorf("someone else's table now holds %q", got)
	}
}

// withoutEngine is a user on a machine that has no engine: in a namespace of its own, /run is empty.
func withoutEngine(t *testing.T, env ...string) *user {
	need(t, "root, to hide the engine", os.Geteuid() == 0 && build.Installed("unshare"))
	u := newUser(t, append(env, "DOCKER_HOST=", "DOCKER_CONTEXT=default", "XDG_RUNTIME_DIR=")...)
	u.command = filepath.Join(t.TempDir(), "hidden")
	script := "#!/bin/sh\nexec unshare --mount sh -c 'mount -t tmpfs none /run && exec \"$@\"' - '" + command + "' \"$@\"\n"
	check(t, os.WriteFile(u.command, []byte(script), 0o755))
	return u
}

func TestFallsBackToTheLocalRuntime(t *testing.T) {
	_, err := local.New(t.Context(), 0, protocol.Server{}, io.Discard)
	need(t, "PostgreSQL and a compiler on a Linux host", err == nil && runtime.GOOS == "linux")
	scratch := must(os.MkdirTemp("", "with space, comma"))
	defer os.RemoveAll(scratch)
	check(t, os.Chmod(scratch, 0o755))
	newUser(t, "DOCKER_HOST=unix://"+filepath.Join(scratch, "none")).fails("correct DOCKER_HOST", tiny()...)
	u := withoutEngine(t, "TMPDIR="+scratch, "PGOPTIONS=-c nonsense=1")
	output := u.succeeds("bench", "-sizes=1K", "-rounds=1", "-out=run")
	run := u.finished("run")
	if !strings.Contains(output, "Running without Docker") || run.Plan.Runtime != results.RuntimeLocal || len(run.Samples) < 9 {
		t.Errorf("target %+v\n%s", run.Plan.Runtime, output)
	}
	if env := run.Environment; env.ServerResources.CPUs != run.Plan.ServerResources.CPUs || len(env.NotIsolated) == 0 {
		t.Errorf("environment: %+v", env)
	}
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestDoctor(t *testing.T) {
	if output := newUser(t).succeeds("doctor"); !strings.Contains(output, "Docker "+engine.Info.Version) {
		t.Error(output)
	}
	u := newUser(t, "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none"), "PATH="+t.TempDir())
	u.fails("start Docker", "doctor")
}
