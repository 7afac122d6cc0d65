// Package containers is the Docker runtime. The server has no network, each
// client joins its loopback, and nothing is mounted from the host, so the engine
// may be anywhere.
package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

const clientBin = "/usr/local/bin/"

// Images names images that are used as they are, in place of a build.
type Images struct {
	// Servers, and the clients that have an image of their Own, are keyed by their names.
	Servers, Own map[string]string
	Client       string
	// Protocol is the version that the clients' images speak. Unless that is this release's, they are rebuilt.
	Protocol int
}

// ImagesOf names the images of a stored run.
func ImagesOf(env results.Environment, name func(results.Image) string) Images {
	names := Images{Servers: map[string]string{}, Own: map[string]string{}, Protocol: env.Protocol}
	for _, image := range env.Images {
		if image.Role == results.RoleServer {
			names.Servers[image.For] = name(image)
		} else if image.For != "" {
			names.Own[image.For] = name(image)
		} else {
			names.Client = name(image)
		}
	}
	return names
}

// RecordedImages finds a run's images on the engine that measured it.
func RecordedImages(ctx context.Context, engine *docker.Engine, env results.Environment) (names Images, err error) {
	names = ImagesOf(env, func(image results.Image) string {
		found, failure := findRecorded(ctx, engine, image)
		if failure != nil {
			err = fmt.Errorf("the %s image (%s) has changed or is gone: start a new run (%w)", image.Role, image.Name, failure)
		}
		return found.ID
	})
	return names, err
}

// A Runtime runs one benchmark on an engine.
type Runtime struct {
	Engine *docker.Engine
	// Servers are the plan's. The clients are built as for the first.
	Servers []results.Server
	Clients []results.Client
	// Packages are Debian's, to add to each server that does not come ready.
	Packages []string
	// External is the address of a server that is already running.
	External protocol.Server
	// Remote is nil unless the clients have an engine of their own.
	Remote *RemoteClients
	// Provide, if set, puts ready images in the engine.
	Provide func(context.Context, *docker.Engine) (Images, error)
	Log     io.Writer

	servers, own map[string]docker.Image
	client       docker.Image
	probeArchive []byte
	runID        string
	// lastClient is the end of the last command's container, until that has been waited for.
	lastClient *errgroup.Group
}

// Build builds or finds the images, puts them on the engines that run them, and describes them.
func (r *Runtime) Build(ctx context.Context) (env results.Environment, err error) {
	if err := r.findImages(ctx); err != nil {
		return env, err
	}
	if r.Remote != nil {
		if err := r.copyClientImages(ctx); err != nil {
			return env, err
		}
	}
	env.Protocol = protocol.Version
	for _, server := range r.Servers {
		if server.Origin != results.Running {
			described := r.describe(ctx, results.RoleServer, r.servers[server.Name])
			described.For = server.Name
			env.Images = append(env.Images, described)
		}
	}
	env.Images = append(env.Images, r.describe(ctx, results.RoleClient, r.client))
	for _, name := range slices.Sorted(maps.Keys(r.own)) {
		described := r.describe(ctx, results.RoleClient, r.own[name])
		described.For = name
		env.Images = append(env.Images, described)
	}
	env.Build, err = r.readPrograms(ctx)
	return env, err
}

func (r *Runtime) findImages(ctx context.Context) (err error) {
	var ready Images
	if r.Provide != nil {
		if ready, err = r.Provide(ctx, r.Engine); err != nil {
			return err
		}
		if ready.Protocol != protocol.Version {
			ready = r.withoutClients(ready)
		}
	}
	r.servers = map[string]docker.Image{}
	for _, server := range r.Servers {
		if r.servers[server.Name], err = r.serverImage(ctx, server, ready.Servers[server.Name]); err != nil {
			return err
		}
	}
	if err := r.findClientImages(ctx, ready); err != nil {
		return err
	}
	if ready.Client != "" {
		r.client, err = r.Engine.NativeImage(ctx, ready.Client)
		return err
	}
	builder, err := r.builder(r.Servers[0])
	if err == nil {
		r.client, err = builder.Client(ctx)
	}
	return err
}

// withoutClients has the clients built anew. The image of a custom client gets this release's programs.
func (r *Runtime) withoutClients(ready Images) Images {
	r.Clients = slices.Clone(r.Clients)
	for i, client := range r.Clients {
		if image := ready.Own[client.Name]; client.Custom && image != "" {
			r.Clients[i].Image, r.Clients[i].Folder = image, ""
		}
	}
	return Images{Servers: ready.Servers}
}

func (r *Runtime) builder(server results.Server) (*build.Builder, error) {
	return build.NewBuilder(r.Engine, build.Flavour{
		Postgres: server.Postgres, Base: server.Base, PackageVersion: server.PackageVersion, Commit: server.Commit,
	}, r.Log)
}

func (r *Runtime) serverImage(ctx context.Context, server results.Server, ready string) (docker.Image, error) {
	switch {
	case server.Origin == results.Running:
		return docker.Image{}, nil
	case ready != "":
		return r.Engine.NativeImage(ctx, ready)
	}
	builder, err := r.builder(server)
	if err != nil {
		return docker.Image{}, err
	}
	var image docker.Image
	if server.Origin == results.FromImage {
		image, err = build.FetchImage(ctx, r.Engine, server.Image, r.Log)
	} else {
		image, err = builder.Server(ctx)
	}
	if err != nil {
		return docker.Image{}, err
	}
	return builder.AddPackages(ctx, image, r.Packages)
}

func (r *Runtime) describe(ctx context.Context, role string, image docker.Image) results.Image {
	described := results.Image{Role: role, Name: image.Name, ID: image.ID, Content: image.Content}
	// A user's image need not be Debian's, and then has no list.
	list, _ := r.Engine.Output(ctx, docker.Spec{
		Image: image.ID, Role: "survey", Entrypoint: []string{"dpkg-query", "--show"},
	})
	for line := range strings.Lines(string(list)) {
		if words := strings.Fields(line); len(words) == 2 {
			name, _, _ := strings.Cut(words[0], ":") // without the architecture
			described.Packages = append(described.Packages, results.Component{Name: name, Version: words[1]})
		}
	}
	slices.SortFunc(described.Packages, func(a, b results.Component) int { return cmp.Compare(a.Name, b.Name) })
	return described
}

// readPrograms takes from the client image the versions in its client, and the
// probe, which is later copied into the server.
func (r *Runtime) readPrograms(ctx context.Context) (described results.Build, err error) {
	container, err := r.Engine.Create(ctx, docker.Spec{Image: r.client.ID, Role: "survey", Entrypoint: []string{"true"}})
	if err != nil {
		return results.Build{}, err
	}
	defer func() { err = errors.Join(err, container.Remove()) }()
	if r.probeArchive, err = container.CopyOut(ctx, clientBin+build.Probe.Name); err != nil {
		return results.Build{}, err
	}
	program, err := container.ReadFile(ctx, clientBin+build.Client.Name)
	if err != nil {
		return results.Build{}, err
	}
	var gateways [][]byte
	for _, server := range r.Servers {
		if server.Origin != results.Running {
			gateway, err := build.ReadGateway(ctx, r.Engine, r.servers[server.Name])
			if err != nil {
				return results.Build{}, err
			}
			gateways = append(gateways, gateway)
		}
	}
	return build.Describe(append(gateways, program)...)
}

// Close ends the connection to the engine.
func (r *Runtime) Close() error {
	if r.Remote != nil {
		return errors.Join(r.Engine.Close(), r.Remote.Runtime.Close())
	}
	return r.Engine.Close()
}
