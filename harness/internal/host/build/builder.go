package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"flightbench/harness/internal/host/docker"
)

// A Builder builds the images of one Flavour.
type Builder struct {
	Engine  *docker.Engine
	Tree    Tree
	Flavour Flavour
	Log     io.Writer
}

// NewBuilder prepares to build from this program's own sources.
func NewBuilder(engine *docker.Engine, flavour Flavour, log io.Writer) (*Builder, error) {
	tree, err := Unpack()
	return &Builder{engine, tree, flavour, log}, err
}

// WithBuilder connects to the engine, and calls use with a builder.
func WithBuilder(ctx context.Context, flavour Flavour, log io.Writer, use func(*Builder) error) error {
	if err := flavour.Check(); err != nil {
		return err
	}
	engine, err := docker.Connect(ctx)
	if err != nil {
		return err
	}
	defer engine.Close()
	engine.ShowWarnings(log)
	builder, err := NewBuilder(engine, flavour, log)
	if err != nil {
		return err
	}
	return use(builder)
}

// An argument is a build argument. Its identity, not its value, enters the digest of the build's inputs, because
// the id of an image differs between engines.
type argument struct{ name, value, identity string }

func textArgument(name, value string) argument {
	return argument{name, value, value}
}

func imageArgument(name string, image docker.Image) argument {
	return argument{name, image.ID, image.Content}
}

// buildImage builds the Dockerfile in images/folder, with more files in its context.
func (b *Builder) buildImage(
	ctx context.Context, name, folder string, more []File, arguments ...argument,
) (docker.Image, error) {
	files, err := b.Tree.Files("images/" + folder)
	if err != nil {
		return docker.Image{}, err
	}
	return b.buildNamed(ctx, name, append(files, more...), arguments...)
}

// buildNamed builds a context, unless the image of that name was built from the same inputs.
func (b *Builder) buildNamed(
	ctx context.Context, name string, files []File, arguments ...argument,
) (docker.Image, error) {
	spec := docker.BuildSpec{Name: name, Args: map[string]*string{}}
	inputs := slices.Clone(files)
	for _, argument := range arguments {
		spec.Args[argument.name] = &argument.value
		inputs = append(inputs, File{Name: argument.name, Content: []byte(argument.identity)})
	}
	spec.Inputs = Digest(inputs)

	held, err := lockImage(ctx, name)
	if err != nil {
		return docker.Image{}, err
	}
	defer held.Close()
	existing, err := b.Engine.Image(ctx, name)
	if err != nil && !errors.Is(err, docker.ErrNoImage) {
		return docker.Image{}, err
	}
	if existing.Inputs == spec.Inputs {
		return b.Engine.NativeImage(ctx, name)
	}
	archive, err := Tar(files)
	if err != nil {
		return docker.Image{}, err
	}
	spec.Context = bytes.NewReader(archive)
	fmt.Fprintf(b.Log, "Building %s\n", spec.Name)
	return b.Engine.Build(ctx, spec)
}

// lockImage makes this user's builds of one image take turns, so that the later build finds the earlier one's result.
func lockImage(ctx context.Context, name string) (io.Closer, error) {
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	return lockFile(ctx, filepath.Join(cache, "locks", shortDigest(name)))
}

// lockFile waits for an exclusive lock on a file, which it creates if need be.
func lockFile(ctx context.Context, path string) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for another build: %w", err)
	}
	return lock, nil
}

func shortDigest(text string) string {
	return Digest([]File{{Name: text}})[:12]
}
