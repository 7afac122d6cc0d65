package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
	"flightbench/harness/internal/host/workload"
)

// run gives a command line an engine that does not exist, so that none can start any work.
func run(t *testing.T, args ...string) (string, error) {
	t.Helper()
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	var out strings.Builder
	err := Run(t.Context(), Call{Args: args, Stdout: &out, Stderr: &out})
	return out.String(), err
}

func TestBadCommandLines(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("file", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	const server = "postgres://me:hunter2@127.0.0.1:1/db"
	for line, want := range map[string]string{
		"benchmark":                         `unknown verb "benchmark" (did you mean bench?)`,
		"bench --round 3":                   "did you mean -rounds?",
		"bench -zzz":                        "no flag -zzz; its help",
		"bench -sizes=1K, 10K":              "usage: bench",
		"reproduce nothing-here":            `no result "nothing-here"`,
		"doctor -flight=grpc://127.0.0.1:1": "-flight needs -server",
		"bench -size=1M":                    "no flag -size (did you mean -sizes?)",
		"bench -sizes=10X":                  `"10X"`,
		"bench -sizes=":                     "-sizes: it is empty",
		"bench -clientengine=x":             "go together",
		"bench -clientengine=x -serveraddress=0.0.0.0":                "one IP address",
		"bench -clientengine=x -serveraddress=127.0.0.1 -network=lan": "the real network",
		"bench -network=fast":                   "is no network",
		"bench -tls=maybe":                      "off, on",
		"bench -connections=0":                  "from 1 to 1000",
		"bench -set=work_mem":                   "write settings like",
		"bench -config=best":                    "choose among tuned, stock",
		"bench -times":                          "-times compares servers",
		"bench -label=\a":                       "1 to 60 characters",
		"bench -resume=. -profile":              "keeps its plan",
		"bench -rounds=0":                       "from 1 to",
		"bench -timeout=5":                      "like 90s",
		"bench -clients=jdbc":                   `unknown client "jdbc"`,
		"bench -servercpus=x":                   "like 0 or 0-3,8",
		"bench -clientmemory=lots":              "like 512M",
		"bench -runtime=podman":                 "docker or local",
		"bench -runtime=docker":                 "no Docker engine answers",
		"bench -image=x":                        "no Docker engine answers",
		"bench -runtime=local -image=x":         "does not go with",
		"bench -out=.":                          "never overwrites",
		"bench -out=file/run":                   "cannot store a run",
		"bench -resume=. -rounds=3":             "keeps its plan",
		"bench -resume=.":                       "run.json is missing",
		"bench -flight=grpc://127.0.0.1:1":      "needs -server",
		"bench -adapter=flightbench":            "names itself",
		"bench " + server:                       "usage: bench",
		"bench -server=x" + server:              "-server is not like",
		"bench -server=" + server + "%":         "-server is not like",
		"bench -server=" + server + "?port=x":   "-server: ",
		"bench -flight=x -server=" + server:     "-flight: the Flight address must look like",
		"bench -servercpus=0 -server=" + server: "already running",
		"reproduce -from=nothing":               "nothing",
		"reproduce -from=apache-0.1.0 nothing":  "usage: reproduce",
		"reproduce -tolerance=much":             "-tolerance",
		"compare apache-0.1.0":                  "usage: compare REFERENCE MEASURED",
		"build":                                 "no Docker engine answers",
		"build -postgres=16":                    "add -base=",
		"build -postgres=14":                    "from 15 to 18",
		"test -suites=some":                     "choose among unit",
		"lint":                                  "top of a checkout",
		"install -pgconfig=./none":              "",
	} {
		out, err := run(t, strings.Fields(line)...)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error()+out, "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", line, err, want)
		}
	}
	if left, _ := os.ReadDir("."); len(left) != 1 {
		t.Errorf("a refused command left files: %v", left)
	}
}

func TestNoFlagTakesAnEmptyValue(t *testing.T) {
	for _, v := range verbs() {
		flags := flag.NewFlagSet(v.name, flag.ContinueOnError)
		v.define(flags)
		flags.VisitAll(func(f *flag.Flag) {
			spellings := [][]string{{"-" + f.Name + "="}}
			if !isSwitch(f) {
				spellings = append(spellings, []string{"--" + f.Name, ""})
			}
			for _, args := range spellings {
				if err := checkFlags(flags, args, io.Discard); !errors.Is(err, errEmpty) {
					t.Errorf("%s %q: got %v", v.name, args, err)
				}
			}
		})
	}
}

