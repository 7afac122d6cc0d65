package docker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

func (c *Container) startAttached(ctx context.Context) (types.HijackedResponse, error) {
	options := container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true}
	stream, err := c.api.ContainerAttach(ctx, c.ID, options)
	if err != nil {
		return stream, fmt.Errorf("attach to the %s container: %w", c.Role, err)
	}
	if err := c.Start(ctx); err != nil {
		stream.Close()
		return stream, err
	}
	return stream, nil
}

// Converse starts an Attached container, copies stdin to it, and copies its
// output until it ends. The input stays open: not every proxy passes on the
// closing of one direction.
func (c *Container) Converse(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	stream, err := c.startAttached(ctx)
	if err != nil {
		return Exit{}, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	// A program that ends without reading is judged by its exit status.
	go func() { _, _ = io.Copy(stream.Conn, stdin) }()
	if _, err := stdcopy.StdCopy(stdout, stderr, stream.Reader); err != nil || ctx.Err() != nil {
		return Exit{}, fmt.Errorf("read from the %s container: %w", c.Role, errors.Join(ctx.Err(), err))
	}
	return c.Wait(ctx)
}

// Hold starts an Attached container, and returns its input, which stays open
// until it is closed or this process dies.
func (c *Container) Hold(ctx context.Context) (io.WriteCloser, error) {
	stream, err := c.startAttached(ctx)
	return stream.Conn, err
}

// Exec starts a program in the running container. The result writes to its
// input and reads its output, until either is closed or ctx ends.
func (c *Container) Exec(ctx context.Context, command ...string) (io.ReadWriteCloser, error) {
	options := container.ExecOptions{Cmd: command, AttachStdin: true, AttachStdout: true}
	created, err := c.api.ContainerExecCreate(ctx, c.ID, options)
	if err != nil {
		return nil, fmt.Errorf("run %s in the %s container: %w", command[0], c.Role, err)
	}
	stream, err := c.api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, fmt.Errorf("run %s in the %s container: %w", command[0], c.Role, err)
	}
	output, sink := io.Pipe()
	go func() {
		defer context.AfterFunc(ctx, stream.Close)()
		_, err := stdcopy.StdCopy(sink, io.Discard, stream.Reader)
		sink.CloseWithError(err)
	}()
	return struct {
		io.Reader
		io.WriteCloser
	}{output, stream.Conn}, nil
}
