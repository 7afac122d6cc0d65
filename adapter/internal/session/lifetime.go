package session

import (
	"context"
	"strings"
	"time"

	"flightbench/adapter/internal/sqlstate"
)

var (
	// ErrClosed ends a session at its client's wish.
	ErrClosed = sqlstate.Errorf(sqlstate.QueryCanceled, "the session was closed")
	// ErrDisconnected ends what a client was doing when its last connection closed.
	ErrDisconnected = sqlstate.Errorf(sqlstate.ConnectionFailure,
		"its last connection was closed, or answered no keepalive for arrow_flight_sql.stall_timeout")

	errIdle = sqlstate.Errorf(sqlstate.IdleSessionTimeout,
		"the session was idle for longer than arrow_flight_sql.session_timeout")
)

// housekeeping is the holder for the session's own work, which nothing interrupts.
type housekeeping struct{}

func (housekeeping) SetContended(bool) {}
func (housekeeping) Interrupt(error)   {}
func (housekeeping) Disconnect(error)  {}

// Attach counts a connection that uses the session.
func (s *Session) Attach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections++
}

// Detach undoes Attach. After its last connection a session gives up its backend, since its client
// may have gone for good. If the client comes back, its next call logs in again.
func (s *Session) Detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections--
	if s.connections == 0 && s.ended == nil {
		s.leave(ErrDisconnected, s.suspend)
	}
}

// checkAttached fails if the session has no client to work for.
func (s *Session) checkAttached() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.absence()
}

// absence is checkAttached with the lock held.
func (s *Session) absence() error {
	if s.ended == nil && s.connections == 0 {
		return ErrDisconnected
	}
	return s.ended
}

// leave drops the session's results, with the lock held, and queues cleanUp for the backend.
func (s *Session) leave(cause error, cleanUp func()) {
	s.queue.tell(func(h holder) { h.Disconnect(cause) })
	for _, held := range s.tickets {
		s.dropTicket(held, cause)
	}
	turn := s.queue.join(housekeeping{})
	go func() {
		_ = s.queue.wait(context.Background(), turn) // only a context can make this fail
		defer s.queue.release()
		cleanUp()
	}()
}

func (s *Session) suspend() {
	if s.conn == nil || s.checkAttached() != ErrDisconnected { //nolint:errorlint // it is never wrapped
		return
	}
	if s.conn.InTransaction() {
		s.Log("closed the backend", ErrDisconnected)
	}
	saved, err := s.conn.Save(context.Background())
	s.saved = saved
	s.closeBackends(ErrDisconnected)
	if err != nil {
		s.End(sqlstate.Errorf(sqlstate.ConnectionFailure,
			"its connection was closed, and its state could not be saved: %s", sqlstate.Message(err)))
	}
}

// closeBackends leaves the session with an empty pool and no backend.
func (s *Session) closeBackends(cause error) {
	s.mu.Lock()
	workers := s.workers
	s.workers, s.pid = s.newPool(s.database), 0
	s.mu.Unlock()
	workers.Close(cause)
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// resume gives a suspended session a new backend. If no login can be had now, the client may try again.
func (s *Session) resume(ctx context.Context) error {
	conn, err := s.host.Dial(ctx, s.loginTo(s.Database()))
	if err != nil {
		if sqlstate.Of(err).Class() == sqlstate.InvalidAuthorization.Class() {
			s.End(err)
		}
		return err
	}
	lost, err := conn.Restore(context.WithoutCancel(ctx), s.saved)
	if err != nil {
		// The client must not go on without its role or its settings.
		conn.Close()
		err = sqlstate.Errorf(sqlstate.ConnectionFailure,
			"its connection was closed, and its settings could not be restored: %s", sqlstate.Message(err))
		s.End(err)
		return err
	}
	s.adopt(conn)
	if len(lost) > 0 {
		s.leaveUnreported(sqlstate.Errorf(sqlstate.ObjectNotInPrerequisiteState,
			"the client's connection was closed, so the session has lost: %s", strings.Join(lost, ", ")))
	}
	return nil
}

// End rolls back, and makes every call fail with the cause. A statement outside a transaction that has
// been acknowledged and may write is left to finish.
func (s *Session) End(cause error) {
	s.mu.Lock()
	if s.ended != nil {
		s.mu.Unlock()
		return
	}
	s.ended = cause
	s.stopIdling()
	s.leave(cause, func() {
		s.closeBackends(cause)
		close(s.closed)
	})
	s.mu.Unlock()
	s.host.Ended(s, cause)
}

// Closed is closed once the session has ended and its backends have gone.
func (s *Session) Closed() <-chan struct{} { return s.closed }

// Close ends the session at its client's wish, and waits for the end. It returns a failure that the
// client has not heard of.
func (s *Session) Close(ctx context.Context) error {
	s.End(ErrClosed)
	select {
	case <-s.closed:
		return s.takeUnreported()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Enter keeps the session from being idle until Leave. The server enters only a caller's own session. So
// every method that can wait enters too, since its caller may be another session of the same role.
func (s *Session) Enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	s.stopIdling()
}

// Leave undoes Enter.
func (s *Session) Leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	if timeout := s.settings.SessionTimeout; s.calls == 0 && s.ended == nil && timeout > 0 {
		s.idleTimer = time.AfterFunc(timeout, func() { s.End(errIdle) })
	}
}

func (s *Session) stopIdling() {
	if s.idleTimer != nil {
		s.idleTimer.Stop()
	}
}
