package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

const testsDir = "opt/flightbench"

// testAdapter runs the adapter's tests in the server image. On the default
// version the gateway and the tests have the race detector, where the host can
// build it; on the others the gateway is the image's own.
func testAdapter(ctx context.Context, flavour build.Flavour, out io.Writer) error {
	return build.WithBuilder(ctx, flavour, out, func(builder *build.Builder) error {
		image, err := builder.Server(ctx)
		if err != nil {
			return err
		}
		arch, tests, gateway := builder.Engine.Info.Architecture, build.AdapterTests, build.Gateway
		if flavour.Postgres == build.DefaultPostgres && build.CanRace(ctx, "linux", arch) {
			fmt.Fprintln(out, "The gateway and the tests have the race detector.")
			tests.Race, gateway.Race = true, true
		}
		programs, err := builder.Tree.BuildAll(ctx, arch, tests, gateway)
		if err != nil {
			return err
		}
		libraries := fmt.Sprintf("usr/lib/postgresql/%d/lib", flavour.Postgres)
		files := slices.Concat(build.Under(testsDir, programs[:1]), build.Under(libraries, programs[1:]))
		return runAsPostgres(ctx, builder.Engine, image, files, out, "/"+testsDir+"/"+tests.Name, "-test.v", "-test.timeout=15m")
	})
}

// Sanitize runs the adapter's tests with the module built under the address and
// undefined-behaviour sanitizers.
func Sanitize(ctx context.Context, flavour build.Flavour, out io.Writer) error {
	return build.WithBuilder(ctx, flavour, out, func(builder *build.Builder) error {
		image, err := builder.Toolchain(ctx)
		if err != nil {
			return err
		}
		programs, err := builder.Tree.BuildAll(ctx, builder.Engine.Info.Architecture, build.AdapterTests, build.Gateway)
		if err != nil {
			return err
		}
		module, err := builder.Tree.Files(build.ModuleDir)
		if err != nil {
			return err
		}
		script, err := builder.Tree.Files("images/sanitize")
		if err != nil {
			return err
		}
		files := build.Under(testsDir, slices.Concat(programs, script, build.Under("module", module)))
		return runAsPostgres(ctx, builder.Engine, image, files, out, "/"+testsDir+"/sanitize.sh")
	})
}

// runAsPostgres runs a command in a container with no network and some more files.
func runAsPostgres(ctx context.Context, engine *docker.Engine, image docker.Image, files []build.File, out io.Writer, command ...string) (err error) {
	archive, err := build.Tar(files)
	if err != nil {
		return err
	}
	container, err := engine.Create(ctx, docker.Spec{
		Image: image.ID, Role: "test", Entrypoint: command, User: "postgres", Attached: true, Init: true,
		Env:     []string{"CI=true", "TMPDIR=/var/tmp", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}, // in our own image nothing may be skipped
		Volumes: append([]string{"/var/tmp"}, image.Volumes...), SharedMemoryBytes: units.GiB,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, container.Remove()) }()
	if err := container.CopyIn(ctx, "/", archive); err != nil {
		return err
	}
	exit, err := container.Converse(ctx, strings.NewReader(""), out, out)
	if err == nil && exit.Status != 0 {
		err = fmt.Errorf("the tests ended with status %d", exit.Status)
	}
	return err
}
