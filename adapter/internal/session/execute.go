package session

import (
	"context"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/parallel"
	"flightbench/adapter/internal/parameters"
	"flightbench/adapter/internal/spool"
	"flightbench/adapter/internal/statement"
)

// Query is a statement to run.
type Query struct {
	backend.Request
	Binding  *Binding // nil without parameters
	AnswerAt statement.AnswerAt
}

// Answer is what a client is told of its statement.
type Answer struct {
	statement.Answer
	// Tickets has several only for partitions.
	Tickets []ID
}

// Execute is GetFlightInfo. It may return while the statement still runs, and has the backend.
func (s *Session) Execute(ctx context.Context, scope Scope, query Query) (Answer, error) {
	s.Enter()
	defer s.Leave()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.acquire(ctx, cancel, scope); err != nil {
		return Answer{}, err
	}
	held, partitions, err := s.start(ctx, query)
	if held == nil {
		return partitions, err
	}
	answer, err := held.Answer(ctx)
	if err != nil {
		return Answer{}, err
	}
	if !answer.ReturnsRows {
		return Answer{answer, []ID{s.emptyTicket}}, nil
	}
	s.addTicket(held)
	return Answer{answer, []ID{held.id}}, nil
}

// start hands the backend to the query's statement. If there is none, because the query has failed or
// is offered as partitions, it releases the backend.
func (s *Session) start(ctx context.Context, query Query) (held *ticket, partitions Answer, err error) {
	defer func() {
		if held == nil {
			s.release(nil)
		}
	}()
	conn, workers, settings := s.conn, s.Workers(), s.conn.Settings()
	request := query.Request
	request.ReportBind = query.AnswerAt == statement.AtSnapshot
	var rows backend.ParameterRows
	request.Values, rows = query.Binding.arguments()

	sharing := settings.ScanWorkers > 1 || settings.Partitions > 1
	if !sharing {
		workers.CloseIdle()
	}
	bound := query.Binding != nil || conn.Text(query.SQL).ParameterCount() == 0
	if bound && !conn.InTransaction() && !sharing && !workers.HasPartitions() {
		// Fast path: parse and execute in one round trip.
		return s.runOnBackend(query, func(ctx context.Context, sink backend.Sink) (int64, error) {
			return conn.Run(ctx, request, rows, sink)
		}), Answer{}, nil
	}

	prepared, err := conn.Prepare(ctx, request)
	switch {
	case err != nil:
		return nil, Answer{}, err
	case query.Binding == nil && len(prepared.Parameters) > 0:
		return nil, Answer{}, parameters.WrongCount(len(prepared.Parameters), 0)
	case !prepared.PureRead:
		workers.SetContended(true)
	case sharing && query.Binding.count() == 1 && !backend.ReadsTheClock(query.SQL):
		job := parallel.Job{Statement: prepared, Parameters: rows, Workers: settings.ScanWorkers}
		if settings.Partitions > 1 {
			job.Workers, job.EvenIfSmall = settings.Partitions, true
		}
		switch scan, err := workers.Share(ctx, conn, job); {
		case err != nil:
			return nil, Answer{}, err
		case scan != nil && settings.Partitions > 1:
			return nil, s.offer(scan, prepared), nil
		case scan != nil:
			return s.run(statement.State{AnswerAt: query.AnswerAt}, s.statementOptions(), scan.ReadAll), Answer{}, nil
		}
	}
	return s.runOnBackend(query, func(ctx context.Context, sink backend.Sink) (int64, error) {
		return conn.Execute(ctx, prepared, rows, sink)
	}), Answer{}, nil
}

func (s *Session) offer(scan *parallel.Scan, prepared *backend.Statement) Answer {
	answer := Answer{Answer: statement.Answer{Description: prepared.Description, Rows: statement.UnknownRows}}
	for _, id := range scan.Offer(func() string { return string(s.newID()) }, s.statementOptions()) {
		answer.Tickets = append(answer.Tickets, ID(id))
	}
	return answer
}

func (s *Session) statementOptions() statement.Options {
	settings := s.conn.Settings()
	limits := spool.Limits{Disk: min(settings.SpoolLimit, settings.TempFileLimit), LogFrom: settings.LogTempFiles}
	return statement.Options{
		Spooled: &s.spooled, SpoolLimits: limits, Owner: s, StallTimeout: s.host.StallTimeout(),
	}
}

func (s *Session) runOnBackend(query Query, source statement.Source) *ticket {
	options := s.statementOptions()
	options.Stop = s.conn.StopRead
	return s.run(statement.State{AnswerAt: query.AnswerAt, InTransaction: s.conn.InTransaction()}, options, source)
}

func (s *Session) run(initial statement.State, options statement.Options, source statement.Source) *ticket {
	held := &ticket{Statement: statement.New(initial, options), id: s.newID()}
	s.mu.Lock()
	s.running = held
	s.mu.Unlock()
	s.queue.handOver(held.Statement)
	go held.Run(source, s.release)
	return held
}
