package server

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"

	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
)

// contendedTimeout is how long an upload may send nothing while another call waits. arrow-go's client
// leaves its stream open when the source of its rows fails, and would then wait for itself.
const contendedTimeout = 3 * time.Second

var (
	errStalled = sqlstate.Errorf(sqlstate.TransactionRollback,
		"the call was ended and its rows were not stored: it sent nothing for arrow_flight_sql.stall_timeout")
	errOvertaken = sqlstate.Errorf(sqlstate.TransactionRollback,
		"the call was ended and its rows were not stored: it was sending nothing, and another call needed the session")
)

type abortKey struct{}

// makeAbortable runs as each call arrives. Only a context made here can wake a blocked read.
func makeAbortable(ctx context.Context, _ *tap.Info) (context.Context, error) {
	// gRPC cancels the parent when the call ends.
	ctx, abort := context.WithCancelCause(ctx)
	return context.WithValue(ctx, abortKey{}, abort), nil
}

// watchedUpload is a DoPut, as a session.Upload. While it waits for its client it holds locks and the
// session's backend, and it has nothing that could spill to disk, so it does not wait for ever.
type watchedUpload struct {
	grpc.ServerStream
	from         *session.Session
	stallTimeout time.Duration

	mu        sync.Mutex
	contended bool
	// waitingSince is zero unless the call is waiting for its client.
	waitingSince time.Time
	timeout      *time.Timer
}

func (u *watchedUpload) RecvMsg(message any) error {
	u.change(func() { u.waitingSince = time.Now() })
	defer u.change(func() { u.waitingSince = time.Time{} })
	err := u.ServerStream.RecvMsg(message)
	if err != nil && u.Context().Err() != nil {
		return context.Cause(u.Context())
	}
	return err
}

func (u *watchedUpload) SetContended(contended bool) { u.change(func() { u.contended = contended }) }

// change edits the upload under its lock, and sets its timeout to match.
func (u *watchedUpload) change(edit func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	edit()
	if u.timeout != nil {
		u.timeout.Stop()
	}
	limit, cause := u.stallTimeout, errStalled
	if u.contended && (limit == 0 || limit > contendedTimeout) {
		limit, cause = contendedTimeout, errOvertaken
	}
	if limit > 0 && !u.waitingSince.IsZero() {
		u.timeout = time.AfterFunc(time.Until(u.waitingSince.Add(limit)), func() {
			u.from.Log("ended an upload", cause)
			u.Abort(cause)
		})
	}
}

func (u *watchedUpload) Abort(cause error) {
	u.Context().Value(abortKey{}).(context.CancelCauseFunc)(cause)
}
