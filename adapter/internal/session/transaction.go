package session

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
)

// MaxSavepoints is how many one transaction may have open through the savepoint calls.
const MaxSavepoints = 1024

// transactionIDs ties Flight's IDs to the backend's transaction. Only the call whose turn it is
// uses them. SQL may end the transaction as well, so they count only while its number is current.
type transactionIDs struct {
	transactionID     ID
	transactionNumber uint64
	savepoints        []ID
}

// UseIn is Use for a call that may name a transaction, and then runs in that transaction's session.
func (s *Session) UseIn(ctx context.Context, transaction ID, work func(*Session, *backend.Conn) error) error {
	if transaction == "" {
		return s.Use(ctx, func(conn *backend.Conn) error { return work(s, conn) })
	}
	return s.useOwner(ctx, transaction, "transaction", func(owner *Session, conn *backend.Conn) error {
		if owner.transactionID != transaction {
			return errUnknown("transaction")
		}
		return work(owner, conn)
	})
}

func (s *Session) useOwner(ctx context.Context, id ID, what string, work func(*Session, *backend.Conn) error) error {
	owner, err := s.Owner(id, what)
	if err != nil {
		return err
	}
	return owner.Use(ctx, func(conn *backend.Conn) error {
		if owner.transactionNumber != conn.Transaction() {
			owner.transactionIDs = transactionIDs{}
		}
		return work(owner, conn)
	})
}

// Begin starts a transaction.
func (s *Session) Begin(ctx context.Context) (id ID, err error) {
	err = s.Use(ctx, func(conn *backend.Conn) error {
		if conn.Transaction() != 0 {
			return status.Error(codes.FailedPrecondition, "the session already has a transaction: end it, use a savepoint, or use a second connection")
		}
		if err := conn.Command(ctx, "BEGIN"); err != nil {
			return err
		}
		id = s.newID()
		s.transactionIDs = transactionIDs{transactionID: id, transactionNumber: conn.Transaction()}
		return nil
	})
	return id, err
}

// EndTransaction commits or rolls back. Committing a failed transaction is an error.
func (s *Session) EndTransaction(ctx context.Context, transaction ID, commit bool) error {
	if transaction == "" {
		return errUnknown("transaction")
	}
	return s.UseIn(ctx, transaction, func(_ *Session, conn *backend.Conn) error {
		if commit {
			return conn.Command(ctx, "COMMIT")
		}
		return conn.Command(ctx, "ROLLBACK")
	})
}

// savepointName leaves out the session's part of the ID, since other roles may read the log.
func (s *Session) savepointName(id ID) string {
	return pgx.Identifier{"flight_" + string(id[len(s.id):])}.Sanitize()
}

// BeginSavepoint sets a savepoint in a transaction.
func (s *Session) BeginSavepoint(ctx context.Context, transaction ID) (id ID, err error) {
	if transaction == "" {
		return "", errUnknown("transaction")
	}
	err = s.UseIn(ctx, transaction, func(owner *Session, conn *backend.Conn) error {
		if len(owner.savepoints) >= MaxSavepoints {
			return status.Errorf(codes.ResourceExhausted, "the transaction has %d savepoints: release some", MaxSavepoints)
		}
		id = owner.newID()
		if err := conn.Command(ctx, "SAVEPOINT "+owner.savepointName(id)); err != nil {
			return err
		}
		owner.savepoints = append(owner.savepoints, id)
		return nil
	})
	return id, err
}

// EndSavepoint releases a savepoint, or rolls back to it and keeps it. Either ends all later ones.
func (s *Session) EndSavepoint(ctx context.Context, id ID, release bool) error {
	return s.useOwner(ctx, id, "savepoint", func(owner *Session, conn *backend.Conn) error {
		index := slices.Index(owner.savepoints, id)
		if index < 0 {
			return errUnknown("savepoint")
		}
		verb, kept := "ROLLBACK TO ", index+1
		if release {
			verb, kept = "RELEASE ", index
		}
		if err := conn.Command(ctx, verb+owner.savepointName(id)); err != nil {
			return err
		}
		owner.savepoints = owner.savepoints[:kept]
		return nil
	})
}
