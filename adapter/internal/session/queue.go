package session

import (
	"context"
	"slices"
	"sync"
)

// holder is whatever has the backend: a call, or the statement that a call has left running.
type holder interface {
	// SetContended says whether another call waits.
	SetContended(contended bool)
	// Interrupt cancels the holder's work.
	Interrupt(cause error)
	// Disconnect says that the client has gone.
	Disconnect(cause error)
}

// queue hands out the backend, first come first served.
type queue struct {
	mu      sync.Mutex
	holder  holder // nil while the backend is free
	waiting []*waiter
}

type waiter struct {
	holder  holder
	granted chan struct{}
}

// join puts h at the end of the queue. The result is nil if h has the backend at once.
func (q *queue) join(h holder) *waiter {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.holder == nil {
		q.holder = h
		return nil
	}
	w := &waiter{h, make(chan struct{})}
	q.waiting = append(q.waiting, w)
	q.holder.SetContended(true)
	return w
}

// wait returns nil once w has the backend. If ctx ends first, w leaves the queue.
func (q *queue) wait(ctx context.Context, w *waiter) error {
	if w == nil {
		return nil
	}
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	index := slices.Index(q.waiting, w)
	if index < 0 {
		return nil // it was granted meanwhile
	}
	q.waiting = slices.Delete(q.waiting, index, index+1)
	q.holder.SetContended(len(q.waiting) > 0)
	return context.Cause(ctx)
}

// handOver lets the holder pass the backend to h, ahead of those that wait.
func (q *queue) handOver(h holder) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.holder = h
	h.SetContended(len(q.waiting) > 0)
}

// release passes the backend to the call that has waited longest.
func (q *queue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.holder = nil
		return
	}
	// An upload may go on without the backend, and then keeps nobody waiting.
	q.holder.SetContended(false)
	first := q.waiting[0]
	q.holder, q.waiting = first.holder, slices.Delete(q.waiting, 0, 1)
	q.holder.SetContended(len(q.waiting) > 0)
	close(first.granted)
}

// tell calls notify with the holder, if there is one.
func (q *queue) tell(notify func(holder)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.holder != nil {
		notify(q.holder)
	}
}
