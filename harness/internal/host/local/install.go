package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"flightbench/harness/internal/host/build"
)

// Install builds the adapter against a pg_config, checks that the server can load it, and puts it in that
// PostgreSQL's folders of libraries and of extensions, under destdir if that is given.
func Install(ctx context.Context, pgConfig, destdir string, out io.Writer) error {
	if runtime.GOOS != "linux" {
		return errors.New("the adapter runs only on Linux")
	}
	pg, err := ReadPostgres(ctx, pgConfig)
	if err == nil && !pg.hasServer() {
		err = fmt.Errorf("there is no server in %s", pg.Bin)
	}
	if err != nil {
		return fmt.Errorf("%w: give -pgconfig the pg_config of the server to install into", err)
	}
	if err := checkCompiler(pg); err != nil {
		return err
	}
	dir := filepath.Join(destdir, pg.Lib)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return cannotWrite(err)
	}
	staging, err := os.MkdirTemp(dir, ".flightbench-")
	if err != nil {
		return cannotWrite(err)
	}
	defer os.RemoveAll(staging)
	tree, err := build.Unpack()
	if err != nil {
		return err
	}
	built, err := buildAdapter(ctx, tree, pg)
	if err != nil {
		return err
	}
	if err := checkLoads(ctx, pg, built.module); err != nil {
		return fmt.Errorf("nothing was installed: %w", err)
	}
	if err := build.Write(staging, built.files()); err != nil {
		return err
	}
	if err := installExtension(tree, filepath.Join(destdir, pg.Share, "extension"), out); err != nil {
		return cannotWrite(err)
	}
	// Overwriting a library in place would crash the server that has it mapped.
	for _, file := range built.files() {
		if err := os.Rename(filepath.Join(staging, file.Name), filepath.Join(dir, file.Name)); err != nil {
			return err
		}
		fmt.Fprintln(out, "Installed", filepath.Join(dir, file.Name))
	}
	fmt.Fprintf(out, "%s loaded the module in a throwaway cluster.\n", pg.Version)
	fmt.Fprintln(out, "Add arrow_flight_sql to shared_preload_libraries in postgresql.conf, and restart the server.")
	return nil
}

// installExtension writes the files that CREATE EXTENSION needs into dir.
func installExtension(tree build.Tree, dir string, out io.Writer) error {
	files, err := tree.Files(build.ModuleDir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if suffix := filepath.Ext(file.Name); suffix != ".control" && suffix != ".sql" {
			continue
		}
		if err := build.Write(dir, []build.File{file}); err != nil {
			return err
		}
		fmt.Fprintln(out, "Installed", filepath.Join(dir, file.Name))
	}
	return nil
}

func cannotWrite(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: run this as root, or add -destdir=FOLDER and copy the files from there", err)
	}
	return err
}

// checkLoads has the server preload the module in a throwaway cluster. To report shared_memory_size, the server loads
// its libraries but opens no port.
func checkLoads(ctx context.Context, pg Postgres, module build.File) (err error) {
	folder, err := newScratch()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.remove()) }()
	data := filepath.Join(folder.dir, "data")
	if err := errors.Join(build.Write(folder.dir, []build.File{module}), os.Mkdir(data, 0o700)); err != nil {
		return err
	}
	user := unprivilegedUser()
	if err := handTo(user, data); err != nil {
		return err
	}
	run := func(program string, args ...string) error {
		command := build.Command(ctx, filepath.Join(pg.Bin, program), append(args, "-D", data)...)
		command.Dir, command.SysProcAttr = folder.dir, &syscall.SysProcAttr{Credential: user}
		return build.Run(command)
	}
	if err := run("initdb", "--no-sync", "--no-locale", "--auth=reject", "--username=postgres"); err != nil {
		return fmt.Errorf("make a cluster to try the module in (TMPDIR chooses the place): %w", err)
	}
	// The quotes let the library's path hold spaces and commas.
	preload := `shared_preload_libraries="` + filepath.Join(folder.dir, module.Name) + `"`
	if err := run("postgres", "-C", "shared_memory_size", "-c", preload); err != nil {
		return fmt.Errorf("%s cannot load the module: %w", pg.Version, err)
	}
	return nil
}

// unprivilegedUser returns the user to run PostgreSQL as, which refuses to run as root. It is nil for anyone but root.
func unprivilegedUser() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	const nobody = 65534
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}
