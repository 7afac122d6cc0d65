package verdict

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
	"flightbench/harness/internal/host/stats"
)

// times gives each client's true seconds.
type times map[string]float64

var usual = times{
	"flight": 0.1, "flight-executor": 0.3, "libpq": 1, "psql": 1, "pgx": 1.1, "copy": 0.8, "copy-parallel": 0.7,
}

// simulation has that many cases of integers, of 1 row, 2 rows and so on.
func simulation(seconds times, cases, rounds int, noise float64, seed uint64) resultstest.Simulation {
	var clients []string
	for _, client := range experiment.Catalogue() {
		if seconds[client.Name] > 0 {
			clients = append(clients, client.Name)
		}
	}
	s := resultstest.Simulation{Rounds: rounds, Noise: noise, Seed: seed}
	s.Seconds = func(_ results.CaseID, client string) float64 { return seconds[client] }
	for i := range cases {
		s.Cases = append(s.Cases, results.Case{Workload: "integer", Rows: int64(i + 1), Clients: clients})
	}
	return s
}

func quiet(seconds times, seed uint64) results.Run {
	return simulation(seconds, 1, 10, 0.02, seed).Run()
}

func judgeRuns(reference, measured results.Run) Verdict {
	return Judge(FromRun("A", reference), FromRun("B", measured), DefaultTolerance)
}

