package session

import (
	"flightbench/adapter/internal/parameters"
	"flightbench/adapter/internal/sqlstate"
)

// What one session's prepared statements may hold in the gateway.
const (
	MaxHandles   = 1024
	MaxHeldBytes = 256 << 20
)

var errHoldsTooMuch = sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
	"a session may hold %d MiB of statements and bound parameters: close some, or bind fewer rows", MaxHeldBytes>>20)

// Prepared is a prepared statement. The backend parses it anew whenever it must, so it outlives
// transactions, DISCARD ALL, changes to its tables and the backend itself.
type Prepared struct {
	*parameters.Template
	Binding *Binding // nil until bound
	// InTransaction is set if it was prepared in a transaction of BeginTransaction's.
	InTransaction bool
}

func (p Prepared) size() int { return len(p.SQL) + p.Binding.size() }

// HeldBytes is the memory of the session's prepared statements.
func (s *Session) HeldBytes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heldBytes
}

func (s *Session) charge(bytes int) error {
	if s.heldBytes+bytes > MaxHeldBytes {
		return errHoldsTooMuch
	}
	s.heldBytes += bytes
	return nil
}

// AddHandle keeps a prepared statement until CloseHandle.
func (s *Session) AddHandle(prepared Prepared) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.handles) >= MaxHandles {
		return "", sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
			"the session has %d prepared statements: close some", MaxHandles)
	}
	if err := s.charge(prepared.size()); err != nil {
		return "", err
	}
	id := s.newID()
	s.handles[id] = prepared
	return id, nil
}

// Handle finds a prepared statement.
func (s *Session) Handle(id ID) (Prepared, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	prepared, found := s.handles[id]
	if !found {
		return Prepared{}, sqlstate.Unknown("prepared statement")
	}
	return prepared, nil
}

// Bind replaces a prepared statement's parameters.
func (s *Session) Bind(id ID, binding *Binding) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	prepared, found := s.handles[id]
	if !found {
		return sqlstate.Unknown("prepared statement")
	}
	if err := s.charge(binding.size() - prepared.Binding.size()); err != nil {
		return err
	}
	prepared.Binding = binding
	s.handles[id] = prepared
	return nil
}

// CloseHandle forgets a prepared statement. One that is unknown counts as closed.
func (s *Session) CloseHandle(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if prepared, found := s.handles[id]; found {
		s.heldBytes -= prepared.size()
		delete(s.handles, id)
	}
}
