package results_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
)

func smallRun() results.Run {
	run := resultstest.Simulation{
		Cases:   []results.Case{{Workload: "integer", Rows: 1000, Clients: []string{"flight", "libpq"}}},
		Seconds: func(results.CaseID, string) float64 { return 0.01 },
		Rounds:  2, Noise: 0.1,
	}.Run()
	last := &run.Samples[3]
	last.Status, last.Detail = results.Crashed, `it said "no", twice`
	last.StealSeconds, last.OtherCPUSeconds, last.ThrottledSeconds, last.SwappedBytes = 0.1, 0.2, 0.3, 4
	return run
}

// save returns the folder in which it stored the run.
func save(t *testing.T, run results.Run) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "run")
	store, err := results.Create(dir, run.Record)
	must(t, err)
	for _, sample := range run.Samples {
		must(t, store.Append(sample))
	}
	must(t, store.Close())
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func edit(t *testing.T, path string, change func(string) string) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(change(string(data))), 0o644))
}

func checkOpens(t *testing.T, dir string, want results.Run) {
	t.Helper()
	got, err := results.Open(dir)
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestARunOpensAsStored(t *testing.T) {
	dir := save(t, smallRun())
	checkOpens(t, dir, smallRun())

	for _, file := range []string{"run.json", "samples.csv"} {
		edit(t, filepath.Join(dir, file),
			func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") })
	}
	checkOpens(t, dir, smallRun())
}

func TestLaterFieldsAndColumnsAreSkipped(t *testing.T) {
	dir := save(t, smallRun())
	edit(t, filepath.Join(dir, "run.json"),
		func(text string) string { return strings.Replace(text, "{", `{"later": 1,`, 1) })
	edit(t, filepath.Join(dir, "samples.csv"),
		func(text string) string { return strings.ReplaceAll(text, "\n", ",later\n") })
	checkOpens(t, dir, smallRun())
}

func TestAnyTextIsStoredAsText(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		run := smallRun()
		run.Samples[0].Detail = rapid.StringMatching(`[-=+@'", a][^\r\n]*`).Draw(r, "workload")
		dir := save(t, run)
		got, err := results.Open(dir)
		if err != nil || got.Samples[0] != run.Samples[0] {
			r.Fatalf("got %+v, %v", got.Samples, err)
		}
		_, line, _ := strings.Cut(sampleLines(t, dir)[1], ",ok,")
		if strings.IndexAny(strings.TrimPrefix(line, `"`), "=+-@") == 0 {
			r.Fatalf("a spreadsheet would run %s (%v)", line, err)
		}
	})
}

