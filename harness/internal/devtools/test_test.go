package devtools

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/build"
)

func TestTheReportNamesEveryKindOfFailureAndSkip(t *testing.T) {
	t.Chdir(t.TempDir())
	source := func(name, code string) build.File {
		return build.File{Name: name + "/a_test.go", Content: []byte("package a\nimport \"testing\"\n" + code)}
	}
	require.NoError(t, build.Write(".", []build.File{
		{
			Name:    "go.mod",
			Content: []byte("module flightbench\ngo 1.26\n"),
		}, {Name: "magefile.go", Content: []byte("package a")},
		source("good", `func TestGood(t *testing.T) { t.Log("chatter") }
			func TestLacking(t *testing.T) { t.Skip("needs a teapot") }`),
		source("bad", `func TestBad(t *testing.T) { t.Error("the wrong answer") }`),
		source("broken", `func TestBroken(t *testing.T) { nonesuch() }`),
	}))
	var out strings.Builder
	require.Error(t, Test(t.Context(), []string{"unit"}, build.Flavour{Postgres: build.DefaultPostgres}, &out))
	for _, want := range []string{
		`(?m)^ok +unit +good `, `(?m)^FAIL +unit +bad `, "the wrong answer", "undefined: nonesuch",
		`Skipped: unit good TestLacking: .*needs a teapot\n`, "Failed: unit bad TestBad\n", "Failed: unit broken ",
		"\n1 passed, 2 failed, 1 skipped\n$",
	} {
		require.Regexp(t, want, out.String())
	}
	require.NotContains(t, out.String(), "chatter")
}

func TestAProgramThatFailsAfterItsTestsPassedFails(t *testing.T) {
	var out strings.Builder
	suite := tester{suite: "adapter", report: &report{out: &out}}
	require.NoError(t, suite.followAdapterTests(t.Context(), func(out io.Writer) error {
		fmt.Fprint(out, "\x16=== RUN   TestGood\n\x16--- PASS: TestGood (0.00s)\n\x16PASS\nthe server crashed\n")
		return errors.New("exit status 1")
	}))
	require.Error(t, suite.report.summarize())
	require.Contains(t, out.String(), "the server crashed")
	require.Contains(t, out.String(), "1 passed, 1 failed, 0 skipped")
}

func TestTheChoiceOfSuites(t *testing.T) {
	for names, want := range map[string]string{
		"":            "unit adapter smoke",
		"all":         "postgres15 race postgres18 e2e",
		"engines all": "postgres15 race postgres18 e2e engines",
		"e2e unit":    "unit e2e",
	} {
		var chosen []string
		for _, s := range suites {
			if s.isAmong(strings.Fields(names)) {
				chosen = append(chosen, s.name)
			}
		}
		require.Equal(t, strings.Fields(want), chosen)
	}
}
