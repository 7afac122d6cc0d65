package cli

import (
	"os"
	"strings"
	"testing"
)

func TestCompareEndsWithAShortAnswerAndSetsTheStatus(t *testing.T) {
	for line, want := range map[string]struct {
		opening string
		fails   bool
	}{
		"compare second-machine second-machine":               {"Reproduced", false},
		"compare apache-0.1.0 reference-1.0":                  {"Same conclusions, different figures", false},
		"compare apache-0.1.0 reference-1.0 -times":           {"Same conclusions, different figures", true},
		"compare apache-0.1.0 reference-1.0 -tolerance=1000%": {"Reproduced", false},
		"compare apache-0.2.0 reference-1.0":                  {"Not reproduced", true},
	} {
		out, err := run(t, strings.Fields(line)...)
		if !strings.HasPrefix(out, want.opening) || (err != nil) != want.fails || strings.Count(out, "\n") >= 30 {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
		if detail, _ := run(t, strings.Fields(line+" -detail")...); !strings.Contains(detail, "Every comparison") {
			t.Errorf("%s -detail:\n%s", line, detail)
		}
	}
}

func TestSeveralResultsShareOnePage(t *testing.T) {
	published := os.DirFS("../../../../results/published")
	dir := t.TempDir()
	if err := os.CopyFS(dir+"/all, or most", published); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for page, args := range map[string][]string{
		"machines.html":              {"compare", "reference-1.0", "reference-1.0,apache-0.1.0"},
		"new/machines.html":          {"compare", "reference-1.0", "reference-1.0,apache-0.1.0", "-out=new"},
		"all, or most/machines.html": {"report", "all, or most"},
		"one/verdict.md":             {"compare", "apache-0.1.0", "all, or most/reference-1.0", "-out=one"},
	} {
		out, err := run(t, args...)
		content, _ := os.ReadFile(page)
		if err != nil || !strings.Contains(string(content), "AMD Ryzen 9 3900X") {
			t.Errorf("%q did not write %s: %v\n%s", args, page, err, out)
		}
	}
	if _, err := run(t, "compare", "apache-0.2.0", "apache-0.2.0,reference-1.0"); err == nil {
		t.Error("one of several results was not reproduced, and the command did not fail")
	}
	if _, err := run(t, "report", "new"); err == nil || !strings.Contains(err.Error(), "no run.json") {
		t.Errorf("a folder without runs: %v", err)
	}
}
