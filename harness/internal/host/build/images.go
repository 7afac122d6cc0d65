package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"flightbench/harness/internal/host/docker"
)

// These are the repositories of flightbench's images. A tag is PostgreSQL's major version, with a suffix for a
// variant. The base is tagged with Debian's suite, and a bundled image with its id.
const (
	baseRepository      = "flightbench/base"
	packagesRepository  = "flightbench/packages"
	toolchainRepository = "flightbench/toolchain"
	serverRepository    = "flightbench/postgres"
	clientRepository    = "flightbench/client"
	ownRepository       = "flightbench/own-client"
	BundleRepository    = "flightbench/bundle"
)

// Repositories lists the repositories in which flightbench names images.
func Repositories() []string {
	return []string{
		baseRepository, packagesRepository, toolchainRepository, serverRepository, clientRepository,
		ownRepository, BundleRepository,
	}
}

// Packages returns PostgreSQL as Debian packages it, without the adapter.
func (b *Builder) Packages(ctx context.Context) (docker.Image, error) {
	base, err := b.base(ctx)
	if err != nil {
		return docker.Image{}, err
	}
	major := strconv.Itoa(b.Flavour.Postgres)
	current, err := b.buildImage(ctx, packagesRepository+":"+major, "packages", nil,
		imageArgument("BASE", base), textArgument("FLIGHTBENCH_POSTGRES", major))
	if err != nil || !strings.HasPrefix(b.Flavour.PackageVersion, major+".") {
		return current, err
	}
	return b.pin(ctx, current)
}

// pin returns the packages image with the Flavour's PackageVersion, or the current image if apt no longer has it.
func (b *Builder) pin(ctx context.Context, current docker.Image) (docker.Image, error) {
	wanted := b.Flavour.PackageVersion
	if version, err := b.packageVersion(ctx, current); err != nil || version == wanted {
		return current, err
	}
	pinned, err := b.buildImage(ctx, current.Name+"-"+shortDigest(wanted), "pinned", nil,
		imageArgument("PACKAGES", current), textArgument("FLIGHTBENCH_VERSION", wanted))
	if err != nil {
		return docker.Image{}, err
	}
	if version, err := b.packageVersion(ctx, pinned); err != nil || version != wanted {
		return current, err
	}
	return pinned, nil
}

func (b *Builder) packageVersion(ctx context.Context, image docker.Image) (string, error) {
	query := []string{"dpkg-query", "--show", "--showformat=${Version}", fmt.Sprint("postgresql-", b.Flavour.Postgres)}
	version, err := b.Engine.Output(ctx, docker.Spec{Image: image.ID, Role: "survey", Entrypoint: query})
	return string(version), err
}

// Toolchain returns Packages with a C compiler and the headers.
func (b *Builder) Toolchain(ctx context.Context) (docker.Image, error) {
	packages, err := b.Packages(ctx)
	if err != nil {
		return docker.Image{}, err
	}
	return b.toolchainFor(ctx, packages)
}

func (b *Builder) toolchainFor(ctx context.Context, packages docker.Image) (docker.Image, error) {
	name := toolchainRepository + ":" + tagOf(packages)
	return b.buildImage(ctx, name, "toolchain", nil, imageArgument("PACKAGES", packages))
}

func tagOf(image docker.Image) string {
	_, tag, _ := strings.Cut(image.Name, ":")
	return tag
}

// Server returns PostgreSQL with the adapter.
func (b *Builder) Server(ctx context.Context) (image docker.Image, err error) {
	server := recipe{
		repository: serverRepository, folder: "server",
		sources: b.Tree, cDir: ModuleDir, cName: "module", programs: []Program{Gateway},
	}
	if commit := b.Flavour.Commit; commit != "" {
		server.tagSuffix = fmt.Sprintf("-%.12s", commit)
		if server.sources, err = UnpackAdapter(ctx, commit); err != nil {
			return docker.Image{}, err
		}
	}
	image, err = b.compile(ctx, server)
	if err == nil && tagOf(image) == strconv.Itoa(DefaultPostgres) {
		err = b.Engine.Tag(ctx, image.ID, serverRepository+":latest")
	}
	return image, err
}

// Client returns the image of the built-in clients.
func (b *Builder) Client(ctx context.Context) (docker.Image, error) {
	return b.compile(ctx, recipe{
		repository: clientRepository, folder: "client",
		sources: b.Tree, cDir: LibpqDir, cName: "libpq", programs: []Program{Probe, Client},
	})
}

// AnyClient returns any client image that the engine has, even if it is out of date.
func AnyClient(ctx context.Context, engine *docker.Engine) (image docker.Image, err error) {
	for major := NewestPostgres; major >= OldestPostgres; major-- {
		image, err = engine.Image(ctx, fmt.Sprintf("%s:%d", clientRepository, major))
		if !errors.Is(err, docker.ErrNoImage) {
			break
		}
	}
	return image, err
}

// A recipe is an image that is made from a folder of C and some Go programs.
type recipe struct {
	repository, tagSuffix string
	// folder is under images/, and has the Dockerfile.
	folder  string
	sources Tree
	// The Dockerfile knows the folder cDir of the sources as cName.
	cDir, cName string
	programs    []Program
}

// compile builds a recipe. The Go programs compile on this machine while apt works in the engine.
func (b *Builder) compile(ctx context.Context, r recipe) (docker.Image, error) {
	cFiles, err := r.sources.Files(r.cDir)
	if err != nil {
		return docker.Image{}, err
	}
	var packages, toolchain docker.Image
	var goFiles []File
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		goFiles, err = r.sources.BuildAll(groupCtx, b.Engine.Info.Architecture, r.programs...)
		return err
	})
	group.Go(func() (err error) {
		if packages, err = b.Packages(groupCtx); err == nil {
			toolchain, err = b.toolchainFor(groupCtx, packages)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return docker.Image{}, err
	}
	name := r.repository + ":" + tagOf(packages) + r.tagSuffix
	return b.buildImage(ctx, name, r.folder, slices.Concat(Under(r.cName, cFiles), goFiles),
		imageArgument("PACKAGES", packages), imageArgument("TOOLCHAIN", toolchain))
}
