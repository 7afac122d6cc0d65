// Package build makes the Go programs and the images that a run executes, from the sources embedded in this
// program. An image is rebuilt only when its inputs change.
package build

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unicode/utf8"

	"flightbench"
)

// unusedTreeLife is how long the cache keeps the sources of another build.
const unusedTreeLife = 48 * time.Hour

// A Tree is an unpacked copy of the sources.
type Tree struct {
	Dir string
	// Digest changes whenever any source does.
	Digest string
}

// CacheDir returns the folder that holds everything that flightbench keeps on the host.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder: %w: set XDG_CACHE_HOME", err)
	}
	return filepath.Join(dir, "flightbench"), nil
}

// Unpack returns this program's sources, which it writes out the first time.
func Unpack() (Tree, error) {
	return unpackInCache(flightbench.Sources())
}

func unpackInCache(sources fs.FS) (Tree, error) {
	cache, err := CacheDir()
	if err != nil {
		return Tree{}, err
	}
	return unpack(sources, filepath.Join(cache, "sources"))
}

// readSources is Read with Unix line endings, because shell scripts and makefiles fail with Windows line endings.
func readSources(sources fs.FS, dir string) ([]File, error) {
	files, err := Read(sources, dir)
	for i, file := range files {
		if utf8.Valid(file.Content) {
			files[i].Content = bytes.ReplaceAll(file.Content, []byte("\r\n"), []byte("\n"))
		}
	}
	return files, err
}

func unpack(sources fs.FS, parent string) (Tree, error) {
	files, err := readSources(sources, ".")
	if err != nil {
		return Tree{}, err
	}
	digest := Digest(files)[:16]
	tree := Tree{Dir: filepath.Join(parent, digest), Digest: digest}
	if err := Once(tree.Dir, func(dir string) error { return Write(dir, files) }); err != nil {
		return Tree{}, fmt.Errorf("unpack the sources: %w", err)
	}
	if err := os.Chtimes(tree.Dir, time.Time{}, time.Now()); err != nil {
		return Tree{}, err
	}
	others, _ := os.ReadDir(parent) // tidying the cache is no reason to fail
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > unusedTreeLife {
			_ = os.RemoveAll(filepath.Join(parent, other.Name()))
		}
	}
	return tree, nil
}

// Once fills dir, unless it exists. The folder appears atomically, even if another process is also making it.
func Once(dir string, fill func(dir string) error) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), "staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := fill(staging); err != nil {
		return err
	}
	if err := os.Rename(staging, dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Files returns a folder of the tree.
func (t Tree) Files(dir string) ([]File, error) {
	return Read(os.DirFS(t.Dir), dir)
}
