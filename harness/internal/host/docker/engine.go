// Package docker is the harness's only contact with the Docker Engine API. It
// labels everything that it creates.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"
)

// ownerLabel marks what flightbench made. Its value is the kind of thing.
const ownerLabel = "flightbench"

const (
	oldestAPI = "1.41" // Docker 20.10
	// Podman starts when it is first asked, and then asks the package manager for its versions.
	connectTimeout = time.Minute
)

var (
	// ErrNoEngine means that nothing answered at the engine's address.
	ErrNoEngine = errors.New("no Docker engine answers")
	// ErrNoneInstalled is ErrNoEngine on a machine that has neither a configured engine nor Docker's socket.
	ErrNoneInstalled = fmt.Errorf("%w: start Docker, or set DOCKER_HOST", ErrNoEngine)
)

// An Engine is a connection to Docker, or to another engine with its API.
type Engine struct {
	api  client.APIClient
	Info Info
	// proxies are the build arguments that the docker command would add.
	proxies map[string]*string

	log    io.Writer
	warned sync.Map
}

// Info is what an engine reports about itself and its machine.
type Info struct {
	// Name is empty for Docker itself.
	Name                               string
	Version, APIVersion, StorageDriver string
	OS, Kernel                         string
	Architecture                       string // as Go names it
	CPUs                               int
	MemoryBytes                        int64
	ClaimsPinning, CanCapMemory        bool
	Rootless                           bool
	Warnings                           []string
	// OnSocket is set when the engine is reached through a Unix socket.
	OnSocket bool
}

// Connect reaches the engine that the docker command would: that of
// DOCKER_HOST, DOCKER_CONTEXT or the current context.
func Connect(ctx context.Context) (*Engine, error) {
	return ConnectTo(ctx, "")
}

// ConnectTo reaches the engine of a context, or at an address as DOCKER_HOST takes it. An empty name is as Connect.
func ConnectTo(ctx context.Context, name string) (*Engine, error) {
	engine, err := open(name)
	if err != nil {
		return nil, err
	}
	if err := engine.readInfo(ctx); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return engine, nil
}

func (e *Engine) readInfo(ctx context.Context) error {
	host := e.api.DaemonHost()
	if notInstalled(host) {
		return ErrNoneInstalled
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	version, err := e.api.ServerVersion(ctx)
	if err != nil {
		fix := "start Docker, or correct DOCKER_HOST or the Docker context"
		if errors.Is(err, fs.ErrPermission) {
			fix = "join the group that owns its socket"
		}
		return fmt.Errorf("%w (%w): %s; or measure on this host with -runtime=local", ErrNoEngine, err, fix)
	}
	if versions.LessThan(version.APIVersion, oldestAPI) || version.Os != "linux" {
		return fmt.Errorf("the engine is Docker %s for %s: use 20.10 or later, with Linux containers",
			version.Version, version.Os)
	}
	info, err := e.api.Info(ctx)
	if err != nil {
		return fmt.Errorf("ask Docker about its machine: %w", err)
	}
	e.Info = Info{
		Version: version.Version, APIVersion: version.APIVersion, StorageDriver: info.Driver,
		OS: info.OperatingSystem, Kernel: info.KernelVersion, Architecture: version.Arch,
		CPUs: info.NCPU, MemoryBytes: info.MemTotal,
		ClaimsPinning: info.CPUSet, CanCapMemory: info.MemoryLimit,
		Rootless: slices.Contains(info.SecurityOptions, "name=rootless"), Warnings: info.Warnings,
		OnSocket: strings.HasPrefix(host, "unix://"),
	}
	isPodman := func(c types.ComponentVersion) bool { return c.Name == "Podman Engine" }
	if slices.ContainsFunc(version.Components, isPodman) {
		e.Info.Name = "Podman"
	}
	return nil
}

// ShowWarnings writes the engine's current and future warnings to log, each only once.
func (e *Engine) ShowWarnings(log io.Writer) {
	e.log = log
	e.warn(e.Info.Warnings)
}

func (e *Engine) warn(warnings []string) {
	for _, warning := range warnings {
		if _, shown := e.warned.LoadOrStore(warning, true); !shown {
			fmt.Fprintln(e.log, "The engine warns:", strings.TrimPrefix(warning, "WARNING: "))
		}
	}
}

// Close ends the connection.
func (e *Engine) Close() error {
	return e.api.Close()
}
