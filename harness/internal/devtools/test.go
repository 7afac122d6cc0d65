package devtools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"flightbench/harness/internal/host/build"
)

// allSuites is the name that stands for every suite whose inAll is set.
const allSuites = "all"

// A suite is a set of tests that -suites can name.
type suite struct {
	name string
	run  func(tester, context.Context) error
	// The suites of "all" include every test of the default suites, so CI needs no others.
	byDefault, inAll bool
	// measures is set if the suite runs benchmarks. A benchmark refuses to run beside another.
	measures bool
}

var suites = []suite{
	{name: "unit", run: tester.unit, byDefault: true},
	{name: "adapter", run: tester.adapter, byDefault: true},
	{name: "smoke", run: tester.smoke, byDefault: true, measures: true},
	{name: "postgres15", run: tester.postgres15, inAll: true},
	{name: "race", run: tester.race, inAll: true},
	{name: "postgres18", run: tester.postgres18, inAll: true},
	{name: "e2e", run: tester.endToEnd, inAll: true, measures: true},
	{name: "engines", run: tester.engines, measures: true},
}

// Suites lists the names that Test accepts.
func Suites() []string {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	return append(names, allSuites)
}

func (s suite) isAmong(names []string) bool {
	return len(names) == 0 && s.byDefault || slices.Contains(names, s.name) ||
		s.inAll && slices.Contains(names, allSuites)
}

// Test runs the named suites, or the default suites if none is named. It goes on after a failure.
func Test(ctx context.Context, names []string, flavour build.Flavour, out io.Writer) error {
	if err := errors.Join(RequireCheckout(), flavour.Check()); err != nil {
		return err
	}
	report := &report{out: out}
	// Benchmarks mostly wait for the engine, so the other suites run beside them.
	var lanes sync.WaitGroup
	for _, measures := range []bool{false, true} {
		lanes.Go(func() {
			for _, s := range suites {
				if s.measures == measures && s.isAmong(names) && ctx.Err() == nil {
					report.endSuite(s.name, s.run(tester{s.name, flavour, report}, ctx))
				}
			}
		})
	}
	lanes.Wait()
	return errors.Join(report.summarize(), ctx.Err())
}

// A tester runs one suite.
type tester struct {
	suite   string
	flavour build.Flavour
	report  *report
}

func (t tester) unit(ctx context.Context) error {
	return t.goTest(ctx, nil, "./...")
}

func (t tester) race(ctx context.Context) error {
	return errors.Join(t.goTest(ctx, []string{"CGO_ENABLED=1"}, "-race", "./..."), t.adapterWithRaceDetector(ctx))
}

func (t tester) smoke(ctx context.Context) error {
	return t.runEndToEnd(ctx, "^TestSmoke")
}

func (t tester) endToEnd(ctx context.Context) error {
	return t.runEndToEnd(ctx, "")
}

func (t tester) runEndToEnd(ctx context.Context, pattern string) error {
	env := []string{
		fmt.Sprint("FLIGHTBENCH_TEST_POSTGRES=", t.flavour.Postgres), "FLIGHTBENCH_TEST_BASE=" + t.flavour.Base,
	}
	return t.goTest(ctx, env, "-tags=e2e", "-count=1", "-timeout=1h", "-run="+pattern, "./harness/e2e")
}

func (t tester) engines(ctx context.Context) error {
	env := []string{"TMPDIR=" + build.ScratchDir()}
	return t.goTest(ctx, env, "-tags=engines", "-count=1", "-timeout=3h", "./harness/engines")
}

// goTest runs `go test`. With -trimpath and without cgo, the tests share compiled packages with the images' programs.
// The vetting is left to `lint`.
func (t tester) goTest(ctx context.Context, env []string, args ...string) error {
	command := build.Command(ctx, "go", append([]string{"test", "-json", "-trimpath", "-vet=off"}, args...)...)
	command.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	return t.report.follow(t.suite, command)
}
