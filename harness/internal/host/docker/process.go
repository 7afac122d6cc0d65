package docker

import (
	"context"
	"fmt"
)

// PID returns the id of a running container's first process, on the engine's machine.
func (c *Container) PID(ctx context.Context) (int, error) {
	found, err := c.api.ContainerInspect(ctx, c.ID)
	if err != nil {
		return 0, fmt.Errorf("find the %s container's process: %w", c.Role, err)
	}
	return found.State.Pid, nil
}
