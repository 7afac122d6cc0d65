// Package slots is the gateway's side of the memory that one backend shares with it, to pass large
// results and ingests without copying them through the socket. The module's outbox.c and inbox.c
// are the other side.
package slots

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"google.golang.org/grpc/mem"
)

// Count is how many slots there are for each direction.
const Count = 4

const (
	slotBytes    = 2 << 20
	inboundBytes = 512 << 10
	headerBytes  = 4096
	inboundStart = headerBytes + Count*slotBytes
	sharedBytes  = inboundStart + Count*inboundBytes
	cookieBytes  = 16

	offerBytes  = 8 + cookieBytes
	noticeBytes = 12
)

var errMalformed = errors.New("malformed slot message from the arrow_flight_sql module")

// header is the start of shared.h's Shared.
type header struct {
	cookie                  [cookieBytes]byte
	attached, busy, waiting atomic.Uint32
	inboundLengths          [Count]atomic.Uint32
}

// Slots stays mapped until it is closed and gRPC has let go of every batch in it.
type Slots struct {
	memory []byte
	header *header
	// users counts the connection and each borrowed slot.
	users atomic.Int32
}

// Attach accepts a backend's offer. If it fails, the backend goes on using the socket.
func Attach(pid uint32, offer []byte) (*Slots, error) {
	if len(offer) != offerBytes {
		return nil, errMalformed
	}
	memory, err := mapDescriptor(pid, binary.LittleEndian.Uint32(offer[4:]))
	if err != nil {
		return nil, err
	}
	// The backend may have exited, and its process ID gone to another.
	if !bytes.Equal(memory[:cookieBytes], offer[8:]) {
		unmap(memory)
		return nil, errors.New("the memory is not the backend's")
	}
	return adopt(memory), nil
}

func adopt(memory []byte) *Slots {
	slots := &Slots{memory: memory, header: (*header)(unsafe.Pointer(&memory[0]))}
	slots.users.Store(1)
	slots.header.attached.Store(1)
	return slots
}

// Borrow returns the message in the slot that a notice names. Freeing it gives the slot back.
func (s *Slots) Borrow(notice []byte) (mem.Buffer, error) {
	if s == nil || len(notice) != noticeBytes {
		return nil, errMalformed
	}
	index, length := binary.LittleEndian.Uint32(notice[4:]), binary.LittleEndian.Uint32(notice[8:])
	if index >= Count || length > slotBytes {
		return nil, errMalformed
	}
	s.users.Add(1)
	start := headerBytes + index*slotBytes
	message, borrowed := new(s.memory[start:start+length:start+slotBytes]), &lease{slot: slot{s, index}}
	borrowed.ifDropped = runtime.AddCleanup(message, slot.free, borrowed.slot)
	return mem.NewBuffer(message, borrowed), nil
}

// Inbound returns the room of the nth slot that the backend has granted for a COPY. They form a ring.
func (s *Slots) Inbound(n int) []byte {
	start := inboundStart + n%Count*inboundBytes
	return s.memory[start : start : start+inboundBytes]
}

// SetInboundLength says how much of that slot has been filled.
func (s *Slots) SetInboundLength(n, length int) {
	s.header.inboundLengths[n%Count].Store(uint32(length))
}

// collecting is set while a garbage collection is scheduled.
var collecting atomic.Bool

// Reclaim is called after a stream has broken. gRPC drops the last frames of such a stream without
// freeing them, and only the garbage collector can tell that it no longer reads their slots.
func Reclaim() {
	if !collecting.Swap(true) {
		time.AfterFunc(100*time.Millisecond, func() {
			collecting.Store(false)
			runtime.GC()
		})
	}
}

// Close ends the connection's use. No Borrow may follow.
func (s *Slots) Close() {
	if s != nil && s.users.Add(-1) == 0 {
		unmap(s.memory)
	}
}

type slot struct {
	slots *Slots
	index uint32
}

func (s slot) free() {
	header := s.slots.header
	header.busy.And(^(1 << s.index))
	if header.waiting.Swap(0) != 0 {
		wake(&header.busy)
	}
	s.slots.Close()
}

// lease is the mem.BufferPool that one borrowed slot returns to.
type lease struct {
	slot
	ifDropped runtime.Cleanup
}

func (*lease) Get(length int) *[]byte { return new(make([]byte, length)) }

func (l *lease) Put(message *[]byte) {
	l.ifDropped.Stop()
	runtime.KeepAlive(message)
	l.free()
}
