package report

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

const published = "../../../../results/published/"

func load(t *testing.T, name string) verdict.Result {
	t.Helper()
	result, err := verdict.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// secondMachine is a real run that is never renewed. Each call returns a copy that the test may edit.
func secondMachine(t *testing.T) results.Run {
	t.Helper()
	return *load(t, "second-machine").Run
}

// Release 1.1.0 wrote these figures into the summary.json of that run.
func TestAStoredRunKeepsItsFigures(t *testing.T) {
	lookups := id("lookup", 1e6)
	lookups.Connections = 8
	for _, want := range []struct {
		id                results.CaseID
		metric            results.Metric
		over              string
		median, low, high float64
	}{
		{id("integer", 10e6), results.NewConnection, "pgx", 8.18807372, 7.40761855, 9.12700037},
		{id("integer", 10e6), results.ReusedConnection, "pgx", 14.4618668, 10.4491961, 16.0049317},
		{lookups, results.Throughput, "pgx", 0.0791212456, 0.0667966396, 0.0817770586},
	} {
		cases := summarise(secondMachine(t)).Cases
		ratios := cases[slices.IndexFunc(cases, func(c caseJSON) bool { return c.CaseID == want.id })].Ratios
		got := ratios[slices.IndexFunc(ratios, func(r ratioJSON) bool {
			return r.Client == "flight" && r.Over == want.over && r.Metric == want.metric
		})]
		if got.Median != want.median || *got.Low != want.low || *got.High != want.high {
			t.Errorf("got %v (%v to %v), want %+v", got.Median, *got.Low, *got.High, want)
		}
	}
}

func TestTheReferenceReportsFollowFromItsSamples(t *testing.T) {
	dir := t.TempDir()
	if err := Write(dir, *load(t, "reference").Run); err != nil {
		t.Fatal(err)
	}
	reports, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, report := range reports {
		// Git ignores the two reports that repeat every sample.
		if name := report.Name(); name != pageFile && name != benchFile {
			checkFile(t, filepath.Join(published, "reference", name), read(t, filepath.Join(dir, name)))
		}
	}
}
