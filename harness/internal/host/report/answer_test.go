package report

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
	"flightbench/harness/internal/host/verdict"
)

func printed(t *testing.T, run results.Run, stored *verdict.Verdict, screen Screen) string {
	t.Helper()
	var text strings.Builder
	if err := Print(&text, run, stored, screen); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// wantAll ignores where lines break and how wide columns are.
func wantAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("want %q in:\n%.2500s", want, text)
		}
	}
}

func wantOneScreen(t *testing.T, text string) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(text), "\n")
	tooWide := func(line string) bool { return utf8.RuneCountInString(line) > 80 }
	if len(lines) >= 30 || slices.ContainsFunc(lines, tooWide) {
		t.Errorf("%d lines, which do not fit under 30 lines of 80 columns:\n%s", len(lines), text)
	}
}

func TestTheAnswerIsAboutWhicheverClientsRan(t *testing.T) {
	wide := func(rounds int, rows int64, clients string) results.Run {
		return simulate(rounds, 1, strings.Fields(clients), id("wide", rows))
	}
	custom := wide(10, 1e6, "pgx libpq")
	custom.Plan.Clients[0] = results.Client{Name: "pgx", Class: results.UnknownClass}
	for want, run := range map[string]results.Run{
		"copy was faster than libpq in both":   wide(10, 1e6, "copy libpq"),
		"flight-executor was faster":           wide(10, 1e6, "flight-executor libpq"),
		"pgx was slower":                       custom,
		"it takes -rounds=6 to tell":           wide(3, 1e6, "flight libpq"),
		"try -rounds=12":                       wide(6, 1, "psql libpq"),
		"there are times but no speed-ups":     wide(10, 1e6, "libpq floor"),
		"flight was slower than libpq in both": wide(10, 1, "flight libpq"),
	} {
		wantAll(t, printed(t, run, nil, Screen{}), want)
	}
}

func TestADefaultRunShowsApachesTableInEveryForm(t *testing.T) {
	run := defaultRun(10, 1)
	a := newAccount(run, nil)
	short := a.opening(false)
	wantAll(t, short.plain(Screen{}), "instead of Apache's", "10M 0.653 1.154 1.128 0.196", "On a reused connection")
	for _, screen := range []Screen{{Width: 80}, {Width: 120}, {Width: 60, Detail: true}} {
		text := printed(t, run, nil, screen)
		if !strings.HasSuffix(text, short.plain(screen)) || strings.Contains(text, "Server CPU") && !screen.Detail {
			t.Errorf("%+v:\n%s", screen, text)
		}
	}
	opening := append(short, verdictChart(*a.verdict)...)
	if _, rest, _ := strings.Cut(a.readme().markdown(), "\n\n"); !strings.HasPrefix(rest, opening.markdown()) {
		t.Errorf("README.md opens with: %.200s", rest)
	}
	if _, rest, _ := strings.Cut(a.webPage(), "</h1>\n\n"); !strings.HasPrefix(rest, opening.render(block.html)) {
		t.Errorf("report.html opens with: %.200s", rest)
	}
}

func TestAColdCacheHasNoFigureForAReusedConnection(t *testing.T) {
	cold := results.Case{Workload: "integer", Rows: 1e6, Clients: []string{"flight", "libpq"}}
	cold.Cache = results.ColdCache
	run := resultstest.Simulation{Cases: []results.Case{cold}, Rounds: 6, Seconds: inventedSeconds}.Run()
	v := verdict.Judge(verdict.FromRun("A", run), verdict.FromRun("B", run), verdict.DefaultTolerance)
	if text := printed(t, run, &v, Screen{}); strings.Contains(text, "reused") {
		t.Errorf("the second query ran on a warm cache, yet the answer is:\n%s", text)
	}
}

func TestASkippedClientIsNotDescribedAsIfItHadRun(t *testing.T) {
	run := simulate(6, 1, []string{"flight", "libpq"}, id("wide", 1e6))
	run.Plan.Clients = experiment.Catalogue()
	page := newAccount(run, nil).readme().markdown()
	for _, absent := range []string{"psql", "baseline", "Python"} {
		if strings.Contains(page, absent) {
			t.Errorf("the report speaks of %s", absent)
		}
	}
}

