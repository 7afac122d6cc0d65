package session

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/parameters"
	"flightbench/adapter/internal/result"
)

// ticketLifetime frees the tickets of a client that asks for schemas and never fetches.
const ticketLifetime = 10 * time.Minute

var errTicketGone = errUnknown("ticket")

// ticket is a result that waits for its DoGet, or is being fetched.
type ticket struct {
	*result.Result
	template *parameters.Template
	size     int
	issued   time.Time
}

// expendable tickets make room for new ones. Drivers that prepare everything drop tickets without a
// word, and the point of a write is not its rows.
func (t *ticket) expendable() bool { return !t.Fetched() && (t.template != nil || !t.OnlyReads()) }

// EmptyTicket can be fetched any number of times, and yields nothing.
func (s *Session) EmptyTicket() ID { return s.emptyTicket }

// postponed lists the tickets whose reads have yet to run, oldest first.
func (s *Session) postponed() (waiting []*ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, held := range s.tickets {
		if !held.Fetched() && time.Since(held.issued) > ticketLifetime {
			s.dropTicket(id, errTicketGone)
		} else if held.Waiting() {
			waiting = append(waiting, held)
		}
	}
	slices.SortFunc(waiting, func(a, b *ticket) int { return a.issued.Compare(b.issued) })
	return waiting
}

// catchUp runs the postponed reads, so that none of them sees what the session does next.
func (s *Session) catchUp(ctx context.Context, conn *backend.Conn, purpose result.Purpose) error {
	s.yieldPartitions()
	for waiting := s.postponed(); len(waiting) > 0; waiting = s.postponed() {
		s.start(conn, waiting[0].Result)
		if err := s.settle(ctx, purpose); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) addTicket(added *ticket) (ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		return "", s.ended
	}
	for len(s.tickets) >= MaxTickets || s.bytes+added.size > MaxHeldBytes {
		if !s.expendOldestTicket() {
			break
		}
	}
	if len(s.tickets) >= MaxTickets {
		return "", status.Errorf(codes.ResourceExhausted, "the session has %d tickets that were never fetched: fetch or cancel some", MaxTickets)
	}
	if err := s.charge(added.size); err != nil {
		return "", err
	}
	id := s.newID()
	added.issued, s.tickets[id] = time.Now(), added
	return id, nil
}

func (h *holdings) expendOldestTicket() bool {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(h.tickets)), func(id ID) bool {
		return !h.tickets[id].expendable()
	})
	if len(ids) > 0 {
		h.dropTicket(slices.MinFunc(ids, func(a, b ID) int { return h.tickets[a].issued.Compare(h.tickets[b].issued) }), errTicketGone)
	}
	return len(ids) > 0
}

func (h *holdings) dropTicket(id ID, reason error) {
	if held := h.tickets[id]; held != nil {
		held.Abandon(reason)
		h.bytes -= held.size
		delete(h.tickets, id)
	}
}

func (s *Session) discard(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropTicket(id, errTicketGone)
}

func (s *Session) ticket(id ID) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tickets[id]
}

// Fetch passes a ticket's result to the reader, and uses the ticket up.
func (s *Session) Fetch(ctx context.Context, id ID, reader result.Reader) error {
	s.Enter()
	defer s.Leave()
	if read := s.partitionedBy(id); read != nil {
		return s.fetchPartition(ctx, read, id, reader)
	}
	held := s.ticket(id)
	if held == nil || !held.Claim() {
		return errTicketGone
	}
	defer s.discard(id)
	return held.Fetch(ctx, func() error {
		return s.use(ctx, result.ToRead, func(conn *backend.Conn) error {
			s.start(conn, held.Result)
			return nil
		})
	}, reader)
}

// CancelTicket stops a ticket's statement, unless that has already taken effect.
func (s *Session) CancelTicket(ctx context.Context, id ID) (result.Outcome, error) {
	if read := s.partitionedBy(id); read != nil {
		read.team.End(result.ErrCancelled)
		return result.Cancelled, nil
	}
	held := s.ticket(id)
	if held == nil {
		return result.TooLate, errTicketGone
	}
	outcome, err := held.Cancel(ctx)
	if outcome == result.Cancelled && !held.Fetched() {
		s.discard(id)
	}
	return outcome, err
}
