package devtools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

// workDir is where tests and scripts are put in a container.
const workDir = "opt/flightbench"

// runWithFiles runs a container to which the files were added, and fails unless its exit status is 0.
func runWithFiles(
	ctx context.Context, engine *docker.Engine, spec docker.Spec, files []build.File, stdout, stderr io.Writer,
) (err error) {
	archive, err := build.Tar(files)
	if err != nil {
		return err
	}
	spec.Attached = true
	container, err := engine.Create(ctx, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, container.Remove()) }()
	if err := container.CopyIn(ctx, "/", archive); err != nil {
		return err
	}
	exit, err := container.Converse(ctx, strings.NewReader(""), stdout, stderr)
	if err == nil && exit.Status != 0 {
		err = fmt.Errorf("exit status %d", exit.Status)
	}
	return err
}
