package session

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
)

// What one session may hold in the gateway.
const (
	MaxTickets   = 1024
	MaxHandles   = 1024
	MaxHeldBytes = 256 << 20
	// ticketLifetime frees the tickets of a client that asks for schemas and never fetches.
	ticketLifetime = 10 * time.Minute
)

// ID names a ticket, handle, transaction or savepoint: its session's random id, then one of its own.
type ID string

// Ticket is a statement that waits for its DoGet.
type Ticket struct {
	Statement *backend.Statement
	Binding   *Binding // nil without parameters
	// Transaction is the one that the statement was issued in, or zero.
	Transaction uint64

	issued time.Time
	cancel context.CancelFunc // set while it runs
}

// Prepared is a prepared statement. The backend parses it anew for each execution, so it outlives
// transactions, DISCARD ALL and changes to its tables.
type Prepared struct {
	SQL        string
	Parameters []frame.Parameter
	Binding    *Binding // nil until bound
}

type holdings struct {
	tickets map[ID]*Ticket
	handles map[ID]Prepared
	bytes   int
	// emptyTicket is given out for every statement that has already run, having no rows to return.
	emptyTicket ID
	transactionIDs
	options map[string]string
}

func newHoldings(emptyTicket ID) holdings {
	return holdings{tickets: map[ID]*Ticket{}, handles: map[ID]Prepared{}, emptyTicket: emptyTicket, options: map[string]string{}}
}

func (s *Session) newID() ID { return ID(s.id + rand.Text()) }

// errUnknown is the same whether a thing is gone, never was, or is somebody else's.
func errUnknown(what string) error {
	return status.Errorf(codes.NotFound, "the %s is unknown: it was used up or closed, or its session has ended", what)
}

// Owner finds the session that holds an ID, provided that it is of the caller's role and database.
func (s *Session) Owner(id ID, what string) (*Session, error) {
	s.manager.mu.Lock()
	owner := s.manager.byID[string(id[:min(len(id), len(s.id))])]
	s.manager.mu.Unlock()
	if owner == nil || owner.login.User != s.login.User || owner.Database() != s.Database() {
		return nil, errUnknown(what)
	}
	return owner, nil
}

func (t *Ticket) size() int  { return len(t.Statement.SQL) + t.Binding.size() }
func (p Prepared) size() int { return len(p.SQL) + p.Binding.size() }

var errHoldsTooMuch = status.Errorf(codes.ResourceExhausted,
	"a session may hold %d MiB of statements and bound parameters: close some, or bind fewer rows", MaxHeldBytes>>20)

func (h *holdings) charge(bytes int) error {
	if h.bytes+bytes > MaxHeldBytes {
		return errHoldsTooMuch
	}
	h.bytes += bytes
	return nil
}

// EmptyTicket can be fetched any number of times, and yields nothing.
func (s *Session) EmptyTicket() ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emptyTicket
}

// AddTicket keeps a ticket until it is fetched or cancelled.
func (s *Session) AddTicket(ticket *Ticket) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, old := range s.tickets {
		if old.cancel == nil && time.Since(old.issued) > ticketLifetime {
			s.dropTicket(id)
		}
	}
	if len(s.tickets) >= MaxTickets {
		return "", status.Errorf(codes.ResourceExhausted, "the session has %d tickets that were never fetched: fetch or cancel some", MaxTickets)
	}
	if err := s.charge(ticket.size()); err != nil {
		return "", err
	}
	id := s.newID()
	ticket.issued, s.tickets[id] = time.Now(), ticket
	return id, nil
}

func (h *holdings) dropTicket(id ID) {
	if ticket := h.tickets[id]; ticket != nil {
		h.bytes -= ticket.size()
		delete(h.tickets, id)
	}
}

// Redeem runs a ticket's statement, and uses the ticket up so that it can never run twice. A ticket
// that finds the session busy stays good.
func (s *Session) Redeem(ctx context.Context, id ID, run func(context.Context, *backend.Conn, *Ticket) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return s.Use(ctx, func(conn *backend.Conn) error {
		s.mu.Lock()
		ticket := s.tickets[id]
		if ticket != nil {
			ticket.cancel = cancel
		}
		s.mu.Unlock()
		if ticket == nil {
			return errUnknown("ticket")
		}
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.dropTicket(id)
		}()
		if ticket.Transaction != 0 && ticket.Transaction != conn.Transaction() {
			return status.Error(codes.FailedPrecondition, "the ticket's transaction has ended: fetch results before COMMIT or ROLLBACK")
		}
		return run(ctx, conn, ticket)
	})
}

// CancelTicket discards a ticket, or interrupts it and reports that it was running.
func (s *Session) CancelTicket(id ID) (running bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket := s.tickets[id]
	switch {
	case ticket == nil:
		return false, errUnknown("ticket")
	case ticket.cancel != nil:
		ticket.cancel()
		return true, nil
	default:
		s.dropTicket(id)
		return false, nil
	}
}

// AddHandle keeps a prepared statement until CloseHandle.
func (s *Session) AddHandle(prepared Prepared) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.handles) >= MaxHandles {
		return "", status.Errorf(codes.ResourceExhausted, "the session has %d prepared statements: close some", MaxHandles)
	}
	if err := s.charge(prepared.size()); err != nil {
		return "", err
	}
	id := s.newID()
	s.handles[id] = prepared
	return id, nil
}

// Handle finds a prepared statement, and the session that it runs in.
func (s *Session) Handle(id ID) (*Session, Prepared, error) {
	owner, err := s.Owner(id, "prepared statement")
	if err != nil {
		return nil, Prepared{}, err
	}
	owner.mu.Lock()
	defer owner.mu.Unlock()
	prepared, found := owner.handles[id]
	if !found {
		return nil, Prepared{}, errUnknown("prepared statement")
	}
	return owner, prepared, nil
}

// Bind replaces a prepared statement's parameters.
func (s *Session) Bind(id ID, binding *Binding) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	prepared, found := s.handles[id]
	if !found {
		return errUnknown("prepared statement")
	}
	if err := s.charge(binding.size() - prepared.Binding.size()); err != nil {
		return err
	}
	prepared.Binding = binding
	s.handles[id] = prepared
	return nil
}

// CloseHandle forgets a prepared statement.
func (s *Session) CloseHandle(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytes -= s.handles[id].size()
	delete(s.handles, id)
}
