//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
)

// A user runs a command in an empty folder.
type user struct {
	t       *testing.T
	command string
	dir     string
	env     []string
}

func newUser(t *testing.T, env ...string) *user {
	return &user{t, command, t.TempDir(), env}
}

// withoutEngine returns a user whose machine has no engine: in a mount namespace of its own, /run is empty.
func withoutEngine(t *testing.T, env ...string) *user {
	need(t, "root, to hide the engine", os.Geteuid() == 0 && build.Installed("unshare"))
	u := newUser(t, append(env, "DOCKER_HOST=", "DOCKER_CONTEXT=default")...)
	u.command = filepath.Join(t.TempDir(), "hidden")
	script := `#!/bin/sh
exec unshare --mount sh -c 'mount -t tmpfs none /run && exec "$@"' - '` + command + `' "$@"`
	check(t, os.WriteFile(u.command, []byte(script), 0o755))
	return u
}

// tiny is the quickest run that uses both protocols.
func tiny(more ...string) []string {
	return append([]string{"bench", "-sizes=1K", "-rounds=1", "-clients=flight,libpq", "-out=run"}, more...)
}

func (u *user) path(name string) string {
	return filepath.Join(u.dir, name)
}

func (u *user) read(name string) string {
	return string(must(os.ReadFile(u.path(name))))
}

func (u *user) write(files map[string]string) {
	for name, content := range files {
		check(u.t, build.Write(u.dir, []build.File{textFile(name, content)}))
	}
}

func (u *user) prepare(args ...string) (*exec.Cmd, *bytes.Buffer) {
	var output bytes.Buffer
	cmd := build.Command(u.t.Context(), u.command, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = u.dir, append(os.Environ(), u.env...), &output, &output
	return cmd, &output
}

func (u *user) succeeds(args ...string) string {
	u.t.Helper()
	cmd, output := u.prepare(args...)
	if err := cmd.Run(); err != nil {
		u.t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return output.String()
}

func (u *user) fails(want string, args ...string) string {
	u.t.Helper()
	cmd, output := u.prepare(args...)
	if err := cmd.Run(); err == nil || !strings.Contains(output.String(), want) {
		u.t.Fatalf("%v: got %v, want a failure with %q\n%s", args, err, want, output)
	}
	return output.String()
}

// reproduces runs `reproduce` into dir. One round is always inconclusive, so the machine's speed does not matter.
func (u *user) reproduces(dir string, args ...string) (results.Run, string) {
	u.t.Helper()
	output := u.succeeds(append([]string{"reproduce", "-rounds=1", "-out=" + dir}, args...)...)
	assert.Contains(u.t, output, "Inconclusive")
	return u.finished(dir), output
}

// finished opens a run, and checks that it is complete and left nothing behind.
func (u *user) finished(dir string) results.Run {
	u.t.Helper()
	run := must(results.Open(u.path(dir)))
	if len(run.Samples) == 0 || len(run.Samples) != run.SampleCount() {
		u.t.Fatalf("%d samples of %d", len(run.Samples), run.SampleCount())
	}
	for _, sample := range run.Samples {
		if sample.Status != results.OK || sample.Seconds <= 0 || sample.FirstSeconds <= 0 {
			u.t.Errorf("sample: %+v", sample)
		}
	}
	nothingLeft(u.t, run.ID)
	return run
}

func (u *user) reportHas(dir string, wanted ...string) {
	u.t.Helper()
	report := u.read(dir + "/README.md")
	for _, want := range wanted {
		assert.Contains(u.t, report, want)
	}
}

func nothingLeft(t *testing.T, runID string) {
	t.Helper()
	for _, list := range [][]string{{"container", "ls", "--all"}, {"volume", "ls"}} {
		left := dockerCLI(t, append(list, "--quiet", "--filter=label=flightbench.run="+runID)...)
		assert.Empty(t, left, "a %s was left behind", list[0])
	}
}

// clientsOf returns the names of the clients that have samples. The order of the samples is shuffled.
func clientsOf(run results.Run) []string {
	var names []string
	for _, sample := range run.Samples {
		names = append(names, sample.Client)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func moduleNames(run results.Run) []string {
	var names []string
	for _, module := range run.Environment.Build.Modules {
		names = append(names, module.Name)
	}
	return names
}
