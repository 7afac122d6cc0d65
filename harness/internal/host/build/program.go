package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"flightbench/harness/internal/protocol"
)

// A Program is a Go program that runs on Linux, in a container or on the host.
type Program struct {
	Name, Package string
	// Test builds the package's integration tests in place of its command.
	Test bool
	// Race adds the race detector, which needs a Linux host of that architecture with a C compiler.
	Race bool
}

// These are the programs that a benchmark and the adapter's tests need.
var (
	Gateway      = Program{Name: "arrow_flight_sql_gateway", Package: "./adapter/gateway"}
	Client       = Program{Name: protocol.ClientProgram, Package: "./harness/internal/guest/cmd/flightbench-client"}
	Probe        = Program{Name: "flightbench-probe", Package: "./harness/internal/guest/cmd/flightbench-probe"}
	AdapterTests = Program{Name: "adapter.test", Package: "./adapter/tests", Test: true}
)

// These folders of the tree hold C.
const (
	ModuleDir = "adapter/module"
	LibpqDir  = "harness/internal/guest/cmd/flightbench-libpq"
)

// ErrNoGo means that a program must be built and Go is not installed.
var ErrNoGo = errors.New("the clients and the gateway are built with Go, which is not on PATH: " +
	"install Go, or use a release archive for the engine's architecture")

// ShippedDir is where a release archive keeps its programs, relative to the
// command. The digest keeps another release's programs from being used.
func (t Tree) ShippedDir(arch string) string {
	return "libexec/" + t.Digest + "-linux-" + arch
}

// Build returns a program for Linux on arch. It compiles the program unless the release archive has it.
func (t Tree) Build(ctx context.Context, program Program, arch string) (File, error) {
	if shipped, err := t.shipped(program, arch); err == nil && !program.Race {
		return shipped, nil
	}
	if !Installed("go") {
		return File{}, ErrNoGo
	}
	args, variant := []string{"build"}, arch
	if program.Test {
		args = []string{"test", "-c", "-vet=off", "-tags=integration"}
	}
	if program.Race {
		args, variant = append(args, "-race"), arch+"-race"
	}
	if program == Client {
		// Every sample reads the whole program, and debugging information would be a third of it.
		args = append(args, "-ldflags=-w")
	}
	// The path is stable so that go can see that the program is up to date.
	output := filepath.Join(t.Dir, "bin", variant, program.Name)
	held, err := lockFile(ctx, output+".lock")
	if err != nil {
		return File{}, err
	}
	defer held.Close()
	command := Go(ctx, "linux", arch, append(args, "-trimpath", "-buildvcs=false", "-o", output, program.Package)...)
	command.Dir = t.Dir
	if program.Race {
		command.Env = append(command.Env, "CGO_ENABLED=1")
	}
	if err := Run(command); err != nil {
		return File{}, fmt.Errorf("build %s: %w", program.Name, err)
	}
	return Executable(program.Name, output)
}

func (t Tree) shipped(program Program, arch string) (File, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return File{}, err
	}
	return Executable(program.Name, filepath.Join(filepath.Dir(self), t.ShippedDir(arch), program.Name))
}

// BuildAll builds several programs.
func (t Tree) BuildAll(ctx context.Context, arch string, programs ...Program) ([]File, error) {
	var files []File
	for _, program := range programs {
		file, err := t.Build(ctx, program, arch)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// Go returns a go command that builds for a platform, without cgo.
func Go(ctx context.Context, goos, arch string, args ...string) *exec.Cmd {
	command := Command(ctx, "go", args...)
	command.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+arch, "CGO_ENABLED=0", "GOWORK=off")
	return command
}
