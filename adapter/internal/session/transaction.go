package session

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/sqlstate"
)

// MaxSavepoints is how many one transaction may have open through the savepoint calls.
const MaxSavepoints = 1024

var (
	errRolledBack = sqlstate.Errorf(sqlstate.TransactionRollback,
		"the statement was cancelled, because its transaction was rolled back")
	errEndFailed = sqlstate.Errorf(sqlstate.NoActiveSQLTransaction,
		"the statement was prepared in a transaction, and the last one failed to end as asked: "+
			"begin another, or prepare the statement again outside one")
)

// transaction is the last one that BeginTransaction began. SQL may end it as well as EndTransaction.
type transaction struct {
	id   ID
	open bool
	// endFailed is set from a failed EndTransaction to the next begin. ADBC begins the next only after
	// a success, and goes on believing that it is in a transaction.
	endFailed bool
	// savepoints belongs to whatever has the backend. The rest is guarded by the session's lock.
	savepoints []ID
}

func (t *transaction) is(id ID) bool { return t.open && t.id == id }

func (s *Session) checkScope(scope Scope) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case scope.Transaction != "" && !s.transaction.is(scope.Transaction):
		return sqlstate.Unknown("transaction")
	case scope.PreparedInTransaction && s.transaction.endFailed && !s.inTransaction:
		return errEndFailed
	}
	return nil
}

// Begin starts a transaction.
func (s *Session) Begin(ctx context.Context) (ID, error) {
	id := s.newID()
	return id, s.Read(ctx, Scope{quiet: true}, func(ctx context.Context, conn *backend.Conn) error {
		if conn.InTransaction() {
			return sqlstate.Errorf(sqlstate.ActiveSQLTransaction,
				"the session already has a transaction: end it, use a savepoint, or use a second connection")
		}
		if err := conn.Command(ctx, "BEGIN"); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.transaction = transaction{id: id, open: true}
		return nil
	})
}

// Commit fails if the transaction has failed.
func (s *Session) Commit(ctx context.Context, id ID) error {
	return s.end(ctx, Scope{Transaction: id}, "COMMIT")
}

// Rollback cancels what runs in the transaction, and then waits its turn. Given the id of a transaction
// that has ended, it touches nothing.
func (s *Session) Rollback(ctx context.Context, id ID) error {
	s.mu.Lock()
	open := s.transaction.is(id)
	if open {
		s.queue.tell(func(h holder) { h.Interrupt(errRolledBack) })
	}
	s.mu.Unlock()
	if !open {
		return s.noteEnd(id, sqlstate.Unknown("transaction"))
	}
	return s.end(ctx, Scope{Transaction: id, quiet: true}, "ROLLBACK")
}

func (s *Session) end(ctx context.Context, scope Scope, command string) error {
	if scope.Transaction == "" {
		return sqlstate.Unknown("transaction")
	}
	return s.noteEnd(scope.Transaction, s.Read(ctx, scope, func(ctx context.Context, conn *backend.Conn) error {
		return conn.Command(ctx, command)
	}))
}

func (s *Session) noteEnd(id ID, failure error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transaction.id == id {
		s.transaction.endFailed = failure != nil
	}
	return failure
}

// savepointName leaves out the session's part of the ID, since other roles may read the log.
func savepointName(id ID) string {
	return pgx.Identifier{"flight_" + string(id[idLength:])}.Sanitize()
}

// BeginSavepoint sets a savepoint in a transaction.
func (s *Session) BeginSavepoint(ctx context.Context, transaction ID) (ID, error) {
	if transaction == "" {
		return "", sqlstate.Unknown("transaction")
	}
	id := s.newID()
	return id, s.Read(ctx, Scope{Transaction: transaction}, func(ctx context.Context, conn *backend.Conn) error {
		if len(s.transaction.savepoints) >= MaxSavepoints {
			return sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
				"the transaction has %d savepoints: release some", MaxSavepoints)
		}
		if err := conn.Command(ctx, "SAVEPOINT "+savepointName(id)); err != nil {
			return err
		}
		s.transaction.savepoints = append(s.transaction.savepoints, id)
		return nil
	})
}

// EndSavepoint releases a savepoint, or rolls back to it and keeps it. Either ends all later ones.
func (s *Session) EndSavepoint(ctx context.Context, id ID, release bool) error {
	return s.Read(ctx, Scope{}, func(ctx context.Context, conn *backend.Conn) error {
		s.mu.Lock()
		open := s.transaction.open
		s.mu.Unlock()
		index := slices.Index(s.transaction.savepoints, id)
		if index < 0 || !open {
			return sqlstate.Unknown("savepoint")
		}
		verb, kept := "ROLLBACK TO ", index+1
		if release {
			verb, kept = "RELEASE ", index
		}
		if err := conn.Command(ctx, verb+savepointName(id)); err != nil {
			return err
		}
		s.transaction.savepoints = s.transaction.savepoints[:kept]
		return nil
	})
}
