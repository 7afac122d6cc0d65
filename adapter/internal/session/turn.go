package session

import (
	"context"
	"errors"
	"fmt"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/sqlstate"
)

// ErrEarlierFailure wraps a failure that happened while the client was not listening.
var ErrEarlierFailure = errors.New("this call was not run, because of an earlier failure")

// Scope is the transaction that a call expects to run in.
type Scope struct {
	// Transaction is the one that the call names, if any.
	Transaction ID
	// PreparedInTransaction is set for a handle that was prepared in a transaction of BeginTransaction's.
	PreparedInTransaction bool
	// Upload is set if the call holds the backend while it waits for its client's data.
	Upload Upload
	// quiet leaves an unreported failure to a later call. ADBC's driver would take an error from a
	// rollback or a begin to mean that it has no transaction, and go on without one.
	quiet bool
}

// Upload is a call that reads a stream from its client.
type Upload interface {
	// SetContended says whether another call waits for the backend.
	SetContended(contended bool)
	// Abort makes a read of the stream fail.
	Abort(cause error)
}

// Work is done with the backend. Its ctx ends if the call is cancelled or its transaction is rolled back.
type Work func(ctx context.Context, conn *backend.Conn) error

// call is the holder for a call that does its work itself.
type call struct {
	cancel context.CancelCauseFunc
	upload Upload
}

func (c call) SetContended(contended bool) {
	if c.upload != nil {
		c.upload.SetContended(contended)
	}
}

func (c call) Interrupt(cause error) {
	c.cancel(cause)
	if c.upload != nil {
		c.upload.Abort(cause)
	}
}

func (c call) Disconnect(cause error) { c.Interrupt(cause) }

// Use gives work the backend to itself, after every call that came before.
func (s *Session) Use(ctx context.Context, scope Scope, work Work) error {
	return s.Read(ctx, scope, func(ctx context.Context, conn *backend.Conn) error {
		s.Workers().SetContended(true)
		return work(ctx, conn)
	})
}

// Read is Use for work that changes nothing, and so cannot wait for the locks of the session's workers.
func (s *Session) Read(ctx context.Context, scope Scope, work Work) error {
	s.Enter()
	defer s.Leave()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.acquire(ctx, cancel, scope); err != nil {
		return err
	}
	defer s.release(nil)
	return work(ctx, s.conn)
}

// acquire waits for the backend and readies it. Unless it fails, release is due.
func (s *Session) acquire(ctx context.Context, cancel context.CancelCauseFunc, scope Scope) error {
	if err := s.queue.wait(ctx, s.queue.join(call{cancel, scope.Upload})); err != nil {
		return err
	}
	err := s.makeReady(ctx, scope)
	if err != nil {
		s.release(nil)
	}
	return err
}

func (s *Session) makeReady(ctx context.Context, scope Scope) error {
	if err := s.checkAttached(); err != nil {
		return err
	}
	if s.conn == nil {
		if err := s.resume(ctx); err != nil {
			return err
		}
	}
	s.leaveUnreported(s.options.restore(ctx, s.conn))
	if err := s.checkScope(scope); err != nil || scope.quiet {
		return err
	}
	return s.takeUnreported()
}

// release passes the backend on. If a statement's failure is given, the next call reports it.
func (s *Session) release(unreported error) {
	defer s.queue.release()
	if s.conn == nil {
		return
	}
	// A failed transaction tells of its failure by itself, until the client rolls it back.
	if unreported != nil && !s.conn.Failed() {
		s.leaveUnreported(unreported)
	}
	s.mu.Lock()
	s.inTransaction, s.settings, s.running = s.conn.InTransaction(), s.conn.Settings(), nil
	s.transaction.open = s.transaction.open && s.inTransaction
	workers := s.workers
	s.mu.Unlock()
	workers.SetContended(false)
	if lost := s.conn.Lost(); lost != nil {
		s.End(lost)
	}
}

func (s *Session) leaveUnreported(failure error) {
	if failure == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreported = sqlstate.Join(s.unreported, failure)
}

func (s *Session) takeUnreported() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	failure := s.unreported
	if failure == nil {
		return nil
	}
	s.unreported = nil
	return fmt.Errorf("%w: %w", ErrEarlierFailure, failure)
}
