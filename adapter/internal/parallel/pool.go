// Package parallel shares a session's table scans among further backends, its workers.
//
// A worker is an ordinary login of the session's role. The session keeps it between queries, because
// a new process pays far more for its first touch of each shared buffer than for scanning it.
package parallel

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/statement"
)

const (
	// retryDelay is how long no login is tried after one has failed. Each failure is a line in the log.
	retryDelay   = 5 * time.Second
	loginsAtOnce = 8
)

// Dial logs in a worker.
type Dial func(ctx context.Context) (*backend.Conn, error)

type worker struct {
	*backend.Conn
	// serial keeps the workers in one order, so that each gets the blocks that it had last time.
	serial int
}

// Pool is the workers of one session, and the partitioned reads that use them.
type Pool struct {
	dial Dial

	mu        sync.Mutex
	idle      []*worker
	dialled   int
	refusedAt time.Time
	closed    bool
	// reads are in the order in which they were offered.
	reads []*Partitions
	// contended is set while the session does what the workers' locks could block.
	contended bool
}

// NewPool returns a pool with no workers yet.
func NewPool(dial Dial) *Pool { return &Pool{dial: dial} }

// acquire returns as many workers as can be had, up to count.
func (p *Pool) acquire(ctx context.Context, count int) []*worker {
	p.mu.Lock()
	slices.SortFunc(p.idle, func(a, b *worker) int { return a.serial - b.serial })
	kept := min(count, len(p.idle))
	taken := slices.Clone(p.idle[:kept])
	p.idle = slices.Delete(p.idle, 0, kept)
	if time.Since(p.refusedAt) < retryDelay {
		count = kept
	}
	p.mu.Unlock()

	var logins errgroup.Group
	logins.SetLimit(loginsAtOnce)
	for range count - kept {
		logins.Go(func() error {
			conn, err := p.dial(ctx)
			p.mu.Lock()
			defer p.mu.Unlock()
			if err == nil {
				p.dialled++
				taken = append(taken, &worker{conn, p.dialled})
			} else if ctx.Err() == nil {
				p.refusedAt = time.Now()
			}
			return nil
		})
	}
	_ = logins.Wait() // a scan makes do with the workers that could log in
	return taken
}

// release ends the worker's transaction, and with it its snapshot and its locks.
func (p *Pool) release(w *worker) {
	usable := w.Lost() == nil && (!w.InTransaction() || w.Command(context.Background(), "ROLLBACK") == nil)
	p.mu.Lock()
	keep := usable && !p.closed
	if keep {
		p.idle = append(p.idle, w)
	}
	p.mu.Unlock()
	if !keep {
		w.Close()
	}
}

// CloseIdle closes the workers that no read uses, and reports whether there were any.
func (p *Pool) CloseIdle() bool {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, w := range idle {
		w.Close()
	}
	return len(idle) > 0
}

// CloseUnfetched ends the oldest partitioned read that nobody is fetching, and closes its workers. It
// reports whether there was such a read.
func (p *Pool) CloseUnfetched() bool {
	for _, read := range p.openReads() {
		if !read.beingFetched() {
			read.End(statement.ErrUnknownTicket)
			p.CloseIdle()
			return true
		}
	}
	return false
}

// Close ends the partitioned reads, and closes every worker that is idle or becomes so.
func (p *Pool) Close(cause error) {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for _, read := range p.openReads() {
		read.End(cause)
	}
	p.CloseIdle()
}

func (p *Pool) openReads() []*Partitions {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.reads)
}

// HasPartitions reports whether any worker is kept for a partition.
func (p *Pool) HasPartitions() bool { return len(p.openReads()) > 0 }

// SetContended is set while the session runs a statement that may wait for its workers' locks, such
// as a DROP TABLE. The partitions then give up their locks, as a serial read gives up the backend.
func (p *Pool) SetContended(contended bool) {
	p.mu.Lock()
	p.contended = contended
	for _, read := range p.reads {
		for _, fetch := range read.fetching {
			if fetch != nil {
				fetch.SetContended(contended)
			}
		}
	}
	p.mu.Unlock()
	if contended {
		for _, read := range p.openReads() {
			read.unlock()
		}
	}
}
