package upload

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"flightbench/adapter/internal/sqlstate"
)

// allowance is what each stream may hold uncounted, so that a few parameters never wait behind a load.
const allowance = 1 << 20

var errStandstill = sqlstate.Errorf(sqlstate.OutOfMemory,
	"the gateway's memory for incoming data is held by other calls, "+
		"none of which has moved for arrow_flight_sql.stall_timeout: "+
		"look for an ingest that waits on a lock, or raise arrow_flight_sql.memory_limit")

// Budget is the memory that all incoming streams share.
//
// A stream may have to wait for more while it holds some, such as its dictionaries. So that they
// cannot all wait for each other, one at a time may overdraw the budget, and that one never waits.
type Budget struct {
	mu             sync.Mutex
	capacity, used int64
	overdrawnBy    *account
	waiting        []*request

	// moves counts the steps of the streams that hold memory.
	moves atomic.Uint64
}

type request struct {
	account *account
	bytes   int64
	granted chan struct{}
}

// SetCapacity may be called at any time.
func (b *Budget) SetCapacity(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.capacity = bytes
	b.admit()
}

// admit grants what it can, in the order of asking.
func (b *Budget) admit() {
	if b.used <= b.capacity {
		b.overdrawnBy = nil
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(next *request) bool {
		if b.overdrawnBy != nil && b.overdrawnBy != next.account {
			return false
		}
		b.charge(next.account, next.bytes)
		close(next.granted)
		return true
	})
}

func (b *Budget) charge(to *account, bytes int64) {
	b.used, to.charged = b.used+bytes-to.charged, bytes
	if b.used > b.capacity && b.overdrawnBy == nil {
		b.overdrawnBy = to
	}
}

// account is one stream's share. It is used by one goroutine at a time.
type account struct {
	budget  *Budget
	charged int64
}

// lowerTo gives back all but this many bytes.
func (a *account) lowerTo(bytes int64) {
	bytes = max(bytes-allowance, 0)
	if bytes >= a.charged {
		return
	}
	budget := a.budget
	budget.mu.Lock()
	defer budget.mu.Unlock()
	budget.used, a.charged = budget.used+bytes-a.charged, bytes
	if bytes == 0 && budget.overdrawnBy == a {
		// The capacity may have been lowered meanwhile.
		budget.overdrawnBy = nil
	}
	budget.moves.Add(1)
	budget.admit()
}

// raiseTo waits until the stream may hold this many bytes. It gives up if no holder moves for as long
// as timeout, unless that is zero: a holder may be waiting on a lock that this stream's own
// transaction has, and PostgreSQL cannot see such a deadlock.
func (a *account) raiseTo(ctx context.Context, bytes int64, timeout time.Duration) error {
	bytes -= allowance
	if bytes <= a.charged {
		return nil
	}
	budget, wish := a.budget, &request{account: a, bytes: bytes, granted: make(chan struct{})}
	budget.mu.Lock()
	budget.waiting = append(budget.waiting, wish)
	budget.admit()
	budget.mu.Unlock()

	err := budget.await(ctx, wish, timeout)
	if err != nil {
		budget.mu.Lock()
		defer budget.mu.Unlock()
		budget.waiting = slices.DeleteFunc(budget.waiting, func(other *request) bool { return other == wish })
	}
	return err
}

func (b *Budget) await(ctx context.Context, wish *request, timeout time.Duration) error {
	for {
		var timeUp <-chan time.Time
		if timeout > 0 {
			timeUp = time.After(timeout)
		}
		moves := b.moves.Load()
		select {
		case <-wish.granted:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timeUp:
			if b.moves.Load() == moves {
				return errStandstill
			}
		}
	}
}

// move tells the streams that wait that this one is getting on.
func (a *account) move() {
	if a.charged > 0 {
		a.budget.moves.Add(1)
	}
}
