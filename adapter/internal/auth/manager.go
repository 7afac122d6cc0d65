// Package auth decides which session a call belongs to. It logs clients in, keeps their tokens, and
// limits the number of backends.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/spool"
	"flightbench/adapter/internal/sqlstate"
)

// digest stands for a secret in a map, so that no lookup takes a time that depends on the secret.
type digest [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

// Config follows PostgreSQL's reloads.
type Config struct {
	Target      backend.Target
	MaxSessions int
	// StallTimeout is zero for never.
	StallTimeout time.Duration
	// TotalSpoolLimit is in bytes.
	TotalSpoolLimit int64
}

// Manager holds all of a gateway's sessions. It is their session.Host.
type Manager struct {
	disk spool.Disk
	sent session.Traffic

	// mu also guards every entry and every Peer. A session's own lock may be taken under it.
	mu     sync.Mutex
	config Config
	// backends counts sessions' backends, workers, and logins that are under way.
	backends int
	logins   int64
	byID     map[string]*entry
	byToken  map[digest]*entry
	// suspended are the sessions with a token and no connection, oldest first.
	suspended []*entry
	ended     endings
	// stopping is set by Shutdown, after which no session opens.
	stopping error
	// closing counts the sessions that have ended, and whose backends have not yet gone.
	closing sync.WaitGroup
}

// entry is a session, and how its client reaches it.
type entry struct {
	*session.Session
	// key is the digest of the session's token, or with byPassword of its login.
	key        digest
	byPassword bool
	peers      map[*Peer]struct{}
	// expiry is set while the session is suspended.
	expiry *time.Timer
}

// NewManager returns a manager that admits nobody until it is configured.
func NewManager() *Manager {
	return &Manager{byID: map[string]*entry{}, byToken: map[digest]*entry{}}
}

// Configure applies to later logins and statements.
func (m *Manager) Configure(config Config) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.config = config
	m.disk.SetLimit(config.TotalSpoolLimit)
}

// StallTimeout is zero for never.
func (m *Manager) StallTimeout() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.config.StallTimeout
}

// Handshake opens a session, and returns the token that names it.
func (m *Manager) Handshake(ctx context.Context, peer *Peer, login backend.Login) (*session.Session, string, error) {
	token := rand.Text()
	opened, err := m.open(ctx, peer, login, &entry{key: digestOf(token)})
	return opened, token, err
}

func (m *Manager) open(ctx context.Context, peer *Peer, login backend.Login, e *entry) (*session.Session, error) {
	login.Origin = peer.origin
	conn, err := m.Dial(ctx, login)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	if stopping := m.stopping; stopping != nil || peer.closed {
		m.mu.Unlock()
		conn.Close()
		return nil, cmp.Or(stopping, session.ErrDisconnected)
	}
	defer m.mu.Unlock()
	e.Session, e.peers = session.New(m, login, conn), map[*Peer]struct{}{}
	m.byID[e.ID()] = e
	m.logins++
	if e.byPassword {
		peer.byPassword[e.key] = e
	} else {
		m.byToken[e.key] = e
	}
	m.join(peer, e)
	return e.Session, nil
}

// ByToken finds the session of a Bearer token.
func (m *Manager) ByToken(peer *Peer, token string) (*session.Session, error) {
	key := digestOf(token)
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.byToken[key]
	// pg_hba.conf judged one host, so the token is good for no other.
	if e != nil && !peer.closed && e.Login().Origin.SameClient(peer.origin) {
		m.join(peer, e)
		return e.Session, nil
	}
	if cause := m.ended.ofToken(key); cause != "" {
		return nil, sqlstate.Errorf(sqlstate.InvalidAuthorization,
			"the token's session has ended, so log in again: %s", cause)
	}
	return nil, sqlstate.Errorf(sqlstate.InvalidAuthorization,
		"the token is not valid, or its session has ended: log in again")
}

// ByPassword finds or opens the session of a client that sends its password with every call. Such a
// client has a session for each connection, and gets it back only with the very same credentials.
func (m *Manager) ByPassword(ctx context.Context, peer *Peer, login backend.Login) (*session.Session, error) {
	key := digestOf(peer.origin.Address.Addr().String() +
		"\x00" + login.User + "\x00" + login.Password + "\x00" + login.Database)
	peer.loggingIn.Lock()
	defer peer.loggingIn.Unlock()

	m.mu.Lock()
	e := peer.byPassword[key]
	var loss string
	if e == nil {
		loss = m.ended.takeLoss(key)
	}
	m.mu.Unlock()
	switch {
	case e != nil:
		return e.Session, nil
	case loss != "":
		return nil, sqlstate.Errorf(sqlstate.TransactionRollback,
			"this call was not run, because the last session of this login has ended: %s", loss)
	}
	return m.open(ctx, peer, login, &entry{key: key, byPassword: true})
}

// Owner finds the session that holds an ID, provided that it is of the caller's role and database.
func (m *Manager) Owner(caller *session.Session, id session.ID) *session.Session {
	if id.Session() == caller.ID() {
		return caller
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.byID[id.Session()]
	if e == nil || len(e.peers) == 0 || e.Login().User != caller.Login().User || e.Database() != caller.Database() {
		return nil
	}
	return e.Session
}

// Ended forgets a session, but for what its client will need to be told.
func (m *Manager) Ended(ended *session.Session, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.byID[ended.ID()]; e != nil {
		m.forget(e, cause)
	}
}

// forget is called with the lock held.
func (m *Manager) forget(e *entry, cause error) {
	delete(m.byID, e.ID())
	delete(m.byToken, e.key)
	m.unsuspend(e)
	m.closing.Go(func() { <-e.Closed() })
	for peer := range e.peers {
		delete(peer.sessions, e)
		delete(peer.byPassword, e.key)
	}
	if errors.Is(cause, session.ErrClosed) {
		return
	}
	m.ended.add(e, cause)
	if e.InTransaction() || len(e.peers) > 0 {
		e.Log("ended the session", cause)
	}
}

func (m *Manager) sessions() []*entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.byID))
}

// Shutdown ends every session, and waits for the statements that must run to their ends.
func (m *Manager) Shutdown(cause error) {
	m.mu.Lock()
	m.stopping = cause
	for _, e := range m.byID {
		m.end(e, cause)
	}
	m.mu.Unlock()
	m.closing.Wait()
}