func TestAPlanFileDoesNotFillInAnEmptyFlag(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("plan.toml", []byte("base = 'b'\nadapter = 'a'\nout = 'o'"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, empty := range []string{"-base=", "-adapter=", "-out="} {
		if _, err := run(t, "bench", "-plan=plan.toml", empty); !errors.Is(err, errEmpty) {
			t.Errorf("%s: got %v", empty, err)
		}
	}
}

func TestPasswordComesFromTheEnvironment(t *testing.T) {
	const password = "p@ss/w:rd #%"
	t.Setenv("PGPASSWORD", password)
	server, err := externalServer("postgres://me@127.0.0.1:1/my%20db?sslmode=disable", "")
	if err != nil {
		t.Fatal(err)
	}
	address, _ := url.Parse(server.URL)
	if got, _ := address.User.Password(); got != password || address.Path != "/my db" ||
		address.RawQuery != "sslmode=disable" {
		t.Errorf("got %s", server.URL)
	}
}

func TestTLSSettingsComeFromTheEnvironment(t *testing.T) {
	t.Setenv("PGSSLMODE", "verify-full")
	t.Setenv("PGSSLROOTCERT", "system")
	for given, want := range map[string]string{
		"":                        "sslmode=verify-full&sslrootcert=system",
		"?sslmode=require&a=b%20": "a=b%20&sslmode=require&sslrootcert=system",
	} {
		server, err := externalServer("postgres://me@127.0.0.1:1/db"+given, "")
		if _, got, _ := strings.Cut(server.URL, "?"); err != nil || got != want {
			t.Errorf("%q: got %q, %v", given, got, err)
		}
	}
}

func TestCompareNeedsNoEngine(t *testing.T) {
	if out, err := run(t, "compare", "apache-0.1.0", "apache-0.1.0", "-tolerance=10%"); err != nil ||
		!strings.Contains(out, "libpq") {
		t.Errorf("got %v\n%s", err, out)
	}
}

func TestHelpNamesEveryClientAndWorkload(t *testing.T) {
	help, err := run(t, "bench", "--help")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range append(workload.Builtins(), experiment.ClientNames()...) {
		if !strings.Contains(help, name) {
			t.Errorf("the help lacks %s", name)
		}
	}
}

func readPlan(t *testing.T, text string, args ...string) (results.Plan, error) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "plan.toml")
	if err := build.Write(dir, []build.File{{Name: "plan.toml", Content: []byte(text)},
		{Name: "mine/query.sql", Content: []byte("SELECT :rows")}}); err != nil {
		t.Fatal(err)
	}
	set := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags := defineBenchFlags(set)
	if err := set.Parse(append(args, "-plan="+path)); err != nil {
		t.Fatal(err)
	}
	sources, _, err := flags.read()
	if err != nil {
		return results.Plan{}, err
	}
	return planOf(t, sources)
}

func planOf(t *testing.T, sources experiment.Sources) (results.Plan, error) {
	t.Helper()
	spec, err := experiment.Resolve(t.Context(), sources)
	if err != nil {
		return results.Plan{}, err
	}
	return spec.Fit(spec.OnDocker(probe.MachineInfo{
		Machine: results.Machine{MemoryBytes: 8 << 30}, Cores: []probe.Core{{CPUs: []int{0}}, {CPUs: []int{1}}},
	}))
}

