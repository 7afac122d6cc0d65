package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/local"
	"flightbench/harness/internal/host/results"
)

// choosePlatform settles the draft's runtime, and each server's version of PostgreSQL.
func choosePlatform(ctx context.Context, draft *results.Plan, model results.Plan, options Options) (platform, error) {
	if draft.Runtime == results.RuntimeLocal {
		return chooseLocal(ctx, draft, options)
	}
	engine, err := docker.Connect(ctx)
	namesImage := slices.ContainsFunc(draft.Servers, func(server results.Server) bool { return server.Image+server.Base != "" }) ||
		slices.ContainsFunc(draft.Clients, func(client results.Client) bool { return client.Custom })
	if needsEngine := draft.Runtime != "" || namesImage || options.Provide != nil || draft.RemoteClients; errors.Is(err, docker.ErrNoneInstalled) && !needsEngine {
		return fallBack(ctx, err, draft, experiment.RunsStrangersCode(*draft, model), options)
	}
	if err != nil {
		return nil, err
	}
	servers := slices.Clone(draft.Servers)
	for i := range servers {
		flavour := flavourOf(servers[i], model)
		if err := flavour.Check(); err != nil && options.Provide == nil {
			return nil, errors.Join(err, engine.Close())
		}
		servers[i].Postgres = flavour.Postgres
	}
	engine.ShowWarnings(options.Log)
	draft.Runtime, draft.Servers = results.RuntimeDocker, servers
	chosen := &containers.Runtime{Engine: engine, Servers: servers, Clients: draft.Clients, External: options.External, Provide: options.Provide, Log: options.Log}
	if draft.RemoteClients {
		if chosen.Remote, err = connectApart(ctx, options); err != nil {
			return nil, errors.Join(err, engine.Close())
		}
	}
	return chosen, nil
}

// flavourOf takes the version of the model's server of that name, if that can be built here.
func flavourOf(server results.Server, model results.Plan) build.Flavour {
	flavour := build.Flavour{Postgres: server.Postgres, Base: server.Base}
	for _, stored := range model.Servers {
		if modelled := (build.Flavour{Postgres: stored.Postgres, Base: server.Base}); stored.Name == server.Name && modelled.Check() == nil {
			flavour.Postgres = cmp.Or(flavour.Postgres, stored.Postgres)
		}
	}
	flavour.Postgres = cmp.Or(flavour.Postgres, build.DefaultPostgres)
	return flavour
}

// fallBack chooses the local runtime on a machine that has no engine.
func fallBack(ctx context.Context, absent error, draft *results.Plan, strangers bool, options Options) (platform, error) {
	if strangers {
		return nil, fmt.Errorf("%w. The stored run brings its own psql scripts or settings, which without a container would run on this host, as you: "+
			"read them in its run.json, and add -runtime=local if you trust them", absent)
	}
	chosen, err := chooseLocal(ctx, draft, options)
	if err != nil {
		return nil, fmt.Errorf("%w. The local runtime cannot stand in: %w", absent, err)
	}
	fmt.Fprintln(options.Log, "Running without Docker, as -runtime=local would: this machine has no engine, and none is configured.")
	return chosen, nil
}

func chooseLocal(ctx context.Context, draft *results.Plan, options Options) (platform, error) {
	chosen, err := local.New(ctx, draft.Servers[0].Postgres, options.External, options.Log)
	if err != nil {
		return nil, err
	}
	draft.Runtime = results.RuntimeLocal
	if draft.Servers, err = chosen.Host(ctx, draft.Servers); err != nil {
		return nil, err
	}
	return chosen, nil
}
