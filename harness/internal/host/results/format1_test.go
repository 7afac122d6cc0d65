package results_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/results"
)

// format1 is a real run that stands for all those that users have stored. It is
// never rewritten: if this test fails, the reader is what must change.
const format1 = "testdata/format1"

func TestFormat1OpensWhole(t *testing.T) {
	run, err := results.Open(format1)
	must(t, err)
	if run.Format != 1 || len(run.Samples) == 0 || len(run.Samples) != run.SampleCount() {
		t.Fatalf("format %d, with %d of %d samples", run.Format, len(run.Samples), run.SampleCount())
	}

	p := run.Plan
	if len(p.Servers) != 1 || p.Servers[0].Origin != results.Built || p.Runtime != results.RuntimeDocker || run.Environment.Protocol != 1 ||
		p.Client("wire").Class != results.BaselineClass || !p.Client("libpq").Reference || run.Observed.Servers[0].Adapter != run.Environment.Adapter {
		t.Errorf("migrated to %+v", run.Record)
	}

	// Stored again, each line comes back as it was, before any newer columns.
	dir := save(t, run)
	stored := sampleLines(t, dir)
	for i, line := range sampleLines(t, format1) {
		if !strings.HasPrefix(stored[i]+",", line+",") {
			t.Errorf("line %d of samples.csv:\n%s\nbecame\n%s", i+1, line, stored[i])
		}
	}
	run.Format = results.Format
	checkOpens(t, dir, run)
	must(t, report.Write(dir, run))
}

func sampleLines(t *testing.T, dir string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "samples.csv"))
	must(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}
