package results

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// filesFolder keeps, each under its digest, the files that a run's workloads load.
const filesFolder = "files"

// StoredName is where a run's folder keeps the file.
func (f File) StoredName() string {
	return path.Join(filesFolder, f.SHA256)
}

// CopyFile streams a file of folder to out, and describes it.
func CopyFile(ctx context.Context, out io.Writer, folder fs.FS, name string) (File, error) {
	in, err := folder.Open(name)
	if err != nil {
		return File{}, err
	}
	defer in.Close()
	defer context.AfterFunc(ctx, func() { in.Close() })()
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(out, hash), in)
	if ctx.Err() != nil {
		return File{}, ctx.Err()
	}
	return File{Name: name, Bytes: size, SHA256: fmt.Sprintf("%x", hash.Sum(nil))}, err
}

// CopyVerified is CopyFile for a file that must have the recorded content.
func (f File) CopyVerified(ctx context.Context, out io.Writer, folder fs.FS, name string) error {
	found, err := CopyFile(ctx, out, folder, name)
	if err != nil {
		return fmt.Errorf("copy the workload's file %s: %w", f.Name, err)
	}
	if found.SHA256 != f.SHA256 {
		return fmt.Errorf("the workload's file %s has changed since it was recorded", f.Name)
	}
	return nil
}

// Keep copies a workload's file from folder into the run's folder.
func (s *Store) Keep(ctx context.Context, file File, folder fs.FS, name string) error {
	target := filepath.Join(s.dir, file.StoredName())
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil // another workload loads it too
	} else if err != nil {
		return err
	}
	return errors.Join(file.CopyVerified(ctx, out, folder, name), out.Close())
}

// Folder returns the run's folder, in which a File has its StoredName.
func (s *Store) Folder() fs.FS {
	return os.DirFS(s.dir)
}
