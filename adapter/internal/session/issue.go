package session

import (
	"context"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/parameters"
	"flightbench/adapter/internal/result"
)

// Query is a statement to run.
type Query struct {
	backend.Request
	Binding *Binding // nil without parameters
	// Template is set if it comes from a prepared statement.
	Template *parameters.Template
}

// Answer is what a client is told of its statement.
type Answer struct {
	*frame.Description
	// Tickets has several only for partitions.
	Tickets []ID
	// Rows is how many it returned or changed, or result.UnknownRows.
	Rows int64
}

// Issued is a statement that has been started. If result is nil, it has ended too.
type Issued struct {
	answer Answer
	owner  *Session
	result *result.Result
}

// Issue starts a query, during the caller's turn.
func (s *Session) Issue(ctx context.Context, conn *backend.Conn, query Query) (Issued, error) {
	// If one read had to be put off, the client is collecting tickets, and the next would be too.
	collecting := len(s.postponed()) > 0
	sharing := sharesScans(conn.Settings())
	if !sharing {
		s.crew.Load().DismissIdle()
	}
	// Where nothing depends on what kind of statement it is, that need not be asked first.
	if conn.Transaction() == 0 && !collecting && !sharing && s.isUnencumbered(query) && (query.Binding != nil || conn.Text(query.SQL).ParameterCount() == 0) {
		return s.issue(conn, query, nil, true)
	}

	statement, err := conn.Prepare(ctx, query.Request)
	switch {
	case err != nil:
		return Issued{}, err
	case query.Binding == nil && len(statement.Parameters) > 0:
		return Issued{}, parameters.WrongCount(len(statement.Parameters), 0)
	case statement.ReturnsRows && statement.Effect == frame.Reads && collecting:
		return s.issue(conn, query, statement, false)
	case statement.ReturnsRows && statement.Effect == frame.Reads:
		return s.issueRead(ctx, conn, query, statement)
	}
	if err := s.catchUp(ctx, conn, result.ToChange); err != nil {
		return Issued{}, err
	}
	if statement.ReturnsRows {
		return s.issue(conn, query, statement, true)
	}
	affected, err := conn.Execute(ctx, statement, query.Binding.Rows(), nil)
	return Issued{answer: Answer{statement.Description, []ID{s.emptyTicket}, affected}}, err
}

func (q Query) size() int { return len(q.SQL) + q.Binding.size() }

// isUnencumbered reports whether any kind of statement could start at once.
func (s *Session) isUnencumbered(query Query) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.partitions) == 0 && len(s.tickets) < MaxTickets && s.bytes+query.size() <= MaxHeldBytes
}

func (s *Session) issue(conn *backend.Conn, query Query, statement *backend.Statement, now bool) (issued Issued, err error) {
	issued = Issued{owner: s, result: result.New(query.Request, statement, query.Binding.Rows(), s.spooled, s.log)}
	id, err := s.addTicket(&ticket{Result: issued.result, template: query.Template, size: query.size()})
	if issued.answer.Tickets = []ID{id}; err == nil && now {
		s.start(conn, issued.result)
	}
	return issued, err
}

// Acknowledge waits, after the caller's turn, until its client may be answered.
func (i Issued) Acknowledge(ctx context.Context) (answer Answer, err error) {
	if answer = i.answer; i.result == nil {
		return answer, nil
	}
	answer.Description, answer.Rows, err = i.result.Acknowledge(ctx)
	if err != nil || !answer.ReturnsRows {
		i.owner.discard(answer.Tickets[0])
		answer.Tickets = []ID{i.owner.emptyTicket}
	}
	return answer, err
}

// start runs a waiting result in the background. The caller has the turn, and must settle before it
// uses conn again.
func (s *Session) start(conn *backend.Conn, waiting *result.Result) { s.startFrom(conn, waiting, nil) }

// startFrom reports false if the result was not waiting.
func (s *Session) startFrom(conn *backend.Conn, waiting *result.Result, source result.Source) bool {
	execute := waiting.Start(s.limits(conn), source)
	if execute == nil {
		return false
	}
	s.unconfirmed = append(s.unconfirmed, waiting)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	s.running, s.transaction = waiting, conn.Transaction()
	go execute(conn, func() { _ = s.release() })
	return true
}

func (s *Session) limits(conn *backend.Conn) result.Limits {
	s.manager.mu.Lock()
	defer s.manager.mu.Unlock()
	return result.Limits{Disk: conn.Settings().SpoolLimit, Stall: s.manager.stallTimeout}
}
