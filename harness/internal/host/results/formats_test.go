package results_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/results"
)

// These are real runs of releases 1.0.0 and 1.1.0, which stand for all those that users have stored.
// They are never rewritten: if a test of them fails, the reader is what must change.
const (
	format1 = "testdata/format1"
	format2 = "testdata/format2"
)

func TestFormat1OpensWhole(t *testing.T) {
	run, err := results.Open(format1)
	must(t, err)
	if run.Format != 1 || len(run.Samples) == 0 || len(run.Samples) != run.SampleCount() {
		t.Fatalf("format %d, with %d of %d samples", run.Format, len(run.Samples), run.SampleCount())
	}

	p := run.Plan
	server := len(p.Servers) == 1 && p.Servers[0].Origin == results.Built && p.Runtime == results.RuntimeDocker
	clients := p.Client("wire").Class == results.BaselineClass && p.Client("libpq").Reference
	if !server || !clients || run.Environment.Protocol != 1 || run.Observed.Servers[0].Adapter != run.Environment.Adapter {
		t.Errorf("migrated to %+v", run.Record)
	}
	checkNothingIsLost(t, format1, run)
}

func TestFormat2OpensWhole(t *testing.T) {
	run, err := results.Open(format2)
	must(t, err)
	if run.Format != 2 || len(run.Samples) != 12 || run.SampleCount() != 12 || run.Environment.Protocol != 2 {
		t.Fatalf("format %d, with %d of %d samples", run.Format, len(run.Samples), run.SampleCount())
	}
	want := results.Conditions{TLS: true, Connections: 2, Rate: 100, SharedCPUs: true}
	if last := run.Samples[11]; last.Conditions != want || last.Encryption != results.Encrypted {
		t.Errorf("the last sample is %+v", last)
	}
	stored := checkNothingIsLost(t, format2, run)
	then, err := os.ReadFile(filepath.Join(format2, "run.json"))
	must(t, err)
	now, err := os.ReadFile(filepath.Join(stored, "run.json"))
	must(t, err)
	if diff := cmp.Diff(string(then), string(now)); diff != "" {
		t.Errorf("run.json changed when it was stored again:\n%s", diff)
	}
}

func TestAColumnThatItsFormatAlwaysHadIsRequired(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	must(t, os.CopyFS(dir, os.DirFS(format2)))
	edit(t, filepath.Join(dir, "samples.csv"), func(text string) string { return strings.Replace(text, "steady_", "", 1) })
	if _, err := results.Open(dir); err == nil || !strings.Contains(err.Error(), `no column "steady_seconds"`) {
		t.Errorf("got %v", err)
	}
}

// checkNothingIsLost stores a run again, checks that every value of samples.csv is kept, and returns the new folder.
func checkNothingIsLost(t *testing.T, original string, run results.Run) string {
	t.Helper()
	dir := save(t, run)
	then, now := sampleTable(t, original), sampleTable(t, dir)
	for column, name := range then[0] {
		place := slices.Index(now[0], name)
		if place < 0 {
			t.Fatalf("the column %s is gone", name)
		}
		for line := range then {
			if then[line][column] != now[line][place] {
				t.Errorf("line %d: %s was %q, and is %q", line+1, name, then[line][column], now[line][place])
			}
		}
	}
	run.Format = results.Format
	checkOpens(t, dir, run)
	must(t, report.Write(dir, run))
	return dir
}

func sampleTable(t *testing.T, dir string) [][]string {
	t.Helper()
	table, err := csv.NewReader(strings.NewReader(strings.Join(sampleLines(t, dir), "\n"))).ReadAll()
	must(t, err)
	return table
}

func sampleLines(t *testing.T, dir string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "samples.csv"))
	must(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}
