package build

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestUnpackFollowsTheSources(t *testing.T) {
	cache := t.TempDir()
	sources := fstest.MapFS{"module/a.c": {Data: []byte("old")}}
	mustUnpack := func() Tree {
		tree, err := unpack(sources, cache)
		if err != nil {
			t.Fatal(err)
		}
		return tree
	}
	first := mustUnpack()
	sources["module/a.o"] = &fstest.MapFile{Data: []byte("stale")}
	if mustUnpack() != first {
		t.Error("an object file counted as a source")
	}
	sources["module/a.c"].Data = []byte("new")
	second := mustUnpack()
	content, err := os.ReadFile(filepath.Join(second.Dir, "module/a.c"))
	if second == first || string(content) != "new" {
		t.Errorf("a changed source was missed: %q, %v", content, err)
	}
}

func TestDigestSeparatesFiles(t *testing.T) {
	if Digest([]File{{Name: "a", Content: []byte("bc")}}) == Digest([]File{{Name: "ab", Content: []byte("c")}}) {
		t.Error("a name ran into its content")
	}
}

func TestACheckoutWithCRLFIsTheSameSources(t *testing.T) {
	parent := t.TempDir()
	unix, unixErr := unpack(fstest.MapFS{"a.sh": {Data: []byte("#!/bin/sh\ntrue\n")}}, parent)
	windows, windowsErr := unpack(fstest.MapFS{"a.sh": {Data: []byte("#!/bin/sh\r\ntrue\r\n")}}, parent)
	if unixErr != nil || windowsErr != nil || unix != windows {
		t.Errorf("got %v and %v; %v, %v", unix, windows, unixErr, windowsErr)
	}
}
