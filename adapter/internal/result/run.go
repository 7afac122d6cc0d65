package result

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/spool"
)

// fetchPatience is how long a statement waits for its ticket to be fetched. Drivers fetch at once,
// so after this the client is taken to have other plans.
const fetchPatience = time.Second

// Limits are those of one run.
type Limits struct {
	// Disk is how many bytes the session's results may have on disk.
	Disk int64
	// Stall is how long a reader may take nothing before the result is set aside; zero is for ever.
	Stall time.Duration
}

// run is one execution of the statement, and the backend.Sink for it.
type run struct {
	*Result
	Limits
}

// Source makes the rows of a read somewhere else than on the session's backend. It may call the sink
// from several goroutines.
type Source func(ctx context.Context, sink backend.Sink) (int64, error)

// Start marks a waiting result as running, and returns the function that runs it: from the source if
// there is one, and otherwise on the backend, which it has to itself until it calls release. Start
// returns nil if the result is not waiting.
func (r *Result) Start(limits Limits, source Source) (execute func(conn *backend.Conn, release func())) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state != waiting {
		return nil
	}
	ctx, stop := context.WithCancelCause(context.Background())
	r.state, r.stop, r.progressed = running, stop, time.Now()
	r.aside, r.full, r.postponable = false, false, true
	statement, sink := r.statement, &run{r, limits}
	if statement != nil {
		r.learn(statement)
	}
	return func(conn *backend.Conn, release func()) {
		defer stop(nil)
		var rows int64
		var err error
		switch {
		case source != nil:
			rows, err = source(ctx, sink)
		case statement == nil:
			rows, err = conn.Run(ctx, r.request, r.parameters, sink, func(parsed *backend.Statement) { r.change(func() { r.learn(parsed) }) })
		case statement.Effect == frame.Reads:
			err = conn.Harmlessly(ctx, func() (err error) {
				rows, err = conn.Execute(ctx, statement, r.parameters, sink)
				return err
			})
		default:
			rows, err = conn.Execute(ctx, statement, r.parameters, sink)
		}
		release()
		r.change(func() { r.finish(rows, err) })
	}
}

func (r *Result) learn(statement *backend.Statement) {
	r.statement, r.writes = statement, statement.Effect == frame.Writes
	r.held = r.writes
}

func (r *Result) finish(rows int64, failure error) {
	// A read that turned out to write, and succeeded before it could be stopped, must not run twice.
	if r.postponed() && (failure != nil || !r.writes) {
		r.state, r.dropped, r.columns = waiting, nil, nil
		return
	}
	if failure != nil && r.held {
		r.spool.Clear()
	}
	r.state, r.rows, r.failure, r.held = finished, rows, failure, false
}

func (r *run) Begin(columns *frame.Description) { r.change(func() { r.columns = columns }) }

func (r *run) Writing() {
	r.change(func() {
		if !r.writes {
			r.writes, r.held = true, true
		}
	})
}

// Batch returns when the spool has taken the batch, or the rows are being dropped.
func (r *run) Batch(batch frame.Batch, body mem.Buffer) {
	message := spool.Message{Header: batch.Table(), Body: body}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.changed.Broadcast()
	for r.dropped == nil {
		if r.offer(message) {
			r.full = false
			r.streaming = r.streaming || !r.held && !batch.Last
			return
		}
		if r.dropped == nil {
			r.awaitRoom()
		}
	}
	body.Free()
}

func (r *run) offer(message spool.Message) bool {
	if r.spool.Keep(message, r.reading && !r.held) {
		return true
	}
	if !r.aside && !r.held {
		return false
	}
	written, err := r.spool.Write(message, r.Disk)
	switch {
	case err != nil:
		r.cutOff(status.Errorf(codes.ResourceExhausted, "the result could not be set aside on disk: %v", err))
		r.spool.Clear()
	case !written && r.postponable && !r.fetched && r.onlyReads():
		r.drop(errPostponed)
	case !written:
		// Only a reader can make room now, so it must be let in.
		if !r.full || r.held {
			r.full, r.held, r.streaming = true, false, true
			r.changed.Broadcast()
		}
	}
	return written
}

// awaitRoom waits for any change, or until the reader counts as stalled.
func (r *run) awaitRoom() {
	patience := r.Stall
	if !r.fetched {
		patience = fetchPatience
	}
	if patience > 0 && !r.aside {
		left := time.Until(r.progressed.Add(patience))
		if r.aside = left <= 0; r.aside {
			return
		}
		defer time.AfterFunc(left, func() { r.change(func() {}) }).Stop()
	}
	r.changed.Wait()
}

// cutOff is drop for a reason of the server's own.
func (r *Result) cutOff(reason error) {
	if r.dropped == nil {
		r.log("cut short a result", status.Convert(reason).Message())
	}
	r.drop(reason)
}
