package statement

import (
	"log"
	"time"

	"google.golang.org/grpc/mem"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/spool"
	"flightbench/adapter/internal/sqlstate"
)

// fullBatchBytes is how much the small results of many rows of parameters add up to before they count
// as a full batch.
const fullBatchBytes = 1 << 20

var errOverLimit = sqlstate.Errorf(sqlstate.ConfigurationLimitExceeded,
	"the result did not fit in arrow_flight_sql.spool_limit, arrow_flight_sql.total_spool_limit or "+
		"temp_file_limit: read each result before the session's next call, return fewer rows, or raise the limit")

// sink is the side of a Statement that the backend sees.
type sink Statement

func (k *sink) Described(description *frame.Description) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.columns = description
	if description.PureRead {
		(*Statement)(k).apply(foundPure, nil)
	}
}

func (k *sink) Bound() { k.observe(tookSnapshot) }
func (k *sink) Wrote() { k.observe(wrote) }

func (k *sink) observe(e event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	(*Statement)(k).apply(e, nil)
}

func (k *sink) Begin(columns *frame.Description) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.columns = columns
}

// Batch returns when the spool has taken the batch, or the rows are being dropped.
func (k *sink) Batch(batch frame.Batch, body mem.Buffer) {
	s := (*Statement)(k)
	message := spool.Message{Header: batch.Table(), Body: body}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !batch.Last || s.received >= fullBatchBytes {
		s.apply(batchFull, nil)
	}
	s.received += body.Len()
	for s.dropped == nil {
		if s.spool.Keep(message, s.reading) || s.spill(message) {
			if s.reading {
				s.changed.Broadcast()
			}
			return
		}
		if s.dropped == nil {
			s.awaitRoom()
		}
	}
	body.Free()
}

func (s *Statement) untilStall() (left time.Duration, limited bool) {
	return time.Until(s.waitingSince.Add(s.options.StallTimeout)), s.options.StallTimeout > 0
}

// spill writes a message that memory has no room for to disk, if the rules say so and it fits there.
func (s *Statement) spill(message spool.Message) bool {
	shortage := memoryFull
	if left, limited := s.untilStall(); limited && left <= 0 {
		shortage = readerStalled
	}
	if s.apply(shortage, nil)&spill == 0 {
		return false
	}
	written, err := s.spool.Write(message)
	if err != nil {
		s.overflow(diskFailed, sqlstate.Errorf(sqlstate.DiskFull, "the result could not spill to disk: %v", err))
	} else if !written {
		s.overflow(spoolFull, errOverLimit)
	}
	return written
}

func (s *Statement) overflow(e event, cause error) {
	if s.apply(e, cause)&drop == 0 {
		return
	}
	log.Printf("dropped a result of %s: %s", s.options.Owner, sqlstate.Message(cause))
	if s.state.Phase == Draining && s.state.Effect != PureRead {
		s.dropped = sqlstate.Errorf(sqlstate.Of(cause),
			"the statement runs to its end and takes effect, but its rows were dropped: %s", sqlstate.Message(cause))
	}
}

// awaitRoom waits for any change, or until the reader counts as stalled.
func (s *Statement) awaitRoom() {
	if left, limited := s.untilStall(); limited && left > 0 {
		defer time.AfterFunc(left, s.wake).Stop()
	}
	s.blocked = true
	s.changed.Wait()
	s.blocked = false
}
