package devtools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/docker/go-units"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

var testFlags = []string{"-test.v=test2json", "-test.timeout=30m"}

// extensions are the Debian packages whose types the adapter's tests cover.
var extensions = []string{"postgresql-$PG_MAJOR-pgvector", "postgresql-$PG_MAJOR-postgis-3"}

// An adapterRun is one run of adapter/tests in a container.
type adapterRun struct {
	image docker.Image
	// files are added to the container.
	files []build.File
	env   []string
	// program is in workDir, and takes the flags of a Go test.
	program string
}

// adapter tests the server image as it ships.
func (t tester) adapter(ctx context.Context) error {
	return t.adapterOn(ctx, t.flavour)
}

func (t tester) postgres15(ctx context.Context) error {
	return t.adapterOn(ctx, build.Flavour{Postgres: 15})
}

// postgres18 has a script of its own, because no release of Debian has that version.
func (t tester) postgres18(ctx context.Context) error {
	return t.followAdapterTests(ctx, func(out io.Writer) error {
		return show(ctx, out, ".ci/postgres18", testFlags...)
	})
}

func (t tester) adapterOn(ctx context.Context, flavour build.Flavour) error {
	return build.WithBuilder(ctx, flavour, t.report, func(builder *build.Builder) error {
		image, err := builder.Server(ctx)
		if err != nil {
			return err
		}
		tests, err := builder.Tree.BuildAll(ctx, builder.Engine.Info.Architecture, build.AdapterTests)
		if err != nil {
			return err
		}
		return t.runInContainer(ctx, builder.Engine, adapterRun{
			image: image, files: build.Under(workDir, tests), program: build.AdapterTests.Name,
		})
	})
}

// adapterWithRaceDetector replaces the server image's gateway. This is also the run that has the extensions.
func (t tester) adapterWithRaceDetector(ctx context.Context) error {
	return build.WithBuilder(ctx, t.flavour, t.report, func(builder *build.Builder) error {
		image, err := builder.Server(ctx)
		if err == nil {
			image, err = builder.AddPackages(ctx, image, extensions)
		}
		if err != nil {
			return err
		}
		tests, gateway := build.AdapterTests, build.Gateway
		// The tests themselves go without, because ADBC's driver has races of its own.
		gateway.Race = true
		programs, err := builder.Tree.BuildAll(ctx, builder.Engine.Info.Architecture, tests, gateway)
		if err != nil {
			return err
		}
		libraries := fmt.Sprintf("usr/lib/postgresql/%d/lib", t.flavour.Postgres)
		return t.runInContainer(ctx, builder.Engine, adapterRun{
			image:   image,
			files:   slices.Concat(build.Under(workDir, programs[:1]), build.Under(libraries, programs[1:])),
			env:     []string{"ARROW_FLIGHT_SQL_TEST_RACE=yes", "ARROW_FLIGHT_SQL_TEST_EXTENSIONS=yes"},
			program: tests.Name,
		})
	})
}

// Sanitize runs the adapter's tests with the module built under the address and undefined-behaviour sanitizers.
func Sanitize(ctx context.Context, flavour build.Flavour, out io.Writer) error {
	t := tester{"sanitize", flavour, &report{out: out}}
	t.report.endSuite(t.suite, t.sanitize(ctx))
	return t.report.summarize()
}

func (t tester) sanitize(ctx context.Context) error {
	return build.WithBuilder(ctx, t.flavour, t.report, func(builder *build.Builder) error {
		image, err := builder.Toolchain(ctx)
		if err != nil {
			return err
		}
		programs, err := builder.Tree.BuildAll(ctx, builder.Engine.Info.Architecture, build.AdapterTests, build.Gateway)
		module, moduleErr := builder.Tree.Files(build.ModuleDir)
		script, scriptErr := builder.Tree.Files("images/sanitize")
		if err := errors.Join(err, moduleErr, scriptErr); err != nil {
			return err
		}
		files := build.Under(workDir, slices.Concat(programs, script, build.Under("module", module)))
		return t.runInContainer(ctx, builder.Engine, adapterRun{image: image, files: files, program: "sanitize.sh"})
	})
}

// runInContainer runs the tests as postgres, with no network, and reports their results.
func (t tester) runInContainer(ctx context.Context, engine *docker.Engine, run adapterRun) error {
	spec := docker.Spec{
		Image: run.image.ID, Role: "test", User: "postgres", Init: true,
		Entrypoint: append([]string{"/" + workDir + "/" + run.program}, testFlags...),
		// The image has every prerequisite, so a test must fail if it misses one, as it would in CI.
		Env:     append([]string{"CI=true", "TMPDIR=/var/tmp"}, run.env...),
		Volumes: append([]string{"/var/tmp"}, run.image.Volumes...), SharedMemoryBytes: units.GiB,
	}
	archive, err := build.Tar(run.files)
	if err != nil {
		return err
	}
	return t.followAdapterTests(ctx, func(out io.Writer) error { return engine.Run(ctx, spec, archive, out, out) })
}

// followAdapterTests reports the results of a test program that run starts with testFlags.
func (t tester) followAdapterTests(ctx context.Context, run func(out io.Writer) error) error {
	output, sink := io.Pipe()
	var running sync.WaitGroup
	defer running.Wait() // After Ctrl-C, run still has to remove its container.
	defer output.Close()
	running.Go(func() {
		defer sink.Close()
		if err := run(sink); err != nil {
			// The program may never have started, or have failed after printing PASS. \x16 is test2json's marker.
			fmt.Fprintf(sink, "%v\n\x16FAIL\n", err)
		}
	})
	converter := build.Command(ctx, "go", "tool", "test2json", "-t", "-p", "adapter/tests")
	converter.Stdin = output
	return t.report.follow(t.suite, converter)
}
