package session_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"flightbench/adapter/internal/auth"
	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/backend/backendtest"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
	"flightbench/adapter/internal/statement"
)

func (s *scene) sleeper() session.Query {
	return s.define("sleeper", true, func(x *backendtest.Execution) error { return x.Sleep(time.Hour) })
}

func workFor(duration time.Duration) session.Work {
	return func(ctx context.Context, _ *backend.Conn) error {
		time.Sleep(duration)
		return context.Cause(ctx)
	}
}

func TestCallsRunInTheOrderOfTheirArrival(t *testing.T) {
	scripted(t, 100, func(s *scene) {
		calls := []<-chan error{background(func() error { _, err := s.try(s.sleeper()); return err })}
		var want []int
		for i := range 20 {
			insert := s.define(fmt.Sprint("insert ", i), false, func(x *backendtest.Execution) error {
				x.Insert(i)
				return nil
			})
			calls, want = append(calls, background(func() error { _, err := s.try(insert); return err })), append(want, i)
		}
		for _, call := range calls {
			require.NoError(s, <-call)
		}
		require.Equal(s, want, s.server.Table())
	})
}

func TestTimeAloneBringsNoAnswer(t *testing.T) {
	scripted(t, 100, func(s *scene) {
		start := time.Now()
		_, err := s.try(s.define("late failure", false, func(x *backendtest.Execution) error {
			_ = x.Sleep(time.Hour)
			return sqlstate.Errorf(sqlstate.DataException, "bad row")
		}))
		s.requireState(sqlstate.DataException, err)
		require.Equal(s, time.Hour, time.Since(start))
	})
}

func TestCancellingGetFlightInfoAtAnyMomentStopsTheStatement(t *testing.T) {
	scripted(t, 100, func(s *scene) {
		for range 200 {
			start := time.Now()
			ctx, cancel := context.WithCancel(s.Context())
			go cancel()
			_, err := s.Execute(ctx, session.Scope{}, s.sleeper())
			require.ErrorIs(s, err, context.Canceled)
			s.execute(s.trivial())
			require.Less(s, time.Since(start), time.Second)
		}
	})
}

func TestAResultSpillsOnlyWhenItsReaderStalls(t *testing.T) {
	scripted(t, 100, func(s *scene) {
		query, progress := s.stream(true, 20, succeed)
		ticket := s.execute(query)
		time.Sleep(stallTimeout - time.Second)
		require.False(s, progress.hasEnded())
		time.Sleep(time.Second)
		require.True(s, progress.hasEnded())
		values, err := s.fetch(ticket).rest()
		require.NoError(s, err)
		require.Len(s, values, 20)
	})
}

func TestAtTheSpoolLimitAReadWaitsUnlessACallDoes(t *testing.T) {
	scripted(t, 4, func(s *scene) {
		query, progress := s.stream(true, 20, succeed)
		reading := s.fetch(s.execute(query))
		time.Sleep(time.Hour)
		require.False(s, progress.hasEnded())
		values, err := reading.rest()
		require.NoError(s, err)
		require.Len(s, values, 20)

		transaction := s.begin()
		query, progress = s.stream(true, 100, succeed)
		reading = s.fetch(s.execute(query))
		require.NoError(s, s.Commit(s.Context(), transaction))
		require.Less(s, len(progress.batches), 20)
		_, err = reading.rest()
		s.requireState(sqlstate.ConfigurationLimitExceeded, err)
	})
}

func TestACallThatGivesUpNoLongerCostsAResult(t *testing.T) {
	scripted(t, 1, func(s *scene) {
		ticket := s.execute(s.define("pauses", true, func(x *backendtest.Execution) error {
			for i := range 20 {
				_, _ = x.Batch(i, batchBytes), x.Sleep(time.Second)
			}
			return nil
		}))
		ctx, cancel := context.WithTimeout(s.Context(), time.Millisecond)
		defer cancel()
		_, err := s.Execute(ctx, session.Scope{}, s.trivial())
		require.ErrorIs(s, err, context.DeadlineExceeded)
		time.Sleep(2 * stallTimeout)
		values, err := s.fetch(ticket).rest()
		require.NoError(s, err)
		require.Len(s, values, 20)
	})
}

type upload struct{ contended atomic.Bool }

func (u *upload) SetContended(contended bool) { u.contended.Store(contended) }
func (*upload) Abort(error)                   {}

// An upload of parameters borrows the backend, and goes on reading from its client afterwards.
func TestAnUploadIsContendedOnlyWhileItHasTheBackend(t *testing.T) {
	scripted(t, 1, func(s *scene) {
		binding := new(upload)
		borrowed := background(func() error {
			return s.Read(s.Context(), session.Scope{Upload: binding}, workFor(time.Second))
		})
		waiting := background(func() error { _, err := s.try(s.trivial()); return err })
		require.True(s, binding.contended.Load())
		require.NoError(s, <-borrowed)
		require.NoError(s, <-waiting)
		require.False(s, binding.contended.Load())
	})
}

func TestAStatementThatHasWrittenNeverWaitsForItsReader(t *testing.T) {
	scripted(t, 4, func(s *scene) {
		ticket := s.execute(s.define("writes early on", false, func(x *backendtest.Execution) error {
			for i := range 20 {
				_ = x.Batch(i, batchBytes)
				x.Insert(i)
			}
			return nil
		}))
		synctest.Wait()
		require.Len(s, s.server.Table(), 20)
		_, err := s.fetch(ticket).rest()
		require.ErrorContains(s, err, "takes effect")
	})
}

