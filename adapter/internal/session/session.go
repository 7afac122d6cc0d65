package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
)

const (
	// busyPatience is how long a call queues behind another: enough for short concurrent calls, but
	// not a hang behind a result that its client has left open.
	busyPatience = time.Second
	// unwindPatience is how long it queues behind one that is being cancelled.
	unwindPatience = 10 * time.Second
)

var (
	// ErrClosed is the reason for a session that its client has closed.
	ErrClosed = status.Error(codes.Canceled, "the session was closed")

	errIdle = status.Error(codes.Unavailable, "the session was idle for longer than arrow_flight_sql.session_timeout")
	errBusy = status.Error(codes.FailedPrecondition,
		"the session is busy with another statement: read or cancel its result first, or use a second connection")
)

// Session is one login, and one backend.
type Session struct {
	manager *Manager
	id      string
	origin  backend.Origin
	// login is as the client gave it. The password is kept for switching to another catalog.
	login backend.Credentials
	// turn holds a value while a call uses the backend.
	turn chan struct{}

	// These are guarded by the manager's lock.
	token       digest
	passwordKey *digest
	peers       map[*Peer]struct{}

	mu       sync.Mutex
	conn     *backend.Conn
	database string
	ended    error
	// turnContext is the context of the call whose turn it is.
	turnContext context.Context
	// These two are as of the last turn.
	transaction uint64
	settings    backend.Settings
	calls       int
	idleSince   time.Time
	idleTimer   *time.Timer
	holdings
}

func newSession(manager *Manager, conn *backend.Conn, login backend.Credentials, origin backend.Origin) *Session {
	session := &Session{
		manager: manager, id: rand.Text(), origin: origin, login: login,
		turn: make(chan struct{}, 1), peers: map[*Peer]struct{}{},
		conn: conn, database: login.Database, settings: conn.Settings(),
	}
	session.holdings = newHoldings(session.newID())
	session.mu.Lock()
	defer session.mu.Unlock()
	session.idleTimer = time.AfterFunc(time.Hour, session.endIfIdle)
	session.startIdling()
	return session
}

// Database is the one that the session is in now.
func (s *Session) Database() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.database
}

// LoginDatabase is the one that the client asked for when it logged in.
func (s *Session) LoginDatabase() string { return s.login.Database }

// Settings are as of the session's last statement.
func (s *Session) Settings() backend.Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// Enter keeps the session from being idle until Leave.
func (s *Session) Enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
}

// Leave undoes Enter.
func (s *Session) Leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls--; s.calls == 0 && s.ended == nil {
		s.startIdling()
	}
}

func (s *Session) startIdling() {
	s.idleSince = time.Now()
	if timeout := s.settings.SessionTimeout; timeout > 0 {
		s.idleTimer.Reset(timeout)
	} else {
		s.idleTimer.Stop()
	}
}

func (s *Session) endIfIdle() {
	s.mu.Lock()
	timeout := s.settings.SessionTimeout
	idle := s.calls == 0 && timeout > 0 && time.Since(s.idleSince) >= timeout
	s.mu.Unlock()
	if idle {
		s.End(errIdle)
	}
}

// Use gives work the backend to itself.
func (s *Session) Use(ctx context.Context, work func(*backend.Conn) error) error {
	s.Enter()
	defer s.Leave()
	if err := s.awaitTurn(ctx); err != nil {
		return err
	}
	defer func() { <-s.turn }()

	s.mu.Lock()
	conn, ended := s.conn, s.ended
	s.turnContext = ctx
	s.mu.Unlock()
	if ended != nil {
		return ended
	}

	err := work(conn)

	s.mu.Lock()
	conn, ended = s.conn, s.ended
	s.turnContext, s.transaction, s.settings = nil, conn.Transaction(), conn.Settings()
	s.mu.Unlock()
	switch {
	case ended != nil:
		// End could only abort a backend that was in use.
		if conn.Close(); conn.Lost() != nil {
			return ended
		}
	case conn.Lost() != nil:
		s.End(conn.Lost())
	}
	return err
}

func (s *Session) awaitTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	default:
	}
	for _, patience := range [...]time.Duration{busyPatience, unwindPatience} {
		select {
		case s.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(patience):
		}
		s.mu.Lock()
		unwinding := s.turnContext == nil || s.turnContext.Err() != nil
		s.mu.Unlock()
		if !unwinding {
			break
		}
	}
	return errBusy
}

// End closes the backend, which rolls back. Calls that are under way fail with the reason.
func (s *Session) End(reason error) {
	s.mu.Lock()
	if s.ended != nil {
		s.mu.Unlock()
		return
	}
	s.ended = reason
	s.idleTimer.Stop()
	conn, running, inTransaction := s.conn, s.turnContext != nil, s.transaction != 0
	s.mu.Unlock()

	var lostTransaction error
	if inTransaction && !errors.Is(reason, ErrClosed) {
		lostTransaction = status.Errorf(codes.Aborted, "the session has ended and its transaction was rolled back: %s", status.Convert(reason).Message())
	}
	s.manager.remove(s, lostTransaction)
	if running {
		conn.Abort()
	} else {
		conn.Close()
	}
}

// String names the session for the log. It holds nothing secret.
func (s *Session) String() string {
	return fmt.Sprintf("%q at %s", s.login.User, s.origin.Address)
}
