package parallel

import (
	"context"
	"slices"
	"sync"
	"time"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/sqlstate"
	"flightbench/adapter/internal/statement"
)

// retryWindow is how long partitions outlive the last of their fetches. A fetch can fail for its
// client after the server has sent it all.
const retryWindow = 5 * time.Second

var errRefetched = sqlstate.Errorf(sqlstate.TransactionRollback, "the partition is being fetched again by another call")

// Partitions is a scan with a ticket for each share. Every share has its own worker from the start, so
// that no order of fetching makes one wait for another. The session's backend has no part in it.
type Partitions struct {
	scan    *Scan
	tickets []string
	options statement.Options
	// unlock frees the tables for the session's own next statement, or for others after a stall.
	unlock func()

	// These are guarded by the pool's lock.
	fetching []*statement.Statement // nil where no fetch is under way
	fetched  []bool
	expiry   *time.Timer
}

// Offer makes partitions of a scan, and returns their tickets.
func (s *Scan) Offer(newTicket func() string, options statement.Options) []string {
	read := &Partitions{
		scan: s, options: options, unlock: sync.OnceFunc(s.unlockIdle),
		fetching: make([]*statement.Statement, len(s.shares)), fetched: make([]bool, len(s.shares)),
	}
	for range s.shares {
		read.tickets = append(read.tickets, newTicket())
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.pool.reads = append(s.pool.reads, read)
	read.expiry = time.AfterFunc(statement.TicketLifetime, func() { read.End(statement.ErrUnknownTicket) })
	if options.StallTimeout > 0 {
		time.AfterFunc(options.StallTimeout, read.unlock)
	}
	// The loss of one worker ends them all.
	context.AfterFunc(s.ctx, func() { read.End(context.Cause(s.ctx)) })
	return read.tickets
}

// Find returns the partitions that a ticket is one of, or nil.
func (p *Pool) Find(ticket string) *Partitions {
	for _, read := range p.openReads() {
		if slices.Contains(read.tickets, ticket) {
			return read
		}
	}
	return nil
}

// End fails the fetches that are under way, and returns once the workers are back in their pool.
func (p *Partitions) End(cause error) {
	pool := p.scan.pool
	pool.mu.Lock()
	p.scan.cancel(cause)
	pool.reads = slices.DeleteFunc(pool.reads, func(read *Partitions) bool { return read == p })
	p.expiry.Stop()
	for _, fetch := range p.fetching {
		if fetch != nil {
			fetch.Abandon(cause)
		}
	}
	pool.mu.Unlock()
	p.scan.End(cause)
}

// Fetch takes over from an earlier fetch, whose client may be gone without the server knowing yet.
func (p *Partitions) Fetch(ctx context.Context, ticket string, reader statement.Reader) error {
	pool, index := p.scan.pool, slices.Index(p.tickets, ticket)
	pool.mu.Lock()
	fetch := statement.New(
		statement.State{Phase: statement.Streaming, Effect: statement.PureRead, Contended: pool.contended}, p.options)
	if earlier := p.fetching[index]; earlier != nil {
		earlier.Abandon(errRefetched)
	}
	p.fetching[index] = fetch
	// However slow the reader, its partitions do not expire under it.
	p.expiry.Stop()
	pool.mu.Unlock()

	source := func(ctx context.Context, sink backend.Sink) (int64, error) { return p.scan.read(ctx, index, sink) }
	go fetch.Run(source, func(error) {})
	err := fetch.Fetch(ctx, reader)
	fetch.Abandon(statement.ErrUnknownTicket)

	pool.mu.Lock()
	defer pool.mu.Unlock()
	if p.fetching[index] == fetch {
		p.fetching[index], p.fetched[index] = nil, err == nil
	}
	if p.scan.ctx.Err() == nil && !slices.ContainsFunc(p.fetching, underWay) {
		lifetime := retryWindow
		if slices.Contains(p.fetched, false) {
			lifetime = statement.TicketLifetime
		}
		p.expiry.Reset(lifetime)
	}
	return err
}

func underWay(fetch *statement.Statement) bool { return fetch != nil }

func (p *Partitions) beingFetched() bool {
	p.scan.pool.mu.Lock()
	defer p.scan.pool.mu.Unlock()
	return slices.ContainsFunc(p.fetching, underWay)
}

func (p *Partitions) allFetched() bool {
	p.scan.pool.mu.Lock()
	defer p.scan.pool.mu.Unlock()
	return !slices.ContainsFunc(p.fetching, underWay) && !slices.Contains(p.fetched, false)
}