func TestAFailureAfterTheAnswerIsReportedOnceAndNotToABegin(t *testing.T) {
	scripted(t, 100, func(s *scene) {
		query, _ := s.stream(false, 1, func(x *backendtest.Execution) error {
			x.Insert(1)
			return sqlstate.Errorf(sqlstate.DataException, "bad row")
		})
		s.execute(query)
		require.NoError(s, s.Rollback(s.Context(), s.begin()))
		_, err := s.try(s.trivial())
		require.ErrorIs(s, err, session.ErrEarlierFailure)
		s.execute(s.trivial())
	})
}

func TestTheNextCallReportsEveryFailureThatWasNotHeard(t *testing.T) {
	scripted(t, 100, func(s *scene) {
		query, _ := s.stream(false, 1, func(x *backendtest.Execution) error {
			x.Lock()
			x.Insert(1)
			return sqlstate.Errorf(sqlstate.DataException, "bad row")
		})
		s.execute(query)
		s.disconnect()
		require.NoError(s, s.reconnect())
		_, err := s.try(s.trivial())
		s.requireState(sqlstate.DataException, err)
		// A client is told only of the first PgError in an error's tree.
		require.Regexp(s, "^bad row; .* has lost: advisory locks$", sqlstate.Message(err))
		s.execute(s.trivial())
	})
}

func TestATicketExpiresOnAnIdleSession(t *testing.T) {
	scripted(t, 1, func(s *scene) {
		query, progress := s.stream(true, 100, succeed)
		kept, expired := s.execute(s.trivial()), s.execute(query)
		time.Sleep(statement.TicketLifetime - time.Second)
		_, err := s.fetch(kept).rest()
		require.NoError(s, err)
		require.False(s, progress.hasEnded())

		time.Sleep(2 * time.Second)
		require.True(s, progress.hasEnded())
		_, err = s.fetch(expired).rest()
		s.requireState(sqlstate.UndefinedObject, err)
	})
}

func TestJavaIsAnsweredAtTheSnapshotAndCancelsByItsDoGet(t *testing.T) {
	scripted(t, 100, func(s *scene) {
		start, transaction := time.Now(), s.begin()
		reading := s.fetch(s.execute(withAnswerAt(s.sleeper(), statement.AtSnapshot)))
		reading.hangUp()
		s.requireState(sqlstate.InFailedSQLTransaction, s.Commit(s.Context(), transaction))
		require.Less(s, time.Since(start), time.Second)
	})
}

func TestAnAnswerAtTheEndNeedsTheWholeResultToFit(t *testing.T) {
	scripted(t, 10, func(s *scene) {
		query, progress := s.stream(true, 8, succeed)
		ticket := s.execute(withAnswerAt(query, statement.AtEnd))
		require.Len(s, progress.batches, 8)
		_, err := s.fetch(ticket).rest()
		require.NoError(s, err)

		query, _ = s.stream(true, 20, func(x *backendtest.Execution) error { return x.Sleep(time.Hour) })
		_, err = s.try(withAnswerAt(query, statement.AtEnd))
		s.requireState(sqlstate.ConfigurationLimitExceeded, err)
	})
}

func TestAnAnsweredStatementOutlivesItsClient(t *testing.T) {
	scripted(t, 1, func(s *scene) {
		query, _ := s.stream(false, 20, insertOne)
		s.execute(query)
		s.disconnect()
		require.Equal(s, []int{1}, s.server.Table())
		require.Zero(s, s.server.Backends())
	})
}

func TestASessionIsIdleOnlyBetweenCalls(t *testing.T) {
	scripted(t, 1, func(s *scene) {
		s.server.SessionTimeout = 60
		s.logIn()
		s.Enter()
		s.Leave()
		// The server enters only the caller's own session, and these calls may come from another.
		for _, call := range []func(){
			func() { s.execute(s.trivial()) },
			func() { s.execute(s.sleeper()) },
			func() { require.NoError(s, s.Read(s.Context(), session.Scope{}, workFor(time.Hour))) },
			func() { _, _ = s.Cancel(s.Context(), s.EmptyTicket()) },
			func() { _, _ = s.fetch(s.EmptyTicket()).rest() },
			func() { s.execute(s.trivial()) },
		} {
			call()
			time.Sleep(59 * time.Second)
		}
		time.Sleep(2 * time.Second)
		_, err := s.try(s.trivial())
		s.requireState(sqlstate.IdleSessionTimeout, err)
	})
}

func TestTokensAreKeptForADayAndInLimitedNumber(t *testing.T) {
	scripted(t, 1, func(s *scene) {
		s.disconnect()
		time.Sleep(auth.SuspendedLifetime - time.Second)
		require.NoError(s, s.reconnect())
		time.Sleep(2 * auth.SuspendedLifetime)
		s.execute(s.trivial())
		s.disconnect()
		time.Sleep(auth.SuspendedLifetime + time.Second)
		require.ErrorContains(s, s.reconnect(), "no connection for 24 hours")

		var tokens []string
		for range auth.MaxSuspended + 1 {
			s.logIn()
			s.disconnect()
			tokens = append(tokens, s.token)
		}
		s.token = tokens[0]
		require.ErrorContains(s, s.reconnect(), "gave way")
		s.token = tokens[1]
		require.NoError(s, s.reconnect())

		// The reason is forgotten in its turn, and the token is still refused.
		for range auth.MaxSuspended + 1 {
			s.logIn()
			s.disconnect()
		}
		s.token = tokens[0]
		err := s.reconnect()
		s.requireState(sqlstate.InvalidAuthorization, err)
		require.ErrorContains(s, err, "not valid, or its session has ended: log in again")
	})
}
