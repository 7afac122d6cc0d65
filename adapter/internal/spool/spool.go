// Package spool queues a result's messages between the backend and the client: a few in memory,
// and on request more in temporary files. It never waits; package statement decides when to.
package spool

import (
	"fmt"
	"log"
	"os"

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

// Limits are in bytes.
type Limits struct {
	// Disk is how much the session's files may hold together.
	Disk int64
	// LogFrom is the size from which a file is logged as it is removed.
	LogFrom int64
}

// Spool is a queue of messages. Its caller does the locking.
type Spool struct {
	usage  *Usage
	limits Limits
	owner  fmt.Stringer
	// The messages in memory are always older than those in files.
	memory      []Message
	memoryBytes int64
	files       []*file
}

// New returns an empty spool that charges usage. The log names its owner.
func New(usage *Usage, limits Limits, owner fmt.Stringer) *Spool {
	return &Spool{usage: usage, limits: limits, owner: owner}
}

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

// Write queues a message on disk, unless that would pass a limit. If it reports true, it has freed the
// message. After an error the spool can only be cleared.
func (s *Spool) Write(message Message) (bool, error) {
	size := storedSize(message)
	if !s.usage.reserve(size, s.limits.Disk) {
		return false, nil
	}
	if err := s.appendToFile(message); err != nil {
		s.usage.free(size)
		return false, err
	}
	message.Body.Free()
	return true, nil
}

func (s *Spool) appendToFile(message Message) error {
	// Space comes back only when a whole file has been read, so the limit is spread over several.
	fileBytes := min(s.limits.Disk, s.usage.Disk.limit.Load()) / 16
	if len(s.files) == 0 || s.files[len(s.files)-1].written >= fileBytes {
		next, err := createFile()
		if err != nil {
			return err
		}
		s.files = append(s.files, next)
	}
	return s.files[len(s.files)-1].append(message)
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
	oldest := s.files[0]
	_, _ = oldest.Close(), os.Remove(oldest.Name())
	s.usage.free(oldest.written)
	if oldest.written >= s.limits.LogFrom {
		log.Printf("temporary file: path %q, size %d, of %s", oldest.Name(), oldest.written, s.owner)
	}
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
