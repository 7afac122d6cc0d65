package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/docker/go-connections/nat"
)

const (
	runLabel  = "flightbench.run"
	cpusLabel = "flightbench.cpus"

	// cleanupTimeout bounds the calls that must go on after Ctrl-C.
	cleanupTimeout = time.Minute
)

// A Network is the network that a container joins. The zero value is none.
type Network string

// Every engine has these networks.
const (
	HostNetwork   Network = "host" // that of the engine's machine
	BridgeNetwork Network = "bridge"
)

// A Spec is a container to create.
type Spec struct {
	Image string
	// Role, Run and ClaimedCPUs become labels.
	Role, Run, ClaimedCPUs string

	Entrypoint, Args, Env []string
	User                  string
	Network               Network
	// Ports are published on free ports of the address PublishOn, and of no other.
	Ports     []int
	PublishOn netip.Addr
	Volumes   []string // folders to keep off the image's layers

	CPUs                           string
	MemoryBytes, SharedMemoryBytes int64

	// Attached containers talk through Converse or Hold, keep no log, and see their
	// input end when the harness goes away.
	Attached bool
	// Init adds a first process that reaps orphans.
	Init bool
}

// A Container was created by flightbench.
type Container struct {
	api                    client.APIClient
	ID                     string
	Role, Run, ClaimedCPUs string
	Running                bool // when it was listed
}

// Create makes a container. The caller must remove it.
func (e *Engine) Create(ctx context.Context, spec Spec) (*Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	labels := map[string]string{ownerLabel: spec.Role, runLabel: spec.Run, cpusLabel: spec.ClaimedCPUs}
	config := &container.Config{
		Image: spec.Image, Entrypoint: spec.Entrypoint, Cmd: spec.Args, Env: spec.Env, User: spec.User, Labels: labels,
		OpenStdin: spec.Attached, StdinOnce: spec.Attached, AttachStdin: spec.Attached,
		// An image's health check would run beside what is measured.
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	host := &container.HostConfig{
		NetworkMode: "none", ShmSize: spec.SharedMemoryBytes, Init: &spec.Init,
		LogConfig: container.LogConfig{Type: "json-file"},
		// A swap limit equal to the memory limit turns swap off.
		Resources: container.Resources{CpusetCpus: spec.CPUs, Memory: spec.MemoryBytes, MemorySwap: spec.MemoryBytes},
	}
	if spec.Network != "" {
		host.NetworkMode = container.NetworkMode(spec.Network)
	}
	config.ExposedPorts, host.PortBindings = nat.PortSet{}, nat.PortMap{}
	for _, number := range spec.Ports {
		port := nat.Port(fmt.Sprint(number, "/tcp"))
		config.ExposedPorts[port] = struct{}{}
		host.PortBindings[port] = []nat.PortBinding{{HostIP: spec.PublishOn.String()}}
	}
	if spec.Attached {
		host.LogConfig.Type = "none"
	}
	for _, target := range spec.Volumes {
		options := &mount.VolumeOptions{Labels: labels}
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeVolume, Target: target, VolumeOptions: options})
	}
	// A cancelled request could still create the container, and lose its id.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	created, err := e.api.ContainerCreate(ctx, config, host, nil, nil, "")
	if err != nil {
		return nil, fmt.Errorf("create the %s container: %w", spec.Role, err)
	}
	e.warn(created.Warnings)
	return &Container{api: e.api, ID: created.ID, Role: spec.Role, Run: spec.Run, ClaimedCPUs: spec.ClaimedCPUs}, nil
}

// LabelledContainers lists the containers that flightbench created. Those that a user
// starts from our images inherit the owner's label, but belong to no run.
func (e *Engine) LabelledContainers(ctx context.Context) ([]*Container, error) {
	ours := filters.NewArgs(filters.Arg("label", runLabel))
	list, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	if err != nil {
		return nil, fmt.Errorf("list the containers: %w", err)
	}
	var containers []*Container
	for _, found := range list {
		containers = append(containers, &Container{
			api: e.api, ID: found.ID, Running: found.State == container.StateRunning,
			Role: found.Labels[ownerLabel], Run: found.Labels[runLabel], ClaimedCPUs: found.Labels[cpusLabel],
		})
	}
	return containers, nil
}

// Network returns the container's network, for another to join.
func (c *Container) Network() Network {
	return Network("container:" + c.ID)
}

// Start starts the container.
func (c *Container) Start(ctx context.Context) error {
	if err := c.api.ContainerStart(ctx, c.ID, container.StartOptions{}); err != nil {
		return fmt.Errorf("start the %s container: %w", c.Role, err)
	}
	return nil
}

// Stop sends the image's stop signal and waits for the container to end. After two minutes it kills the container.
func (c *Container) Stop(ctx context.Context) error {
	if err := c.api.ContainerStop(ctx, c.ID, container.StopOptions{Timeout: new(120)}); err != nil {
		return fmt.Errorf("stop the %s container: %w", c.Role, err)
	}
	return nil
}

