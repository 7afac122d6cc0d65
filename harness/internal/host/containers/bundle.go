package containers

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
)

const (
	runFolder  = "run"
	imagesFile = "images.tar"
)

// bundledName is an image's name within a bundle. The image's id cannot serve, since
// engines with different image stores give one image different ids.
func bundledName(image results.Image) string {
	return fmt.Sprintf("%s:%s-%.12s", build.BundleRepository, image.Role, strings.TrimPrefix(image.ID, "sha256:"))
}

// WriteBundle bundles the run in dir into a new file.
func WriteBundle(ctx context.Context, dir, path string) (err error) {
	run, err := results.Open(dir)
	if err != nil {
		return err
	}
	if run.Plan.Runtime != results.RuntimeDocker {
		return fmt.Errorf("the run in %s used no images, so there are none to bundle: hand over the folder itself", dir)
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already: give -out a new file", path)
	}
	engine, err := docker.Connect(ctx)
	if err != nil {
		return err
	}
	defer engine.Close()
	var names []string
	for _, image := range run.Environment.Images {
		found, err := findRecorded(ctx, engine, image)
		if err != nil {
			return fmt.Errorf("the run's %s image is gone (%w): "+
				"bundle a run on the engine that measured it, before `clean`", image.Role, err)
		}
		names = append(names, bundledName(image))
		if err := engine.Tag(ctx, found.ID, bundledName(image)); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	err = pack(ctx, file, os.DirFS(dir), func(archive io.Writer) error { return engine.Save(ctx, names, archive) })
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// findRecorded looks for a run's image by its id and, since loading it may have changed that, by its name.
func findRecorded(ctx context.Context, engine *docker.Engine, recorded results.Image) (docker.Image, error) {
	found, err := engine.Image(ctx, recorded.ID)
	if errors.Is(err, docker.ErrNoImage) {
		if named, nameErr := engine.Image(ctx, recorded.Name); nameErr == nil && named.Content == recorded.Content {
			return named, nil
		}
	}
	return found, err
}

func pack(ctx context.Context, out io.Writer, run fs.FS, saveImages func(io.Writer) error) error {
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	// A workload's files may be large, so all are streamed.
	if err := fs.WalkDir(run, ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		entry, err := archive.Create(runFolder + "/" + name)
		if err == nil {
			_, err = results.CopyFile(ctx, entry, run, name)
		}
		return err
	}); err != nil {
		return err
	}
	entry, err := archive.Create(imagesFile)
	if err == nil {
		err = saveImages(entry)
	}
	return errors.Join(err, archive.Close())
}

// IsBundle reports whether path is a zip file that begins as a bundle does. A
// spreadsheet is a zip file too.
func IsBundle(path string) bool {
	const nameOffset = 30 // of the first entry, in a zip file
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, nameOffset+len(runFolder)+1)
	_, err = io.ReadFull(file, start)
	return err == nil && bytes.HasPrefix(start, []byte("PK\x03\x04")) && string(start[nameOffset:]) == runFolder+"/"
}

// A Bundle is a file that WriteBundle made.
type Bundle struct {
	Run  results.Run
	path string
}

// OpenBundle reads a bundle's run.
func OpenBundle(path string) (Bundle, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return Bundle{}, fmt.Errorf("the bundle %s is cut short or damaged (%w): copy it again", path, err)
	}
	defer archive.Close()
	folder, err := fs.Sub(archive, runFolder)
	if err != nil {
		return Bundle{}, err
	}
	run, err := results.OpenFS(folder)
	if err != nil {
		return Bundle{}, fmt.Errorf("open the bundle %s: %w", path, err)
	}
	return Bundle{run, path}, nil
}

// Folder opens the folder of the bundle's run, until it is closed.
func (b Bundle) Folder() (fs.FS, io.Closer, error) {
	archive, err := zip.OpenReader(b.path)
	if err != nil {
		return nil, nil, err
	}
	folder, err := fs.Sub(archive, runFolder)
	return folder, archive, err
}

// Load puts the bundle's images in an engine, and checks that they are those of its run.
// A run of format 1 names them only by id, and learns their content here.
func (b Bundle) Load(ctx context.Context, engine *docker.Engine) (Images, error) {
	if built, here := b.Run.Environment.Machine.Architecture, engine.Info.Architecture; built != here {
		return Images{}, fmt.Errorf("the bundle's images are for %s and this engine is %s: "+
			"unzip it, and reproduce from its %s folder", built, here, runFolder)
	}
	archive, err := zip.OpenReader(b.path)
	if err != nil {
		return Images{}, err
	}
	defer archive.Close()
	saved, err := archive.Open(imagesFile)
	if err != nil {
		return Images{}, fmt.Errorf("open the bundle %s: %w", b.path, err)
	}
	defer saved.Close()
	if err := engine.Load(ctx, saved); err != nil {
		return Images{}, err
	}
	for i, recorded := range b.Run.Environment.Images {
		loaded, err := engine.Image(ctx, bundledName(recorded))
		if err != nil {
			return Images{}, err
		}
		if recorded.Content != "" && recorded.Content != loaded.Content {
			return Images{}, fmt.Errorf("the %s image in %s is not the image that its run measured: "+
				"ask for a new bundle", recorded.Role, b.path)
		}
		b.Run.Environment.Images[i].Content = loaded.Content
	}
	return ImagesOf(b.Run.Environment, bundledName), nil
}
