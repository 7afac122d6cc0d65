package upload

import (
	"context"
	"slices"
	"weak"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/adapter/internal/sqlstate"
)

const (
	// copies is how often a message is in memory at once: as gRPC's frames and their sum, and later
	// as Arrow and, if a single value fills it, as PostgreSQL's form of that value.
	copies = 2
	// arrow-go copies a whole dictionary for each delta. A stream may cause this much copying, and
	// this many times its own size on top, which keeps its time in step with its size.
	freeDeltaCopying, deltaCopyingPerByte = 2 << 30, 64
)

var errTooManyDeltas = sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
	"the stream has too many deltas to a large dictionary, each of which costs as much as the whole: "+
		"send larger batches, a dictionary of its own with each batch, or plain values")

// messages is an ipc.MessageReader that holds only the current message, and accounts for it.
type messages struct {
	ctx     context.Context
	source  Source
	limits  Limits
	account account

	// first is the message that had the descriptor, until it is handed on.
	first *flight.FlightData
	// spare is the last record batch's body, unless the collector has wanted it back. Filling used
	// memory is much cheaper than touching new.
	spare weak.Pointer[[]byte]

	dictionaries                 map[int64]int64
	dictionaryBytes              int64
	receivedBytes, recopiedBytes int64

	// failure is what Message last returned, before arrow-go wrapped it.
	failure error
}

func (*messages) Retain()  {}
func (*messages) Release() {}

// receive takes it that the previous message is done with.
func (m *messages) receive() (*flight.FlightData, error) {
	m.account.lowerTo(copies * m.dictionaryBytes)
	length, err := m.source.NextLength()
	if err != nil {
		return nil, err
	}
	if length > m.limits.LargestMessage {
		return nil, m.tooLarge("a message has", length)
	}
	if err := m.reserve(length); err != nil {
		return nil, err
	}
	data := new(flight.FlightData)
	// A body much larger than its message would be more than was reserved.
	if spare := m.spare.Value(); spare != nil && int64(cap(*spare)) <= length+length/4 {
		data.DataBody = *spare
	}
	m.spare = weak.Pointer[[]byte]{}
	return data, m.source.Receive(length, data)
}

func (m *messages) reserve(bytes int64) error {
	return m.account.raiseTo(m.ctx, copies*(m.dictionaryBytes+bytes), m.limits.StallTimeout)
}

func (m *messages) tooLarge(what string, bytes int64) error {
	return sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
		"%s %d MiB, and the limit is %d MiB: send smaller batches",
		what, (bytes+1<<20-1)>>20, m.limits.LargestMessage>>20)
}

// Message skips those that hold only app_metadata or a descriptor.
func (m *messages) Message() (_ *ipc.Message, err error) {
	defer func() { m.failure = err }()
	data := m.first
	m.first = nil
	for len(data.GetDataHeader()) == 0 && len(data.GetDataBody()) == 0 {
		if data, err = m.receive(); err != nil {
			return nil, err
		}
	}
	if err := m.admit(data); err != nil {
		return nil, err
	}
	// Beyond its length, a body that is used again still holds the previous batch.
	header, body := slices.Clip(data.DataHeader), slices.Clip(data.DataBody)
	return ipc.NewMessage(memory.NewBufferBytes(header), memory.NewBufferBytes(body)), nil
}

// admit checks what reading a message will cost, before any of it is decompressed.
func (m *messages) admit(data *flight.FlightData) error {
	header, err := readHeader(data.DataHeader, data.DataBody)
	if err != nil {
		return err
	}
	if header.decompressed > m.limits.LargestMessage {
		return m.tooLarge("a message decompresses to", header.decompressed)
	}
	size := int64(len(data.DataHeader)+len(data.DataBody)) + header.decompressed
	m.receivedBytes += size
	if !header.isDictionary {
		m.spare = weak.Make(new(data.DataBody))
		return m.reserve(size)
	}

	before, after := m.dictionaries[header.dictionaryID], size
	if header.isDelta {
		after += before
		m.recopiedBytes += before
	}
	total := m.dictionaryBytes - before + after
	switch {
	case total > m.limits.LargestMessage:
		return m.tooLarge("the stream's dictionaries have", total)
	case m.recopiedBytes > freeDeltaCopying+deltaCopyingPerByte*m.receivedBytes:
		return errTooManyDeltas
	}
	err = m.reserve(size)
	m.dictionaries[header.dictionaryID], m.dictionaryBytes = after, total
	return err
}
