package session

import (
	"context"
	"time"

	"flightbench/adapter/internal/statement"
)

// MaxTickets is how many results a session keeps. Drivers drop tickets without a word, so the oldest
// one that is not being fetched gives way to a new one.
const MaxTickets = 1024

// ticket is a result that waits for its DoGet, or is being fetched.
type ticket struct {
	*statement.Statement
	id      ID
	issued  time.Time
	expiry  *time.Timer
	fetched bool
}

// EmptyTicket can be fetched any number of times, and yields nothing.
func (s *Session) EmptyTicket() ID { return s.emptyTicket }

func (s *Session) addTicket(added *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.absence(); err != nil {
		added.Abandon(err)
		return
	}
	if len(s.tickets) >= MaxTickets {
		s.dropOldestTicket()
	}
	added.issued = time.Now()
	added.expiry = time.AfterFunc(statement.TicketLifetime, func() { s.discard(added) })
	s.tickets[added.id] = added
}

func (s *Session) dropOldestTicket() {
	var oldest *ticket
	for _, held := range s.tickets {
		if !held.fetched && (oldest == nil || held.issued.Before(oldest.issued)) {
			oldest = held
		}
	}
	if oldest != nil {
		s.dropTicket(oldest, statement.ErrUnknownTicket)
	}
}

// dropTicket is called with the lock held.
func (s *Session) dropTicket(held *ticket, cause error) {
	held.Abandon(cause)
	held.expiry.Stop()
	delete(s.tickets, held.id)
}

func (s *Session) discard(held *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropTicket(held, statement.ErrUnknownTicket)
}

// claim returns nil unless the ticket is still to be fetched.
func (s *Session) claim(id ID) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.tickets[id]
	if held == nil || held.fetched {
		return nil
	}
	held.fetched = true
	held.expiry.Stop()
	return held
}

// Fetch passes a ticket's result to the reader, and uses the ticket up.
func (s *Session) Fetch(ctx context.Context, id ID, reader statement.Reader) error {
	s.Enter()
	defer s.Leave()
	if held := s.claim(id); held != nil {
		defer s.discard(held)
		return held.Fetch(ctx, reader)
	}
	if read := s.Workers().Find(string(id)); read != nil {
		return read.Fetch(ctx, string(id), reader)
	}
	return statement.ErrUnknownTicket
}

// Cancel is CancelFlightInfo. It reports false if the ticket's statement has taken effect.
func (s *Session) Cancel(ctx context.Context, id ID) (cancelled bool, err error) {
	s.Enter()
	defer s.Leave()
	if read := s.Workers().Find(string(id)); read != nil {
		read.End(statement.ErrCancelled)
		return true, nil
	}
	s.mu.Lock()
	held := s.tickets[id]
	if s.running != nil && s.running.id == id {
		held = s.running
	}
	s.mu.Unlock()
	if held == nil {
		return false, statement.ErrUnknownTicket
	}
	cancelled, err = held.Cancel(ctx)
	if cancelled && s.claim(id) != nil {
		s.discard(held)
	}
	return cancelled, err
}
