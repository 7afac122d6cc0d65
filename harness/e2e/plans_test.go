//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
)

func example(name string) string {
	return must(filepath.Abs(filepath.Join(checkout, "examples", name)))
}

func TestTheExamplePlans(t *testing.T) {
	for plan, want := range map[string][]string{
		"page-scan.toml": {"arrow_flight_sql.page_scan | the default on stock; off on no-page-scan"},
		"versions.toml":  {"work_mem | 64MB |", "PostgreSQL of pg17 | 17.", "PostgreSQL of pg15 | 15."},
	} {
		u := newUser(t)
		if output := u.succeeds("bench", "-plan="+example("plans/"+plan), "-dryrun"); !strings.Contains(output, "2 servers") || len(must(os.ReadDir(u.dir))) > 0 {
			t.Errorf("the dry run left files, or said:\n%s", output)
		}
		u.succeeds("bench", "-plan="+example("plans/"+plan), "-workloads=integer:1K", "-clients=flight", "-rounds=1", "-out=run")
		u.finished("run")
		u.reportHas("run", append(want, "## Between servers")...)
		var summary struct {
			ServerRatios []struct{ Median float64 } `json:"server_ratios"`
		}
		if check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(u.dir, "run/summary.json"))), &summary)); len(summary.ServerRatios) == 0 || summary.ServerRatios[0].Median <= 0 {
			t.Errorf("%s: %+v", plan, summary)
		}
	}
}

func (u *user) reportHas(dir string, wanted ...string) {
	u.t.Helper()
	report := string(must(os.ReadFile(filepath.Join(u.dir, dir, "README.md"))))
	for _, want := range wanted {
		if !strings.Contains(report, want) {
			u.t.Errorf("want %q in:\n%s", want, report)
		}
	}
}

func (u *user) write(files map[string]string) {
	for name, content := range files {
		check(u.t, build.Write(u.dir, []build.File{{Name: name, Content: []byte(content)}}))
	}
}

func inBothRuntimes(t *testing.T, test func(t *testing.T, args ...string)) {
	t.Run("docker", func(t *testing.T) { test(t, flavoured("-runtime=docker")...) })
	t.Run("local", func(t *testing.T) { test(t, "-runtime=local") })
}

func TestTheRecordSaysWhatHappened(t *testing.T) {
	inBothRuntimes(t, func(t *testing.T, args ...string) {
		u := newUser(t)
		u.write(map[string]string{
			"shop/orders.csv": "id,note\n1,\"a, b\"\n2,\n3,c\n",
			"shop/prepare.sql": "CREATE TABLE orders (id int, note text);\n\\copy orders FROM 'orders.csv' CSV HEADER\n" +
				`ALTER DATABASE :"DBNAME" SET max_parallel_workers_per_gather = 4;`,
			"shop/queries/all.sql":  "SELECT *, 1 / (current_setting('work_mem') = '7MB')::int FROM orders",
			"shop/queries/none.sql": "SELECT * FROM orders WHERE id < 0",
			"evens/query.sql":       "SELECT n FROM generate_series(1, :rows) n WHERE n % 2 = 0",
		})
		u.succeeds(append(tiny("-workloads=./shop,./evens", "-clients=flight", "-set=work_mem=7MB"), args...)...)
		u.reportHas("run", "## shop/all\n", "The result has 3 rows", "Empty result", "## evens, :rows = 1K", "The result has 500 rows", "generate_series(1, :rows)",
			"work_mem | 7MB |", "max_parallel_workers_per_gather | 4 in shop/all, shop/none; 0 in evens 1K")
		check(t, os.RemoveAll(filepath.Join(u.dir, "shop")))
		u.succeeds(append([]string{"reproduce", "-from=run", "-out=again"}, args...)...)
		sizes := func(run results.Run) (all []string) {
			for _, sample := range run.Samples {
				all = append(all, fmt.Sprint(sample.Case(), ": ", sample.ResultRows))
			}
			return all
		}
		if first, again := sizes(u.finished("run")), sizes(u.finished("again")); !slices.Equal(first, again) || len(first) != 3 {
			t.Errorf("measured %q, then %q", first, again)
		}
	})
}

func TestNetworksAndTLS(t *testing.T) {
	inBothRuntimes(t, func(t *testing.T, args ...string) {
		u := newUser(t)
		u.succeeds(append(tiny("-clients=flight,libpq,pgx", "-network=20ms/50Mbit", "-tls=on"), args...)...)
		run := u.finished("run")
		for _, sample := range run.Samples {
			if sample.Encryption != results.Encrypted || sample.Seconds < 0.019 || sample.WireBytes < 2*sample.ResultBytes || !sample.TLS {
				t.Errorf("got %+v", sample)
			}
		}
		if link := run.Observed.Cases[0].Link; link.Measured.RoundTripSeconds < 0.019 || link.Measured.BitsPerSecond <= 0 {
			t.Errorf("got %+v", link)
		}
		u.succeeds(append(tiny("-clients=libpq,pgx", "-network=unix", "-out=unix"), args...)...)
		u.finished("unix")
	})
}

