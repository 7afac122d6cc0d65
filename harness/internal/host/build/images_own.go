package build

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"flightbench/harness/internal/host/docker"
)

// CustomBin is where our programs are in the image of a user's client.
const CustomBin = "/flightbench/"

// CustomClient builds a user's client from the Dockerfile in folder, or else takes
// the named image. The result is that image with our programs added.
func (b *Builder) CustomClient(ctx context.Context, folder, image string) (docker.Image, error) {
	var theirs docker.Image
	var err error
	if folder != "" {
		theirs, err = b.buildFolder(ctx, folder)
	} else {
		theirs, err = FetchImage(ctx, b.Engine, image, b.Log)
	}
	if err != nil {
		return docker.Image{}, err
	}
	programs, err := b.Tree.BuildAll(ctx, b.Engine.Info.Architecture, Probe, Client)
	if err != nil {
		return docker.Image{}, err
	}
	dockerfile := File{Name: "Dockerfile", Content: []byte("ARG THEIRS\nFROM ${THEIRS}\nCOPY bin " + CustomBin + "\n")}
	return b.buildNamed(ctx, ownName("run", folder+image), append(Under("bin", programs), dockerfile), imageArgument("THEIRS", theirs))
}

// ownName gives each client one name, so that a new build takes the place of its last.
func ownName(stage, source string) string {
	return fmt.Sprintf("%s:%s-%.12s", ownRepository, stage, Digest([]File{{Name: source}}))
}

func (b *Builder) buildFolder(ctx context.Context, folder string) (docker.Image, error) {
	files, err := readContext(folder)
	if err != nil {
		return docker.Image{}, fmt.Errorf("read the client in %s: %w", folder, err)
	}
	base, err := b.Packages(ctx)
	if err != nil {
		return docker.Image{}, err
	}
	return b.buildNamed(ctx, ownName("built", folder), files, imageArgument("FLIGHTBENCH_BASE", base))
}

// largestContext bounds a client's folder, which is held in memory.
const largestContext = 256 << 20

// readContext returns a folder's files with their modes, less what is in hidden folders such as .git.
func readContext(folder string) (files []File, err error) {
	root, total := os.DirFS(folder), int64(0)
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		info, err := fs.Stat(root, name) // a link counts as the file that it leads to, if any
		if err != nil || !info.Mode().IsRegular() {
			return nil
		}
		if total += info.Size(); total > largestContext {
			return fmt.Errorf("it has more than %d MiB: build the image yourself, and name that", largestContext>>20)
		}
		content, err := fs.ReadFile(root, name)
		files = append(files, File{name, content, info.Mode()&0o100 != 0})
		return err
	})
	return files, err
}
