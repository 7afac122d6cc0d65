package devtools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"flightbench/harness/internal/host/build"
)

// golangciLint is run through go when it is not on PATH.
const golangciLint = "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0"

// Lint checks the Go with golangci-lint, which includes go vet, and the C with clang-format.
func Lint(ctx context.Context, out io.Writer) error {
	if err := RequireCheckout(); err != nil {
		return err
	}
	linter := []string{"go", "run", golangciLint}
	if build.Installed("golangci-lint") {
		linter = []string{"golangci-lint"}
	}
	var failures error
	// The magefile shares its folder with another package, so it is checked separately.
	for _, target := range []string{"./...", "magefile.go"} {
		if err := show(ctx, out, linter[0], append(linter[1:], "run", target)...); err != nil {
			failures = errors.Join(failures, fmt.Errorf("golangci-lint %s: %w", target, err))
		}
	}
	return errors.Join(failures, lintC(ctx, out))
}

func lintC(ctx context.Context, out io.Writer) error {
	if !build.Installed("clang-format") {
		if os.Getenv("CI") != "" {
			return errors.New("clang-format is not installed")
		}
		fmt.Fprintln(out, "The C is not checked: install clang-format.")
		return nil
	}
	args := []string{"--dry-run", "--Werror"}
	for _, dir := range []string{"adapter", "harness"} {
		if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if extension := filepath.Ext(path); extension == ".c" || extension == ".h" {
				args = append(args, path)
			}
			return err
		}); err != nil {
			return err
		}
	}
	if err := show(ctx, out, "clang-format", args...); err != nil {
		return fmt.Errorf("clang-format: %w", err)
	}
	return nil
}

// show runs a program and passes its output on.
func show(ctx context.Context, out io.Writer, program string, args ...string) error {
	command := build.Command(ctx, program, args...)
	command.Stdout, command.Stderr = out, out
	return command.Run()
}
