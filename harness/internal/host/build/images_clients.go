package build

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"flightbench/harness/internal/host/docker"
)

// CustomBin is where our programs are in the image of a client that has its own.
const CustomBin = "/flightbench/"

// BuiltinClient builds a folder of images/clients, and adds our programs.
func (b *Builder) BuiltinClient(ctx context.Context, name string) (docker.Image, error) {
	files, err := b.Tree.Files("images/clients/" + name)
	if err != nil {
		return docker.Image{}, err
	}
	common, err := b.Tree.Files("images/clients/common")
	if err != nil {
		return docker.Image{}, err
	}
	// The drivers are those of one Debian release, whichever release the server's PostgreSQL comes from.
	builder := *b
	if builder.Flavour.Postgres != DefaultPostgres {
		builder.Flavour = Flavour{Postgres: DefaultPostgres}
	}
	image, err := builder.buildClient(ctx, name, append(files, common...))
	if err != nil {
		return docker.Image{}, err
	}
	return b.addPrograms(ctx, name, image)
}

// CustomClient builds a user's client from the Dockerfile in folder, or else takes
// the named image. The result is that image with our programs added.
func (b *Builder) CustomClient(ctx context.Context, folder, name string) (docker.Image, error) {
	tag := shortDigest(folder + name)
	if folder == "" {
		image, err := FetchImage(ctx, b.Engine, name, b.Log)
		if err != nil {
			return docker.Image{}, err
		}
		return b.addPrograms(ctx, tag, image)
	}
	files, err := readContext(folder)
	if err != nil {
		return docker.Image{}, fmt.Errorf("read the client in %s: %w", folder, err)
	}
	image, err := b.buildClient(ctx, tag, files)
	if err != nil {
		return docker.Image{}, err
	}
	return b.addPrograms(ctx, tag, image)
}

// buildClient gives each client one tag, so that a new build takes the place of its last.
func (b *Builder) buildClient(ctx context.Context, tag string, files []File) (docker.Image, error) {
	base, err := b.Packages(ctx)
	if err != nil {
		return docker.Image{}, err
	}
	return b.buildNamed(ctx, ownRepository+":built-"+tag, files, imageArgument("FLIGHTBENCH_BASE", base))
}

func (b *Builder) addPrograms(ctx context.Context, tag string, client docker.Image) (docker.Image, error) {
	programs, err := b.Tree.BuildAll(ctx, b.Engine.Info.Architecture, Probe, Client)
	if err != nil {
		return docker.Image{}, err
	}
	dockerfile := File{Name: "Dockerfile", Content: []byte("ARG CLIENT\nFROM ${CLIENT}\nCOPY bin " + CustomBin + "\n")}
	files := append(Under("bin", programs), dockerfile)
	return b.buildNamed(ctx, ownRepository+":run-"+tag, files, imageArgument("CLIENT", client))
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
		total += info.Size()
		if total > largestContext {
			return fmt.Errorf("it has more than %d MiB: build the image yourself, and name that", largestContext>>20)
		}
		content, err := fs.ReadFile(root, name)
		files = append(files, File{name, content, info.Mode()&0o100 != 0})
		return err
	})
	return files, err
}
