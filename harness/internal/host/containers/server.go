package containers

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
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

// createServer makes the server's container, with the probe and the certificate in it.
func (t *testbed) createServer(ctx context.Context) (err error) {
	image := t.runtime.servers[t.Server.Name]
	t.password, t.dataDir = rand.Text(), cmp.Or(image.Getenv("PGDATA"), "/var/lib/postgresql/data")
	paths := experiment.Paths{
		Host: t.host(), Library: "arrow_flight_sql", FlightURI: t.flightScheme() + t.listenAddress(flightPort),
	}
	if t.Certificate != nil {
		paths.Certificate, paths.Key = certificateFile, keyFile
	}
	if t.UnixSocket {
		// The first is where the image's own scripts look.
		paths.Sockets = "/var/run/postgresql," + socketDir
	}
	if t.server, err = t.runtime.Engine.Create(ctx, t.serverSpec(image, paths)); err != nil {
		return err
	}
	if err := t.server.CopyIn(ctx, "/", t.runtime.probeArchive); err != nil {
		return err
	}
	if t.Certificate != nil {
		return t.installCertificate(ctx, image)
	}
	return nil
}

func (t *testbed) startServer(ctx context.Context) (err error) {
	if err := t.server.Start(ctx); err != nil {
		return err
	}
	stopped := make(chan struct{})
	go func() {
		if _, err := t.server.Wait(ctx); err == nil {
			close(stopped)
		}
	}()
	t.stopped, t.network, t.lastPort = stopped, t.server.Network(), flightPort
	if t.runtime.Remote != nil {
		if t.published, err = t.server.Published(ctx); err != nil {
			return fmt.Errorf("%w\nThe server's log ends:\n%s", err, t.Log())
		}
	}
	t.address = protocol.Server{
		URL:    "postgres://postgres:" + t.password + "@" + t.Reach(t.listenAddress(postgresPort)) + "/postgres",
		Flight: t.flightScheme() + t.Reach(t.listenAddress(flightPort)),
		Socket: socketDir,
	}
	return nil
}

func (t *testbed) flightScheme() string {
	if t.Certificate != nil {
		return "grpc+tls://"
	}
	return "grpc://"
}

func (t *testbed) Restart(ctx context.Context) error {
	if err := t.endHelpers(); err != nil {
		return err
	}
	if err := t.server.Stop(ctx); err != nil {
		return err
	}
	return t.startServer(ctx)
}

func (t *testbed) ProbeServer(ctx context.Context, verb string) (io.ReadWriteCloser, error) {
	return t.server.Exec(ctx, serverProbe, verb, t.dataDir)
}

func (t *testbed) ServerPID(ctx context.Context) (int, error) {
	if _, isCallers, err := t.runtime.QuickMachineInfo(); err != nil || !isCallers {
		return 0, cmp.Or(err, errors.New("the server runs on another machine"))
	}
	return t.server.PID(ctx)
}

func (t *testbed) serverSpec(image docker.Image, paths experiment.Paths) docker.Spec {
	resources := t.Plan.ServerResources
	spec := docker.Spec{
		Image: image.ID, Role: "server", Run: t.runtime.runID,
		Args: append([]string{"postgres"}, experiment.ServerArguments(t.Plan, t.Server, t.Conditions, paths)...),
		Env:  []string{"POSTGRES_USER=postgres", "POSTGRES_DB=postgres", "POSTGRES_PASSWORD=" + t.password},
		CPUs: resources.CPUs, MemoryBytes: resources.MemoryBytes,
		SharedMemoryBytes: max(resources.MemoryBytes, units.GiB),
		Volumes:           image.Volumes,
	}
	if remote := t.runtime.Remote; remote != nil {
		spec.Network, spec.PublishOn, spec.Ports = docker.BridgeNetwork, remote.Address, []int{postgresPort}
		for port := flightPort; port <= flightPort+publishedPorts; port++ {
			spec.Ports = append(spec.Ports, port)
		}
	}
	holdsData := func(volume string) bool { return strings.HasPrefix(t.dataDir+"/", strings.TrimSuffix(volume, "/")+"/") }
	if !slices.ContainsFunc(spec.Volumes, holdsData) {
		spec.Volumes = append(slices.Clone(spec.Volumes), t.dataDir)
	}
	if t.Server.Origin == results.FromImage {
		// Apache's adapter takes no other method that has a password.
		spec.Env = append(spec.Env, "POSTGRES_HOST_AUTH_METHOD=password", "POSTGRES_INITDB_ARGS=--auth-host=password")
	}
	return spec
}

// installCertificate gives the files to the image's user postgres, as PostgreSQL demands of a key.
func (t *testbed) installCertificate(ctx context.Context, image docker.Image) error {
	output, err := t.runtime.Engine.Output(ctx, docker.Spec{
		Image: image.ID, Role: "survey", Run: t.runtime.runID, Entrypoint: []string{"id", "-u", "postgres"},
	})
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
		header := &tar.Header{Name: name[1:], Mode: 0o600, Uid: owner, Size: int64(len(content))}
		if err := writer.WriteHeader(header); err != nil {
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
