package session_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/mem"

	"flightbench/adapter/internal/auth"
	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/backend/backendtest"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
	"flightbench/adapter/internal/statement"
)

const (
	stallTimeout = time.Minute
	// batchBytes fills a session's memory in a few batches.
	batchBytes = 1 << 20
)

// scene is one client of a gateway whose PostgreSQL is scripted, and whose clock is the test's.
type scene struct {
	*testing.T
	*session.Session
	server  *backendtest.Server
	manager *auth.Manager
	peer    *auth.Peer
	token   string
}

// scripted runs a test in a bubble. spoolLimit is in megabytes.
func scripted(t *testing.T, spoolLimit int, test func(*scene)) {
	t.Chdir(t.TempDir()) // results spill to the working directory
	synctest.Test(t, func(t *testing.T) {
		s := &scene{T: t, server: backendtest.NewServer(), manager: auth.NewManager()}
		s.server.SpoolLimit = spoolLimit << 10
		s.manager.Configure(auth.Config{
			Target: s.server.Target(), MaxSessions: 4, StallTimeout: stallTimeout, TotalSpoolLimit: 1 << 40,
		})
		defer s.server.Close()
		defer s.manager.Shutdown(session.ErrClosed)
		s.logIn()
		test(s)
	})
}

func (s *scene) logIn() {
	var err error
	s.peer = s.manager.NewPeer(backend.Origin{})
	login := backend.Login{Credentials: backend.Credentials{User: "user"}}
	s.Session, s.token, err = s.manager.Handshake(s.Context(), s.peer, login)
	require.NoError(s, err)
}

func (s *scene) disconnect() {
	s.peer.Close()
	synctest.Wait()
}

func (s *scene) reconnect() error {
	s.peer = s.manager.NewPeer(backend.Origin{})
	_, err := s.manager.ByToken(s.peer, s.token)
	return err
}

func (s *scene) define(sql string, pure bool, run func(*backendtest.Execution) error) session.Query {
	return session.Query{Request: backend.Request{SQL: s.server.Define(sql, backendtest.Program{Pure: pure, Run: run})}}
}

func (s *scene) try(query session.Query) (session.Answer, error) {
	return s.Execute(s.Context(), session.Scope{}, query)
}

func (s *scene) execute(query session.Query) session.ID {
	s.Helper()
	answer, err := s.try(query)
	require.NoError(s, err)
	return answer.Tickets[0]
}

func (s *scene) begin() session.ID {
	s.Helper()
	id, err := s.Begin(s.Context())
	require.NoError(s, err)
	return id
}

func (s *scene) requireState(want sqlstate.Code, err error) {
	s.Helper()
	require.Equal(s, want, sqlstate.Of(err), err)
}

// background starts a call, and returns once it has ended or is blocked.
func background(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return done
}

// fetch is a DoGet whose client reads only when it is told to.
type fetch struct {
	ctx    context.Context
	hangUp context.CancelFunc
	values chan int
	ended  <-chan error
}

func (s *scene) fetch(id session.ID) *fetch {
	f := &fetch{values: make(chan int)}
	f.ctx, f.hangUp = context.WithCancel(s.Context())
	f.ended = background(func() error {
		defer close(f.values)
		return s.Fetch(f.ctx, id, f)
	})
	return f
}

func (f *fetch) Schema(*frame.Description) error { return nil }

func (f *fetch) Batch(batch frame.Batch, body mem.Buffer) error {
	defer body.Free()
	select {
	case f.values <- int(batch.Rows):
		return nil
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

func (f *fetch) rest() (values []int, err error) {
	for value := range f.values {
		values = append(values, value)
	}
	return values, <-f.ended
}

// progress is how far a statement has got.
type progress struct {
	batches chan int
	ended   chan struct{}
}

func (p progress) hasEnded() bool {
	synctest.Wait()
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// stream is a statement that sends some batches, and then calls finish.
func (s *scene) stream(pure bool, batches int, finish func(*backendtest.Execution) error) (session.Query, progress) {
	p := progress{make(chan int, batches), make(chan struct{})}
	return s.define("stream", pure, func(x *backendtest.Execution) error {
		defer close(p.ended)
		for i := range batches {
			if err := x.Batch(i, batchBytes); err != nil {
				return err
			}
			p.batches <- i
		}
		return finish(x)
	}), p
}

func succeed(*backendtest.Execution) error { return nil }

func insertOne(x *backendtest.Execution) error {
	x.Insert(1)
	return nil
}

func (s *scene) trivial() session.Query {
	return s.define("trivial", true, func(x *backendtest.Execution) error { return x.LastBatch(1) })
}

func withAnswerAt(query session.Query, at statement.AnswerAt) session.Query {
	query.AnswerAt = at
	return query
}
