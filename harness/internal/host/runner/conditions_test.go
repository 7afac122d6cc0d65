package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

func oneClientUnder(name string, values ...string) experiment.Request {
	return experiment.Request{Sizes: "10", Clients: "pgx", Rounds: 2, Conditions: experiment.ConditionValues{name: values}}
}

func TestAStockServerIsAServerOfItsOwnWithTablesAsLoaded(t *testing.T) {
	runtime := &fakeRuntime{}
	_, err := newRun(t, oneClientUnder("config", "tuned", "stock")).finish(t.Context(), runtime)
	must(t, err)
	var loads []string
	for _, job := range runtime.jobs {
		if job.Prepare != nil {
			loads = append(loads, fmt.Sprintf("stock=%t loaded=%t", job.Prepare.Stock, job.Prepare.Loaded))
		}
	}
	if want := []string{"stock=false loaded=false", "stock=true loaded=false"}; !slices.Equal(loads, want) {
		t.Errorf("got %q", loads)
	}
	if len(runtime.testbeds) != 2 || runtime.testbeds[1].Conditions.Config != results.StockConfig {
		t.Errorf("got %+v", runtime.testbeds)
	}
}

func TestEachColdSampleFollowsARestartAndAnEviction(t *testing.T) {
	runtime := &fakeRuntime{readBytes: 8192}
	run, err := newRun(t, oneClientUnder("cache", "warm", "cold")).finish(t.Context(), runtime)
	must(t, err)
	if got := strings.Join(runtime.events, " "); got != "sample sample restart evict sample restart evict sample" {
		t.Errorf("got %s", got)
	}
	if last := run.Samples[3]; last.Cache != results.ColdCache || last.ServerReadBytes != 8192 {
		t.Errorf("got %+v", last)
	}
}

func TestAColdCaseThatReadsNothingHasNoFigures(t *testing.T) {
	run, err := newRun(t, oneClientUnder("cache", "cold", "warm")).finish(t.Context(), &fakeRuntime{})
	must(t, err)
	if got := order(run); !slices.Equal(got, []string{"integer 10 1pgx", "integer 10 2pgx"}) {
		t.Errorf("got %q", got)
	}
	if failure := run.Observed.Cases[0].Failure; !strings.Contains(failure, "read nothing from disk") {
		t.Errorf("got %q", failure)
	}
}

// threeQueries returns a workload whose queries are named a, b and c, and say so.
func threeQueries(t *testing.T) experiment.Request {
	dir := filepath.Join(t.TempDir(), "w")
	must(t, os.MkdirAll(filepath.Join(dir, "queries"), 0o755))
	for _, name := range []string{"a", "b", "c"} {
		must(t, os.WriteFile(filepath.Join(dir, "queries", name+".sql"), []byte("SELECT "+name), 0o644))
	}
	return experiment.Request{Workloads: dir, Clients: "pgx", Rounds: 2}
}

func TestAFailedQueryIsRecordedAndTheOthersAreMeasured(t *testing.T) {
	for failure, test := range map[string]struct {
		fault func(job protocol.Job, answer *protocol.Answer)
		want  string
	}{
		"no such column": {func(job protocol.Job, answer *protocol.Answer) {
			if job.Prepare != nil && job.Prepare.Workload.Query == "SELECT b" {
				*answer = protocol.Answer{Error: "no such column", QueryFailed: true}
			}
		}, "w/a 1pgx, w/a 2pgx, w/c 1pgx, w/c 2pgx"},
		"ties under LIMIT": {func(job protocol.Job, answer *protocol.Answer) {
			if job.Measure != nil && job.Measure.Case.Query == "SELECT b" && job.Measure.FirstSet > 0 {
				answer.Sample.AnswerChanged = true
			}
		}, "w/a 1pgx, w/a 2pgx, w/b 1pgx, w/c 1pgx, w/c 2pgx"},
	} {
		runtime := &fakeRuntime{}
		runtime.intercept = func(_ *fakeTestbed, job protocol.Job, answer *protocol.Answer, _ *probe.Outcome) error {
			test.fault(job, answer)
			return nil
		}
		f := newRun(t, threeQueries(t))
		run, err := f.finish(t.Context(), runtime)
		must(t, err)
		if got := strings.Join(order(run), ", "); got != test.want || run.SampleCount() != len(run.Samples) {
			t.Errorf("%s: %d samples were planned, and these taken: %s", failure, run.SampleCount(), got)
		}
		if got := run.Observed.Cases[1].Failure; !strings.Contains(got, failure) || len(runtime.testbeds) != 1 {
			t.Errorf("%s: got %q, on %d servers", failure, got, len(runtime.testbeds))
		}
		again := &fakeRuntime{}
		if _, err := f.finish(t.Context(), again); err != nil || len(again.jobs) > 0 {
			t.Errorf("%s: resuming ran %d jobs, %v", failure, len(again.jobs), err)
		}
	}
}

func TestProfilesComeFromASampleThatIsNotStored(t *testing.T) {
	runtime := &fakeRuntime{profile: true}
	f := newRun(t, experiment.Request{Sizes: "10", Clients: "flight,pgx", Rounds: 2})
	run, err := f.finish(t.Context(), runtime)
	must(t, err)
	var profiled []bool
	for _, job := range runtime.jobs {
		if job.Measure != nil {
			profiled = append(profiled, job.Measure.Profile)
		}
	}
	if len(run.Samples) != 4 || !slices.Equal(profiled, []bool{false, false, false, false, true, true}) {
		t.Errorf("%d samples were stored, of %v", len(run.Samples), profiled)
	}
	var files []string
	entries, err := os.ReadDir(filepath.Join(f.dir, "profiles"))
	must(t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(f.dir, "profiles", entry.Name()))
		must(t, err)
		files = append(files, entry.Name()+" "+string(content))
	}
	want := []string{
		"integer-10-flight.client.pprof of the client",
		"integer-10-flight.gateway.pprof of the gateway",
		"integer-10-pgx.client.pprof of the client",
	}
	if !slices.Equal(files, want) {
		t.Errorf("got %q", files)
	}
}
