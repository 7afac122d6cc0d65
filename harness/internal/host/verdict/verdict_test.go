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
)

// times gives each client's true seconds.
type times map[string]float64

var usual = times{"flight": 0.1, "flight-executor": 0.3, "libpq": 1, "psql": 1, "pgx": 1.1, "copy": 0.8, "copy-parallel": 0.7}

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

func typed(t *testing.T, table, source string) Result {
	t.Helper()
	result, err := Load("typed", fstest.MapFS{
		"typed.csv":         {Data: []byte(table)},
		"typed.source.json": {Data: []byte(source)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// The simulated runs have 108 ratios over the baseline, up to 36 over the fastest rival, and 18 winners, like a run of everything.
func anyClaim(Claim) bool { return true }

func TestAnHonestRerunAlmostNeverDiffers(t *testing.T) {
	const reruns = 40
	for _, test := range []struct {
		referenceNoise, noise float64
		mostFailed            int
		leastToHold           float64
	}{
		{referenceNoise: 0.05, noise: 0.05, leastToHold: 0.98},
		{referenceNoise: 0.1, noise: 0.1, leastToHold: 0.5},
		{referenceNoise: 0.2, noise: 0.2},
		// Luck helps to pick the fastest rival. One in 40 is half the risk that a verdict states.
		{referenceNoise: 0.02, noise: 0.3, mostFailed: 1},
		// So noisy that the tolerance hardly helps, and only the strict level does.
		{referenceNoise: 1, noise: 1, mostFailed: 1},
	} {
		var failed, holding, total int
		for i := range uint64(reruns) {
			v := judgeRuns(simulation(usual, 9, 10, test.referenceNoise, 2*i).Run(), simulation(usual, 9, 10, test.noise, 2*i+1).Run())
			ratios, _ := v.TalliesOf(anyClaim)
			holding, total = holding+ratios.Holds, total+ratios.Total()
			if v.Failed() {
				failed++
			}
		}
		t.Logf("%+v: %d of %d reruns fail, %d of %d ratios hold", test, failed, reruns, holding, total)
		if total < 140*reruns || failed > test.mostFailed || float64(holding) < test.leastToHold*float64(total) {
			t.Errorf("%+v: too many fail or too few hold", test)
		}
	}
}

func TestOneRealChangeAmongManyRatiosIsFound(t *testing.T) {
	const reruns = 30
	for _, test := range []struct{ noise, slowdown float64 }{{0.05, 1.6}, {0.1, 2}, {0.2, 3}} {
		found := 0
		for i := range uint64(reruns) {
			changed := simulation(usual, 9, 10, test.noise, 2*i+1)
			changed.Seconds = func(id results.CaseID, client string) float64 {
				if id.Rows == 1 && client == "pgx" {
					return usual[client] * test.slowdown
				}
				return usual[client]
			}
			v := judgeRuns(simulation(usual, 9, 10, test.noise, 2*i).Run(), changed.Run())
			if ratioOf(v.Contests[0], "pgx").Outcome == Holds {
				t.Errorf("%+v: the changed ratio holds", test)
			}
			if v.Failed() {
				found++
			}
		}
		t.Logf("%+v: found in %d of %d", test, found, reruns)
		if found < reruns*9/10 {
			t.Errorf("%+v: found too seldom", test)
		}
	}
}

func TestAClientComparedWithItselfAlmostNeverDiffers(t *testing.T) {
	const trials = 1000
	equal := typed(t, "workload,rows,client,seconds\ninteger,1,libpq,1\ninteger,1,psql,1", "{}")
	failed := 0
	for seed := range uint64(trials) {
		run := simulation(times{"libpq": 1, "psql": 1}, 1, 10, 0.3, seed).Run()
		if Judge(equal, FromRun("B", run), DefaultTolerance).Failed() {
			failed++
		}
	}
	if failed > 3 {
		t.Errorf("called different in %d of %d runs", failed, trials)
	}
}

func ratioOf(contest Contest, client string) Ratio {
	return contest.Ratios[slices.IndexFunc(contest.Ratios, func(r Ratio) bool { return r.Client == client })]
}

func TestOutcomes(t *testing.T) {
	const trials = 200
	for _, test := range []struct {
		name          string
		flight, libpq float64
		rounds        int
		noise         float64
		ratio, winner Outcome
	}{
		{"a machine ten times slower", 10, 11, 10, 0.02, Holds, Holds},
		{"a close race the other way", 1.05, 1, 10, 0.02, Holds, Holds},
		{"on the edge", 0.8, 1.1, 10, 0.02, Inconclusive, Holds},
		{"much faster", 0.5, 1.1, 10, 0.02, Differs, Holds},
		{"much slower", 2, 1.1, 10, 0.02, Differs, Differs},
		{"noisy", 1, 1.1, 10, 2, Inconclusive, Inconclusive},
		{"too few rounds", 9, 1, 5, 0.02, Inconclusive, Inconclusive},
	} {
		right := 0
		for i := range uint64(trials) {
			reference := quiet(times{"flight": 1, "libpq": 1.1}, 2*i)
			measured := simulation(times{"flight": test.flight, "libpq": test.libpq}, 1, test.rounds, test.noise, 2*i+1).Run()
			v := judgeRuns(reference, measured)
			contest := v.Contests[0]
			if contest.Ratios[0].Outcome == test.ratio && contest.Winner.Outcome == test.winner && v.Failed() == (test.ratio == Differs) {
				right++
			}
			if back := judgeRuns(measured, reference).Contests[0].Ratios[0].Outcome; back != contest.Ratios[0].Outcome {
				t.Fatalf("%s: the outcome depends on which side is the reference", test.name)
			}
		}
		if right < trials*9/10 {
			t.Errorf("%s: the expected outcomes came in %d of %d runs", test.name, right, trials)
		}
	}
}

func TestTypedSecondsMeetFirstQueries(t *testing.T) {
	run := quiet(times{"psql": 1, "libpq": 1}, 1)
	for i := range run.Samples {
		if run.Samples[i].Client == "psql" {
			run.Samples[i].Seconds /= 4
		}
	}
	measured := FromRun("B", run)
	for table, contests := range map[string]int{
		"workload,rows,client,seconds\ninteger,1,libpq,3\ninteger,1,psql,3":                   1,
		"workload,rows,client,seconds,first_seconds\ninteger,1,libpq,4,3\ninteger,1,psql,1,3": 2,
	} {
		reference := typed(t, table, "{}")
		for _, v := range []Verdict{Judge(reference, measured, 0.25), Judge(measured, reference, 0.25), Judge(reference, reference, 0.25)} {
			if ratios, _ := v.TalliesOf(anyClaim); ratios != (Tally{Holds: contests}) || v.Contests[0].Query != results.NewConnection {
				t.Errorf("%q: %+v", table, ratios)
			}
		}
	}
}

func TestOnlyTheSameProgramsCanFail(t *testing.T) {
	const table = "workload,rows,client,seconds\ninteger,1,flight,1\ninteger,1,libpq,1\ninteger,1,copy,1"
	const ours = `{"environment": {"adapter": {"name": "flightbench", "version": "1.0.0"}}}`
	fastFlight, fastCopy := times{"flight": 0.1, "libpq": 1, "copy": 1}, times{"flight": 1, "libpq": 1, "copy": 0.1}
	for _, test := range []struct {
		source    string
		measured  times
		failed    bool
		differing int
	}{
		{ours, fastFlight, true, 1},
		{strings.Replace(ours, "1.0.0", "0.9.0", 1), fastFlight, false, 1},
		{`{}`, fastFlight, false, 1},
		{`{}`, fastCopy, true, 2},
		{`{"unlike_clients": [{"client": "copy"}]}`, fastCopy, false, 2},
	} {
		v := Judge(typed(t, table, test.source), FromRun("B", quiet(test.measured, 1)), DefaultTolerance)
		if ratios, _ := v.TalliesOf(anyClaim); ratios.Differs != test.differing || v.Failed() != test.failed {
			t.Errorf("%+v: %+v, failed %t", test, ratios, v.Failed())
		}
	}
}

func TestAnUnnamedAdapterIsKnownByItsImage(t *testing.T) {
	a, b := resultstest.Record().Environment, resultstest.Record().Environment
	a.Adapter, b.Adapter = results.Adapter{Name: results.UnknownAdapter}, results.Adapter{Name: results.UnknownAdapter}
	if !sameAdapter(a, b) {
		t.Error("one image counts as two adapters")
	}
	if b.Images[0].ID = "sha256:other"; sameAdapter(a, b) {
		t.Error("two images count as one adapter")
	}
	if a.Images[0].Content, b.Images[0].Content = "sha256:bits", "sha256:bits"; !sameAdapter(a, b) {
		t.Error("the same bits in another image store count as another adapter")
	}
	if a.Images, b.Images = nil, nil; sameAdapter(a, b) {
		t.Error("two running servers count as one adapter")
	}
}

func TestAnAdapterThatTheUserNamedCanReproduce(t *testing.T) {
	apache := results.Environment{Adapter: results.Adapter{Name: "apache", Version: "0.1.0 pre-release"}}
	for name, want := range map[string]bool{"apache": true, "Apache": true, "other": false, results.UnknownAdapter: false} {
		if sameAdapter(apache, results.Environment{Adapter: results.Adapter{Name: name}}) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestNothingIsDroppedSilently(t *testing.T) {
	reference := typed(t, `workload,rows,client,seconds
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
		"B has no figure for copy (it failed)[integer 1]",
		"B has no figure for flight-executor (no page scan)[integer 1]",
		"typed has no figure for psql[integer 2]",
		"typed has no figure for copy[integer 2]",
		"No two clients have the same query timed on both sides[integer 2]",
		"Only in typed[tpch 1M]",
		"Only in B[integer 3]",
	}
	if !slices.Equal(got, want) || v.Covered() {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestWorkloadsOfOneNameAndOtherSQLAreNotJudged(t *testing.T) {
	a, b := quiet(usual, 1), quiet(usual, 2)
	b.Plan.Workloads = []results.Workload{{Custom: true, Name: "integer", Query: "SELECT 1"}}
	if v := judgeRuns(a, b); len(v.Contests) != 0 || v.Covered() {
		t.Errorf("%d contests", len(v.Contests))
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
			field.SetInt(2*field.Int() + 1)
		}
		// An image with the same id is the same, whatever else is said of it.
		if same := path == "Environment.Images.Name" || path == "Environment.Images.Content"; same != (len(judgeRuns(reference, changed).Differences) == 0) {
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

func TestACaseUnderLoadIsJudgedByItsLoad(t *testing.T) {
	for query, conditions := range map[results.Metric]results.Conditions{results.Throughput: {Connections: 8}, results.MedianLatency: {Connections: 8, Rate: 5}} {
		s := simulation(times{"flight": 0.1, "libpq": 1}, 1, 10, 0.02, 1)
		s.Cases[0].Conditions = conditions
		if v := judgeRuns(s.Run(), s.Run()); v.Standing() != Reproduced || len(v.Contests) != 1 || v.Contests[0].Query != query {
			t.Fatalf("%s: %s, with %d contests", query, v.Standing(), len(v.Contests))
		}
		choked := s.Run() // whose queries on one connection are as fast as ever
		for i := range choked.Samples {
			if sample := &choked.Samples[i]; sample.Client == "flight" {
				sample.QueriesPerSecond, sample.P50Seconds = sample.QueriesPerSecond/2, sample.P50Seconds*2
			}
		}
		if v := judgeRuns(s.Run(), choked); v.Standing() != NotReproduced || !v.TimeChanges[0].Slower() {
			t.Errorf("%s halved: %s", query, v.Standing())
		}
	}
}
