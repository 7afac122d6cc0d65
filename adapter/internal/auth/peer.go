package auth

import (
	"slices"
	"sync"
	"time"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
)

// What is kept for clients that have no connection, and may come back with their tokens.
const (
	MaxSuspended      = 1024
	SuspendedLifetime = 24 * time.Hour
	maxSuspendedBytes = session.MaxHeldBytes
)

var (
	errExpired = sqlstate.Errorf(sqlstate.IdleSessionTimeout,
		"it had no connection for %.0f hours", SuspendedLifetime.Hours())
	errEvicted = sqlstate.Errorf(sqlstate.IdleSessionTimeout, "it had no connection, and gave way to newer sessions")
)

// Peer is one client connection.
type Peer struct {
	manager *Manager
	origin  backend.Origin
	// loggingIn makes a connection's concurrent first calls share one session.
	loggingIn sync.Mutex

	// The rest is guarded by the manager's lock.
	closed, loggedIn bool
	sessions         map[*entry]struct{}
	byPassword       map[digest]*entry
}

// NewPeer registers a new connection.
func (m *Manager) NewPeer(origin backend.Origin) *Peer {
	return &Peer{manager: m, origin: origin, sessions: map[*entry]struct{}{}, byPassword: map[digest]*entry{}}
}

// LoggedIn reports whether the connection has ever had a session.
func (p *Peer) LoggedIn() bool {
	p.manager.mu.Lock()
	defer p.manager.mu.Unlock()
	return p.loggedIn
}

func (m *Manager) join(peer *Peer, e *entry) {
	if _, joined := e.peers[peer]; joined {
		return
	}
	peer.loggedIn = true
	peer.sessions[e], e.peers[peer] = struct{}{}, struct{}{}
	m.unsuspend(e)
	e.Attach()
}

// Close suspends the sessions that no other connection uses. One that has no token ends, since no later
// call could be told from a new client's.
func (p *Peer) Close() {
	m := p.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	p.closed = true
	for e := range p.sessions {
		delete(e.peers, p)
		if e.byPassword {
			m.end(e, session.ErrDisconnected)
			continue
		}
		e.Detach()
		if len(e.peers) == 0 {
			m.suspend(e)
		}
	}
	clear(p.sessions)
}

// end is called with the lock held, which End's own call of Ended must wait for.
func (m *Manager) end(e *entry, cause error) {
	m.forget(e, cause)
	go e.End(cause)
}

func (m *Manager) suspend(e *entry) {
	e.expiry = time.AfterFunc(SuspendedLifetime, func() { e.End(errExpired) })
	m.suspended = append(m.suspended, e)
	bytes := 0
	for _, kept := range m.suspended {
		bytes += kept.HeldBytes()
	}
	for len(m.suspended) > MaxSuspended || len(m.suspended) > 1 && bytes > maxSuspendedBytes {
		oldest := m.suspended[0]
		bytes -= oldest.HeldBytes()
		m.end(oldest, errEvicted)
	}
}

func (m *Manager) unsuspend(e *entry) {
	if e.expiry != nil {
		e.expiry.Stop()
		e.expiry = nil
		m.suspended = slices.DeleteFunc(m.suspended, func(kept *entry) bool { return kept == e })
	}
}