func TestEveryAnswerFitsOneScreen(t *testing.T) {
	for _, run := range []results.Run{defaultRun(10, 1), spoiledRun(), twoServers(), secondMachine(t)} {
		wantOneScreen(t, printed(t, run, nil, Screen{}))
	}
	names := []string{"apache-0.1.0", "apache-0.2.0", "reference", "reference-1.0", "reference-1.1", "second-machine"}
	for _, reference := range names {
		for _, measured := range names {
			var text strings.Builder
			v := verdict.Judge(load(t, reference), load(t, measured), verdict.DefaultTolerance)
			if err := PrintVerdict(&text, v, Screen{}); err != nil {
				t.Fatal(err)
			}
			wantOneScreen(t, text.String())
		}
	}
}

func TestAShortAnswerHidesNoFailureAndCountsTheLosses(t *testing.T) {
	run := secondMachine(t)
	for i, sample := range run.Samples {
		if sample.Workload == "insert-string" && sample.Client == "flight" {
			run.Samples[i].Status = results.Crashed
		}
	}
	wantAll(t, printed(t, run, nil, Screen{}), "crashed 598 copy", "and slower in 9", "-detail has all")
}

func TestAVerdictNamesItsCauseAndItsDirection(t *testing.T) {
	isFirst10M := func(s *results.Sample) bool {
		return s.Client == "flight" && s.Case() == id("integer", 10e6)
	}
	for _, test := range []struct {
		edit func(*results.Sample)
		want []string
	}{
		{func(*results.Sample) {}, []string{"Reproduced: B against A. Every speed-up is within 25%."}},
		{func(s *results.Sample) { s.FirstSeconds *= 100 }, []string{
			"Not reproduced", "flight now loses to libpq at integer 10M, new connection (7.20× to 0.0720×)", "-99%",
		}},
		{func(s *results.Sample) { s.FirstSeconds *= 3 }, []string{
			"Same conclusions, different figures", "is lower in 1 of", "(7.20× to 2.40×)", "is a failure", "-67%",
		}},
		{func(s *results.Sample) { s.FirstSeconds /= 3 }, []string{"is higher in 1 of", "+200%"}},
		{func(s *results.Sample) { s.Status = results.WrongAnswer }, []string{
			"Not reproduced", "Wrong answers came from flight at integer 10M.",
		}},
		{func(s *results.Sample) { s.Status = results.Crashed }, []string{"Inconclusive", "no good sample at integer 10M"}},
		{func(s *results.Sample) { s.FirstSeconds *= float64(1 + s.Round%2) }, []string{"Inconclusive", "-rounds=20"}},
	} {
		edited := secondMachine(t)
		for i := range edited.Samples {
			if isFirst10M(&edited.Samples[i]) {
				test.edit(&edited.Samples[i])
			}
		}
		v := verdict.Judge(verdict.FromRun("A", secondMachine(t)), verdict.FromRun("B", edited), verdict.DefaultTolerance)
		text := verdictAnswer(v, "").plain(Screen{Width: 80})
		wantAll(t, text, test.want...)
		wantOneScreen(t, text)
	}
}

func TestTheFirstSentenceNamesAnotherAdapter(t *testing.T) {
	for want, adapter := range map[string]results.Adapter{
		"with another build of the adapter.":                {Name: results.BuiltinAdapter, Version: "2.0.0"},
		"with Apache's adapter instead of flightbench's.":   {Name: "apache"},
		"with an adapter that is not known to be the same.": {Name: results.UnknownAdapter},
	} {
		other := defaultRun(10, 1)
		other.Environment.Adapter = adapter
		v := verdict.Judge(verdict.FromRun("A", defaultRun(10, 1)), verdict.FromRun("B", other), verdict.DefaultTolerance)
		wantAll(t, conclusion(v), "Reproduced: B against A, "+want)
	}
}

func TestAPartialRerunSaysWhatItLeftOut(t *testing.T) {
	part := simulate(10, 1, []string{"libpq", "psql"}, id("integer", 1e6))
	v := verdict.Judge(load(t, verdict.DefaultReference), verdict.FromRun("B", part), verdict.DefaultTolerance)
	wantAll(t, conclusion(v), "This covers 1 of the reference's 3 cases, and leaves out flight.")
}

func TestTheAnswerSaysWhichServerIsFaster(t *testing.T) {
	wantAll(t, printed(t, twoServers(), nil, Screen{}),
		"The server tuned is faster than plain in 1 of 6 comparisons (time -50%, for flight at integer 1M (lan), reused")
}

