package backend

import (
	"cmp"
	"context"
)

// The gateway's own savepoint.
const (
	setSavepoint     = "SAVEPOINT arrow_flight_sql"
	releaseSavepoint = "RELEASE arrow_flight_sql"
	undoSavepoint    = "ROLLBACK TO arrow_flight_sql; " + releaseSavepoint
)

// Atomically keeps all of work's commands or none: in a transaction of its own, or under a savepoint
// in the one that is open. A failure does not fail the open transaction.
func (c *Conn) Atomically(ctx context.Context, work func() error) error {
	begin, keep, undo := "BEGIN", "COMMIT", "ROLLBACK"
	if c.InTransaction() {
		begin, keep, undo = setSavepoint, releaseSavepoint, undoSavepoint
	}
	// Beginning and undoing are instant, and a cancel in their midst would leave the state unknown.
	uncancellable := context.WithoutCancel(ctx)
	if err := c.Command(uncancellable, begin); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = c.Command(ctx, keep)
	}
	if err != nil && c.InTransaction() {
		// This fails only if the connection is lost, which is then the greater news.
		return cmp.Or(c.Command(uncancellable, undo), err)
	}
	return err
}
