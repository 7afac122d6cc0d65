package build

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A File has a slash-separated, relative name.
type File struct {
	Name       string
	Content    []byte
	Executable bool
}

// buildProducts are the files that make leaves in a checkout. If they were passed to a build, make would
// consider them up to date.
var buildProducts = []string{".o", ".so", ".bc", ".test"}

// Read returns the files under dir, named relative to it.
func Read(root fs.FS, dir string) ([]File, error) {
	var files []File
	err := fs.WalkDir(root, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || slices.Contains(buildProducts, path.Ext(name)) {
			return err
		}
		content, err := fs.ReadFile(root, name)
		// Embedding loses a file's mode.
		files = append(files, File{strings.TrimPrefix(name, dir+"/"), content, path.Ext(name) == ".sh"})
		return err
	})
	return files, err
}

// Digest returns a hash of the files' names and contents.
func Digest(files []File) string {
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%q %t %d\n", file.Name, file.Executable, len(file.Content))
		hash.Write(file.Content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Executable reads the program at path, to be stored under name.
func Executable(name, path string) (File, error) {
	content, err := os.ReadFile(path)
	return File{name, content, true}, err
}

// Under returns the files moved into dir.
func Under(dir string, files []File) []File {
	moved := slices.Clone(files)
	for i := range moved {
		moved[i].Name = path.Join(dir, moved[i].Name)
	}
	return moved
}

func (f File) mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

// Write puts the files in dir, readable by all whatever the umask.
func Write(dir string, files []File) error {
	for _, file := range files {
		target := filepath.Join(dir, filepath.FromSlash(file.Name))
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, file.Content, file.mode()); err != nil {
			return err
		}
		if err := os.Chmod(target, file.mode()); err != nil {
			return err
		}
	}
	return nil
}

// Tar returns the files as an archive with no owners or times.
func Tar(files []File) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range files {
		header := tar.Header{Name: file.Name, Mode: int64(file.mode()), Size: int64(len(file.Content))}
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.Content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}
