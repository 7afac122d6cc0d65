package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flightbench/harness/internal/host/verdict"
)

func TestTheManualsFiguresAreTheReferenceRuns(t *testing.T) {
	checkout := os.DirFS("../../..")
	pages, err := currentPages(checkout)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range pages {
		if got, _ := fs.ReadFile(checkout, path); string(got) != want {
			t.Errorf("%s is out of date; go run ./harness/tools/figures rewrites it:\n%s",
				path, cmp.Diff(string(got), want))
		}
	}
}

func TestATargetWithoutFiguresDoesNotPass(t *testing.T) {
	table := targetsTable(verdict.Result{})
	if !strings.HasPrefix(table, "0 of ") || strings.Count(table, "**not measured**") != len(targets) {
		t.Error(table)
	}
}
