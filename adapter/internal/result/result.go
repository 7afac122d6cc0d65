// Package result is the life of a statement that returns rows, from its start until its client has
// read it or let it go.
//
// The statement runs in a goroutine of its own, and its batches wait in a spool. While the spool's
// memory is full the statement waits too, unless the result is being set aside: then the batches go
// to disk, so that the statement can end and free its backend and its locks.
//
// A read can be stopped at any time. A statement that may write is stopped only by Cancel.
package result

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/spool"
)

// ErrCancelled ends a statement whose client asked for that.
var ErrCancelled = status.Error(codes.Canceled, "the statement was cancelled by its client")

var errPostponed = status.Error(codes.Aborted, "the read was put off until its ticket is fetched")

type state uint8

const (
	// waiting has not started, or was postponed and will start again.
	waiting state = iota
	running
	finished
)

// Result is safe for concurrent use.
type Result struct {
	request    backend.Request
	parameters backend.ParameterRows
	// log writes to the server's log, and names the session.
	log func(event, cause string)

	mu sync.Mutex
	// changed is signalled whenever a field below has changed.
	changed sync.Cond
	state   state
	// statement is nil until the request has been parsed.
	statement *backend.Statement
	spool     *spool.Spool
	columns   *frame.Description
	rows      int64
	failure   error

	stop context.CancelCauseFunc
	// writes is set once the statement is known to write. Its rows are then held back until it has
	// succeeded, or until they no longer fit in the spool.
	writes, held bool
	// aside sends batches to disk. full means that the next one does not fit there either.
	aside, full bool
	// postponable lets a read that nobody has fetched be stopped, to start again later.
	postponable bool
	// streaming is set once the statement has a batch for a reader before its end.
	streaming bool
	// dropped is why the rest of the rows are thrown away. The reader gets it in their place.
	dropped error

	// fetched is set for good by the first DoGet, and reading while that lasts.
	fetched, reading bool
	orphaned         bool
	// reported is set once the client has been given the failure.
	reported bool
	// progressed is when the statement started, or its reader last took a batch.
	progressed time.Time
}

// New returns a result that waits to be started. Outside a transaction statement may be nil, and the
// request is then parsed and run in one round trip.
func New(request backend.Request, statement *backend.Statement, parameters backend.ParameterRows, usage *spool.Usage, log func(event, cause string)) *Result {
	r := &Result{request: request, statement: statement, parameters: parameters, log: log, spool: spool.New(usage)}
	r.changed.L = &r.mu
	return r
}

// change runs edit under the lock, and wakes whoever waits.
func (r *Result) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	r.changed.Broadcast()
}

// await waits, with the lock held, until ready reports true or ctx ends.
func (r *Result) await(ctx context.Context, ready func() bool) error {
	if ready() {
		return nil
	}
	defer context.AfterFunc(ctx, func() { r.change(func() {}) })()
	for !ready() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.changed.Wait()
	}
	return nil
}

func (r *Result) onlyReads() bool {
	return r.statement != nil && r.statement.Effect == frame.Reads && !r.writes
}

func (r *Result) postponed() bool { return errors.Is(r.dropped, errPostponed) }

// OnlyReads reports whether stopping the statement would lose nothing but its rows.
func (r *Result) OnlyReads() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.onlyReads()
}

// Waiting reports whether the statement has yet to be started.
func (r *Result) Waiting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state == waiting
}

// drop throws away the rows to come, and stops the statement if it only reads.
func (r *Result) drop(reason error) {
	if r.dropped == nil || r.postponed() {
		r.dropped = reason
	}
	if !r.reading || r.held {
		r.spool.Clear()
	}
	if r.state == waiting {
		r.state = finished
	} else if r.state == running && r.onlyReads() {
		r.stop(reason)
	}
}

// Abandon frees a result that will not be read any further. A statement that may write runs on.
func (r *Result) Abandon(reason error) {
	r.change(func() {
		r.reading = false
		r.drop(reason)
	})
}

// Outcome is what became of a Cancel.
type Outcome uint8

// The outcomes.
const (
	Cancelled Outcome = iota
	// Cancelling is for a read whose reader is about to get an error.
	Cancelling
	// TooLate is for a statement that has taken effect.
	TooLate
)

// Cancel stops the statement. If it may write, Cancel waits to learn whether that was in time.
func (r *Result) Cancel(ctx context.Context) (Outcome, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.changed.Broadcast()
	if r.onlyReads() {
		r.drop(ErrCancelled)
		r.spool.Clear()
		if r.reading {
			return Cancelling, nil
		}
		return Cancelled, nil
	}
	if r.state == running {
		r.interrupt(ErrCancelled)
		if err := r.await(ctx, func() bool { return r.state != running }); err != nil {
			return Cancelling, err
		}
	}
	if r.reported = true; r.failure == nil {
		return TooLate, nil
	}
	return Cancelled, nil
}

// interrupt stops a running statement, even one that writes.
func (r *Result) interrupt(reason error) {
	r.drop(reason)
	r.stop(reason)
	r.reported = true
	r.changed.Broadcast()
}

// TakeUnreported returns, once, the failure of a statement that may write and whose client has not
// been told. While later is true, there may yet be one.
func (r *Result) TakeUnreported() (later bool, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.reported:
		return false, nil
	case r.state != finished || r.reading:
		return true, nil
	case r.onlyReads():
		return false, nil
	}
	r.reported = true
	return false, r.failure
}
