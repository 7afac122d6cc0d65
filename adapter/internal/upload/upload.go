// Package upload reads the Arrow data that clients send, within a limit for each message and a
// budget for all of them. A stream that the budget has no room for waits, and gRPC's flow control
// makes its client wait too.
package upload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"flightbench/adapter/internal/sqlstate"
)

// sliceRows is how many rows are handed on at a time. Taking the next slice shows that a stream is
// moving, however long its whole batch takes.
const sliceRows = 16 << 10

// Source is a call's incoming messages. The stream passes its errors on as they are.
type Source interface {
	// NextLength waits for a message to begin. Little of it is in memory until Receive.
	NextLength() (int64, error)
	Receive(length int64, message proto.Message) error
}

// Limits are those of one stream.
type Limits struct {
	// LargestMessage bounds a message as sent, its buffers once decompressed, and all dictionaries together.
	LargestMessage int64
	// StallTimeout is how long to wait for a budget in which nothing moves. Zero is for ever.
	StallTimeout time.Duration
}

// Stream is a flight.MessageReader. A batch is valid only until the next call of Next, even if it is
// retained: its memory is then used again.
type Stream struct {
	*ipc.Reader
	messages   *messages
	descriptor *flight.FlightDescriptor

	slice   arrow.RecordBatch
	nextRow int64
	failure error
}

// Open reads as far as the descriptor. Close is due unless it fails.
func Open(ctx context.Context, source Source, budget *Budget, limits Limits) (_ *Stream, err error) {
	incoming := &messages{
		ctx: ctx, source: source, limits: limits, account: account{budget: budget}, dictionaries: map[int64]int64{},
	}
	defer func() {
		if err != nil {
			incoming.account.lowerTo(0)
		}
	}()
	if incoming.first, err = incoming.receive(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	stream := &Stream{messages: incoming, descriptor: incoming.first.GetFlightDescriptor()}
	if stream.descriptor == nil {
		return nil, sqlstate.Errorf(sqlstate.ProtocolViolation, "the first message of a DoPut needs a descriptor")
	}
	stream.Reader, err = ipc.NewReaderFromMessageReader(incoming, ipc.WithDelayReadSchema(true),
		ipc.WithAllocator(boundedAllocator{memory.DefaultAllocator, int(limits.LargestMessage)}))
	return stream, err
}

// Close gives the stream's memory back to the budget.
func (s *Stream) Close() { s.messages.account.lowerTo(0) }

// Schema is nil if the stream has none, and Err then says why.
func (s *Stream) Schema() *arrow.Schema {
	if s.failure != nil {
		return nil
	}
	defer s.recoverMalformed()
	return s.Reader.Schema()
}

// recoverMalformed is deferred around arrow-go, which panics on data that contradicts itself.
func (s *Stream) recoverMalformed() {
	if cause := recover(); cause != nil {
		s.failure = malformed(cause)
	}
}

// Next moves to the next slice of rows.
func (s *Stream) Next() bool {
	defer s.recoverMalformed()
	s.messages.account.move()
	s.slice = nil
	if s.failure == nil {
		s.failure = context.Cause(s.messages.ctx)
	}
	if s.failure != nil {
		return false
	}
	if s.Reader.RecordBatch() == nil || s.nextRow >= s.Reader.RecordBatch().NumRows() {
		s.nextRow = 0
		if !s.Reader.Next() {
			return false
		}
		for _, column := range s.Reader.RecordBatch().Columns() {
			clipBuffers(column.Data().(*array.Data))
		}
	}
	// A slice has new arrays, which are made from the clipped buffers.
	batch := s.Reader.RecordBatch()
	end := min(s.nextRow+sliceRows, batch.NumRows())
	s.slice, s.nextRow = batch.NewSlice(s.nextRow, end), end
	return true
}

// clipBuffers makes it a panic to read past a buffer's end. Otherwise arrow-go would read the next
// buffer's bytes as values.
func clipBuffers(data *array.Data) {
	buffers := data.Buffers()
	for i, buffer := range buffers {
		if buffer != nil {
			buffers[i] = memory.NewBufferBytes(slices.Clip(buffer.Bytes()))
		}
	}
	for _, child := range data.Children() {
		clipBuffers(child.(*array.Data))
	}
	if dictionary, _ := data.Dictionary().(*array.Data); dictionary != nil {
		clipBuffers(dictionary)
	}
}

// Err is io.EOF for a stream that ends before its schema.
func (s *Stream) Err() error {
	switch cause := s.messages.failure; {
	case s.failure != nil:
		return s.failure
	case s.Reader.Err() == nil:
		return nil
	case cause != nil && (!errors.Is(cause, io.EOF) || s.messages.receivedBytes == 0):
		return cause
	default:
		return malformed(s.Reader.Err())
	}
}

// RecordBatch is the current slice.
func (s *Stream) RecordBatch() arrow.RecordBatch { return s.slice }

// Record is RecordBatch.
func (s *Stream) Record() arrow.RecordBatch { return s.slice }

// Chunk is the current slice.
func (s *Stream) Chunk() flight.StreamChunk {
	return flight.StreamChunk{Data: s.slice, Desc: s.descriptor}
}

// LatestFlightDescriptor is the first message's.
func (s *Stream) LatestFlightDescriptor() *flight.FlightDescriptor { return s.descriptor }

// LatestAppMetadata is nil: Flight SQL gives a client's app_metadata no meaning.
func (*Stream) LatestAppMetadata() []byte { return nil }

// boundedAllocator stops what headers do not show, such as joining dictionaries that claim billions
// of values with no bytes. ipc.Reader turns the panic into an error.
type boundedAllocator struct {
	memory.Allocator
	largest int
}

func (a boundedAllocator) Allocate(size int) []byte { return a.Allocator.Allocate(a.check(size)) }

func (a boundedAllocator) Reallocate(size int, old []byte) []byte {
	return a.Allocator.Reallocate(a.check(size), old)
}

func (a boundedAllocator) check(size int) int {
	if size > a.largest {
		panic(fmt.Errorf("a buffer of %d bytes is over the limit of %d MiB", size, a.largest>>20))
	}
	return size
}
