package report

import (
	"encoding/xml"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/perf/benchfmt"
	"pgregory.net/rapid"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

var update = flag.Bool("update", false, "rewrite the files that tests compare with")

// checkFile compares got with a file, or under -update writes it there.
func checkFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, path), got); diff != "" {
		t.Errorf("%s is out of date; go test ./harness/internal/host/report -update rewrites it (-file +now):\n%s",
			path, diff)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// inventedSeconds has flight win the reads, and lose the inserts and a single row.
func inventedSeconds(id results.CaseID, client string) float64 {
	perRow := map[string]float64{
		"flight": 10, "flight-executor": 30, "libpq": 100, "psql": 102, "pgx": 110, "copy": 80,
		"psycopg": 900, "floor": 16, "wire": 6,
	}[client]
	if strings.HasPrefix(id.Workload, "insert") {
		perRow = map[string]float64{"flight": 700, "copy": 600, "libpq": 3000, "psql": 3500, "pgx": 2500}[client]
	}
	perQuery := 0.0002
	if strings.HasPrefix(client, "flight") {
		perQuery = 0.0007
	}
	return perQuery + 1e-9*perRow*float64(id.Rows)
}

func simulate(rounds int, seed uint64, clients []string, ids ...results.CaseID) results.Run {
	var cases []results.Case
	for _, id := range ids {
		c := results.Case{Workload: id.Workload, Rows: id.Rows}
		for _, name := range clients {
			client := results.Plan{Clients: experiment.Catalogue()}.Client(name)
			if client.Inserts || !strings.HasPrefix(id.Workload, "insert") {
				c.Clients = append(c.Clients, name)
			}
		}
		cases = append(cases, c)
	}
	return resultstest.Simulation{Cases: cases, Rounds: rounds, Seconds: inventedSeconds, Noise: 0.07, Seed: seed}.Run()
}

func id(workload string, rows int64) results.CaseID {
	return results.CaseID{Workload: workload, Rows: rows}
}

func defaultRun(rounds int, seed uint64) results.Run {
	clients := []string{"flight", "flight-executor", "libpq", "psql", "pgx"}
	return simulate(rounds, seed, clients, id("integer", 100e3), id("integer", 1e6), id("integer", 10e6))
}

// spoiledRun is short, interrupted and noisy, and has a client that always fails.
func spoiledRun() results.Run {
	clients := []string{"flight", "libpq", "pgx", "floor", "wire"}
	run := simulate(3, 1, clients, id("orders", 1), id("integer", 1e6),
		id("insert-integer", 1e6), id("wide", 1e6))
	run.Samples = slices.DeleteFunc(run.Samples, func(s results.Sample) bool { return s.Workload == "wide" })
	for i := range run.Samples {
		switch s := &run.Samples[i]; {
		case s.Workload == "integer" && s.Client == "pgx":
			s.Status, s.Detail = results.OutOfMemory, "killed at 2 GiB"
		case s.Workload == "orders" && s.Client == "flight" && s.Round == 2:
			s.Status, s.Detail, s.Seconds = results.WrongAnswer, "the checksum differs", 1e-9
		case s.Workload == "integer":
			s.StealSeconds = 0.2
		}
	}
	run.Plan.Workloads = []results.Workload{
		{Name: "orders", Custom: true, Query: "SELECT *\nFROM orders WHERE id < 0 -- <none>"},
	}
	run.Observed.Cases = []results.ObservedCase{
		{CaseID: id("orders", 1), Result: &results.Size{},
			Notes:    []string{`Column "shape" is checked only by its NULLs.`},
			Settings: []results.Setting{{Name: "work_mem", Value: "256MB"}}},
		{CaseID: id("integer", 1e6), Result: &results.Size{Rows: 1e6, Bytes: 4e6},
			Notes: []string{"The table was not prewarmed."}},
	}
	run.Plan.Skipped = []results.Skip{{Client: "floor", Workload: "insert-integer", Reason: "it only reads"}}
	run.Environment.NotIsolated = []string{"Memory was not capped."}
	run.Environment.Machine.Virtualised = true
	return run
}

func writeReports(t *testing.T, run results.Run) (readFile func(name string) string) {
	t.Helper()
	dir := t.TempDir()
	if err := Write(dir, run); err != nil {
		t.Fatal(err)
	}
	return func(name string) string { return read(t, filepath.Join(dir, name)) }
}

func TestRunReports(t *testing.T) {
	checkFile(t, "testdata/default.txt", printed(t, defaultRun(10, 1), nil, Screen{}))
	checkFile(t, "testdata/default.svg", writeReports(t, defaultRun(10, 1))(verdictChartFile))
	checkFile(t, "testdata/spoiled.txt", printed(t, spoiledRun(), nil, Screen{Width: 80, Detail: true}))
	checkFile(t, "testdata/spoiled.md", writeReports(t, spoiledRun())(readmeFile))
}

// twoServers has a link that fell short, and a second server on which flight takes half the time.
func twoServers() results.Run {
	run := simulate(6, 1, []string{"flight", "libpq", "mine"}, id("integer", 1e6))
	settings := []results.Setting{{Name: "work_mem", Value: "1GB"}}
	run.Plan.Servers = []results.Server{{Name: "plain"}, {Name: "tuned", Settings: settings}}
	run.Plan.Cases[0].Network = "lan"
	link := results.Link{
		Asked:    results.LinkQuality{RoundTripSeconds: 0.0003, BitsPerSecond: 1e9},
		Measured: results.LinkQuality{RoundTripSeconds: 0.00045, BitsPerSecond: 1e9},
	}
	samples := run.Samples
	run.Samples = nil
	for _, server := range run.Plan.Servers {
		run.Observed.Servers = append(run.Observed.Servers,
			results.ObservedServer{Name: server.Name, Postgres: "17.6", Adapter: run.Environment.Adapter})
		run.Observed.Cases = append(run.Observed.Cases, results.ObservedCase{
			CaseID: run.Plan.Cases[0].On(server.Name), Result: &results.Size{Rows: 1e6, Bytes: 4e6},
			Settings: server.Settings, Link: &link,
		})
		for _, sample := range samples {
			sample.Server, sample.Network, sample.WireBytes = server.Name, "lan", 8e6
			if server.Name == "tuned" && sample.Client == "flight" {
				sample.Seconds /= 2
			}
			run.Samples = append(run.Samples, sample)
		}
	}
	return run
}

func TestSeveralServers(t *testing.T) {
	checkFile(t, "testdata/servers.md", writeReports(t, twoServers())(readmeFile))
	s := summarise(twoServers())
	ratio := s.Servers[1]
	if ratio.Client != "flight" || ratio.Server != "tuned" || ratio.Over != "plain" || ratio.Median != 2 {
		t.Errorf("got %+v", ratio)
	}
	// The client that nobody described is the fastest, but it is not a standard client.
	if fastest := s.Cases[0].Fastest["second"]; fastest != "libpq" {
		t.Errorf("the fastest standard client is %s", fastest)
	}
}

func TestSummaryOfAVerdict(t *testing.T) {
	run := func(seed uint64) results.Run {
		return simulate(6, seed, []string{"flight", "libpq"}, id("integer", 1e6))
	}
	dir, after := t.TempDir(), verdict.FromRun("after", slowed(run(2), "flight"))
	v := verdict.Judge(verdict.FromRun("before", run(1)), after, verdict.DefaultTolerance)
	if err := WriteVerdict(dir, v, after.Run); err != nil {
		t.Fatal(err)
	}
	checkFile(t, "testdata/summary.json", read(t, filepath.Join(dir, summaryFile)))
	checkFile(t, "testdata/verdict.md", read(t, filepath.Join(dir, verdictFile)))
}

func TestTwoWorkloadsNeverShareABenchmarkName(t *testing.T) {
	names := rapid.StringOf(rapid.SampledFrom([]rune("a_ /%20\u00a0")))
	rapid.Check(t, func(t *rapid.T) {
		if a, b := names.Draw(t, "a"), names.Draw(t, "b"); a != b && namePart(a) == namePart(b) {
			t.Fatalf("both are %q", namePart(a))
		}
	})
}

// Allocations stand in for time, which no test can measure: work that grows too fast allocates as it goes.
func TestReportsGrowNoFasterThanTheirInput(t *testing.T) {
	allocated := func(rounds int) float64 {
		run := defaultRun(rounds, 1)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		writeReports(t, run)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if growth := allocated(500) / allocated(50); growth > 15 {
		t.Errorf("ten times the samples take %.0f times the allocations", growth)
	}
}

func TestTheWebPageHasADotForEachTime(t *testing.T) {
	run := spoiledRun()
	if dots := strings.Count(writeReports(t, run)(pageFile), ", round "); dots != 2*len(run.Samples) {
		t.Errorf("%d dots for %d samples", dots, len(run.Samples))
	}
}

func TestBenchstatReadsEveryGoodSample(t *testing.T) {
	run := simulate(1, 1, []string{"flight", "libpq"}, id("my own/query", 1e6))
	run.Samples[0].FirstSeconds, run.Samples[0].Seconds = 0.5, 0.25
	run.Samples[1].Status = results.Crashed
	var got []string
	for reader := benchfmt.NewReader(strings.NewReader(benchmarkLines(run)), benchFile); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(reader.Result())
		}
		seconds, _ := result.Value("sec/op")
		got = append(got, fmt.Sprintf("%s %.3g", result.Name, seconds))
	}
	want := []string{
		"Query/workload=my%20own%2Fquery/rows=1M/query=first/client=flight 0.5",
		"Query/workload=my%20own%2Fquery/rows=1M/query=second/client=flight 0.25",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func slowed(run results.Run, client string) results.Run {
	for i := range run.Samples {
		if s := &run.Samples[i]; s.Client == client && s.Rows == 1e6 {
			s.Seconds *= 3
		}
	}
	return run
}

func TestNamesStayText(t *testing.T) {
	for text, want := range map[string]string{
		"a|b <i>*x*</i>":   `a\|b \<i\>\*x\*\</i\>`,
		"[x](y) `z` &amp;": "\\[x\\](y) \\`z\\` \\&amp;",
		"_a_ max_wal_size": `\_a\_ max_wal_size`,
		"1. two\nlines":    `1\. two lines`,
		"- \x1b[0m":        `\-  \[0m`,
		"0.5 of it":        "0.5 of it",
	} {
		if got := escapeLine(text); got != want {
			t.Errorf("escapeLine(%q) = %q, want %q", text, got, want)
		}
	}

	run := func(name string) results.Run { return simulate(1, 1, []string{"flight", name}, id(name, 1)) }
	hostile := run("<script>")
	hostile.Label = "</title><script>"
	if strings.Contains(newAccount(hostile, nil).webPage(), "<script>") {
		t.Error("a name became an HTML element")
	}
	lines := strings.Count(newAccount(run("plain"), nil).readme().markdown(), "\n")
	rapid.Check(t, func(t *rapid.T) {
		page := newAccount(run("x"+rapid.String().Draw(t, "name")), nil).readme()
		if strings.Count(page.markdown(), "\n") != lines {
			t.Fatalf("the name changed the page's lines:\n%s", page.markdown())
		}
		for _, b := range page {
			if chart, ok := b.(picture); ok {
				if err := xml.Unmarshal([]byte(chart.svg()), new(struct{})); err != nil {
					t.Fatalf("%s is not XML: %v", chart.file, err)
				}
			}
		}
	})
}

func TestDigits(t *testing.T) {
	for x, want := range map[float64]string{
		0.000123456: "0.000123", 1: "1.00", 9.996: "10.0", 99.94: "99.9", 12345.6: "12346",
	} {
		if got := digits(x); got != want {
			t.Errorf("digits(%v) = %s, want %s", x, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(1e-6, 1e6).Draw(t, "x")
		if shown, err := strconv.ParseFloat(digits(x), 64); err != nil || shown < 0.995*x || shown > 1.005*x {
			t.Fatalf("digits(%v) = %s", x, digits(x))
		}
	})
}

func TestALoadTestAtAFixedRate(t *testing.T) {
	var cases []results.Case
	for _, connections := range []int{32, 1, 8} {
		c := results.Case{Workload: "lookup", Rows: 1e6, Clients: []string{"flight", "pgx"}}
		c.Connections, c.Rate = connections, 9000
		cases = append(cases, c)
	}
	run := resultstest.Simulation{Cases: cases, Rounds: 6, Seconds: inventedSeconds, Noise: 0.07}.Run()
	for i := range run.Samples {
		s := &run.Samples[i]
		latency := s.Seconds * float64(s.Connections+4) / 1000
		s.QueriesPerSecond = min(float64(s.Connections)/latency, 9000)
		s.P50Seconds, s.P95Seconds, s.P99Seconds = latency, 2*latency, 5*latency
	}
	report := writeReports(t, run)
	checkFile(t, "testdata/load.md", loadTests(summary.Cases(run)).markdown())
	checkFile(t, "testdata/load.svg", report(loadFile))
	wantAll(t, report(readmeFile), "(load.svg)", "Rate not reached: pgx", "Median latency (ms)")
	wantAll(t, report(benchFile), "/connections=8/rate=9000/query=latency/client=pgx")
}
