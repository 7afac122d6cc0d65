package statement

// Phase is how far a statement has got.
type Phase uint8

// The phases.
const (
	// Executing is the first: GetFlightInfo waits, and so nobody can read yet.
	Executing Phase = iota
	// Opened has been answered at its snapshot, and has no batch yet.
	Opened
	// Streaming has been answered, and its batches go to its reader.
	Streaming
	// Draining has no reader. A pure read is stopping, and any other statement runs to its end.
	Draining
	// Cancelling has been sent PostgreSQL's ordinary cancel.
	Cancelling
	// Ended has left the backend. Its rows may still wait in the spool.
	Ended
)

// Effect is what a statement is known to do besides returning rows.
type Effect uint8

// The effects.
const (
	MayWrite Effect = iota
	// PureRead calls nothing that could write, so stopping it loses nothing but rows.
	PureRead
	HasWritten
)

// AnswerAt is when GetFlightInfo answers a statement that has not written and has not ended.
type AnswerAt uint8

// The moments of an answer.
const (
	AtFirstBatch AnswerAt = iota
	// AtSnapshot is for a client that can cancel DoGet but not GetFlightInfo. It applies to pure reads.
	AtSnapshot
	// AtEnd is for a client that would drop an error in mid-stream.
	AtEnd
)

// State is all that decides what happens to a statement next.
type State struct {
	Phase    Phase
	Effect   Effect
	AnswerAt AnswerAt
	// InTransaction means that a cancel would fail the session's transaction.
	InTransaction bool
	// Contended means that another call waits for the backend.
	Contended bool
}

type event uint8

const (
	// From the backend.
	foundPure event = iota
	tookSnapshot
	wrote
	batchFull
	succeeded
	failed

	// From the spool, when a batch does not fit.
	memoryFull
	readerStalled
	spoolFull
	diskFailed

	// From the session.
	callWaits
	noCallWaits
	readerGone
	cancelRequested // CancelFlightInfo
	interrupted     // GetFlightInfo was cancelled, or the transaction is being rolled back
	clientGone

	eventCount
)

// actions is a set. Where a batch does not fit and the set is empty, the statement waits for its reader.
type actions uint8

const (
	answer actions = 1 << iota // let GetFlightInfo return
	spill                      // write the batch to disk
	drop                       // throw away the result's rows, now and from now on
	stop                       // end the read at its next row, with no error
	cancel                     // send PostgreSQL's ordinary cancel
	report                     // fail the session's next call with the statement's error
)

// next is the rules of docs/adapter.md's "Statements".
func next(s State, e event) (State, actions) {
	switch {
	case e == callWaits || e == noCallWaits:
		s.Contended = e == callWaits
	case s.Phase == Ended:
		if e == readerGone || e == clientGone || e == cancelRequested && s.Effect == PureRead {
			return s, drop
		}
	case e == foundPure:
		s.Effect = PureRead
	case e == wrote:
		s.Effect = HasWritten
	case e == succeeded || e == failed:
		// A client that was answered may never look at the rest of its result.
		unheard := e == failed && s.Effect == HasWritten && (s.Phase == Streaming || s.Phase == Draining)
		s.Phase = Ended
		if unheard {
			return s, report
		}
	case s.Phase == Cancelling:
	case e == interrupted || e == clientGone && s.InTransaction:
		return s.cancelled()
	case s.Phase == Executing:
		return s.whileExecuting(e)
	case s.Phase == Opened:
		return s.whileOpened(e)
	case s.Phase == Streaming:
		return s.whileStreaming(e)
	case s.Phase == Draining:
		return s.whileDraining(e)
	}
	return s, 0
}

func (s State) whileExecuting(e event) (State, actions) {
	switch e {
	case tookSnapshot:
		if s.AnswerAt == AtSnapshot && s.Effect == PureRead {
			s.Phase = Opened
			return s, answer
		}
	case batchFull:
		if s.AnswerAt != AtEnd && s.Effect != HasWritten {
			s.Phase = Streaming
			return s, answer
		}
	case memoryFull, readerStalled:
		return s, spill
	case spoolFull, diskFailed, readerGone, cancelRequested, clientGone:
		return s.cancelled()
	}
	return s, 0
}

func (s State) whileOpened(e event) (State, actions) {
	switch e {
	case readerGone, cancelRequested, clientGone:
		return s.cancelled()
	case batchFull:
		s.Phase = Streaming
	}
	return s.whileStreaming(e)
}

func (s State) whileStreaming(e event) (State, actions) {
	switch e {
	case memoryFull:
		if s.Contended || s.Effect == HasWritten {
			return s, spill
		}
	case readerStalled:
		return s, spill
	case spoolFull:
		// Any other statement may have written by now, in the rows that are still on their way.
		if s.Contended || s.Effect != PureRead {
			return s.abandoned()
		}
	case cancelRequested:
		if s.Effect != PureRead {
			return s.cancelled()
		}
		return s.abandoned()
	case diskFailed, readerGone, clientGone:
		return s.abandoned()
	}
	return s, 0
}

func (s State) whileDraining(e event) (State, actions) {
	switch {
	case e == cancelRequested && s.Effect != PureRead:
		return s.cancelled()
	case e == batchFull && s.Effect == PureRead:
		// A stop ends one execution, and each row of parameters has its own.
		return s, stop
	}
	return s, 0
}

func (s State) cancelled() (State, actions) {
	s.Phase = Cancelling
	return s, drop | cancel
}

func (s State) abandoned() (State, actions) {
	s.Phase = Draining
	switch {
	case s.Effect != PureRead:
		return s, drop
	case s.InTransaction:
		return s, drop | stop
	default:
		// A cancel does no harm here, and also ends a read whose next row is far off.
		return s, drop | stop | cancel
	}
}
