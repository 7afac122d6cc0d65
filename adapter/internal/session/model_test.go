package session_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"flightbench/adapter/internal/backend/backendtest"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
	"flightbench/adapter/internal/statement"
)

// model is a session beside the simplest account of it: a statement happens whole, when it is issued.
type model struct {
	*scene
	random                 *rand.Rand
	transaction            session.ID
	staleIDs               []session.ID
	committed, uncommitted []int
	// failed is set if the transaction can only be rolled back.
	failed  bool
	next    int
	results []*modelResult
}

type modelResult struct {
	ticket    session.ID
	issued    time.Time
	want, got []int
	fetch     *fetch
	// mayFail is the SQLSTATE that the rules allow in place of the rows.
	mayFail sqlstate.Code
	running progress
}

// query makes a read, a write, or a statement that writes only after its last full batch.
func (m *model) query() (session.Query, *modelResult) {
	m.next++
	value, kind, bytes := m.next, m.random.IntN(3), []int{8, batchBytes}[m.random.IntN(2)]
	result := &modelResult{want: slices.Concat(m.committed, m.uncommitted), running: progress{ended: make(chan struct{})}}
	query := m.define(fmt.Sprint("statement ", value), kind == 0, func(x *backendtest.Execution) error {
		defer close(result.running.ended)
		visible := x.Visible()
		if kind == 1 {
			x.Insert(value)
		}
		for _, row := range visible {
			if err := x.Batch(row, bytes); err != nil {
				return err
			}
		}
		if kind == 2 {
			x.Insert(value)
		}
		return nil
	})
	switch {
	case kind == 0 || m.failed:
	case m.transaction == "":
		m.committed = append(m.committed, value)
	default:
		m.uncommitted = append(m.uncommitted, value)
	}
	return query, result
}

// overlap sends a few statements without waiting for their answers.
func (m *model) overlap() {
	var calls []<-chan error
	for range 1 + m.random.IntN(3) {
		query, result := m.query()
		calls = append(calls, background(func() error {
			answer, err := m.Execute(m.Context(), session.Scope{Transaction: m.transaction}, query)
			if err == nil {
				result.ticket, result.issued = answer.Tickets[0], time.Now()
			}
			return err
		}))
		if !m.failed {
			m.results = append(m.results, result)
		}
	}
	for _, call := range calls {
		m.requireOutcome(<-call)
	}
}

func (m *model) requireOutcome(err error) {
	if m.failed {
		m.requireState(sqlstate.InFailedSQLTransaction, err)
	} else {
		require.NoError(m, err)
	}
}

// withResult acts on an open result, which stays open if act says so.
func (m *model) withResult(act func(*modelResult) (open bool)) func() {
	return func() {
		if len(m.results) == 0 {
			return
		}
		if index := m.random.IntN(len(m.results)); !act(m.results[index]) {
			m.results = slices.Delete(m.results, index, index+1)
		}
	}
}

func (m *model) read(result *modelResult, batches int) (open bool) {
	if result.fetch == nil {
		if time.Since(result.issued) > statement.TicketLifetime {
			result.mayFail = sqlstate.UndefinedObject
		}
		result.fetch = m.fetch(result.ticket)
	}
	for range batches {
		value, more := <-result.fetch.values
		if more {
			result.got = append(result.got, value)
			continue
		}
		if err := <-result.fetch.ended; err != nil {
			require.NotEmpty(m, result.mayFail, err)
			m.requireState(result.mayFail, err)
		} else {
			require.Equal(m, fmt.Sprint(result.want), fmt.Sprint(result.got))
		}
		return false
	}
	return true
}

func (m *model) hangUp(result *modelResult) bool {
	m.read(result, 0)
	result.fetch.hangUp()
	synctest.Wait()
	return false
}

func (m *model) stillRunning() *modelResult {
	for _, result := range m.results {
		if !result.running.hasEnded() {
			return result
		}
	}
	return nil
}

func (m *model) end(commit bool) {
	switch {
	case m.transaction == "":
		m.transaction = m.begin()
		return
	case commit:
		m.requireOutcome(m.Commit(m.Context(), m.transaction))
		m.committed = append(m.committed, m.uncommitted...)
	default:
		if result := m.stillRunning(); result != nil {
			result.mayFail = sqlstate.TransactionRollback
		}
		require.NoError(m, m.Rollback(m.Context(), m.transaction))
	}
	m.staleIDs = append(m.staleIDs, m.transaction)
	m.transaction, m.uncommitted, m.failed = "", nil, false
}

func (m *model) rollBackStale() {
	for _, id := range m.staleIDs {
		m.requireState(sqlstate.UndefinedObject, m.Rollback(m.Context(), id))
	}
}

func (m *model) disconnectAndReturn() {
	// The calls of a connection end with it. What they were reading stops or finishes by itself.
	for _, result := range m.results {
		m.hangUp(result)
	}
	m.results = nil
	m.disconnect()
	time.Sleep(time.Second)
	require.Zero(m, m.server.Backends())
	require.NoError(m, m.reconnect())
	m.failed = m.failed || len(m.uncommitted) > 0
	m.uncommitted = nil
}

func TestRandomSequencesMatchTheModel(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			scripted(t, 1000, func(s *scene) {
				m := &model{scene: s, random: rand.New(rand.NewPCG(seed, 0))}
				readSome := m.withResult(func(r *modelResult) bool { return m.read(r, m.random.IntN(4)) })
				actions := []func(){
					m.overlap, m.overlap, readSome, readSome, m.withResult(m.hangUp), m.rollBackStale,
					func() { m.end(true) }, func() { m.end(false) }, m.disconnectAndReturn,
					func() { time.Sleep(time.Duration(m.random.IntN(3)) * 7 * time.Minute) },
				}
				for range 16 {
					actions[m.random.IntN(len(actions))]()
				}
				for _, result := range m.results {
					m.read(result, m.next+1)
				}
				require.NoError(m, m.Close(m.Context()))
				require.Equal(m, m.committed, m.server.Table())
			})
		})
	}
}
