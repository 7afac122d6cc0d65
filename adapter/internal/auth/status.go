package auth

import (
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/spool"
)

// Totals are those of all sessions. Logins and what was sent count from the gateway's start.
type Totals struct {
	Sessions          int   `json:"sessions"`
	SuspendedSessions int   `json:"suspended_sessions"`
	Backends          int   `json:"backends"`
	Logins            int64 `json:"logins"`
	RowsSent          int64 `json:"rows_sent"`
	BytesSent         int64 `json:"bytes_sent"`
	BytesSpilled      int64 `json:"bytes_spilled"`
}

// Disk is shared by all sessions' results.
func (m *Manager) Disk() *spool.Disk { return &m.disk }

// Sent counts all sessions' results.
func (m *Manager) Sent() *session.Traffic { return &m.sent }

// Status lists the sessions that have a backend.
func (m *Manager) Status() (Totals, []session.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var statuses []session.Status
	for _, e := range m.byID {
		if status := e.Status(); status.PID != 0 {
			statuses = append(statuses, status)
		}
	}
	return Totals{
		Sessions: len(m.byID) - len(m.suspended), SuspendedSessions: len(m.suspended), Backends: m.backends,
		Logins: m.logins, RowsSent: m.sent.Rows.Load(), BytesSent: m.sent.Bytes.Load(), BytesSpilled: m.disk.Used(),
	}, statuses
}
