// Package statement is the life of one statement, from its start until its client has read its
// result or let it go. state.go has the rules, and the other files carry them out.
//
// The statement runs in a goroutine of its own, and its batches wait in a spool for their reader.
package statement

import (
	"context"
	"fmt"
	"sync"
	"time"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/spool"
	"flightbench/adapter/internal/sqlstate"
)

var (
	// ErrCancelled ends a statement whose client asked for that.
	ErrCancelled = sqlstate.Errorf(sqlstate.QueryCanceled, "the statement was cancelled by its client")
	// ErrUnknownTicket ends a result that can no longer be fetched.
	ErrUnknownTicket = sqlstate.Unknown("ticket")
)

const (
	// UnknownRows is the count of a statement that has not ended.
	UnknownRows = -1
	// TicketLifetime is how long a result waits to be fetched.
	TicketLifetime = 10 * time.Minute
)

// Source runs a statement, and returns how many rows it returned or changed. Ending ctx cancels the
// statement. A source may call the sink from several goroutines.
type Source func(ctx context.Context, sink backend.Sink) (int64, error)

// Options are what a statement needs from its session.
type Options struct {
	// Spooled counts what all of the session's results hold.
	Spooled     *spool.Usage
	SpoolLimits spool.Limits
	// Owner names the session in the server's log.
	Owner fmt.Stringer
	// StallTimeout is how long the reader may take nothing before the result spills. Zero is for ever.
	StallTimeout time.Duration
	// Stop ends a pure read at its next row, with no error. It is nil where a cancel does no harm.
	Stop func()
}

// Answer is what GetFlightInfo tells the client.
type Answer struct {
	*frame.Description
	// Rows is how many the statement returned or changed, or UnknownRows.
	Rows int64
}

// Statement is safe for concurrent use.
type Statement struct {
	options Options
	ctx     context.Context
	cancel  context.CancelCauseFunc

	mu sync.Mutex
	// changed is signalled whenever a field below has changed.
	changed sync.Cond
	state   State
	columns *frame.Description
	spool   *spool.Spool
	// received counts the bytes of the batches so far.
	received int
	// early is the answer, if it came before the statement's end.
	early   *Answer
	reading bool
	// blocked is set while a batch waits for room.
	blocked bool
	// waitingSince is when the statement was answered, or its reader last took a batch.
	waitingSince time.Time
	// dropped is why the rows are thrown away. The reader gets it in their place.
	dropped error
	// done is set once the statement has ended and its session knows.
	done    bool
	rows    int64
	failure error
}

// New returns a statement that is about to be run.
func New(initial State, options Options) *Statement {
	s := &Statement{options: options, state: initial, waitingSince: time.Now()}
	s.spool = spool.New(options.Spooled, options.SpoolLimits, options.Owner)
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.changed.L = &s.mu
	return s
}

// Run returns when the statement has ended. It calls release before the client can hear of the end,
// with the failure that the session's next call must report, if there is one.
func (s *Statement) Run(source Source, release func(unreported error)) {
	defer s.cancel(nil)
	release(s.end(source(s.ctx, (*sink)(s))))

	s.mu.Lock()
	defer s.mu.Unlock()
	s.done = true
	s.changed.Broadcast()
}

func (s *Statement) end(rows int64, failure error) (unreported error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows, s.failure = rows, failure
	if failure != nil {
		if s.apply(failed, nil)&report != 0 {
			return failure
		}
		return nil
	}
	if s.state.Phase == Cancelling && s.state.Effect != PureRead {
		s.dropped = sqlstate.Errorf(sqlstate.Of(s.dropped),
			"the statement took effect before it could be cancelled, but its rows were dropped: %s",
			sqlstate.Message(s.dropped))
	}
	s.apply(succeeded, nil)
	return nil
}

// apply takes one step, with the lock held. It carries out the actions but for spill and report, which
// are the caller's. The cause is for an event that may drop the rows.
func (s *Statement) apply(e event, cause error) actions {
	var due actions
	s.state, due = next(s.state, e)
	if due&answer != 0 {
		s.early, s.waitingSince = &Answer{s.columns, UnknownRows}, time.Now()
	}
	if due&drop != 0 {
		s.spool.Clear()
		if s.dropped == nil {
			s.dropped = cause
		}
	}
	if due&stop != 0 && s.options.Stop != nil {
		s.options.Stop()
	}
	if due&cancel != 0 {
		s.cancel(cause)
	}
	if due&(answer|drop) != 0 {
		s.changed.Broadcast()
	}
	return due
}

// notify applies an event from outside, and wakes a statement that waits for room.
func (s *Statement) notify(e event, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apply(e, cause)
	s.changed.Broadcast()
}

func (s *Statement) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}

// await waits, with the lock held, until ready reports true or ctx ends.
func (s *Statement) await(ctx context.Context, ready func() bool) error {
	if ready() {
		return nil
	}
	defer context.AfterFunc(ctx, s.wake)()
	for !ready() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.changed.Wait()
	}
	return nil
}

// SetContended says whether another call waits for the statement's backend.
func (s *Statement) SetContended(contended bool) {
	if contended {
		s.notify(callWaits, nil)
	} else {
		s.notify(noCallWaits, nil)
	}
}

// Interrupt is PostgreSQL's ordinary cancel.
func (s *Statement) Interrupt(cause error) { s.notify(interrupted, cause) }

// Abandon says that nobody will read the rest of the result.
func (s *Statement) Abandon(cause error) { s.notify(readerGone, cause) }

// Disconnect says that the client has gone, and its transaction with it.
func (s *Statement) Disconnect(cause error) { s.notify(clientGone, cause) }

// WaitsForReader reports whether the statement cannot go on until its client reads.
func (s *Statement) WaitsForReader() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.blocked
}
