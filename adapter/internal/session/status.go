package session

import "sync/atomic"

// Traffic counts the results that have been sent.
type Traffic struct{ Rows, Bytes atomic.Int64 }

// Status has the columns of arrow_flight_sql_sessions that pg_stat_activity lacks.
type Status struct {
	// PID is 0 while the session has no backend.
	PID          int    `json:"-"`
	TLS          bool   `json:"tls"`
	State        string `json:"state"`
	RowsSent     int64  `json:"rows_sent"`
	BytesSent    int64  `json:"bytes_sent"`
	BytesSpilled int64  `json:"bytes_spilled"`
}

// CountSent is due for each batch, with its size as it was sent.
func (s *Session) CountSent(rows, bytes int64) {
	for _, traffic := range [...]*Traffic{&s.sent, s.host.Sent()} {
		traffic.Rows.Add(rows)
		traffic.Bytes.Add(bytes)
	}
}

// Status is as of now.
func (s *Session) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Status{
		PID: s.pid, TLS: s.login.Origin.TLS, State: s.state(),
		RowsSent: s.sent.Rows.Load(), BytesSent: s.sent.Bytes.Load(), BytesSpilled: s.spooled.Spilled(),
	}
}

func (s *Session) state() string {
	busy := false
	s.queue.tell(func(holder) { busy = true })
	switch {
	case busy && (s.running == nil || !s.running.WaitsForReader()):
		return "active"
	case busy || s.spooled.Spilled() > 0:
		return "waiting for reader"
	case s.inTransaction:
		return "idle in transaction"
	}
	return "idle"
}