func TestASweepShowsWhereTheWinnerChanges(t *testing.T) {
	ids := []results.CaseID{id("integer", 1e6), id("integer", 1), id("integer", 100), id("wide", 1)}
	run := simulate(10, 1, []string{"flight", "libpq"}, ids...)
	wantAll(t, sweepSection(run).markdown(),
		"integer by size, reused connection: the winner changes from libpq to flight between 100 and 1M.")
	if sweeps := sweepsOf(run); len(sweeps) != 1 {
		t.Errorf("%d sweeps", len(sweeps))
	}
}

func TestRemadeReportsKeepTheVerdict(t *testing.T) {
	run, dir := slowed(defaultRun(10, 2), "flight"), t.TempDir()
	reference := verdict.FromRun("a|b *c* \\", defaultRun(10, 1))
	v := verdict.Judge(reference, verdict.FromRun("this run", run), verdict.DefaultTolerance)
	if err := errors.Join(v.Save(dir), Write(dir, run)); err != nil {
		t.Fatal(err)
	}
	if read(t, filepath.Join(dir, pageFile)) != newAccount(run, &v).webPage() {
		t.Error("the page differs from a page made from the verdict itself")
	}
	wantAll(t, read(t, filepath.Join(dir, summaryFile)), `"standing": "different-figures"`, `"failed": true`)
	wantAll(t, read(t, filepath.Join(dir, verdictFile)), "Same conclusions", "("+verdictChartFile+")")
}

func TestRunsShowsMachineVerdictAndLosses(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "a"), os.DirFS(published+"second-machine")); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := PrintRuns(&text, dir, Screen{}); err != nil {
		t.Fatal(err)
	}
	wantAll(t, text.String(), "AMD EPYC", "Against apache-0.1.0: Not reproduced", "30 of 43", "slower in 9")
}

func TestALoadTestIsReportedByItsThroughput(t *testing.T) {
	s := resultstest.Simulation{Rounds: 6, Seconds: inventedSeconds}
	for _, connections := range []int{8, 1} {
		c := results.Case{Workload: "lookup", Rows: 1e6, Clients: []string{"flight", "pgx"}}
		c.Connections = connections
		s.Cases = append(s.Cases, c)
	}
	run := s.Run()
	for i, sample := range run.Samples {
		run.Samples[i].QueriesPerSecond = 2000
		if sample.Client == "flight" {
			run.Samples[i].QueriesPerSecond = 1000 * float64(sample.Connections)
		}
	}
	wantAll(t, newAccount(run, nil).readme().markdown(), "| 8000 | 2000 pgx | 4.00× |",
		"lookup 1M by connections, throughput: the winner changes from pgx to flight between 1 and 8.")
	lines := benchmarkLines(run)
	wantAll(t, lines, "/connections=8/query=throughput/client=flight 1 125000 ns/op 8000 queries/s")
	if count := strings.Count(lines, "\n"); count != len(run.Samples) {
		t.Errorf("%d lines for %d samples", count, len(run.Samples))
	}
}

func TestEachFigureIsExplained(t *testing.T) {
	run := simulate(6, 1, []string{"flight", "libpq", "psycopg"}, id("wide", 1e6), id("broken", 1))
	run.Samples = filter(run.Samples, func(s results.Sample) bool { return s.Workload == "wide" })
	run.Observed.Cases = []results.ObservedCase{
		{CaseID: id("wide", 1e6), Plan: "Seq Scan on <data>"}, {CaseID: id("broken", 1), Failure: "division by zero"},
	}
	for i, s := range run.Samples {
		if s.Client != "flight" {
			continue
		}
		run.Samples[i].Scan, run.Samples[i].ServerCPUSeconds, run.Samples[i].GatewayCPUSeconds = results.PageScan, 0.5, 0.1
		if s.Round == 6 {
			run.Samples[i].Scan = "executor: a reason"
		}
	}
	report := writeReports(t, run)
	wantAll(t, report(readmeFile), "The plan was: Seq Scan on <data>",
		"flight used the page scan in 5 samples. flight used the executor in 1 sample (a reason).",
		"| Backend CPU | 400 ms | – |", "| Gateway CPU | 100 ms | – |", "| Arrow columns | unparsed text | Python tuples |")
	wantAll(t, report(summaryFile), `"holds": "Python tuples"`, `"executor: a reason"`, `"failure": "division by zero"`)
	wantAll(t, printed(t, run, nil, Screen{}),
		"as fast as psycopg", "Python tuples (psycopg)", "broken 1 row could not be measured: division by zero")
}
