package devtools

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"gotest.tools/gotestsum/testjson"
)

// A report prints a line for each package as it ends, and a summary after all suites. Several suites may use a report
// at once.
type report struct {
	mutex           sync.Mutex
	out             io.Writer
	passed          int
	failed, skipped []string
}

// Write passes on other output, such as the progress of image builds.
func (r *report) Write(p []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.out.Write(p)
}

// follow runs a command that prints the events of `go test -json`. Failed tests go into the report, so an error
// means that the command failed in some other way.
func (r *report) follow(suite string, command *exec.Cmd) error {
	command.Stderr = r
	events, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	execution, err := testjson.ScanTestOutput(testjson.ScanConfig{Stdout: events, Handler: handler{r, suite}})
	_, _ = io.Copy(io.Discard, events) // After a scanning error, the command must still be able to finish.
	exit := command.Wait()
	if err != nil {
		return err
	}
	r.add(suite, execution)
	if len(execution.Failed()) > 0 {
		return nil
	}
	return exit
}

func (r *report) add(suite string, execution *testjson.Execution) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, name := range execution.Packages() {
		r.passed += len(execution.Package(name).Passed)
	}
	for _, test := range execution.Failed() {
		r.failed = append(r.failed, describe(suite, test))
		fmt.Fprintf(r.out, "\n=== Output of %s\n%s\n", describe(suite, test), strings.Join(output(execution, test), ""))
	}
	for _, test := range execution.Skipped() {
		reason := strings.Fields(strings.Join(output(execution, test), " "))
		r.skipped = append(r.skipped, describe(suite, test)+": "+strings.Join(reason, " "))
	}
}

// output returns what a test printed, without the lines that `go test` puts around it.
func output(execution *testjson.Execution, test testjson.TestCase) []string {
	return slices.DeleteFunc(slices.Clone(execution.OutputLines(test)), func(line string) bool {
		line = strings.TrimSpace(line)
		return strings.HasPrefix(line, "=== ") || strings.HasPrefix(line, "--- SKIP")
	})
}

func describe(suite string, test testjson.TestCase) string {
	return fmt.Sprintf("%s %s %s", suite, shortName(test.Package), cmp.Or(test.Test.Name(), "(the package)"))
}

func shortName(importPath string) string {
	return strings.TrimPrefix(importPath, "flightbench/")
}

// endSuite counts a suite that could not run to its end as a failure.
func (r *report) endSuite(suite string, err error) {
	if err == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	fmt.Fprintf(r.out, "FAIL  %-10s  %v\n", suite, err)
	r.failed = append(r.failed, suite+" (the suite)")
}

// summarize names the skipped and the failed tests, and returns an error if any failed.
func (r *report) summarize() error {
	fmt.Fprintln(r.out)
	for _, test := range r.skipped {
		fmt.Fprintln(r.out, "Skipped:", test)
	}
	for _, test := range r.failed {
		fmt.Fprintln(r.out, "Failed:", test)
	}
	fmt.Fprintf(r.out, "%d passed, %d failed, %d skipped\n", r.passed, len(r.failed), len(r.skipped))
	if len(r.failed) > 0 {
		return errors.New("the tests failed")
	}
	return nil
}

// A handler prints one suite's progress.
type handler struct {
	out   io.Writer
	suite string
}

var outcomes = map[testjson.Action]string{testjson.ActionPass: "ok", testjson.ActionFail: "FAIL"}

func (h handler) Event(event testjson.TestEvent, _ *testjson.Execution) (err error) {
	if event.Action == testjson.ActionBuild {
		_, err = io.WriteString(h.out, event.Output)
	} else if outcome := outcomes[event.Action]; outcome != "" && event.PackageEvent() {
		_, err = fmt.Fprintf(h.out, "%-4s  %-10s  %-46s %6.1f s\n",
			outcome, h.suite, shortName(event.Package), event.Elapsed)
	}
	return err
}

func (h handler) Err(text string) error {
	_, err := fmt.Fprintln(h.out, text)
	return err
}
