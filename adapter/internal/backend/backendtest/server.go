// Package backendtest is a scripted PostgreSQL with the module loaded, for tests that need no server.
// It uses no network and no real time, so it works under testing/synctest.
package backendtest

import (
	"context"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"google.golang.org/grpc/test/bufconn"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/postmaster"
)

// socketBytes is what a backend can send before it blocks.
const socketBytes = 64 << 10

// Program is what some SQL does. Its result has no columns, so a batch's row count is its only value.
type Program struct {
	// Pure is what the module would say of the statement.
	Pure bool
	Run  func(*Execution) error
}

// Server has one table, which is a list of numbers.
type Server struct {
	// These are the adapter's settings, in kilobytes and seconds. They apply to later logins.
	SpoolLimit, SessionTimeout int

	listener *bufconn.Listener

	mu       sync.Mutex
	programs map[string]Program
	backends map[uint32]*process
	lastPID  uint32
	table    []int
}

// NewServer returns a server that accepts every login, until it is closed.
func NewServer() *Server {
	s := &Server{
		SpoolLimit: -1, listener: bufconn.Listen(socketBytes),
		programs: map[string]Program{}, backends: map[uint32]*process{},
	}
	go func() {
		for socket, err := s.listener.Accept(); err == nil; socket, err = s.listener.Accept() {
			go s.serve(socket)
		}
	}()
	return s
}

// Close refuses further connections.
func (s *Server) Close() { _ = s.listener.Close() }

// Target is what the gateway logs in to.
func (s *Server) Target() backend.Target { return backend.Target{Postmaster: s} }

// Dial is part of backend.Postmaster.
func (s *Server) Dial(ctx context.Context) (net.Conn, error) { return s.listener.DialContext(ctx) }

// Backend is part of backend.Postmaster.
func (s *Server) Backend(pid int) (postmaster.Process, error) {
	if found := s.find(uint32(pid)); found != nil {
		return found, nil
	}
	return nil, os.ErrProcessDone
}

// Define says what some SQL does, and returns the SQL. BEGIN, COMMIT and ROLLBACK need no definition.
func (s *Server) Define(sql string, program Program) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.programs[sql] = program
	return sql
}

func (s *Server) program(sql string) (Program, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	program, defined := s.programs[sql]
	return program, defined
}

// Table returns the committed rows.
func (s *Server) Table() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.table)
}

func (s *Server) commit(rows []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table = append(s.table, rows...)
}

// Backends counts the processes that are logged in.
func (s *Server) Backends() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.backends)
}

func (s *Server) find(pid uint32) *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backends[pid]
}

func (s *Server) serve(socket net.Conn) {
	defer func() { _ = socket.Close() }()
	wire := pgproto3.NewBackend(socket, socket)
	first, err := wire.ReceiveStartupMessage()
	if err != nil {
		return
	}
	if request, isCancel := first.(*pgproto3.CancelRequest); isCancel {
		s.find(request.ProcessID).cancel()
		return
	}
	started := &process{server: s, wire: wire, status: 'I', statements: map[string]string{}}
	s.mu.Lock()
	s.lastPID++
	pid := s.lastPID
	s.backends[pid] = started
	s.mu.Unlock()

	started.serve(pid)

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.backends, pid)
}
