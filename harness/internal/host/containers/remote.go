package containers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"golang.org/x/sync/errgroup"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
)

// RemoteClients puts a run's clients on another engine than its servers.
type RemoteClients struct {
	// Runtime runs on that engine, with copies of the clients' images.
	Runtime *Runtime
	// Address is the one address of the servers' machine on which their ports are published.
	Address netip.Addr
}

// SetUpClients copies the clients' images to their engine, and describes its machine. Call it after SetUp.
func (r *Runtime) SetUpClients(ctx context.Context) (survey probe.MachineInfo, engine results.Engine, err error) {
	far := r.Remote.Runtime
	if ours, theirs := r.Engine.Info.Architecture, far.Engine.Info.Architecture; ours != theirs {
		return survey, engine, fmt.Errorf("-clientengine is %s and the server's engine is %s: both must be of one architecture", theirs, ours)
	}
	if far.client, err = r.transfer(ctx, r.client); err != nil {
		return survey, engine, err
	}
	far.own = map[string]docker.Image{}
	for name, image := range r.own {
		if far.own[name], err = r.transfer(ctx, image); err != nil {
			return survey, engine, err
		}
	}
	if survey, err = far.survey(ctx, ""); err != nil {
		return survey, engine, err
	}
	if err := far.checkPinning(ctx, survey); err != nil {
		return survey, engine, fmt.Errorf("-clientengine: %w: %s", err, PinningCure(far.Engine.Info))
	}
	return survey, far.describeEngine(), nil
}

// transfer sends an image to the clients' engine, unless that has the same bits from an earlier run.
func (r *Runtime) transfer(ctx context.Context, image docker.Image) (docker.Image, error) {
	far, name := r.Remote.Runtime.Engine, bundledName(results.Image{Role: results.RoleClient, ID: image.Content})
	for _, known := range []string{image.ID, name} {
		if found, err := far.Image(ctx, known); err == nil && found.Content == image.Content {
			return found, nil
		}
	}
	fmt.Fprintf(r.Log, "Copying %s to the clients' engine\n", image.Name)
	if err := r.Engine.Tag(ctx, image.ID, name); err != nil {
		return docker.Image{}, err
	}
	out, in := io.Pipe()
	var saving errgroup.Group
	saving.Go(func() (err error) {
		defer func() { in.CloseWithError(err) }()
		return r.Engine.Save(ctx, []string{name}, in)
	})
	err := far.Load(ctx, out)
	out.Close()
	if saveErr := saving.Wait(); err != nil {
		return docker.Image{}, errors.Join(err, saveErr)
	}
	return far.Image(ctx, name)
}
