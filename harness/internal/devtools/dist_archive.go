package devtools

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flightbench/harness/internal/host/build"
)

// Platforms lists the platforms that the command is released for.
func Platforms() []string {
	return []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}
}

// Archive writes the command for one platform into dir, with its manual and
// with the programs for the images, so that it needs no Go. The working folder
// must be the checkout that this program was built from.
func Archive(ctx context.Context, platform, dir string) (path string, err error) {
	goos, arch, _ := strings.Cut(platform, "/")
	tree, err := build.Unpack()
	if err != nil {
		return "", err
	}
	command, err := buildCommand(ctx, goos, arch)
	if err != nil {
		return "", err
	}
	programs, err := tree.BuildAll(ctx, arch, build.Gateway, build.Client, build.Probe)
	if err != nil {
		return "", err
	}
	manual, err := readManual()
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("flightbench-%s-%s-%s", build.Version, goos, arch)
	files := slices.Concat([]build.File{command}, manual, build.Under(tree.ShippedDir(arch), programs))
	archive, err := build.Tar(build.Under(name, files))
	if err != nil {
		return "", err
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(archive)
	if err := errors.Join(err, writer.Close()); err != nil {
		return "", err
	}
	return save(dir, name+".tar.gz", compressed.Bytes())
}

func buildCommand(ctx context.Context, goos, arch string) (build.File, error) {
	work, err := os.MkdirTemp("", "flightbench-dist-")
	if err != nil {
		return build.File{}, err
	}
	defer os.RemoveAll(work)
	path := filepath.Join(work, "flightbench")
	stamp := build.CurrentRevision(ctx, ".").LinkerFlag()
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s " + stamp, "-o", path, "./cmd/flightbench"}
	if err := build.Run(build.Go(ctx, goos, arch, args...)); err != nil {
		return build.File{}, fmt.Errorf("build for %s/%s: %w", goos, arch, err)
	}
	return build.Executable("flightbench", path)
}

// readManual includes the published results, which the pages link to.
func readManual() ([]build.File, error) {
	var manual []build.File
	for _, name := range []string{"README.md", "CHANGELOG.md", "LICENSE"} {
		content, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		manual = append(manual, build.File{Name: name, Content: content})
	}
	for _, dir := range []string{"docs", "results/published"} {
		files, err := build.Read(os.DirFS("."), dir)
		if err != nil {
			return nil, err
		}
		manual = append(manual, build.Under(dir, files)...)
	}
	return manual, nil
}

func save(dir, name string, content []byte) (path string, err error) {
	return filepath.Join(dir, name), build.Write(dir, []build.File{{Name: name, Content: content}})
}
