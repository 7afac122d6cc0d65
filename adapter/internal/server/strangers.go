package server

import (
	"net"
	"slices"
	"sync"
)

// maxStrangers is how many connections may be open without having logged in.
const maxStrangers = 256

// strangers are those connections, oldest first. The oldest gives way to a new one, so that idle
// strangers cannot keep a client out.
type strangers struct {
	mu    sync.Mutex
	conns []net.Conn
}

// admit counts a connection until leave is called, which may be done more than once.
func (s *strangers) admit(conn net.Conn) (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns) == maxStrangers {
		_ = s.conns[0].Close()
		s.conns = slices.Delete(s.conns, 0, 1)
	}
	s.conns = append(s.conns, conn)
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.conns = slices.DeleteFunc(s.conns, func(other net.Conn) bool { return other == conn })
	})
}
