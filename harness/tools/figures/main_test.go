package main

import (
	"io/fs"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheReadmesFiguresAreTheReferenceRuns(t *testing.T) {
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
