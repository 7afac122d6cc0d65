package build

import (
	"context"
	"errors"
	"fmt"
	"io"

	"flightbench/harness/internal/host/docker"
)

// These are the major versions of PostgreSQL that the adapter is written for.
const (
	OldestPostgres  = 15
	DefaultPostgres = 17
	NewestPostgres  = 18
)

// debianSuites has the Debian release that ships each major version.
var debianSuites = map[int]string{15: "bookworm", 17: "trixie"}

// A Flavour says which PostgreSQL and which adapter go into the images.
type Flavour struct {
	// Postgres is the major version.
	Postgres int
	// Base is the image to build on. It is empty for the Debian release that ships that version.
	Base string
	// PackageVersion is a Debian version of the server, such as "17.6-0+deb13u1". The images have that version if apt
	// still offers it, and otherwise the current one.
	PackageVersion string
	// Commit selects the server's adapter, as for UnpackAdapter.
	Commit string
}

// Check reports whether images of this flavour can be built.
func (f Flavour) Check() error {
	if f.Postgres < OldestPostgres || f.Postgres > NewestPostgres {
		return fmt.Errorf("-postgres=%d: choose a major version from %d to %d",
			f.Postgres, OldestPostgres, NewestPostgres)
	}
	if f.Base == "" && debianSuites[f.Postgres] == "" {
		return fmt.Errorf("no Debian release ships PostgreSQL %d: "+
			"add -base= with an image whose apt offers postgresql-%[1]d, or choose 15 or 17", f.Postgres)
	}
	return nil
}

// base returns the image to build on. The first choice is kept under a name of ours until `clean`, so that a later
// `docker pull debian` does not change what is measured.
func (b *Builder) base(ctx context.Context) (docker.Image, error) {
	if b.Flavour.Base != "" {
		return FetchImage(ctx, b.Engine, b.Flavour.Base, b.Log)
	}
	suite := debianSuites[b.Flavour.Postgres]
	kept := baseRepository + ":" + suite
	held, err := lockImage(ctx, kept)
	if err != nil {
		return docker.Image{}, err
	}
	defer held.Close()
	if image, err := b.Engine.NativeImage(ctx, kept); !errors.Is(err, docker.ErrNoImage) {
		return image, err
	}
	image, err := b.chooseBase(ctx, suite, kept)
	if err != nil {
		return docker.Image{}, err
	}
	return image, b.Engine.Tag(ctx, image.ID, kept)
}

// chooseBase takes Debian's official image if the engine has it, or else bootstraps a base, or else pulls the image.
func (b *Builder) chooseBase(ctx context.Context, suite, name string) (docker.Image, error) {
	official := "debian:" + suite + "-slim"
	_, err := b.Engine.Image(ctx, official)
	if !errors.Is(err, docker.ErrNoImage) || !canBootstrap(b.Engine.Info.Architecture) {
		return FetchImage(ctx, b.Engine, official, b.Log)
	}
	fmt.Fprintf(b.Log, "Bootstrapping %s from Debian's packages\n", name)
	image, err := bootstrap(ctx, b.Engine, suite, name)
	if err == nil || ctx.Err() != nil {
		return image, err
	}
	// An old host lacks the signing keys of a newer Debian, and a registry does not need them.
	fmt.Fprintln(b.Log, "The bootstrap failed, so the base must come from a registry")
	image, pullErr := FetchImage(ctx, b.Engine, official, b.Log)
	if pullErr != nil {
		return docker.Image{}, fmt.Errorf("there is no base image: add -base= with an image that the engine has.\n"+
			"The bootstrap failed: %w\nThe pull failed: %w", err, pullErr)
	}
	return image, nil
}

// FetchImage returns the engine's image of that name, which it pulls if there is none.
func FetchImage(ctx context.Context, engine *docker.Engine, name string, log io.Writer) (docker.Image, error) {
	if image, err := engine.NativeImage(ctx, name); !errors.Is(err, docker.ErrNoImage) {
		return image, err
	}
	fmt.Fprintf(log, "Pulling %s\n", name)
	image, err := engine.Pull(ctx, name)
	if err != nil {
		return docker.Image{}, fmt.Errorf(
			"the engine has no image %s (check the name, or `docker pull` it if it needs a login): %w", name, err)
	}
	return image, nil
}
