package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/protocol"
)

const moduleFile = "arrow_flight_sql.so"

// checkCompiler reports whether the C programs can be built against pg.
func checkCompiler(pg Postgres) error {
	if !build.Installed("cc") || !build.Installed("make") {
		return errors.New("this host has no C compiler or no make: " + installAdvice("gcc make", "gcc and make"))
	}
	hasHeaders := exists(moduleHeaders(pg)[0].path) && exists(clientHeaders(pg)[0].path)
	if !build.IsDebianHost() && !hasHeaders {
		const packages = "postgresql-server-devel, libpq-devel, krb5-devel, openssl-devel and libicu-devel"
		return errors.New("PostgreSQL's headers are missing: " + installAdvice("", packages))
	}
	return nil
}

// compileOnce returns the file that compile makes in an empty folder. The file is kept in the tree.
func compileOnce(tree build.Tree, pg Postgres, name string, compile func(dir string) error) (build.File, error) {
	dir := filepath.Join(tree.Dir, "bin", cacheKey(pg), name+".build")
	if err := build.Once(dir, compile); err != nil {
		return build.File{}, fmt.Errorf("build %s: %w", name, err)
	}
	return build.Executable(name, filepath.Join(dir, name))
}

// runCompiler runs a command in dir, with more folders to search for headers.
func runCompiler(ctx context.Context, dir string, includePath []string, program string, args ...string) error {
	command := build.Command(ctx, program, args...)
	command.Dir = dir
	if len(includePath) > 0 {
		command.Env = append(os.Environ(), "C_INCLUDE_PATH="+strings.Join(includePath, ":"))
	}
	return build.Run(command)
}

// An adapter is two files that belong in one folder.
type adapter struct{ module, gateway build.File }

func (a adapter) files() []build.File { return []build.File{a.module, a.gateway} }

func buildAdapter(ctx context.Context, tree build.Tree, pg Postgres) (adapter, error) {
	module, err := compileOnce(tree, pg, moduleFile, func(dir string) error {
		includePath, err := unpackHeaders(ctx, pg, moduleHeaders(pg))
		if err != nil {
			return err
		}
		if err := checkHeaderVersion(pg, includePath); err != nil {
			return err
		}
		files, err := tree.Files(build.ModuleDir)
		if err != nil {
			return err
		}
		if err := build.Write(dir, files); err != nil {
			return err
		}
		return runCompiler(ctx, dir, includePath, "make", fmt.Sprint("-j", runtime.NumCPU()), "PG_CONFIG="+pg.PGConfig)
	})
	if err != nil {
		return adapter{}, err
	}
	gateway, err := tree.Build(ctx, build.Gateway, runtime.GOARCH)
	return adapter{module, gateway}, err
}

// clientPrograms are the programs of the client side.
type clientPrograms struct{ client, probe, libpq build.File }

func (p clientPrograms) files() []build.File { return []build.File{p.client, p.probe, p.libpq} }

func buildClients(ctx context.Context, tree build.Tree, pg Postgres) (clientPrograms, error) {
	libpq, err := compileOnce(tree, pg, protocol.LibpqProgram, func(dir string) error {
		includePath, err := unpackHeaders(ctx, pg, clientHeaders(pg))
		if err != nil {
			return err
		}
		libraries, err := build.Output(build.Command(ctx, pg.PGConfig, "--libdir"))
		if err != nil {
			return err
		}
		sources, err := fs.Glob(os.DirFS(tree.Dir), build.LibpqDir+"/*.c")
		if err != nil {
			return err
		}
		args := []string{"-O2", "-I" + pg.ClientHeaders, "-o", protocol.LibpqProgram}
		for _, file := range sources {
			args = append(args, filepath.Join(tree.Dir, file))
		}
		// Naming libpq by its version finds the library without its development package.
		args = append(args, "-L"+libraries, "-Wl,-rpath,"+libraries, "-l:libpq.so.5")
		return runCompiler(ctx, dir, includePath, "cc", args...)
	})
	if err != nil {
		return clientPrograms{}, err
	}
	client, err := tree.Build(ctx, build.Client, runtime.GOARCH)
	if err != nil {
		return clientPrograms{}, err
	}
	probe, err := tree.Build(ctx, build.Probe, runtime.GOARCH)
	return clientPrograms{client, probe, libpq}, err
}
