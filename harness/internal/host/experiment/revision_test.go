package experiment

import (
	"strings"
	"testing"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
)

func TestAgainstARevision(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := build.Write(".", []build.File{{Name: build.ModuleDir + "/a.c"}}); err != nil {
		t.Fatal(err)
	}
	git := func(args ...string) string {
		identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
		output, err := build.Output(build.Command(t.Context(), "git", append(identity, args...)...))
		if err != nil {
			t.Fatal(err)
		}
		return output
	}
	git("init")
	git("add", ".")
	git("commit", "--message=first")
	first := git("rev-parse", "HEAD")

	settings := []results.Setting{{Name: "jit", Value: "on"}}
	p, err := draft(Request{Against: "HEAD", Server: results.Server{Settings: settings}}, results.Plan{})
	if err != nil || len(p.Servers) != 2 {
		t.Fatalf("got %+v, %v", p.Servers, err)
	}
	before, after := p.Servers[0], p.Servers[1]
	if before.Name != "HEAD" || before.Commit != first || after.Name != "current" || after.Commit != "" ||
		len(before.Settings) != 1 || len(after.Settings) != 1 {
		t.Errorf("got %+v", p.Servers)
	}

	git("commit", "--allow-empty", "--message=second")
	if again, err := draft(Request{}, p); err != nil || again.Servers[0].Commit != first {
		t.Errorf("a reproduction must build the same commit, wherever HEAD is now: got %+v, %v", again.Servers, err)
	}

	for want, request := range map[string]Request{
		"git knows no commit":       {Against: "nonesuch"},
		"names the servers itself":  {Against: "HEAD", Servers: []results.Server{{Name: "a"}, {Name: "b"}}},
		"does not go with an image": {Against: "HEAD", Server: results.Server{Image: "x"}},
		"measured alone":            {Against: "HEAD", Server: results.Server{Origin: results.Running}},
	} {
		if _, err := draft(request, results.Plan{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
