package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
)

// currentServer names the server that -against compares with a revision.
const currentServer = "current"

func checkBundle(asked Request, named []results.Server, reference Reference) error {
	s := asked.Server
	choosesImage := s.Image+s.Base+s.Revision+asked.Against != "" || s.Postgres != 0 || len(named) > 0
	if reference.Bundled && (choosesImage || asked.Runtime == results.RuntimeLocal) {
		return errors.New("a bundle brings its own servers: leave out [[servers]], -runtime=local, -image, -base, " +
			"-postgres, -revision and -against, or unzip it and reproduce from its run folder")
	}
	return nil
}

// inheritedServers returns what a run may take from the reference's servers. There is at least one server.
func inheritedServers(reference Reference, asked Request) ([]results.Server, error) {
	recorded := reference.Record.Plan.Servers
	if len(recorded) == 0 {
		return []results.Server{{}}, nil
	}
	var servers []results.Server
	for _, stored := range recorded {
		// A stored run is someone else's file, and does not get to choose which image runs here.
		server := results.Server{
			Name: stored.Name, Settings: stored.Settings, Revision: stored.Revision, Commit: stored.Commit,
		}
		switch {
		case asked.Server.Origin == results.Running && reference.Bundled:
			server = results.Server{Name: stored.Name, Base: stored.Base, Postgres: stored.Postgres, Bundled: true}
		case asked.Server.Origin == results.Running || asked.Server.Image != "":
			server.Revision, server.Commit = "", "" // The user has chosen another adapter.
		case reference.Bundled:
			server = stored
			server.Origin, server.Bundled = "", true
		case stored.Image != "" && len(recorded) > 1:
			return nil, fmt.Errorf("the run's server %s was the image %q: name the servers again in a -plan file, "+
				"or reproduce from a bundle", stored.Name, stored.Image)
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// completeServers adds the server of -against, and gives each server its origin and its commit.
func completeServers(ctx context.Context, servers []results.Server, asked Request) ([]results.Server, error) {
	if asked.Against != "" {
		if len(servers) > 1 || asked.Against == currentServer {
			return nil, errors.New("-against names the servers itself: in a plan file, give each server its revision")
		}
		servers = []results.Server{
			serverOver(results.Server{Name: asked.Against, Revision: asked.Against}, servers[0]),
			serverOver(results.Server{Name: currentServer}, servers[0]),
		}
	}
	for i := range servers {
		s := &servers[i]
		switch {
		case s.Origin == results.Running && len(servers) > 1:
			return nil, errors.New("-server is measured alone, since it cannot be pinned: leave out the other servers")
		case s.Origin == results.Running && s.Image+s.Revision != "":
			return nil, errors.New("-image or -revision does not go with -server: that server is already running")
		case s.Image != "" && s.Revision != "":
			return nil, errors.New("a revision does not go with an image, which brings its own adapter")
		case asked.Runtime == results.RuntimeLocal && s.Image+s.Base != "":
			return nil, errors.New("-image or -base does not go with -runtime=local: the local runtime uses no images")
		case s.Image != "":
			s.Origin = results.FromImage
		case s.Origin != results.Running:
			s.Origin = results.Built
		}
		if err := checkSettings(s.Settings); err != nil {
			return nil, err
		}
		if s.Revision != "" && !s.Bundled {
			var err error
			if s.Commit, err = build.ResolveCommit(ctx, cmp.Or(s.Commit, s.Revision)); err != nil {
				return nil, err
			}
		}
	}
	return servers, nil
}

// withVersions gives each server the PostgreSQL that the recorded server of its name had, as far as the
// user left that open and it can be built here.
func withVersions(servers []results.Server, record results.Record) []results.Server {
	servers = slices.Clone(servers)
	for i := range servers {
		s := &servers[i]
		for _, stored := range record.Plan.Servers {
			buildable := build.Flavour{Postgres: stored.Postgres, Base: s.Base}.Check() == nil
			if stored.Name == s.Name && buildable {
				s.Postgres = cmp.Or(s.Postgres, stored.Postgres)
			}
		}
		s.Postgres = cmp.Or(s.Postgres, build.DefaultPostgres)
		if s.Origin == results.Built && !s.Bundled {
			s.PackageVersion = record.Environment.PostgresPackage(*s)
		}
	}
	return servers
}
