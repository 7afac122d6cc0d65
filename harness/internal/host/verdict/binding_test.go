package verdict

import (
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
)

func load(t *testing.T, name string) Result {
	t.Helper()
	result, err := Load(name, builtin)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func edited(run results.Run, edit func(*results.Sample)) results.Run {
	run.Samples = slices.Clone(run.Samples)
	for i := range run.Samples {
		edit(&run.Samples[i])
	}
	return run
}

func exempt(v Verdict, exemption Exemption) Tally {
	return v.Count(func(c Claim) bool { return c.Exemption == exemption })
}

func TestTheReferenceReproducesItself(t *testing.T) {
	reference := load(t, "reference-1.0")
	v := Judge(reference, reference, DefaultTolerance)
	if v.RequireTimes(); v.Standing() != Reproduced || v.Failed() {
		t.Errorf("%s: %+v bind, %v", v.Standing(), v.Count(Claim.Binding), v.TimesFailure)
	}
}

func TestCheaperPageFaultsAreExplainedAndNotFailed(t *testing.T) {
	before := *load(t, "reference-1.0").Run
	after := edited(before, func(s *results.Sample) { s.FirstSeconds -= max(s.FirstSeconds-s.Seconds, 0) / 2 })
	price := func(touch float64) results.Calibration {
		return results.Calibration{SharedTouchSeconds: touch, PrivateTouchSeconds: touch, CopyBytesPerSecond: 1e10, RoundTripSeconds: 2e-5}
	}
	for _, test := range []struct {
		name          string
		before, after results.Calibration
		want          Standing
	}{
		{"not recorded", results.Calibration{}, results.Calibration{}, Reproduced},
		{"recorded as halved", price(4e-6), price(2e-6), Reproduced},
		{"recorded as the same, so that something else changed", price(4e-6), price(4.4e-6), NotReproduced},
	} {
		before.Environment.Calibration, after.Environment.Calibration = test.before, test.after
		v := judgeRuns(before, after)
		if v.Standing() != test.want || (exempt(v, OtherFaults).Differs > 0) != (test.want == Reproduced) {
			t.Errorf("%s: %s, with %+v binding and %+v exempt", test.name, v.Standing(), v.Count(Claim.Binding), exempt(v, OtherFaults))
		}
	}
}

func TestOnlyWhatDependsOnADifferenceIsExempt(t *testing.T) {
	// The first case is one short row, the second a large result that comes quickly, and the third a slow query.
	run := func(seed uint64) results.Run {
		s := simulation(usual, 3, 10, 0.02, seed)
		s.Seconds = func(id results.CaseID, client string) float64 {
			return usual[client] * []float64{0, 1e-4, 0.1, 100}[id.Rows]
		}
		run := s.Run()
		run.Observed.Cases = []results.ObservedCase{{CaseID: s.Cases[1].ID(), Result: &results.Size{Bytes: 1e9}}}
		return run
	}
	for exemption, test := range map[Exemption]struct {
		change  func(*results.Run)
		applies func(Contest, Ratio) bool
	}{
		OtherFaults: {
			func(r *results.Run) { r.Environment.Calibration.PrivateTouchSeconds /= 3 },
			func(c Contest, _ Ratio) bool { return c.Query == results.NewConnection },
		},
		OtherRoundTrip: {
			func(r *results.Run) { r.Environment.Calibration.RoundTripSeconds *= 3 },
			func(c Contest, _ Ratio) bool { return c.Case.Rows == 1 },
		},
		OtherBandwidth: {
			func(r *results.Run) { r.Environment.Calibration.CopyBytesPerSecond *= 3 },
			func(c Contest, _ Ratio) bool { return c.Case.Rows == 2 },
		},
		OtherCPUs: {
			func(r *results.Run) { r.Plan.ServerResources.CPUs = "0" },
			func(_ Contest, r Ratio) bool {
				return r.Client == "copy-parallel" || strings.HasPrefix(r.Client, "flight")
			},
		},
	} {
		measured := run(2)
		test.change(&measured)
		for _, contest := range judgeRuns(run(1), measured).Contests {
			for _, ratio := range contest.Ratios {
				if want := test.applies(contest, ratio); want != (ratio.Exemption == exemption) || want == ratio.Binding() {
					t.Errorf("%s: %s at %s, %s, has the exemption %q", exemption, ratio.Client, contest.Case, contest.Query, ratio.Exemption)
				}
			}
		}
	}
}

func TestNoiseExcusesOnlyTheReferenceAndOnlyInAFewClaims(t *testing.T) {
	noisyAt := func(seed uint64, cases int64) results.Run {
		run, noisy := simulation(usual, 8, 10, 0.02, seed).Run(), simulation(usual, 8, 10, 0.4, seed).Run()
		for i, sample := range run.Samples {
			if sample.Rows <= cases {
				run.Samples[i] = noisy.Samples[i]
			}
		}
		return run
	}
	tenTimesSlower := edited(noisyAt(2, 0), func(s *results.Sample) {
		if s.Rows == 1 && s.Client == "pgx" {
			s.Seconds *= 10
		}
	})
	for name, test := range map[string]struct {
		reference, measured results.Run
		want                Standing
	}{
		"a reference with one noisy case": {noisyAt(1, 1), noisyAt(2, 0), Reproduced},
		"a rerun with one":                {noisyAt(1, 0), noisyAt(2, 1), ReproducedInPart},
		"a reference with many":           {noisyAt(1, 4), noisyAt(1, 4), ReproducedInPart},
		"a large change in a noisy case":  {noisyAt(1, 1), tenTimesSlower, NotReproduced},
	} {
		if got := judgeRuns(test.reference, test.measured).Standing(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
	if got := judgeRuns(noisyAt(1, 0), noisyAt(2, 1)).OpenCases(); !slices.Equal(got, []results.CaseID{{Workload: "integer", Rows: 1}}) {
		t.Errorf("a rerun with one noisy case should prolong %v", got)
	}
	if got := judgeRuns(noisyAt(1, 0), noisyAt(2, 4)).OpenCases(); got != nil {
		t.Errorf("a rerun with many should prolong %v", got)
	}
}

func TestANoisyReferenceDoesNotExcuseALikelyChange(t *testing.T) {
	steady := simulation(usual, 8, 10, 0.001, 1).Run()
	// In the reference, one client of one case is 15% slower and 15% faster by turns.
	scaled := func(even, odd float64) results.Run {
		return edited(steady, func(s *results.Sample) {
			if s.Rows == 1 && s.Client == "pgx" {
				s.Seconds *= []float64{even, odd}[s.Round%2]
			}
		})
	}
	for factor, want := range map[float64]Standing{1.15: Reproduced, 1.35: ReproducedInPart, 1.6: NotReproduced} {
		if got := judgeRuns(scaled(1.15, 1/1.15), scaled(factor, factor)).Standing(); got != want {
			t.Errorf("%g times as slow: got %s, want %s", factor, got, want)
		}
	}
}

func TestTheSteadierFigureIsJudgedAgainstItsLike(t *testing.T) {
	steadied := func(seed uint64) results.Run {
		return edited(quiet(times{"flight": 0.001, "libpq": 0.002}, seed), func(s *results.Sample) {
			s.SteadySeconds = s.Seconds
			if s.Client == "flight" {
				s.Seconds *= float64(s.Round * int(seed))
			}
		})
	}
	if second := judgeRuns(steadied(1), steadied(9)).Contests[1]; !second.Steady || second.Ratios[0].Outcome != Holds {
		t.Errorf("both have it: %+v", second.Ratios)
	}
	plain := edited(steadied(1), func(s *results.Sample) { s.SteadySeconds = 0 })
	if second := judgeRuns(plain, steadied(1)).Contests[1]; second.Steady || second.Ratios[0].Change.Median != 1 {
		t.Errorf("one has it: %+v", second.Ratios)
	}
}

func TestTheRatioToTheFastestRivalIsJudged(t *testing.T) {
	// No ratio over libpq moves by the tolerance, but Flight's lead over the field is gone.
	before := quiet(times{"flight": 0.4, "libpq": 1, "copy": 0.6, "pgx": 0.61}, 1)
	after := quiet(times{"flight": 0.47, "libpq": 1, "copy": 0.6, "pgx": 0.5}, 2)
	v := judgeRuns(before, after)
	ratios := v.Contests[1].Ratios
	rival := ratios[len(ratios)-1]
	if !rival.OverRival || rival.ReferenceOver != "copy" || rival.MeasuredOver != "pgx" || rival.Outcome != Differs || !v.Failed() {
		t.Errorf("got %+v", rival)
	}
	if slices.ContainsFunc(ratios[:len(ratios)-1], func(r Ratio) bool { return r.Outcome == Differs }) {
		t.Errorf("a ratio over the baseline differs: %+v", ratios)
	}
}

func TestTimesOnOneMachine(t *testing.T) {
	scaled := func(factor float64, seconds times) results.Run {
		return edited(quiet(seconds, 2), func(s *results.Sample) { s.Seconds, s.FirstSeconds = factor*s.Seconds, factor*s.FirstSeconds })
	}
	elsewhere := scaled(3, usual)
	elsewhere.Environment.Machine.CPUModel = "Another"
	for name, test := range map[string]struct {
		measured       results.Run
		slower, faster int
		failure        string
	}{
		"the same":        {scaled(1, usual), 0, 0, ""},
		"tripled":         {scaled(3, usual), 14, 0, "14 of the times got slower"},
		"halved":          {scaled(0.5, usual), 0, 14, ""},
		"a client alone":  {scaled(3, times{"libpq": 1}), 2, 0, "2 of the times"},
		"another machine": {elsewhere, 0, 0, "from one machine"},
		"too few rounds":  {simulation(times{"libpq": 9}, 1, 3, 0.02, 2).Run(), 0, 0, "at least 6 rounds"},
	} {
		v := judgeRuns(quiet(usual, 1), test.measured)
		slower, faster := 0, 0
		for _, time := range v.TimeChanges {
			if time.Slower() {
				slower++
			} else if time.Outcome == Differs {
				faster++
			}
		}
		if slower != test.slower || faster != test.faster || v.Failed() {
			t.Errorf("%s: %d slower, %d faster, failed %t", name, slower, faster, v.Failed())
		}
		if v.RequireTimes(); v.Failed() != (test.failure != "") || v.Failed() && !strings.Contains(v.TimesFailure.Error(), test.failure) {
			t.Errorf("%s: with the times required: %v", name, v.TimesFailure)
		}
	}
}

func TestFairnessToApachesTables(t *testing.T) {
	table := load(t, "apache-0.2.0")
	run := func(network, version string) Result {
		s := simulation(times{"flight": 9, "libpq": 1}, 0, 10, 0.02, 1)
		for _, workload := range []string{"integer", "insert-integer"} {
			s.Cases = append(s.Cases, results.Case{Workload: workload, Rows: 1e6, Conditions: results.Conditions{Network: network}, Clients: []string{"flight", "libpq"}})
		}
		measured := s.Run()
		measured.Environment.Adapter = results.Adapter{Name: "apache", Version: version}
		return FromRun("B", measured)
	}
	v := Judge(table, run(results.UnixNetwork, "0.2.0"), DefaultTolerance)
	if len(v.Contests) != 2 || !v.Contests[0].Ratios[0].Binding() || v.Contests[1].Ratios[0].Exemption != OtherProgram || len(v.OnTrust) != 1 {
		t.Errorf("reads must bind, on trust, and inserts not: %+v, %+v", v.Contests, v.OnTrust)
	}
	for _, want := range []string{"Ruby", "named no host", "VALUES", "INSERT for each batch", "pinned", "B: Its ordinary clients were on a Unix socket"} {
		if !strings.Contains(strings.Join(v.Departures, "\n"), want) {
			t.Errorf("no departure has %q", want)
		}
	}
	if v := Judge(table, run("", ""), DefaultTolerance); len(v.Contests) != 2 || !strings.Contains(strings.Join(v.Departures, ""), "measure with -network=unix") {
		t.Errorf("a run on TCP: %d contests, %q", len(v.Contests), v.Departures)
	}
	if v := Judge(run(results.UnixNetwork, ""), table, DefaultTolerance); len(v.Contests) != 2 {
		t.Errorf("with the table second: %d contests", len(v.Contests))
	}
	if v := Judge(table, run(results.UnixNetwork, "0.3.0"), DefaultTolerance); v.Standing() != ComparedWith || v.Failed() {
		t.Errorf("a later version: %s, failed %t", v.Standing(), v.Failed())
	}
}

func TestALoadDependsOnTheNumberOfCPUs(t *testing.T) {
	for connections, want := range map[int]Exemption{0: "", 1: "", 8: OtherCPUs} {
		s := simulation(times{"libpq": 1, "pgx": 2}, 1, 10, 0.02, 1)
		s.Cases[0].Connections = connections
		before, after := s.Run(), s.Run()
		after.Plan.ServerResources.CPUs = "0"
		if got := judgeRuns(before, after).Contests[0].Ratios[0].Exemption; got != want {
			t.Errorf("%d connections: got the exemption %q, want %q", connections, got, want)
		}
	}
}

func TestAServersOwnMachineCounts(t *testing.T) {
	apart := func(change func(*results.Host)) results.Run {
		run := quiet(usual, 1)
		host := serverHost(run.Environment)
		change(&host)
		run.Environment.ServerHost = &host
		return run
	}
	reference := apart(func(*results.Host) {})
	if v := judgeRuns(reference, reference); !v.OneMachine || exempt(v, OtherFaults).Total() > 0 {
		t.Errorf("the same two machines: one machine %t, %+v exempt", v.OneMachine, exempt(v, OtherFaults))
	}
	if judgeRuns(reference, quiet(usual, 1)).OneMachine {
		t.Error("times on two machines were set against times on one")
	}
	v := judgeRuns(reference, apart(func(h *results.Host) { h.Machine.CPUModel, h.Calibration.SharedTouchSeconds = "Another", 1e-9 }))
	if v.OneMachine || exempt(v, OtherFaults).Total() == 0 {
		t.Errorf("another server: one machine %t, %+v exempt", v.OneMachine, exempt(v, OtherFaults))
	}
	if !slices.ContainsFunc(v.Differences, func(d Difference) bool { return d.OfMachine && d.Measured == "Another" }) {
		t.Errorf("the server's processor is not among the machines' differences: %+v", v.Differences)
	}
}