// Published returns the host:port at which each of a running container's Ports is reached.
func (c *Container) Published(ctx context.Context) (map[int]string, error) {
	found, err := c.api.ContainerInspect(ctx, c.ID)
	if err != nil {
		return nil, fmt.Errorf("find the %s container's ports: %w", c.Role, err)
	}
	published := map[int]string{}
	for port, bindings := range found.NetworkSettings.Ports {
		if len(bindings) > 0 {
			published[port.Int()] = net.JoinHostPort(bindings[0].HostIP, bindings[0].HostPort)
		}
	}
	if len(published) == 0 {
		return nil, fmt.Errorf("the %s container has ended, or its engine publishes no ports", c.Role)
	}
	return published, nil
}

// PID returns the id of a running container's first process, on the engine's machine.
func (c *Container) PID(ctx context.Context) (int, error) {
	found, err := c.api.ContainerInspect(ctx, c.ID)
	if err != nil {
		return 0, fmt.Errorf("find the %s container's process: %w", c.Role, err)
	}
	return found.State.Pid, nil
}

// An Exit is how a container ended.
type Exit struct {
	Status      int
	OutOfMemory bool
}

// Wait returns once the container has stopped.
func (c *Container) Wait(ctx context.Context) (Exit, error) {
	stopped, failed := c.api.ContainerWait(ctx, c.ID, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return Exit{}, fmt.Errorf("wait for the %s container: %w", c.Role, err)
	case result := <-stopped:
		exit := Exit{Status: int(result.StatusCode)}
		if exit.Status != 0 {
			found, err := c.api.ContainerInspect(ctx, c.ID)
			exit.OutOfMemory = err == nil && found.State.OOMKilled
		}
		return exit, nil
	}
}

// Log returns the last lines of the container's output, or the reason why there is no log.
func (c *Container) Log(ctx context.Context, lines int) string {
	options := container.LogsOptions{ShowStdout: true, ShowStderr: true, Tail: fmt.Sprint(lines)}
	stream, err := c.api.ContainerLogs(ctx, c.ID, options)
	if err != nil {
		return "no log: " + err.Error()
	}
	defer stream.Close()
	var log bytes.Buffer
	_, _ = stdcopy.StdCopy(&log, &log, stream) // part of a log is better than none
	return log.String()
}

// CopyOut returns a tar archive of a file or folder of the container.
func (c *Container) CopyOut(ctx context.Context, path string) ([]byte, error) {
	archive, _, err := c.api.CopyFromContainer(ctx, c.ID, path)
	if err != nil {
		return nil, fmt.Errorf("copy %s from the %s container: %w", path, c.Role, err)
	}
	defer archive.Close()
	return io.ReadAll(archive)
}

// ReadFile returns a file of an image. If there is no such file, the error is fs.ErrNotExist.
func (e *Engine) ReadFile(ctx context.Context, image Image, path string) (content []byte, err error) {
	created, err := e.Create(ctx, Spec{Image: image.ID, Role: "survey", Entrypoint: []string{"true"}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, created.Remove()) }()
	content, err = created.ReadFile(ctx, path)
	if errdefs.IsNotFound(err) {
		return nil, fmt.Errorf("%s in %s: %w", path, image.Name, fs.ErrNotExist)
	}
	return content, err
}

// ReadFile returns a file of the container.
func (c *Container) ReadFile(ctx context.Context, path string) ([]byte, error) {
	archive, err := c.CopyOut(ctx, path)
	if err != nil {
		return nil, err
	}
	entries := tar.NewReader(bytes.NewReader(archive))
	if _, err := entries.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(entries)
}

// CopyIn unpacks a tar archive into a folder of the container.
func (c *Container) CopyIn(ctx context.Context, dir string, archive []byte) error {
	return c.StreamIn(ctx, dir, bytes.NewReader(archive))
}

// StreamIn is CopyIn for an archive of any size.
func (c *Container) StreamIn(ctx context.Context, dir string, archive io.Reader) error {
	if err := c.api.CopyToContainer(ctx, c.ID, dir, archive, container.CopyToContainerOptions{}); err != nil {
		return fmt.Errorf("copy into the %s container: %w", c.Role, err)
	}
	return nil
}

// Remove kills the container and deletes it with its volumes, even after Ctrl-C.
func (c *Container) Remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	err := c.api.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
	// A conflict means that someone else is removing it.
	if err != nil && !errdefs.IsNotFound(err) && !errdefs.IsConflict(err) {
		return fmt.Errorf("remove the %s container %.12s: %w", c.Role, c.ID, err)
	}
	return nil
}

// Run runs a container that needs no input, and removes it. It fails unless the exit status is 0.
// files is nil, or a tar archive to unpack into the container first.
func (e *Engine) Run(ctx context.Context, spec Spec, files []byte, stdout, stderr io.Writer) (err error) {
	spec.Attached = true
	created, err := e.Create(ctx, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, created.Remove()) }()
	if files != nil {
		if err := created.CopyIn(ctx, "/", files); err != nil {
			return err
		}
	}
	exit, err := created.Converse(ctx, bytes.NewReader(nil), stdout, stderr)
	if err == nil && exit.Status != 0 {
		return fmt.Errorf("the %s container ended with status %d", spec.Role, exit.Status)
	}
	return err
}

// Output is Run without files. It returns what the container prints, and an error shows its standard error.
func (e *Engine) Output(ctx context.Context, spec Spec) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	err := e.Run(ctx, spec, nil, &stdout, &stderr)
	if err != nil && stderr.Len() > 0 {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), err
}
