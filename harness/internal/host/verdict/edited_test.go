package verdict

import (
	"slices"
	"testing"

	"flightbench/harness/internal/host/results"
)

// realRun is a published run that is never renewed. Each call returns a copy that the test may edit.
func realRun(t *testing.T) results.Run {
	t.Helper()
	return *load(t, "second-machine").Run
}

func load(t *testing.T, name string) Result {
	t.Helper()
	result, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// scale multiplies every time of the samples that are wanted.
func scale(factor float64, wanted func(results.Sample) bool) func(*results.Run) {
	return func(run *results.Run) {
		for i := range run.Samples {
			if s := &run.Samples[i]; wanted(*s) {
				s.FirstSeconds, s.Seconds, s.SteadySeconds = factor*s.FirstSeconds, factor*s.Seconds, factor*s.SteadySeconds
				s.QueriesPerSecond /= factor
			}
		}
	}
}

func everything(results.Sample) bool { return true }
func isFlight(s results.Sample) bool { return s.Client == "flight" }

func at(client, workload string) func(results.Sample) bool {
	return func(s results.Sample) bool { return s.Client == client && s.Workload == workload }
}

// elsewhere changes everything about a run but its samples.
func elsewhere(run *results.Run) {
	env := &run.Environment
	env.Machine.CPUModel, env.Machine.CPUs, env.Machine.Cores = "Another CPU", 16, 16
	env.Calibration = results.Calibration{
		SharedTouchSeconds: 1e-5, PrivateTouchSeconds: 1e-4, CopyBytesPerSecond: 1e9, RoundTripSeconds: 1e-3,
	}
	env.Adapter, run.Plan.ServerResources.CPUs = results.Adapter{Name: "another"}, "0-7"
}

func otherDigest(run *results.Run) {
	run.Environment.Adapter.Source, run.Environment.Images = "0123456789ab", nil
}

func TestEditedCopiesOfARealRun(t *testing.T) {
	for _, test := range []struct {
		name    string
		edit    func(*results.Run)
		outcome Outcome
		// worse and worseBack say whether a speed-up fell, with the copy as the measured side and as the reference.
		worse, worseBack bool
	}{
		{"unchanged", func(*results.Run) {}, Reproduced, false, false},
		{"everything three times as slow", scale(3, everything), Reproduced, false, false},
		{"flight 10% slower", scale(1.1, isFlight), Reproduced, false, false},
		{"flight three times as slow at one workload", scale(3, at("flight", "filter")), DifferentFigures, true, false},
		{"flight three times as fast there", scale(1.0/3, at("flight", "filter")), DifferentFigures, false, true},
		{"a standard client three times as slow", scale(3, at("copy", "filter")), DifferentFigures, false, true},
		{"a standard client gains throughput", scale(0.4, at("pgx", "lookup")), DifferentFigures, true, false},
		{"a standard client overtakes flight", scale(0.01, at("copy", "filter")), NotReproduced, true, false},
		{"flight wins the lookups", scale(0.01, at("flight", "lookup")), NotReproduced, false, true},
		{"flight 100 times as slow on every new connection", func(run *results.Run) {
			for i, s := range run.Samples {
				if isFlight(s) {
					run.Samples[i].FirstSeconds *= 100
				}
			}
		}, NotReproduced, true, false},
		{"one wrong answer", func(run *results.Run) { run.Samples[40].Status = results.WrongAnswer },
			NotReproduced, false, false},
	} {
		for _, where := range []struct {
			name        string
			move        func(*results.Run)
			sameMachine bool
		}{{"here", func(*results.Run) {}, true}, {"rebuilt", otherDigest, true}, {"elsewhere", elsewhere, false}} {
			original, edited := realRun(t), realRun(t)
			test.edit(&edited)
			where.move(&edited)
			check := func(direction string, v Verdict, worse bool) {
				fails := test.outcome == NotReproduced || worse && where.sameMachine
				if v.Outcome() != test.outcome || (v.Failure() != nil) != fails {
					t.Errorf("%s, %s, %s: %s, with the failure %v", test.name, where.name, direction, v.Outcome(), v.Failure())
				}
			}
			check("forwards", judgeRuns(original, edited), test.worse)
			check("backwards", judgeRuns(edited, original), test.worseBack)
		}
	}
}

func TestNoFigureIsExempt(t *testing.T) {
	edited := realRun(t)
	elsewhere(&edited)
	scale(1.3, isFlight)(&edited)
	for _, c := range judgeRuns(realRun(t), edited).Comparisons {
		if (c.Status == Holds) == (c.Client == "flight") {
			t.Errorf("%s over %s at %s, %s: %s", c.Client, c.Over, c.Case, c.Metric, c.Status)
		}
	}
}

func TestMissingEvidenceIsInconclusive(t *testing.T) {
	for name, edit := range map[string]func(*results.Run){
		"five rounds": func(run *results.Run) {
			run.Samples = slices.DeleteFunc(run.Samples, func(s results.Sample) bool { return s.Round > 5 })
		},
		"interrupted": func(run *results.Run) { run.Samples = run.Samples[:len(run.Samples)/2] },
		"a client always crashed": func(run *results.Run) {
			for i, s := range run.Samples {
				if at("flight", "filter")(s) {
					run.Samples[i].Status = results.Crashed
				}
			}
		},
		"a query failed": func(run *results.Run) {
			failed := run.Observed.Cases[0].CaseID
			run.Observed.Cases[0].Failure = "division by zero"
			run.Samples = slices.DeleteFunc(run.Samples, func(s results.Sample) bool { return s.Case() == failed })
		},
	} {
		edited := realRun(t)
		edit(&edited)
		if v := judgeRuns(realRun(t), edited); v.Outcome() != Inconclusive || v.Failure() != nil {
			t.Errorf("%s: %s, %v", name, v.Outcome(), v.Failure())
		}
	}
}

func TestOnlyTheNoisyCaseGetsMoreRounds(t *testing.T) {
	edited := realRun(t)
	scale(2, func(s results.Sample) bool { return at("flight", "filter")(s) && s.Round%2 == 0 })(&edited)
	v := judgeRuns(realRun(t), edited)
	if want := []results.CaseID{{Workload: "filter", Rows: 10e6}}; !slices.Equal(v.OpenCases(), want) {
		t.Errorf("%s, with the open cases %v", v.Outcome(), v.OpenCases())
	}
}

func TestApachesTableAgainstRealRuns(t *testing.T) {
	apache, run := load(t, DefaultReference), *load(t, "reference-1.0").Run
	if v := Judge(apache, FromRun("B", run), DefaultTolerance); v.Outcome() != DifferentFigures || v.SameAdapter {
		t.Errorf("unchanged: %s", v.Outcome())
	}
	scale(100, isFlight)(&run)
	forwards, backwards := Judge(apache, FromRun("B", run), 0.25), Judge(FromRun("B", run), apache, 0.25)
	if forwards.Outcome() != NotReproduced || backwards.Outcome() != NotReproduced {
		t.Errorf("100 times as slow: %s, and backwards %s", forwards.Outcome(), backwards.Outcome())
	}
}

func TestOneMachineNeedsTheSameCalibration(t *testing.T) {
	for factor, want := range map[float64]bool{1: true, 1.15: true, 2: false, 0.5: false} {
		other := realRun(t)
		other.Environment.Calibration.SharedTouchSeconds *= factor
		if v := judgeRuns(realRun(t), other); v.SameMachine != want {
			t.Errorf("page faults at %v times the cost: one machine is %t", factor, v.SameMachine)
		}
	}
	remote := realRun(t)
	remote.Environment.ServerHost = &results.Host{Machine: remote.Environment.Machine}
	if judgeRuns(realRun(t), remote).SameMachine {
		t.Error("one machine counts as the same as two")
	}
}

func TestRequiredTimes(t *testing.T) {
	for _, test := range []struct {
		name  string
		edit  func(*results.Run)
		fails bool
	}{
		{"faster", scale(0.5, everything), false},
		{"slower", scale(2, everything), true},
		{"elsewhere", elsewhere, true},
		{"one sample", func(run *results.Run) { run.Samples = run.Samples[:1] }, true},
	} {
		edited := realRun(t)
		test.edit(&edited)
		v := judgeRuns(realRun(t), edited)
		v.TimesRequired = true
		if (v.Failure() != nil) != test.fails {
			t.Errorf("%s: %v", test.name, v.Failure())
		}
	}
}

func TestASlowerLaterServerFailsTheCheck(t *testing.T) {
	for _, test := range []struct {
		factor, tolerance float64
		rounds            int
		fails             bool
	}{{3, 0.25, 10, true}, {1.15, 0.1, 10, true}, {1.15, 0.25, 10, false}, {0.3, 0.25, 10, false}, {1, 0.25, 5, true}} {
		run := realRun(t)
		run.Plan.Servers, run.Observed = []results.Server{{Name: "before"}, {Name: "after"}}, results.Observations{}
		samples := slices.DeleteFunc(run.Samples, func(s results.Sample) bool { return s.Round > test.rounds })
		run.Samples = nil
		for _, sample := range samples {
			for _, server := range run.Plan.Servers {
				sample.Server = server.Name
				run.Samples = append(run.Samples, sample)
			}
		}
		scale(test.factor, func(s results.Sample) bool { return s.Server == "after" && at("flight", "lookup")(s) })(&run)
		if err := RequireNoSlowerServer(run, test.tolerance); (err != nil) != test.fails {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
