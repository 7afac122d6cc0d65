// Package spool queues a result's messages between the backend and the client: a few in memory,
// and on request more in temporary files. It never waits; package statement decides when to.
package spool

import (
	"sync/atomic"

	"google.golang.org/grpc/mem"
)

const (
	// sessionMemory is what the results of one session may keep in memory between them.
	sessionMemory = 4 << 20
	// readerMemory is what a result that is being read may keep, whatever the others hold.
	readerMemory = 2 << 20
	// messageOverhead is charged for each message, so that tiny ones cannot add up to much more.
	messageOverhead = 512
)

// Message is one record batch. Whoever holds it must free Body.
type Message struct {
	Header []byte
	Body   mem.Buffer
}

func (m Message) cost() int64 { return int64(messageOverhead + len(m.Header) + m.Body.Len()) }

// Usage counts what all the spools of one session hold.
type Usage struct{ memory, disk atomic.Int64 }

// Spool is a queue of messages. Its caller does the locking.
type Spool struct {
	usage *Usage
	// The messages in memory are always older than those in files.
	memory      []Message
	memoryBytes int64
	files       []*file
}

// New returns an empty spool that charges usage.
func New(usage *Usage) *Spool { return &Spool{usage: usage} }

// Empty reports whether there is nothing to take.
func (s *Spool) Empty() bool { return len(s.memory) == 0 && len(s.files) == 0 }

// Keep queues a message in memory, if there is room. A spool that is being read always has room
// for one, however large.
func (s *Spool) Keep(message Message, beingRead bool) bool {
	cost := message.cost()
	fits := s.usage.memory.Load()+cost <= sessionMemory ||
		beingRead && (len(s.memory) == 0 || s.memoryBytes+cost <= readerMemory)
	if !fits || len(s.files) > 0 {
		return false
	}
	s.memory = append(s.memory, message)
	s.chargeMemory(cost)
	return true
}

func (s *Spool) chargeMemory(bytes int64) {
	s.memoryBytes += bytes
	s.usage.memory.Add(bytes)
}

// Write queues a message on disk, unless that would take the session's files past limit bytes. If
// it reports true, it has freed the message. After an error the spool can only be cleared.
func (s *Spool) Write(message Message, limit int64) (bool, error) {
	size := storedSize(message)
	if s.usage.disk.Load()+size > limit {
		return false, nil
	}
	// Space comes back only when a whole file has been read, so the limit is spread over several.
	if len(s.files) == 0 || s.files[len(s.files)-1].written >= limit/16 {
		next, err := createFile()
		if err != nil {
			return false, err
		}
		s.files = append(s.files, next)
	}
	if err := s.files[len(s.files)-1].append(message); err != nil {
		return false, err
	}
	s.usage.disk.Add(size)
	message.Body.Free()
	return true, nil
}

// Take removes the oldest message from a spool that is not empty.
func (s *Spool) Take() (Message, error) {
	if len(s.memory) > 0 {
		message := s.memory[0]
		s.memory[0], s.memory = Message{}, s.memory[1:]
		s.chargeMemory(-message.cost())
		return message, nil
	}
	oldest := s.files[0]
	message, err := oldest.next()
	if oldest.read == oldest.written {
		s.closeOldestFile()
	}
	return message, err
}

func (s *Spool) closeOldestFile() {
	s.usage.disk.Add(-s.files[0].written)
	_ = s.files[0].Close()
	s.files = s.files[1:]
}

// Clear drops every message.
func (s *Spool) Clear() {
	for _, message := range s.memory {
		message.Body.Free()
	}
	s.memory = nil
	s.chargeMemory(-s.memoryBytes)
	for len(s.files) > 0 {
		s.closeOldestFile()
	}
}