func TestOptionsInTheAddressReachFlight(t *testing.T) {
	port, flight := freePort(), "grpc://127.0.0.1:"+freePort()
	server := startServer(t, must(builder.Server(t.Context())), docker.HostNetwork, []string{"POSTGRES_PASSWORD=secret"},
		"-p", port, "-c", "listen_addresses=127.0.0.1", "-c", "arrow_flight_sql.uri="+flight)
	u := newUser(t, "PGPASSWORD=secret")
	u.write(map[string]string{"mine/query.sql": "SELECT current_setting('work_mem'), current_setting('search_path'), current_setting('jit')"})
	args := flavoured(tiny("-workloads=./mine", "-set=jit=off", "-flight="+flight,
		"-server=postgres://postgres@127.0.0.1:"+port+"/postgres?options=-c%20work_mem%3D9MB%20-c%20search_path%3Da,b")...)
	u.succeeds(args...)
	u.finished("run")
	u.reportHas("run", "work_mem | 9MB |", "jit | off |")
	dockerCLI(t, "pause", server.ID)
	u.fails("log in to PostgreSQL", append(args, "-out=paused")...)
}

func TestAServerThatIsPausedOrKilledIsNamed(t *testing.T) {
	u := newUser(t)
	cmd, output := u.prepare(flavoured("bench", "-sizes=1K", "-rounds=7", "-clients=pgx", "-timeout=4s", "-out=run")...)
	check(t, cmd.Start())
	var run results.Run
	for i, verb := range []string{"pause", "kill"} {
		eventually(t, "a good sample on a new server", func() bool {
			run, _ = results.Open(filepath.Join(u.dir, "run")) // it may not be there yet
			failures := slices.DeleteFunc(slices.Clone(run.Samples), func(s results.Sample) bool { return s.Status == results.OK })
			return len(run.Samples) > 0 && len(failures) == i && run.Samples[len(run.Samples)-1].Status == results.OK
		})
		dockerCLI(t, verb, dockerCLI(t, "ps", "--quiet", "--filter=label=flightbench=server", "--filter=label=flightbench.run="+run.ID))
	}
	if err := cmd.Wait(); err == nil || !strings.Contains(output.String(), "timed-out: the server does not answer") || !strings.Contains(output.String(), "crashed: the server stopped") {
		t.Errorf("got %v\n%s", err, output)
	}
	nothingLeft(t, run.ID)
}

// firstRelease is the commit of 1.0.0, whose runs have format 1 and whose clients speak protocol 1.
const firstRelease = "1bb5534"

func TestABundleOfTheFirstReleaseReproduces(t *testing.T) {
	sources := t.TempDir()
	archive := filepath.Join(sources, "sources.tar")
	need(t, "the history of a git checkout", build.Run(exec.Command("git", "-C", checkout, "archive", "--output="+archive, firstRelease)) == nil)
	check(t, build.Run(exec.Command("tar", "-xf", archive, "-C", sources)))
	(&user{t, "go", sources, nil}).succeeds("build", "-trimpath", "-buildvcs=false", "-o", "old", "./cmd/flightbench")
	sender := newUser(t)
	sender.command = filepath.Join(sources, "old")
	// On a base that has all its packages already, it downloads none.
	base := "-base=" + must(builder.Toolchain(t.Context())).ID
	sender.succeeds(append(flavoured("bench", "-workloads=integer:1K,insert-integer:10", "-clients=flight,flight-executor,libpq,wire", "-rounds=1", "-out=run"), base)...)
	sent := sender.finished("run")
	bundle := strings.TrimSpace(sender.succeeds("bundle", "run"))
	t.Cleanup(func() { forgetBundled(t, sent) })

	receiver := newUser(t, "PATH="+t.TempDir()) // no go
	receiver.succeeds("reproduce", "-from="+bundle, "-out=run")
	got := receiver.finished("run")
	if sent.Format != 1 || got.Environment.Protocol != 1 || !got.Environment.Images[1].Same(sent.Environment.Images[1]) || len(got.Samples) != len(sent.Samples) {
		t.Errorf("format %d became %+v", sent.Format, got.Record)
	}

	// Its runs resume, too.
	path := filepath.Join(sender.dir, "run/samples.csv")
	lines := strings.SplitAfter(string(must(os.ReadFile(path))), "\n")
	check(t, os.WriteFile(path, []byte(strings.Join(lines[:len(lines)-2], "")), 0o644))
	sender.command = command
	sender.succeeds("bench", "-resume=run")
	sender.finished("run")
}
