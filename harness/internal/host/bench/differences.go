package bench

import (
	"fmt"
	"io"
	goruntime "runtime"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

// printDifferences says how the run will differ from the reference, as far as is known before anything is built.
func printDifferences(out io.Writer, expected results.Record, sources map[string]string, options Options) {
	reference := *options.Stored
	for _, server := range expected.Plan.Servers {
		expected.Observed.Servers = append(expected.Observed.Servers, expectServer(server, sources[server.Name], reference))
	}
	env, first := &expected.Environment, expected.Observed.Servers[0]
	env.Postgres.Version, env.Adapter = first.Postgres, first.Adapter
	env.ServerResources, env.ClientResources = expected.Plan.ServerResources, expected.Plan.ClientResources
	if expected.Plan.Runtime == results.RuntimeLocal { // It caps no memory.
		env.ServerResources.MemoryBytes, env.ClientResources.MemoryBytes = 0, 0
	}
	if options.Provide == nil {
		env.Build = results.Build{GoVersion: goruntime.Version(), GoSettings: reference.Environment.Build.GoSettings}
	}

	var lines []string
	for _, d := range verdict.Differences(reference, expected) {
		if d.Topic != "" && d.Reference != "" && d.Measured != "" {
			lines = append(lines, fmt.Sprintf("  %s: %s then, %s now\n", d.Name, d.Reference, d.Measured))
		}
	}
	if len(lines) == 0 {
		fmt.Fprintln(out, "Nothing that is known before the build differs from the record.")
	} else {
		fmt.Fprint(out, "This differs from the record:\n", strings.Join(lines, ""))
	}
}

// expectServer describes a server that is yet to be built from the adapter's sources with that digest.
// Nothing is known of a server that flightbench does not build.
func expectServer(server results.Server, source string, reference results.Record) results.ObservedServer {
	expected := results.ObservedServer{Name: server.Name}
	if server.Origin != results.Built || server.Bundled {
		return expected
	}
	then := reference.EnvironmentOf(server.Name)
	// Only the major version is known, so a difference in the minor version shows after the build.
	if major := strconv.Itoa(server.Postgres); !strings.HasPrefix(then.Postgres.Version, major) {
		expected.Postgres = major
	}
	if then.Adapter.Source != source {
		expected.Adapter = results.Adapter{Name: results.BuiltinAdapter, Source: source}
		if server.Commit == "" {
			expected.Adapter.Version = build.Version
		}
	}
	return expected
}
