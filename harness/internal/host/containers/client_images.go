package containers

import (
	"context"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
)

// protocolLabel is how the image of a user's client says which side it is on.
const protocolLabel = "flightbench.protocol"

// findClientImages builds or finds the image of each client that has its own.
func (r *Runtime) findClientImages(ctx context.Context, ready Images) (err error) {
	r.own = map[string]docker.Image{}
	for _, client := range r.Clients {
		if !client.HasImage() {
			continue
		}
		r.own[client.Name], err = r.clientImage(ctx, client, ready.Own[client.Name])
		if err != nil {
			return fmt.Errorf("the client %s: %w", client.Name, err)
		}
		side := results.Class(r.own[client.Name].Label(protocolLabel))
		if side != "" && side != results.StandardClass && side != results.FlightClass {
			return fmt.Errorf("the client %s has the label %s=%s: choose ordinary or flight", client.Name, protocolLabel, side)
		}
	}
	return nil
}

func (r *Runtime) clientImage(ctx context.Context, client results.Client, ready string) (docker.Image, error) {
	if ready != "" {
		return r.Engine.NativeImage(ctx, ready)
	}
	builder, err := r.builder(r.Servers[0])
	if err != nil {
		return docker.Image{}, err
	}
	if !client.Custom {
		return builder.BuiltinClient(ctx, client.Name)
	}
	return builder.CustomClient(ctx, client.Folder, client.Image)
}

// Classify returns the clients, with each of the user's in the class that its image names.
func (r *Runtime) Classify(clients []results.Client) []results.Client {
	clients = slices.Clone(clients)
	for i, client := range clients {
		if side := r.own[client.Name].Label(protocolLabel); side != "" {
			clients[i].Class = results.Class(side)
		}
	}
	return clients
}
