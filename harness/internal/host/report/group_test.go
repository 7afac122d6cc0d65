package report

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
	"flightbench/harness/internal/host/summary"
)

// wideRun has the shape of the reference: sizes, workloads, links, load, inserts and a second CPU.
func wideRun() results.Run {
	s := resultstest.Simulation{Rounds: 10, Noise: 0.07, Seed: 1}
	add := func(conditions results.Conditions, clients string, ids ...results.CaseID) {
		for _, id := range ids {
			s.Cases = append(s.Cases, results.Case{Workload: id.Workload, Rows: id.Rows, Conditions: conditions, Clients: strings.Fields(clients)})
		}
	}
	const readers = "flight flight-executor libpq psql pgx copy floor wire"
	add(results.Conditions{}, readers, id("integer", 1), id("integer", 1e3), id("integer", 100e3), id("integer", 1e6), id("integer", 10e6), id("string", 1e6),
		id("wide", 1e6), id("query", 1e6), id("lineitem", 1e6), id("filter", 10e6), id("partitions", 10e6))
	for _, link := range []string{"", "lan", "wan"} {
		add(results.Conditions{Network: link}, "flight flight-compressed libpq copy", id("wide", 100e3), id("string", 100e3))
	}
	for _, connections := range []int{1, 8, 32} {
		add(results.Conditions{Connections: connections}, "flight libpq pgx", id("lookup", 1e6))
	}
	add(results.Conditions{}, "flight libpq copy", id("insert-integer", 1e6), id("insert-string", 1e6))
	add(results.Conditions{SharedCPUs: true}, "flight flight-parallel libpq copy-parallel", id("integer", 10e6), id("wide", 1e6))

	s.Seconds = func(c results.CaseID, client string) float64 {
		if c.Linked() {
			bytes := map[string]float64{"flight": 39, "flight-compressed": 15, "libpq": 60, "copy": 47}[client]
			if c.Workload == "string" {
				bytes = map[string]float64{"flight": 68, "flight-compressed": 45, "libpq": 75, "copy": 68}[client]
			}
			return bytes * float64(c.Rows) * 8 / map[string]float64{"lan": 1e9, "wan": 1e8}[c.Network]
		}
		if c.Connections > 0 {
			c.Rows = 1
		}
		return inventedSeconds(c, client)
	}
	run := s.Run()
	run.Plan.Workloads = []results.Workload{{Name: "insert-integer", Insert: true}, {Name: "insert-string", Insert: true}}
	for i, sample := range run.Samples {
		if sample.Connections > 0 {
			run.Samples[i].QueriesPerSecond = 1 / sample.Seconds
		}
	}
	for _, c := range run.Plan.Cases {
		if quality, err := results.ParseLink(c.Network); err == nil {
			run.Observed.Cases = append(run.Observed.Cases, results.ObservedCase{CaseID: c.ID(), Link: &results.Link{Asked: quality, Measured: quality}})
		}
	}
	return run
}

func TestALargeRunHasAShortAnswerAndOneChart(t *testing.T) {
	run, dir := wideRun(), t.TempDir()
	if err := Write(dir, run); err != nil {
		t.Fatal(err)
	}
	checkFile(t, "testdata/wide-answer.md", answer(run).markdown())
	checkFile(t, "testdata/wide-speedups.svg", read(t, filepath.Join(dir, speedupsFile)))
	if !strings.Contains(read(t, filepath.Join(dir, readmeFile)), "("+speedupsFile+")") {
		t.Error("the README does not show the cases that its table folds")
	}
}

func TestAGroupHidesNoLossAndNoFailure(t *testing.T) {
	run := simulate(10, 1, []string{"flight", "libpq"}, id("a", 1), id("b", 1e6), id("c", 1e6))
	for i, sample := range run.Samples {
		if sample.Workload == "c" && sample.Client == "flight" {
			run.Samples[i].Status = results.Crashed
		}
	}
	cases := summary.Cases(run)
	got := groupCell(cases, cases[0].ID.PrimaryMetrics()[1], "flight")
	lacks := func(part string) bool { return !strings.Contains(got.text, part) }
	if !got.strong || slices.ContainsFunc([]string{"× slower to ", "× faster", "1 failed"}, lacks) {
		t.Errorf("got %+v", got)
	}
}

func TestTheTableHasNoColumnWithoutFigures(t *testing.T) {
	firstOnly := loadPublished(t, "apache-0.2.0").AsRun()
	loaded := wideRun()
	loaded.Samples = slices.DeleteFunc(loaded.Samples, func(s results.Sample) bool { return s.Connections == 0 })
	loaded.Plan.Cases = slices.DeleteFunc(loaded.Plan.Cases, func(c results.Case) bool { return c.Connections == 0 })
	for want, run := range map[string]results.Run{"First query": firstOnly, "Throughput": loaded} {
		got := answerTable(run.Plan, groupsOf(summary.Cases(run)))
		if got[0][1].text != want || slices.ContainsFunc(got, func(row []cell) bool { return len(row) != 2 || row[1].text == absent }) {
			t.Errorf("want only %q in:\n%s", want, got.markdown())
		}
	}
}
