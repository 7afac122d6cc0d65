package containers

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

const (
	certificateFile = "/flightbench.crt"
	keyFile         = "/flightbench.key"
)

func (t *testbed) startServer(ctx context.Context) (err error) {
	image, password := t.runtime.servers[t.Server.Name], rand.Text()
	postgres, flight, scheme := fmt.Sprint(t.host(), ":", postgresPort), fmt.Sprint(t.host(), ":", flightPort), "grpc://"
	paths := experiment.Paths{Host: t.host(), Library: "arrow_flight_sql"}
	if t.Certificate != nil {
		scheme, paths.Certificate, paths.Key = "grpc+tls://", certificateFile, keyFile
	}
	paths.FlightURI = scheme + flight
	if t.UnixSocket {
		// The first is where the image's own scripts look.
		paths.Sockets = "/var/run/postgresql," + socketDir
	}
	if t.server, err = t.runtime.Engine.Create(ctx, t.serverSpec(image, password, paths)); err != nil {
		return err
	}
	t.undo = append(t.undo, t.server.Remove)
	if err := t.server.CopyIn(ctx, "/", t.runtime.probeArchive); err != nil {
		return err
	}
	if t.Certificate != nil {
		if err := t.installCertificate(ctx, image); err != nil {
			return err
		}
	}
	if err := t.server.Start(ctx); err != nil {
		return err
	}
	go func() {
		if _, err := t.server.Wait(ctx); err == nil {
			close(t.stopped)
		}
	}()
	if t.runtime.Remote != nil {
		if t.published, err = t.server.Published(ctx); err != nil {
			return fmt.Errorf("%w\nThe server's log ends:\n%s", err, t.Log())
		}
	}
	t.network = t.server.Network()
	t.address = protocol.Server{URL: "postgres://postgres:" + password + "@" + t.Reach(postgres) + "/postgres", Flight: scheme + t.Reach(flight), Socket: socketDir}
	return nil
}

func (t *testbed) serverSpec(image docker.Image, password string, paths experiment.Paths) docker.Spec {
	limits := t.Plan.ServerResources
	spec := docker.Spec{
		Image: image.ID, Role: "server", Run: t.runtime.runID,
		Args: append([]string{"postgres"}, experiment.ServerArguments(t.Plan, t.Server, t.Conditions, paths)...),
		Env:  []string{"POSTGRES_USER=postgres", "POSTGRES_DB=postgres", "POSTGRES_PASSWORD=" + password},
		CPUs: limits.CPUs, MemoryBytes: limits.MemoryBytes, SharedMemoryBytes: max(limits.MemoryBytes, units.GiB),
		Volumes: image.Volumes,
	}
	if apart := t.runtime.Remote; apart != nil {
		spec.Network, spec.PublishOn, spec.Ports = docker.BridgeNetwork, apart.Address, []int{postgresPort}
		for port := flightPort; port <= flightPort+publishedPorts; port++ {
			spec.Ports = append(spec.Ports, port)
		}
	}
	data := cmp.Or(image.Getenv("PGDATA"), "/var/lib/postgresql/data")
	if !slices.ContainsFunc(spec.Volumes, func(volume string) bool { return strings.HasPrefix(data+"/", strings.TrimSuffix(volume, "/")+"/") }) {
		spec.Volumes = append(slices.Clone(spec.Volumes), data)
	}
	if t.Server.Origin == results.FromImage {
		// Apache's adapter takes no other method that has a password.
		spec.Env = append(spec.Env, "POSTGRES_HOST_AUTH_METHOD=password", "POSTGRES_INITDB_ARGS=--auth-host=password")
	}
	return spec
}

// installCertificate gives the files to the image's user postgres, as PostgreSQL demands of a key.
func (t *testbed) installCertificate(ctx context.Context, image docker.Image) error {
	output, err := t.runtime.Engine.Output(ctx, docker.Spec{Image: image.ID, Role: "survey", Run: t.runtime.runID, Entrypoint: []string{"id", "-u", "postgres"}})
	var owner int
	if err == nil {
		owner, err = strconv.Atoi(strings.TrimSpace(string(output)))
	}
	if err != nil {
		return fmt.Errorf("find the image's user postgres, who must own the key: %w", err)
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for name, content := range map[string][]byte{certificateFile: t.Certificate.Public, keyFile: t.Certificate.Key} {
		if err := writer.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o600, Uid: owner, Size: int64(len(content))}); err != nil {
			return err
		}
		if _, err := writer.Write(content); err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return t.server.CopyIn(ctx, "/", archive.Bytes())
}
