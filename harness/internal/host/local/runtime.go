// Package local is the runtime without Docker: the host's PostgreSQL in a
// throwaway cluster, and processes pinned by affinity. It installs nothing.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"k8s.io/utils/cpuset"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// A Runtime runs one benchmark on this host.
type Runtime struct {
	// Postgres is the first server's, and the clients'.
	Postgres      Postgres
	servers       []results.Server
	installations map[int]Postgres
	external      protocol.Server
	log           io.Writer
	// serverUser is nil unless we are root, as whom PostgreSQL will not run.
	serverUser *syscall.Credential
	scratch    *scratch
}

// New checks that this host can run a benchmark. A major version of 0 means any.
func New(ctx context.Context, major int, external protocol.Server, log io.Writer) (*Runtime, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the local runtime needs Linux: use Docker")
	}
	pg, err := FindPostgres(ctx, major)
	if err != nil && external.URL != "" {
		// Only psql and libpq are needed.
		if client, clientErr := ReadPostgres(ctx, "pg_config"); clientErr == nil {
			pg, err = client, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if err := checkCompiler(pg); err != nil {
		return nil, err
	}
	r := &Runtime{Postgres: pg, installations: map[int]Postgres{pg.Major: pg}, external: external, log: log}
	r.serverUser = unprivilegedUser()
	return r, nil
}

// FindServers finds each server's version of PostgreSQL on this host, and returns the servers with theirs.
func (r *Runtime) FindServers(ctx context.Context, servers []results.Server) ([]results.Server, error) {
	r.servers = slices.Clone(servers)
	r.servers[0].Postgres = r.Postgres.Major
	for i := 1; i < len(servers); i++ {
		pg, err := FindPostgres(ctx, servers[i].Postgres)
		if err != nil {
			return nil, err
		}
		r.servers[i].Postgres, r.installations[pg.Major] = pg.Major, pg
	}
	return r.servers, nil
}

// Classify returns the clients as they are: this runtime runs only the built-in ones.
func (r *Runtime) Classify(clients []results.Client) []results.Client {
	return clients
}

// QuickMachineInfo describes the machine, which is the caller's.
func (r *Runtime) QuickMachineInfo() (machine probe.MachineInfo, isCallers bool, err error) {
	machine, err = probe.ReadMachineInfo()
	return machine, true, err
}

// MachineInfo describes the machine, which has no engine.
func (r *Runtime) MachineInfo(context.Context) (probe.MachineInfo, *results.Engine, error) {
	machine, _, err := r.QuickMachineInfo()
	return machine, nil, err
}

// Build builds the adapter and the clients, and describes them.
func (r *Runtime) Build(ctx context.Context) (results.Environment, error) {
	env := results.Environment{Protocol: protocol.Version, NotIsolated: []string{
		"No containers: the server and the clients ran on the host, with its libraries, pinned by affinity alone.",
	}}
	err := r.install(ctx, &env)
	return env, err
}

// install copies the programs to the scratch folder: the server's user may not
// be able to read the cache.
func (r *Runtime) install(ctx context.Context, env *results.Environment) error {
	fmt.Fprintf(r.log, "Building against %s\n", r.Postgres.Version)
	// A digest stands in for an image's id, so that a resumed run sees a change.
	record := func(role, server string, files []build.File) {
		env.Images = append(env.Images, results.Image{
			Role: role, For: server, Name: "built on the host", ID: "sha256:" + build.Digest(files),
		})
	}
	var adapters []build.File
	var gateways [][]byte
	for _, server := range r.servers {
		if server.Origin == results.Running {
			continue
		}
		tree, err := build.UnpackAdapter(ctx, server.Commit)
		if err != nil {
			return err
		}
		built, err := buildAdapter(ctx, tree, r.installations[server.Postgres])
		if err != nil {
			return err
		}
		record(results.RoleServer, server.Name, built.files())
		adapters = append(adapters, build.Under(adapterDir(server), built.files())...)
		gateways = append(gateways, built.gateway.Content)
	}
	tree, err := build.Unpack()
	if err != nil {
		return err
	}
	clients, err := buildClients(ctx, tree, r.Postgres)
	if err != nil {
		return err
	}
	record(results.RoleClient, "", clients.files())
	if env.Build, err = build.Describe(append(gateways, clients.client.Content)...); err != nil {
		return err
	}
	if r.scratch, err = newScratch(); err != nil {
		return err
	}
	for _, server := range r.servers {
		// The server's user must be able to enter it, whatever the umask.
		if dir := r.program(adapterDir(server)); os.Mkdir(dir, 0o755) == nil {
			err = errors.Join(err, os.Chmod(dir, 0o755))
		}
	}
	if err != nil {
		return err
	}
	return build.Write(r.scratch.dir, slices.Concat(adapters, clients.files()))
}

// adapterDir separates the adapters of different commits, and those for different versions of PostgreSQL.
func adapterDir(server results.Server) string {
	return fmt.Sprintf("postgres-%d%.12s", server.Postgres, server.Commit)
}

func (r *Runtime) program(name ...string) string {
	return filepath.Join(r.scratch.dir, filepath.Join(name...))
}

// Lease removes what killed runs left behind. The claim on this host's CPUs is
// all the lease that a local run needs.
func (r *Runtime) Lease(context.Context, string, cpuset.CPUSet) (release func() error, err error) {
	Sweep()
	return func() error { return nil }, nil
}

// Close removes the scratch folder.
func (r *Runtime) Close() error {
	if r.scratch == nil {
		return nil
	}
	return r.scratch.remove()
}
