package build

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ResolveCommit returns the commit that a revision, such as "main" or "HEAD~2", names in the git
// repository of the working folder.
func ResolveCommit(ctx context.Context, revision string) (string, error) {
	if Run(Command(ctx, "git", "cat-file", "-e", "HEAD:./"+ModuleDir)) != nil {
		return "", errors.New("a server is built from a revision only at the top of a git clone of flightbench")
	}
	commit, err := Output(Command(ctx, "git", "rev-parse", "--verify", "--end-of-options", revision+"^{commit}"))
	if err != nil {
		return "", fmt.Errorf("git knows no commit %q in this clone: check the name, or run `git fetch`", revision)
	}
	return commit, nil
}

// UnpackAdapter returns a tree with the adapter's sources as they were at a commit of the working folder's
// repository. An empty commit stands for this program's own sources.
func UnpackAdapter(ctx context.Context, commit string) (Tree, error) {
	if commit == "" {
		return Unpack()
	}
	commit, err := ResolveCommit(ctx, commit)
	if err != nil {
		return Tree{}, err
	}
	var archive bytes.Buffer
	command := Command(ctx, "git", "archive", "--format=zip", "-0", commit, "go.mod", "go.sum", "adapter")
	command.Stdout = &archive
	if err := command.Run(); err != nil {
		return Tree{}, fmt.Errorf("commit %.12s has no adapter to build: git archive: %w", commit, err)
	}
	sources, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	if err != nil {
		return Tree{}, err
	}
	return unpackInCache(sources)
}

// AdapterDigest tells builds of the adapter apart when they have the same version. It covers the sources that are
// compiled into the adapter, but not the Go modules, which a run lists by version.
func (t Tree) AdapterDigest() (string, error) {
	files, err := t.Files("adapter")
	files = slices.DeleteFunc(files, func(file File) bool {
		return strings.HasPrefix(file.Name, "tests/") || strings.HasSuffix(file.Name, "_test.go") ||
			strings.Contains(file.Name, "/testdata/")
	})
	return Digest(files)[:12], err
}
