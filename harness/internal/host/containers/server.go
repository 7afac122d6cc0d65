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

func (s *site) startServer(ctx context.Context) (err error) {
	image, password := s.runtime.servers[s.Server.Name], rand.Text()
	postgres, flight, scheme := fmt.Sprint(s.host(), ":", postgresPort), fmt.Sprint(s.host(), ":", flightPort), "grpc://"
	paths := experiment.Paths{Host: s.host(), Library: "arrow_flight_sql"}
	if s.Certificate != nil {
		scheme, paths.Certificate, paths.Key = "grpc+tls://", certificateFile, keyFile
	}
	paths.FlightURI = scheme + flight
	if s.UnixSocket {
		// The first is where the image's own scripts look.
		paths.Sockets = "/var/run/postgresql," + socketDir
	}
	if s.server, err = s.runtime.Engine.Create(ctx, s.serverSpec(image, password, paths)); err != nil {
		return err
	}
	s.undo = append(s.undo, s.server.Remove)
	if err := s.server.CopyIn(ctx, "/", s.runtime.probeArchive); err != nil {
		return err
	}
	if s.Certificate != nil {
		if err := s.installCertificate(ctx, image); err != nil {
			return err
		}
	}
	if err := s.server.Start(ctx); err != nil {
		return err
	}
	go func() {
		if _, err := s.server.Wait(ctx); err == nil {
			close(s.stopped)
		}
	}()
	if s.runtime.Apart != nil {
		if s.published, err = s.server.Published(ctx); err != nil {
			return fmt.Errorf("%w\nThe server's log ends:\n%s", err, s.Log())
		}
	}
	s.network = s.server.Network()
	s.address = protocol.Server{URL: "postgres://postgres:" + password + "@" + s.Reach(postgres) + "/postgres", Flight: scheme + s.Reach(flight), Socket: socketDir}
	return nil
}

func (s *site) serverSpec(image docker.Image, password string, paths experiment.Paths) docker.Spec {
	limits := s.Plan.ServerResources
	spec := docker.Spec{
		Image: image.ID, Role: "server", Run: s.runtime.runID,
		Args: append([]string{"postgres"}, experiment.ServerArguments(s.Plan, s.Server, paths)...),
		Env:  []string{"POSTGRES_USER=postgres", "POSTGRES_DB=postgres", "POSTGRES_PASSWORD=" + password},
		CPUs: limits.CPUs, MemoryBytes: limits.MemoryBytes, SharedMemoryBytes: max(limits.MemoryBytes, units.GiB),
		Volumes: image.Volumes,
	}
	if apart := s.runtime.Apart; apart != nil {
		spec.Network, spec.PublishOn, spec.Ports = docker.BridgeNetwork, apart.Address, []int{postgresPort}
		for port := flightPort; port <= flightPort+publishedPorts; port++ {
			spec.Ports = append(spec.Ports, port)
		}
	}
	data := cmp.Or(image.Getenv("PGDATA"), "/var/lib/postgresql/data")
	if !slices.ContainsFunc(spec.Volumes, func(volume string) bool { return strings.HasPrefix(data+"/", strings.TrimSuffix(volume, "/")+"/") }) {
		spec.Volumes = append(slices.Clone(spec.Volumes), data)
	}
	if s.Server.Origin == results.FromImage {
		// Apache's adapter takes no other method that has a password.
		spec.Env = append(spec.Env, "POSTGRES_HOST_AUTH_METHOD=password", "POSTGRES_INITDB_ARGS=--auth-host=password")
	}
	return spec
}

// installCertificate gives the files to the image's user postgres, as PostgreSQL demands of a key.
func (s *site) installCertificate(ctx context.Context, image docker.Image) error {
	output, err := s.runtime.Engine.Output(ctx, docker.Spec{Image: image.ID, Role: "survey", Run: s.runtime.runID, Entrypoint: []string{"id", "-u", "postgres"}})
	var owner int
	if err == nil {
		owner, err = strconv.Atoi(strings.TrimSpace(string(output)))
	}
	if err != nil {
		return fmt.Errorf("find the image's user postgres, who must own the key: %w", err)
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for name, content := range map[string][]byte{certificateFile: s.Certificate.Public, keyFile: s.Certificate.Key} {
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
	return s.server.CopyIn(ctx, "/", archive.Bytes())
}
