package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/crew"
	"flightbench/adapter/internal/result"
)

var (
	// ErrClosed is the reason for a session that its client has closed.
	ErrClosed = status.Error(codes.Canceled, "the session was closed")

	errIdle = status.Error(codes.Unavailable, "the session was idle for longer than arrow_flight_sql.session_timeout")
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
	crew atomic.Pointer[crew.Crew]

	// These are guarded by the manager's lock.
	token       digest
	passwordKey *digest
	peers       map[*Peer]struct{}

	mu       sync.Mutex
	conn     *backend.Conn
	database string
	ended    error
	// users counts who may be using conn: the call whose turn it is, and a running statement.
	users int
	// running is the statement that runs in the background, if one does.
	running *result.Result
	// upload is set if the call whose turn it is receives a stream.
	upload Upload
	// These two are as of when conn was last free.
	transaction uint64
	settings    backend.Settings
	calls       int
	idleSince   time.Time
	idleTimer   *time.Timer
	holdings
	transactionIDs

	// Only the call whose turn it is uses these.
	options options
	// unconfirmed are the statements that could still fail without their client hearing of it.
	unconfirmed []*result.Result
}

func newSession(manager *Manager, conn *backend.Conn, login backend.Credentials, origin backend.Origin) *Session {
	session := &Session{
		manager: manager, id: rand.Text(), origin: origin, login: login,
		turn: make(chan struct{}, 1), peers: map[*Peer]struct{}{},
		conn: conn, database: login.Database, settings: conn.Settings(),
	}
	session.holdings, session.options = newHoldings(session.newID()), newOptions()
	session.crew.Store(session.newCrew(login.Database))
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

// Close ends the session at its client's wish, once its writes outside a transaction have ended. It
// returns the failure of one that the client has not heard of.
func (s *Session) Close(ctx context.Context) error {
	defer s.End(ErrClosed)
	if s.unfinishedWrite() != nil {
		_ = s.settle(ctx, result.ToChange) // if the client will not wait, End lets the write run on
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return s.takeUnreported()
	default:
		return nil
	}
}

// unfinishedWrite is a running statement that may write, and that will commit by itself.
func (s *Session) unfinishedWrite() *result.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil || s.transaction != 0 || s.running.OnlyReads() {
		return nil
	}
	return s.running
}

// End closes the backend, which rolls back. Calls that are under way fail with the reason. A write
// outside a transaction has been promised to its client, and so is left to finish.
func (s *Session) End(reason error) {
	s.mu.Lock()
	if s.ended != nil {
		s.mu.Unlock()
		return
	}
	s.ended = reason
	s.idleTimer.Stop()
	conn, inUse, inTransaction := s.conn, s.users > 0, s.transaction != 0
	for id := range s.tickets {
		s.dropTicket(id, reason)
	}
	for _, read := range s.partitions {
		go read.team.End(reason)
	}
	s.mu.Unlock()
	s.crew.Load().Disband()

	if !errors.Is(reason, ErrClosed) && (inTransaction || inUse || !errors.Is(reason, errDisconnected)) {
		s.log("ended the session", messageOf(reason))
	}
	write := s.unfinishedWrite()
	s.manager.remove(s, reason, inTransaction, write)
	switch {
	case !inUse:
		conn.Close()
	case write == nil:
		conn.Abort()
	}
}

func (s *Session) log(event, cause string) { log.Printf("%s of %s: %s", event, s, cause) }

// String names the session for the log. It holds nothing secret.
func (s *Session) String() string {
	return fmt.Sprintf("%q at %s", s.login.User, s.origin.Address)
}

func messageOf(err error) string { return status.Convert(err).Message() }
