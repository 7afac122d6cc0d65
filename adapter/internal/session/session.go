// Package session is one client's login: its backend, the queue of calls for that backend, and its
// tickets, prepared statements, transaction and options.
package session

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"sync"
	"time"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/parallel"
	"flightbench/adapter/internal/spool"
	"flightbench/adapter/internal/sqlstate"
)

// Host is what a session needs from the gateway.
type Host interface {
	// Dial logs in a session's backend, and DialWorker one that the session can do without.
	Dial(ctx context.Context, login backend.Login) (*backend.Conn, error)
	DialWorker(ctx context.Context, login backend.Login) (*backend.Conn, error)
	// StallTimeout is zero for never.
	StallTimeout() time.Duration
	// Disk and Sent count for all sessions together.
	Disk() *spool.Disk
	Sent() *Traffic
	// Ended is called once, as the session ends and before its backend is closed.
	Ended(ended *Session, cause error)
}

// ID names a ticket, handle, transaction or savepoint: its session's random id, then one of its own.
type ID string

// idLength is that of rand.Text.
const idLength = 26

// Session returns the id of the session that made the ID.
func (id ID) Session() string { return string(id[:min(len(id), idLength)]) }

// Session is one login. It has a backend unless its client has no connection open.
type Session struct {
	host Host
	id   string
	// login is as the client gave it. The password is kept for workers, other catalogs and reconnects.
	login backend.Login
	// loginIdentity is what the session's privileges were before any SET ROLE.
	loginIdentity backend.Identity
	// emptyTicket is given out for every statement that has no rows to return.
	emptyTicket ID
	queue       queue
	spooled     spool.Usage
	sent        Traffic
	// closed is closed when the session has ended and its backend has gone.
	closed chan struct{}

	mu          sync.Mutex
	ended       error
	connections int
	database    string
	pid         int
	workers     *parallel.Pool
	// These two are as of when the backend was last released.
	inTransaction bool
	settings      backend.Settings
	// unreported is a failure that the client may not have heard of. It fails the next call.
	unreported  error
	transaction transaction
	tickets     map[ID]*ticket
	// running is the ticket of the statement that has the backend, which may have been fetched already.
	running   *ticket
	handles   map[ID]Prepared
	heldBytes int
	calls     int
	idleTimer *time.Timer

	// These belong to whatever has the backend. Either conn or saved is nil.
	conn    *backend.Conn
	saved   *backend.State
	options options
}

// New returns a session on a backend that has just logged in. It takes no call until it is attached.
func New(host Host, login backend.Login, conn *backend.Conn) *Session {
	s := &Session{
		host: host, id: rand.Text()[:idLength], login: login, loginIdentity: conn.Settings().Identity,
		closed: make(chan struct{}), database: login.Database, settings: conn.Settings(),
		tickets: map[ID]*ticket{}, handles: map[ID]Prepared{},
	}
	s.emptyTicket, s.workers = s.newID(), s.newPool(login.Database)
	s.spooled.Disk = host.Disk()
	s.adopt(conn)
	return s
}

func (s *Session) adopt(conn *backend.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, s.saved, s.pid = conn, nil, conn.PID()
}

func (s *Session) newID() ID { return ID(s.id + rand.Text()) }

func (s *Session) loginTo(database string) backend.Login {
	login := s.login
	login.Database = database
	return login
}

func (s *Session) newPool(database string) *parallel.Pool {
	return parallel.NewPool(func(ctx context.Context) (*backend.Conn, error) {
		return s.host.DialWorker(ctx, s.loginTo(database))
	})
}

// ID is how every ID that the session makes begins.
func (s *Session) ID() string { return s.id }

// Login is as the client gave it.
func (s *Session) Login() backend.Login { return s.login }

// Database is the one that the session is in now.
func (s *Session) Database() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.database
}

// Settings are as of the session's last statement.
func (s *Session) Settings() backend.Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// Workers are the further backends that share the session's scans.
func (s *Session) Workers() *parallel.Pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.workers
}

// InTransaction reports whether the last statement left a transaction open.
func (s *Session) InTransaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inTransaction
}

// ChangedRole reports whether the last statement left the session with other privileges than its login's.
func (s *Session) ChangedRole() bool { return s.Settings().Identity != s.loginIdentity }

// Log writes to the server's log, and names the session.
func (s *Session) Log(event string, cause error) {
	log.Printf("%s of %s: %s", event, s, sqlstate.Message(cause))
}

// String holds nothing secret.
func (s *Session) String() string {
	return fmt.Sprintf("%q at %s", s.login.User, s.login.Origin.Address)
}
