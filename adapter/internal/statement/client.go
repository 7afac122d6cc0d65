package statement

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/mem"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/spool"
)

// Answer waits until GetFlightInfo may answer. Ending ctx cancels the statement.
func (s *Statement) Answer(ctx context.Context) (Answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.await(ctx, func() bool { return s.early != nil || s.done })
	switch {
	case err != nil:
		s.apply(interrupted, err)
	case s.early != nil:
		return *s.early, nil
	case s.failure == nil:
		return Answer{s.columns, s.rows}, nil
	}
	err = cmp.Or(err, s.failure)
	s.apply(readerGone, err)
	return Answer{}, err
}

// Reader is where a fetched result goes.
type Reader interface {
	// Schema comes once, before any batch.
	Schema(columns *frame.Description) error
	// Batch must free body, which holds batch.Body.
	Batch(batch frame.Batch, body mem.Buffer) error
}

// Fetch passes the result to its one reader. The caller must Abandon the statement afterwards.
func (s *Statement) Fetch(ctx context.Context, reader Reader) error {
	columns, message, err := s.take(ctx)
	if err != nil {
		return err
	}
	if err := reader.Schema(columns); err != nil {
		if message.Body != nil {
			message.Body.Free()
		}
		return err
	}
	for err == nil && message.Body != nil {
		if err := reader.Batch(frame.Join(message.Header, message.Body.ReadOnlyData()), message.Body); err != nil {
			return err
		}
		_, message, err = s.take(ctx)
	}
	return err
}

// take waits for the next batch. At the result's end the message has no body.
func (s *Statement) take(ctx context.Context) (*frame.Description, spool.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.reading {
		// A result that is being read has more room in memory.
		s.reading = true
		s.changed.Broadcast()
	}
	if err := s.await(ctx, func() bool { return !s.spool.Empty() || s.dropped != nil || s.done }); err != nil {
		return nil, spool.Message{}, err
	}
	if s.spool.Empty() {
		return s.columns, spool.Message{}, cmp.Or(s.dropped, s.failure)
	}
	s.waitingSince = time.Now()
	s.changed.Broadcast()
	message, err := s.spool.Take()
	return s.columns, message, err
}

// Cancel is CancelFlightInfo. It reports false if the statement has taken effect all the same, and
// for any statement but a pure read it waits to learn that.
func (s *Statement) Cancel(ctx context.Context) (cancelled bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apply(cancelRequested, ErrCancelled)
	if s.state.Effect == PureRead {
		return true, nil
	}
	err = s.await(ctx, func() bool { return s.done })
	return s.failure != nil, err
}
