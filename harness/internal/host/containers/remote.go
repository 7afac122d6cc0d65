package containers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"golang.org/x/sync/errgroup"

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

// copyClientImages copies the clients' images to the clients' engine.
func (r *Runtime) copyClientImages(ctx context.Context) (err error) {
	remote := r.Remote.Runtime
	if ours, theirs := r.Engine.Info.Architecture, remote.Engine.Info.Architecture; ours != theirs {
		return fmt.Errorf("-clientengine is %s and the server's engine is %s: both must be of one architecture", theirs, ours)
	}
	if remote.client, err = r.transfer(ctx, r.client); err != nil {
		return err
	}
	remote.own = map[string]docker.Image{}
	for name, image := range r.own {
		if remote.own[name], err = r.transfer(ctx, image); err != nil {
			return err
		}
	}
	return nil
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