func TestARunCutAnywhereOpensAndResumes(t *testing.T) {
	run := smallRun()
	dir := save(t, run)
	path := filepath.Join(dir, "samples.csv")
	whole, err := os.ReadFile(path)
	must(t, err)
	lastLine := strings.LastIndex(string(whole[:len(whole)-1]), "\n") + 1
	for cut := lastLine; cut < len(whole)-1; cut++ {
		must(t, os.WriteFile(path, whole[:cut], 0o644))
		store, got, err := results.Reopen(dir)
		must(t, err)
		if len(got.Samples) != 3 {
			t.Fatalf("cut at %q, it has %d samples", whole[lastLine:cut], len(got.Samples))
		}
		must(t, errors.Join(store.Append(run.Samples[3]), store.Close()))
		checkOpens(t, dir, run)
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := save(t, smallRun())
	for _, taken := range []string{dir, filepath.Dir(dir), filepath.Join(dir, "run.json")} {
		if _, err := results.Create(taken, results.Record{}); err == nil || results.CheckNew(taken) == nil {
			t.Errorf("%s was accepted", taken)
		}
	}
	checkOpens(t, dir, smallRun())
}

func TestDamageIsNamed(t *testing.T) {
	for _, test := range []struct{ file, old, new, want string }{
		{"run.json", `"format": 2`, `"plan": 7, "format": 3`, "it has format 3, and this release reads up to format 2"},
		{"run.json", `"format": 2,`, ``, `it has no "format"`},
		{"samples.csv", "first_seconds", "cold", `line 1 has no column "first_seconds"`},
		{"samples.csv", "libpq,1,0", "libpq,1,x", `line 3: seconds is "x`},
		{"samples.csv", "libpq,1,0", "libpq,1,-0", "line 3: its status is ok, but a query took no time"},
		{"run.json", `"id": "simulated",`, `"id": "simulated"`, "run.json: line 4: invalid character"},
		{"run.json", `"id": "simulated"`, `"id": 7`, "line 3: id cannot be a number"},
		{"run.json", `"rounds": 2`, `"rounds": 0`, `"rounds" must be from 1`},
		{"samples.csv", "libpq,1,", `"libpq,1,`, "line 3: extraneous or missing"},
		{"samples.csv", "libpq,1,", "libqp,1,", `line 3: the plan in run.json has no round 1 of "libqp"`},
		{"samples.csv", "libpq,1,", "libpq,3,", "line 3: the plan in run.json has no round 3"},
		{"samples.csv", ",ok,", ",okk,", `line 2: its status "okk"`},
		{"samples.csv", "libpq,1,", "libpq,", "line 3"},
		{"samples.csv", "flight,2", "flight,1", "line 4: it repeats the case, client and round of line 2"},
	} {
		dir := save(t, smallRun())
		edit(t, filepath.Join(dir, test.file),
			func(text string) string { return strings.Replace(text, test.old, test.new, 1) })
		if _, err := results.Open(dir); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestALogStaysInTheRunsFolder(t *testing.T) {
	dir := t.TempDir()
	store, err := results.Create(dir, resultstest.Record())
	must(t, err)
	defer store.Close()
	path, err := store.SaveLog(results.Sample{Workload: "../my: own", Rows: 1000, Client: "pgx", Round: 2}, []byte("log"))
	must(t, err)
	if text, err := os.ReadFile(path); err != nil || string(text) != "log" ||
		filepath.Dir(path) != filepath.Join(dir, "logs") {
		t.Errorf("%s holds %q: %v", path, text, err)
	}
}

func TestAStrayQuoteIsNoTornLine(t *testing.T) {
	dir := save(t, smallRun())
	path := filepath.Join(dir, "samples.csv")
	edit(t, path, func(text string) string { return strings.TrimSuffix(text, "\n") })
	checkOpens(t, dir, smallRun())
	edit(t, path, func(text string) string { return strings.Replace(text, "flight,1", `"flight,1`, 1) })
	if _, err := results.Open(dir); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	dir := save(t, smallRun())
	must(t, os.Truncate(filepath.Join(dir, "samples.csv"), 1<<40))
	if _, err := results.Open(dir); err == nil || !strings.Contains(err.Error(), "at most 256 MiB") {
		t.Errorf("got %v", err)
	}
}

// withRoomFor makes writes fail, as on a full disk, once a file has that many bytes.
func withRoomFor(t *testing.T, bytes uint64, action func()) {
	var before syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: bytes, Max: before.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }()
	action()
}

func TestAFullDiskDoesNotBlockTheNextTry(t *testing.T) {
	// The limit is on the whole process, and would also stop the log that go test keeps.
	if os.Getenv("FULL_DISK") == "" {
		alone := exec.Command(os.Args[0], "-test.run="+t.Name())
		alone.Env = append(os.Environ(), "FULL_DISK=1")
		if output, err := alone.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	run := smallRun()
	for _, room := range []uint64{0, 100, 1000} {
		dir := filepath.Join(t.TempDir(), "run")
		var err error
		withRoomFor(t, room, func() { _, err = results.Create(dir, run.Record) })
		if again := results.CheckNew(dir); err == nil || again != nil {
			t.Errorf("with room for %d bytes: %v, then %v", room, err, again)
		}
	}
	dir := save(t, run)
	var err error
	withRoomFor(t, 100, func() { _, _, err = results.Reopen(dir) })
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 2 {
		t.Errorf("got %v, and the files %v", err, left)
	}
	checkOpens(t, dir, run)
}
