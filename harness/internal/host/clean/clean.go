// Package clean removes what flightbench keeps on a machine and on its Docker engine.
package clean

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/local"
)

// Run removes the containers, images and cached files that flightbench made.
// Runs, bundles and archives are the user's, and stay.
func Run(ctx context.Context, out io.Writer) error {
	err := cleanEngine(ctx, out)
	if errors.Is(err, docker.ErrNoEngine) {
		fmt.Fprintf(out, "Left Docker alone: %v\n", err)
	} else if err != nil {
		return err
	}
	fmt.Fprintf(out, "Throwaway clusters removed: %d\n", local.Sweep())
	cache, err := build.CacheDir()
	if err == nil {
		err = os.RemoveAll(cache)
	}
	if err == nil {
		fmt.Fprintf(out, "Removed %s\n", cache)
	}
	return err
}

func cleanEngine(ctx context.Context, out io.Writer) error {
	engine, err := docker.Connect(ctx)
	if err != nil {
		return err
	}
	defer engine.Close()
	leases, _, err := containers.Census(ctx, engine)
	if err != nil {
		return err
	}
	if len(leases) > 0 {
		return fmt.Errorf("run %s is measuring on this engine: clean when it has finished", leases[0].Run)
	}
	// With no run alive, every container of ours is left over.
	left, err := engine.LabelledContainers(ctx)
	for _, container := range left {
		err = errors.Join(err, container.Remove())
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Containers removed: %d\n", len(left))
	names, err := engine.LabelledImages(ctx, build.Repositories())
	for _, name := range names {
		if err := engine.RemoveImage(ctx, name); err != nil {
			fmt.Fprintf(out, "Kept %s: %v\n", name, err)
		} else {
			fmt.Fprintf(out, "Removed %s\n", name)
		}
	}
	return err
}
