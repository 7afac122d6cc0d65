package backend

import (
	"context"
	"io"
	"time"

	"flightbench/adapter/internal/sqlstate"
)

const (
	// cancelDelay lets a request that is nearly done finish, which is cheaper than cancelling it.
	cancelDelay = 10 * time.Millisecond
	// A backend ignores a cancel that finds it between messages, so cancels are repeated.
	cancelInterval = 200 * time.Millisecond
	cancelTimeout  = 5 * time.Second
)

var errUnresponsive = sqlstate.Errorf(sqlstate.ConnectionFailure,
	"the backend did not stop within %v of being cancelled, and was disconnected", cancelTimeout)

// interrupt cancels the running statement, and reports whether it answered in time.
func (c *Conn) interrupt(answered <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	for wait := cancelDelay; ; wait = cancelInterval {
		select {
		case <-answered:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(wait):
			c.sendCancel(ctx)
		}
	}
}

// sendCancel returns once the backend has been signalled. Its failures are left to the next try.
func (c *Conn) sendCancel(ctx context.Context) {
	socket, err := c.target.Postmaster.Dial(ctx)
	if err != nil {
		return
	}
	defer func() { _ = socket.Close() }()
	deadline, _ := ctx.Deadline()
	_ = socket.SetDeadline(deadline)
	if request, err := c.cancelKey.Encode(nil); err == nil {
		_, _ = socket.Write(request)
		_, _ = io.Copy(io.Discard, socket)
	}
}
