package auth

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/sqlstate"
)

// Dial logs in a session's backend. Workers that nobody is reading from give way to it.
func (m *Manager) Dial(ctx context.Context, login backend.Login) (*backend.Conn, error) {
	for {
		conn, err := m.DialWorker(ctx, login)
		if sqlstate.Of(err) != sqlstate.TooManyConnections || !m.closeWorkers(login, err) {
			return conn, err
		}
	}
}

// DialWorker logs in if arrow_flight_sql.max_sessions and PostgreSQL's own limits leave room.
func (m *Manager) DialWorker(ctx context.Context, login backend.Login) (*backend.Conn, error) {
	target, err := m.reserve()
	if err != nil {
		return nil, err
	}
	conn, err := backend.Connect(ctx, target, login)
	if err != nil {
		m.unreserve()
		return nil, err
	}
	conn.OnClose = m.unreserve
	return conn, nil
}

func (m *Manager) reserve() (backend.Target, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.backends >= m.config.MaxSessions {
		return backend.Target{}, sqlstate.Errorf(sqlstate.TooManyConnections,
			"all %d Flight SQL sessions are in use: close some, or raise arrow_flight_sql.max_sessions",
			m.config.MaxSessions)
	}
	m.backends++
	return m.config.Target, nil
}

func (m *Manager) unreserve() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.backends--
}

// closeWorkers closes some that count against the limit that refused a login, and reports whether there
// were any. Workers with nothing to do go before those of partitions that could still be fetched.
func (m *Manager) closeWorkers(login backend.Login, refusal error) bool {
	failure, _ := errors.AsType[*pgconn.PgError](refusal)
	counted := slices.DeleteFunc(m.sessions(), func(e *entry) bool {
		// The limits share an SQLSTATE, and their messages may be translated.
		return failure.Routine == "InitializeSessionUserId" && e.Login().User != login.User ||
			failure.Routine == "CheckMyDatabase" && e.Database() != login.Database
	})
	return slices.ContainsFunc(counted, func(e *entry) bool { return e.Workers().CloseIdle() }) ||
		slices.ContainsFunc(counted, func(e *entry) bool { return e.Workers().CloseUnfetched() })
}