func table(t *testing.T, figures, source string) Result {
	t.Helper()
	folder := fstest.MapFS{"t.csv": {Data: []byte(figures)}, "t.source.json": {Data: []byte(source)}}
	result, err := loadTable("table", folder, "t.csv")
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// These runs have 180 comparisons, about as many as the reference run.
func TestAFaithfulRerunSeldomDiffers(t *testing.T) {
	const reruns = 40
	for _, test := range []struct {
		referenceNoise, noise          float64
		leastReproduced, mostDifferent int
	}{{0.05, 0.05, reruns, 0}, {0.1, 0.1, 0, 0}, {0.2, 0.2, 0, 0}, {0.02, 0.15, 0, 0}, {0.02, 0.3, 0, reruns / 4}} {
		reproduced, different := 0, 0
		for i := range uint64(reruns) {
			v := judgeRuns(simulation(usual, 9, 10, test.referenceNoise, 2*i).Run(),
				simulation(usual, 9, 10, test.noise, 2*i+1).Run())
			if v.Outcome() == Reproduced {
				reproduced++
			}
			if len(v.WithFigure(Differs))+len(v.WithConclusion(Differs)) > 0 {
				different++
			}
		}
		t.Logf("%+v: %d reproduced, %d with a difference", test, reproduced, different)
		if reproduced < test.leastReproduced || different > test.mostDifferent {
			t.Errorf("%+v: too few are reproduced, or too many differ", test)
		}
	}
}

func TestOneRealChangeAmongManyIsFound(t *testing.T) {
	const reruns = 30
	for _, test := range []struct{ noise, slowdown float64 }{{0.05, 1.6}, {0.1, 2}, {0.2, 3}} {
		found := 0
		for i := range uint64(reruns) {
			changed := simulation(usual, 9, 10, test.noise, 2*i+1).Run()
			scale(test.slowdown, func(s results.Sample) bool { return s.Rows == 1 && isFlight(s) })(&changed)
			if judgeRuns(simulation(usual, 9, 10, test.noise, 2*i).Run(), changed).Failure() != nil {
				found++
			}
		}
		if found < reruns {
			t.Errorf("%+v: found in %d of %d reruns", test, found, reruns)
		}
	}
}

func TestTheTwoQuestions(t *testing.T) {
	between := func(low, high float64) stats.Estimate {
		return stats.Estimate{N: 10, Median: (low + high) / 2, Low: low, High: high, Confidence: stats.Confidence}
	}
	for _, test := range []struct {
		name                string
		reference, measured stats.Estimate
		conclusion, figure  Status
	}{
		{"the same", between(2, 2.2), between(2.1, 2.3), Holds, Holds},
		{"a smaller lead", between(5, 6), between(2, 2.2), Holds, Differs},
		{"on the edge", between(2, 2.2), between(1.5, 1.7), Holds, Unclear},
		{"a close result changes hands", between(1.04, 1.06), between(0.9, 0.95), Holds, Holds},
		{"a narrow winner now loses by far", between(1.04, 1.06), between(0.1, 0.2), Differs, Differs},
		{"a winner may have lost", between(5, 6), between(0.7, 0.9), Unclear, Differs},
		{"there was no winner", between(0.9, 1.1), between(0.1, 0.2), Holds, Differs},
		{"no interval", between(5, 6), stats.Estimate{N: 3, Median: 0.1, Low: 0.1, High: 0.1}, Unclear, Unclear},
	} {
		// Swapping the two clients inverts both speed-ups, and must change nothing.
		for _, pair := range [][2]stats.Estimate{
			{test.reference, test.measured}, {test.reference.Inverse(), test.measured.Inverse()},
		} {
			conclusion, figure := judgeConclusion(pair[0], pair[1], 0.25), judgeFigure(pair[0], pair[1], 0.25).Status
			if conclusion != test.conclusion || figure != test.figure {
				t.Errorf("%s: the conclusion %s, and the figure %s", test.name, conclusion, figure)
			}
		}
	}
}

func TestATablesSecondsMeetNewConnections(t *testing.T) {
	run := quiet(times{"psql": 1, "libpq": 1}, 1)
	for i := range run.Samples {
		if run.Samples[i].Client == "psql" {
			run.Samples[i].Seconds /= 4
		}
	}
	measured := FromRun("B", run)
	for figures, count := range map[string]int{
		"workload,rows,client,seconds\ninteger,1,libpq,3\ninteger,1,psql,3":                   1,
		"workload,rows,client,seconds,first_seconds\ninteger,1,libpq,4,3\ninteger,1,psql,1,3": 2,
	} {
		reference := table(t, figures, "{}")
		for _, pair := range [][2]Result{{reference, measured}, {measured, reference}, {reference, reference}} {
			v := Judge(pair[0], pair[1], DefaultTolerance)
			if v.Outcome() != Reproduced || len(v.Comparisons) != count || v.Comparisons[0].Metric != results.NewConnection {
				t.Errorf("%q: %+v", figures, v.Comparisons)
			}
		}
	}
}

func TestATableMeetsTheCaseThatSharesMostOfItsConditions(t *testing.T) {
	stated := table(t, "workload,rows,flight,libpq\ninteger,1,1,10", `{"network": "unix", "config": "stock"}`)
	available := []results.Conditions{{Network: "unix", Config: "stock"}, {Config: "stock"}, {Network: "unix"}, {}}
	for i, differences := range []int{0, 1, 1, 2} {
		s := simulation(times{"flight": 0.1, "libpq": 1}, 1, 6, 0.02, 1)
		s.Cases[0].Network = "lan"
		for _, conditions := range available[i:] {
			s.Cases = append(s.Cases, s.Cases[0])
			s.Cases[len(s.Cases)-1].Conditions = conditions
		}
		v := Judge(stated, FromRun("B", s.Run()), DefaultTolerance)
		if len(v.Comparisons) != 1 || v.Comparisons[0].MeasuredCase.Conditions != available[i] ||
			len(v.Differences) != differences {
			t.Errorf("want %+v, got %+v and the differences %v", available[i], v.Comparisons, v.Differences)
		}
	}
}

func TestASteadyStateMedianIsJudgedOnlyAgainstAnother(t *testing.T) {
	run := func(steady float64) results.Run {
		run := quiet(times{"flight": 0.001, "libpq": 0.01}, 1)
		for i, s := range run.Samples {
			if isFlight(s) {
				run.Samples[i].SteadySeconds = steady * s.Seconds
			}
		}
		return run
	}
	if v := judgeRuns(run(1), run(0.3)); v.Outcome() != DifferentFigures || !v.Comparisons[1].Steady {
		t.Errorf("both have steady-state medians: %s", v.Outcome())
	}
	if v := judgeRuns(run(0), run(0.3)); v.Outcome() != Reproduced || v.Comparisons[1].Steady {
		t.Errorf("only one has steady-state medians: %s", v.Outcome())
	}
}

func TestAnUnnamedAdapterIsKnownByItsImage(t *testing.T) {
	a, b := resultstest.Record().Environment, resultstest.Record().Environment
	a.Adapter, b.Adapter = results.Adapter{Name: results.UnknownAdapter}, results.Adapter{Name: results.UnknownAdapter}
	if !sameAdapter(a, b) {
		t.Error("one image counts as two adapters")
	}
	b.Images[0].ID = "sha256:other"
	if sameAdapter(a, b) {
		t.Error("two images count as one adapter")
	}
	a.Images[0].Content, b.Images[0].Content = "sha256:bits", "sha256:bits"
	if !sameAdapter(a, b) {
		t.Error("the same bits in another image store count as another adapter")
	}
	a.Images, b.Images = nil, nil
	if sameAdapter(a, b) {
		t.Error("two running servers count as one adapter")
	}
}

func TestAnAdapterThatTheUserNamedIsKnownByThatName(t *testing.T) {
	apache := results.Environment{Adapter: results.Adapter{Name: "apache", Version: "0.1.0 pre-release"}}
	for name, want := range map[string]bool{"apache": true, "Apache": true, "other": false, "unknown": false} {
		if sameAdapter(apache, results.Environment{Adapter: results.Adapter{Name: name}}) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestATableThatNamesNoAdapterMayHaveHadAny(t *testing.T) {
	unnamed, run := table(t, figures, "{}"), quiet(times{"libpq": 1, "pgx": 1}, 1)
	run.Environment.Adapter = results.Adapter{}
	without := FromRun("without an adapter", run)
	for _, pair := range [][2]Result{{unnamed, unnamed}, {unnamed, without}, {without, unnamed}} {
		if Judge(pair[0], pair[1], DefaultTolerance).SameAdapter {
			t.Errorf("%s and %s count as one adapter", pair[0].Name, pair[1].Name)
		}
	}
	named := table(t, figures, `{"environment": {"adapter": {"name": "apache"}}}`)
	for _, result := range []Result{named, without} {
		if !Judge(result, result, DefaultTolerance).SameAdapter {
			t.Errorf("%s differs from itself in its adapter", result.Name)
		}
	}
}

func TestNothingIsDroppedSilently(t *testing.T) {
	reference := table(t, `workload,rows,client,seconds
integer,1,libpq,1
integer,1,psql,1
integer,1,jdbc,1
integer,1,copy,1
integer,1,flight-executor,1
integer,2,libpq,1
tpch,1M,libpq,1`, "{}")
	run := simulation(times{"libpq": 1, "psql": 1, "copy": 1}, 3, 6, 0.02, 1).Run()
	run.Plan.Skipped = []results.Skip{{Client: "flight-executor", Reason: "no page scan"}}
	for i := range run.Samples {
		if run.Samples[i].Client == "copy" {
			run.Samples[i].Status = results.Crashed
		}
	}
	v := Judge(reference, FromRun("B", run), DefaultTolerance)
	var got []string
	for _, u := range v.Unmatched {
		got = append(got, fmt.Sprint(u.Reason, u.Cases))
	}
	want := []string{
		"B has no figure for jdbc (flightbench has no such client)[integer 1]",
		"B has no figure for flight-executor (no page scan)[integer 1]",
		"table has no figure for psql[integer 2]",
		"table has no figure for copy[integer 2]",
		"No two clients were timed alike on both sides[integer 2]",
		"Only in table[tpch 1M]",
		"Only in B[integer 3]",
	}
	if !slices.Equal(got, want) || v.Outcome() != Inconclusive {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestWorkloadsOfOneNameAndOtherSQLAreNotJudged(t *testing.T) {
	a, b := quiet(usual, 1), quiet(usual, 2)
	b.Plan.Workloads = []results.Workload{{Custom: true, Name: "integer", Query: "SELECT 1"}}
	if v := judgeRuns(a, b); len(v.Comparisons) != 0 || v.Outcome() != Inconclusive {
		t.Errorf("%d comparisons", len(v.Comparisons))
	}
}

// A field added to Environment fails this test until summary.Facts shows it.
func TestEveryDifferenceOfEnvironmentIsListed(t *testing.T) {
	reference, changed := results.Run{Record: resultstest.Record()}, results.Run{Record: resultstest.Record()}
	reference.Environment.ServerHost, changed.Environment.ServerHost = &results.Host{}, &results.Host{}
	if listed := judgeRuns(reference, changed).Differences; len(listed) > 0 {
		t.Fatalf("equal environments differ in %v", listed)
	}
	var visit func(path string, field reflect.Value)
	visit = func(path string, field reflect.Value) {
		original := reflect.ValueOf(field.Interface())
		switch field.Kind() {
		case reflect.Pointer:
			visit(path, field.Elem())
			return
		case reflect.Struct:
			for i := range field.NumField() {
				visit(path+"."+field.Type().Field(i).Name, field.Field(i))
			}
			return
		case reflect.Slice:
			if field.Len() == 0 {
				field.Set(reflect.MakeSlice(field.Type(), 1, 1))
			}
			visit(path, field.Index(0))
			field.Set(original)
			return
		case reflect.String:
			field.SetString("changed")
		case reflect.Bool:
			field.SetBool(!field.Bool())
		case reflect.Float64:
			field.SetFloat(2*field.Float() + 1)
		default:
			field.SetInt(2*field.Int() + 2)
		}
		// An image with the same id is the same, whatever else is said of it.
		same := path == "Environment.Images.Name" || path == "Environment.Images.Content"
		if same != (len(judgeRuns(reference, changed).Differences) == 0) {
			t.Errorf("a change of %s is not listed", path)
		}
		field.Set(original)
	}
	visit("Environment", reflect.ValueOf(&changed.Environment).Elem())
}

func TestParseTolerance(t *testing.T) {
	for text, want := range map[string]float64{"25%": 0.25, " 7,5 % ": 0.075, "0.1": 0.1, "200%": 2} {
		if got, err := ParseTolerance(text); err != nil || math.Abs(got-want) > 1e-12 {
			t.Errorf("ParseTolerance(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "%", "25", "1.25", "0", "-5%", "NaN", "Inf%", "wide"} {
		if got, err := ParseTolerance(text); err == nil {
			t.Errorf("ParseTolerance(%q) = %v", text, got)
		}
	}
}

func TestALoadTestIsJudgedByItsThroughputOrLatency(t *testing.T) {
	for metric, conditions := range map[results.Metric]results.Conditions{
		results.Throughput: {Connections: 8}, results.MedianLatency: {Connections: 8, Rate: 5},
	} {
		s := simulation(times{"flight": 0.1, "libpq": 1}, 1, 10, 0.02, 1)
		s.Cases[0].Conditions = conditions
		choked := s.Run() // Its single queries are as fast as ever.
		for i := range choked.Samples {
			if sample := &choked.Samples[i]; sample.Client == "flight" {
				sample.QueriesPerSecond, sample.P50Seconds = sample.QueriesPerSecond/2, sample.P50Seconds*2
			}
		}
		v := judgeRuns(s.Run(), choked)
		if len(v.Comparisons) != 1 || v.Comparisons[0].Metric != metric || !v.Comparisons[0].Worse() {
			t.Errorf("%s halved: %+v", metric, v.Comparisons)
		}
	}
}