func TestFlagsWinOverThePlanFile(t *testing.T) {
	const text = `workloads = ["./mine:5", "wide"]
sizes = [7, "1K"]
rounds = 3
seed = 9
postgres = 15
set = { work_mem = "1MB", jit = true, fsync = "off" }
[[servers]]
name = "a"
[[servers]]
name = "b"
postgres = 17
[servers.set]
work_mem = "2MB"
arrow_flight_sql.page_scan = "off"
`
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		p, err := readPlan(t, saved, "-rounds=4", "-set=fsync=on")
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(p.Cases[0].ID(), len(p.Cases), p.Rounds, p.Seeds, p.Servers[0].Postgres, p.Servers[0].Settings,
			p.Servers[1].Postgres, p.Servers[1].Settings)
		const want = "mine 5 3 4 {9 9} 15 [{jit true} {work_mem 1MB} {fsync on}] " +
			"17 [{jit true} {arrow_flight_sql.page_scan off} {work_mem 2MB} {fsync on}]"
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAPlanOfPartsIsReproducedCaseForCase(t *testing.T) {
	const text = `clients = ["flight", "libpq"]
sizes = 5
[[parts]]
workloads = ["wide:9", "./mine"]
[[parts]]
workloads = "wide"
network = ["lan", "wan"]
rounds = 7
[[parts]]
workloads = "wide:9"
rounds = 30
clients = "pgx"
pinning = ["apart", "shared"]
`
	cases := func(p results.Plan, err error) (text string) {
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range p.Cases {
			text += fmt.Sprintln(c.ID(), c.Clients, p.RoundsOf(c))
		}
		return text
	}
	const want = `wide 9 [flight libpq pgx] 30
mine 5 [flight libpq] 10
wide 5 (lan) [flight libpq] 7
wide 5 (wan) [flight libpq] 7
wide 9 (shared CPUs) [pgx] 30
`
	p, err := readPlan(t, text)
	if got := cases(p, err); got != want {
		t.Errorf("the plan has\n%s", got)
	}
	stored := verdict.FromRun("stored", results.Run{Record: results.Record{Plan: p}})
	reference, err := referenceOf(stored, false, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	again := cases(planOf(t, experiment.Sources{Reference: reference}))
	if !slices.Equal(slices.Sorted(strings.Lines(again)), slices.Sorted(strings.Lines(want))) {
		t.Errorf("its reproduction has\n%s", again)
	}
	got := cases(readPlan(t, text, "-workloads=string", "-clients=copy", "-pinning=apart", "-rounds=2"))
	if got != "string 5 [copy] 2\nstring 5 (lan) [copy] 2\nstring 5 (wan) [copy] 2\n" {
		t.Errorf("under flags it has\n%s", got)
	}
	twoRounds := experiment.Sources{Flags: experiment.Request{Rounds: 2}, Reference: reference}
	if got := cases(planOf(t, twoRounds)); strings.Count(got, "] 2\n") != len(p.Cases) {
		t.Errorf("its reproduction in 2 rounds has\n%s", got)
	}
}

func TestBadPlanFiles(t *testing.T) {
	for text, want := range map[string]string{
		"round = 3":                           `unknown key "round"`,
		"\nsizes = 1M":                        "line 2",
		"rounds = 0":                          "rounds: give a whole number",
		"[sizes]":                             "not a table",
		"[servers]\nname = 'a'":               "under [[servers]]",
		"[[servers]]\npostgres = 15":          "server 1: give it a name",
		"[[servers]]\nname = 'a'\nrounds = 3": `unknown key "rounds"`,
		"servers = [{ name = 'a' }, { name = 'A' }]": "server 2: another is named",
		"runtime = 'local'\nimage = 'x'":             "uses no images",
		"[[parts]]\nseed = 3":                        `part 1: unknown key "seed"`,
		"parts = [{}, { workloads = 'none' }]":       "part 2: -workloads",
		"[parts]\nsizes = 1":                         "under [[parts]]",
		"clients = []":                               "clients: it is empty",
	} {
		if _, err := readPlan(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCtrlCStopsAVerbThatWaitsForAFile(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"compare", pipe, pipe}, {"reproduce", "-from=" + pipe}, {"bench", "-plan=" + pipe}} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if err := Run(ctx, Call{Args: args, Stdout: io.Discard, Stderr: io.Discard}); !errors.Is(err, bench.ErrInterrupted) {
			t.Errorf("%s: got %v", args[0], err)
		}
		cancel()
	}
}

func TestARepeatedFlagIsWarnedOf(t *testing.T) {
	out, _ := run(t, "bench", "-rounds=3", "-set=a=1", "-set=b=2", "-out", "-rounds", "--rounds", "0")
	if want := "Warning: -rounds is given more than once, and only the last counts.\n"; out != want {
		t.Errorf("got %q", out)
	}
}

func TestStoredResultsByAnyName(t *testing.T) {
	reference, err := filepath.Abs("../../../../results/published/reference-1.0")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if out, err := run(t, "runs"); err != nil || !strings.Contains(out, "no runs") {
		t.Errorf("with no runs: %q, %v", out, err)
	}
	if err := errors.Join(os.CopyFS("results/runs/good", os.DirFS(reference)),
		os.Mkdir("results/runs/empty", 0o755)); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"report reference-1.0":              "faster than the fastest",
		"report results/runs/good/run.json": "faster than the fastest",
		"report apache-0.1.0":               "the Apache Arrow project",
		"runs":                              "faster than the fastest",
		"runs -dir=results/runs":            "cannot be read",
	} {
		if out, err := run(t, strings.Fields(line)...); err != nil ||
			!strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("%s: got %v, want %q in:\n%s", line, err, want, out)
		}
	}
}
