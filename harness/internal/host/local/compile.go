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

// CheckCompiler reports whether the C programs can be built against pg.
func CheckCompiler(pg Postgres) error {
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

// BuildAdapter returns the module for pg and then its gateway. The two files belong in one folder.
func BuildAdapter(ctx context.Context, tree build.Tree, pg Postgres) ([]build.File, error) {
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
		return nil, err
	}
	gateway, err := tree.Build(ctx, build.Gateway, runtime.GOARCH)
	return []build.File{module, gateway}, err
}

func buildClients(ctx context.Context, tree build.Tree, pg Postgres) ([]build.File, error) {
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
		return nil, err
	}
	programs, err := tree.BuildAll(ctx, runtime.GOARCH, build.Client, build.Probe)
	return append(programs, libpq), err
}
