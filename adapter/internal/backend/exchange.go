package backend

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/adapter/internal/slots"
	"flightbench/adapter/internal/socket"
)

// flushSize is how much a streamed request queues before it writes.
const flushSize = 64 << 10

// errRefused stops a streamed request once the backend has reported an error.
var errRefused = errors.New("the backend has refused the request")

// exchange is one request and its reply, up to ReadyForQuery.
type exchange struct {
	conn *Conn
	// stream, if set, writes the rest of the request while the reply is read; otherwise both sides
	// could fill their sockets and wait for ever. Whatever fails, it must end the request properly.
	stream func(ctx context.Context) error
	reply

	// grants, for a COPY, gets the slots each time that the backend has one more to be filled.
	grants chan *slots.Slots
	// answered is closed when the reply has been read.
	answered chan struct{}

	cancel  context.CancelCauseFunc
	refused atomic.Bool
}

// queue adds messages to the request. One that is too large to encode fails the request.
func (c *Conn) queue(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		if encoded, err := message.Encode(c.out); err == nil {
			c.out = encoded
		} else {
			c.queueFailure()
		}
	}
}

// queueFailure makes the backend abort the transaction. Sync alone would commit the rows so far.
func (c *Conn) queueFailure() {
	c.queue(&pgproto3.Execute{Portal: "arrow_flight_sql abandons this request"})
}

func (c *Conn) flush() error { return c.flushWith(nil) }

func (c *Conn) flushWith(tail []byte) error {
	err := socket.WriteBoth(c.socket, c.out, tail)
	c.out = c.out[:0]
	if cap(c.out) > 4*flushSize {
		c.out = nil
	}
	return err
}

// flushIfFull is called by a stream between messages. It reports whether to go on.
func (e *exchange) flushIfFull(ctx context.Context) error {
	if len(e.conn.out) < flushSize {
		return nil
	}
	return e.write(ctx, nil)
}

// write sends what is queued and then tail. It reports whether a stream should go on.
func (e *exchange) write(ctx context.Context, tail []byte) error {
	if err := e.conn.flushWith(tail); err != nil || e.refused.Load() {
		return errRefused // the reader has the cause
	}
	return context.Cause(ctx)
}

// run sends what is queued and reads the whole reply, even if ctx ends: the query is then cancelled
// and the reply discarded, so that the connection stays usable.
func (e *exchange) run(ctx context.Context) error {
	conn := e.conn
	if err := cmp.Or(conn.lost, context.Cause(ctx)); err != nil {
		conn.out, conn.parsed = conn.out[:0], nil
		return err
	}
	ctx, e.cancel = context.WithCancelCause(ctx)
	defer e.cancel(nil)

	e.answered = make(chan struct{})
	interrupted := make(chan struct{})
	var unresponsive atomic.Bool
	disarm := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		if !conn.interrupt(e.answered) {
			unresponsive.Store(true)
			conn.abort()
		}
	})

	streamed := make(chan error, 1)
	if e.stream != nil {
		go func() { streamed <- e.stream(ctx) }()
	} else {
		// If this fails, reading finds the backend's last words, which say more.
		_ = conn.flush()
		streamed <- nil
	}
	if err := e.readReply(ctx); err != nil {
		conn.lost = err
		if unresponsive.Load() {
			conn.lost = errUnresponsive
		}
		e.refused.Store(true)
		conn.abort()
	}
	close(e.answered)
	if !disarm() {
		// A cancel still on its way would hit the next statement.
		<-interrupted
	}
	return e.outcome(ctx, <-streamed)
}

func (e *exchange) outcome(ctx context.Context, streamErr error) error {
	defer e.dropHeldBatch()
	switch {
	case e.conn.lost != nil:
		return e.conn.lost
	case streamErr != nil && !errors.Is(streamErr, errRefused):
		return streamErr
	case ctx.Err() != nil && e.failure != nil, errors.Is(context.Cause(ctx), errColumnsChanged):
		return context.Cause(ctx)
	case e.failure != nil:
		return e.failure
	default:
		// A cancel that came too late does not hide that the request succeeded.
		e.deliverHeldBatch()
		return nil
	}
}
