// Package server is the gateway's gRPC side: it listens, authenticates each call, and answers
// Flight SQL with the caller's own PostgreSQL backend.
package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"flightbench/adapter/internal/auth"
	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/config"
	"flightbench/adapter/internal/postmaster"
	"flightbench/adapter/internal/sqlstate"
	"flightbench/adapter/internal/upload"
)

// Limits on each connection. docs/security.md lists them for operators.
const (
	largestRequest       = 256 << 20
	largestHeaders       = 64 << 10
	maxConcurrentStreams = 128
	// A stream's window is how far its client may send ahead. The largest fills 1 Gbit/s at 50 ms.
	smallestWindow, largestWindow = 256 << 10, 8 << 20
	// gRPC frees a connection's window as data arrives, so this one holds no memory.
	connectionWindow = 2 * largestWindow
)

const (
	// writeBufferSize holds a whole batch of the default size. gRPC pools these buffers.
	writeBufferSize = 1 << 20
	// streamWorkers are goroutines that serve call after call, which spares each growing a new stack.
	streamWorkers = 16
	// stopTimeout is how long running calls get to finish when PostgreSQL shuts down.
	stopTimeout = 2 * time.Second
)

var errStopping = sqlstate.Errorf(sqlstate.AdminShutdown, "the Flight SQL gateway is stopping")

// Server serves Flight SQL on one address.
type Server struct {
	listener  net.Listener
	grpc      *grpc.Server
	sessions  *auth.Manager
	useTLS    bool
	budget    upload.Budget
	stopping  chan struct{}
	strangers strangers
	// window is fixed when gRPC starts.
	window int32

	// These follow PostgreSQL's reloads.
	config       atomic.Pointer[config.Config]
	tls          atomic.Pointer[tls.Config]
	target       atomic.Pointer[backend.Target]
	uploadLimits atomic.Pointer[upload.Limits]
}

// Listen binds the configured address. With grpc+tls it fails rather than serve plaintext.
func Listen(settings config.Config) (*Server, error) {
	endpoint, err := config.ParseURI(settings.URI)
	if err != nil {
		return nil, err
	}
	server := &Server{sessions: auth.NewManager(), useTLS: endpoint.TLS, stopping: make(chan struct{})}
	if err := server.apply(settings); err != nil {
		return nil, err
	}
	if server.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", endpoint.Address); err != nil {
		return nil, fmt.Errorf("could not listen on %s: %w; free the port, or change arrow_flight_sql.uri", settings.URI, err)
	}
	server.grpc = grpc.NewServer(server.options(settings)...)
	handlers := newSQLService()
	server.grpc.RegisterService(
		server.authenticatedService(),
		puttingService{newFlightService(handlers), handlers, server},
	)
	server.grpc.RegisterService((&health{server: server}).service(), nil)

	if !endpoint.TLS && !server.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Printf(
			"warning: %s takes passwords and data in plaintext from other hosts; use grpc+tls:// in arrow_flight_sql.uri",
			settings.URI,
		)
	}
	log.Printf("listening on %s", settings.URI)
	return server, nil
}

func (s *Server) options(settings config.Config) []grpc.ServerOption {
	// A host that has vanished is found within stall_timeout, though it has no call open.
	halfStall := settings.StallTimeout.Duration() / 2
	return []grpc.ServerOption{
		grpc.Creds(transport{s}),
		grpc.ConnectionTimeout(settings.AuthenticationTimeout.Duration()),
		grpc.InTapHandle(makeAbortable),
		grpc.StreamInterceptor(offerTwoSteps),
		grpc.ForceServerCodecV2(newCodec()),
		grpc.MaxRecvMsgSize(largestRequest),
		grpc.MaxHeaderListSize(largestHeaders),
		grpc.MaxConcurrentStreams(maxConcurrentStreams),
		grpc.StaticStreamWindowSize(s.window),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.WriteBufferSize(writeBufferSize),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: halfStall, Timeout: halfStall}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
}

func (s *Server) apply(settings config.Config) error {
	listener, err := postmaster.Find(settings.PostmasterPID, settings.Postgres())
	if err != nil {
		return err
	}
	if err := s.limitMemory(settings); err != nil {
		return err
	}
	target := backend.Target{Postmaster: listener, Secret: settings.Secret}
	s.target.Store(&target)
	s.sessions.Configure(auth.Config{
		Target: target, MaxSessions: settings.MaxSessions, StallTimeout: settings.StallTimeout.Duration(),
		TotalSpoolLimit: settings.TotalSpoolLimit(),
	})
	s.config.Store(&settings)
	if s.useTLS {
		loaded, err := settings.LoadTLS()
		if err != nil {
			return err
		}
		s.tls.Store(loaded)
	}
	return nil
}

// limitMemory gives three quarters of the gateway's memory to the messages that are being worked on,
// and shares the rest among the sessions' windows.
func (s *Server) limitMemory(settings config.Config) error {
	memory, err := settings.Memory()
	if err != nil {
		return fmt.Errorf("could not tell how much memory there is: %w; set arrow_flight_sql.memory_limit", err)
	}
	debug.SetMemoryLimit(memory)
	budget := memory / 4 * 3
	s.budget.SetCapacity(budget)
	if s.window == 0 {
		s.window = int32(min(max((memory-budget)/int64(max(settings.MaxSessions, 1)), smallestWindow), largestWindow))
	}
	s.uploadLimits.Store(
		&upload.Limits{LargestMessage: min(largestRequest, budget), StallTimeout: settings.StallTimeout.Duration()},
	)
	return nil
}

// Reload applies new settings. Like PostgreSQL, it keeps the old certificate if the new one is bad.
func (s *Server) Reload(settings config.Config) {
	if err := s.apply(settings); err != nil {
		log.Printf("warning: the gateway's configuration was not fully reloaded: %v", err)
	}
}

// Sessions are all that the server has.
func (s *Server) Sessions() *auth.Manager { return s.sessions }

// Serve returns after Stop, or if the listener fails.
func (s *Server) Serve() error { return s.grpc.Serve(s.listener) }

// Stop refuses new calls, gives running ones a moment, and ends every session. It returns once the
// statements that were acknowledged have run to their ends.
func (s *Server) Stop() {
	close(s.stopping)
	drained := make(chan struct{})
	go func() {
		s.grpc.GracefulStop()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(stopTimeout):
	}
	s.sessions.Shutdown(errStopping)
}
