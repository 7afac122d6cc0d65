//go:build integration && linux

package tests

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func begin(session *client) *flightsql.Txn {
	transaction, err := session.BeginTransaction(session.ctx)
	require.NoError(session.t, err)
	return transaction
}

func TestTransactionsAndSavepoints(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int)")
	transaction := begin(session)
	_, err := session.BeginTransaction(session.ctx)
	requireStatus(t, err, codes.FailedPrecondition)

	_, err = transaction.ExecuteUpdate(session.ctx, "INSERT INTO t VALUES (1)")
	require.NoError(t, err)
	outer, err := transaction.BeginSavepoint(session.ctx, `"; ROLLBACK; --`)
	require.NoError(t, err)
	session.exec("INSERT INTO t VALUES (2)")
	inner, err := transaction.BeginSavepoint(session.ctx, "inner")
	require.NoError(t, err)
	session.refuses("SELECT 1 / 0", codes.InvalidArgument)
	session.refuses("SELECT 1", codes.FailedPrecondition, "25P02")

	require.NoError(t, transaction.RollbackSavepoint(session.ctx, outer))
	requireStatus(t, transaction.ReleaseSavepoint(session.ctx, inner), codes.NotFound)
	require.NoError(t, transaction.ReleaseSavepoint(session.ctx, outer))
	require.Equal(t, "1", session.read(transaction.Execute(session.ctx, "TABLE t")).String())
	require.Empty(t, admin.table("TABLE t"))
	require.NoError(t, transaction.Commit(session.ctx))
	require.Equal(t, "1", admin.text("TABLE t"))
}

func TestCommittingAFailedTransactionIsAnError(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	transaction := begin(session)
	session.refuses("SELECT 1 / 0", codes.InvalidArgument)
	requireStatus(t, transaction.Commit(session.ctx), codes.FailedPrecondition, "rolled back")

	session.exec("BEGIN")
	session.refuses("SELECT 1 / 0", codes.InvalidArgument)
	session.refuses("/* quietly */ END", codes.FailedPrecondition, "rolled back")
	require.Equal(t, "1", session.text("SELECT 1"))
}

func TestNothingRunsInATransactionThatHasEnded(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int)")
	transaction := begin(session)
	info, err := transaction.Execute(session.ctx, "INSERT INTO t VALUES (1) RETURNING a")
	require.NoError(t, err)
	session.exec("ROLLBACK", "BEGIN")

	require.Equal(t, "1", session.read(info, nil).String())
	_, err = transaction.ExecuteUpdate(session.ctx, "INSERT INTO t VALUES (2)")
	requireStatus(t, err, codes.NotFound, "transaction")
	require.Empty(t, session.text("TABLE t"))
}

func TestAHandleDoesNotCommitByItselfAfterAFailedCommit(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int UNIQUE INITIALLY DEFERRED)")
	first := begin(session)
	insert, err := first.Prepare(session.ctx, "INSERT INTO t VALUES (1)")
	require.NoError(t, err)
	require.NoError(t, first.Commit(session.ctx))

	second := begin(session)
	session.exec("INSERT INTO t VALUES (2), (2)")
	requireStatus(t, second.Commit(session.ctx), codes.InvalidArgument, "23505")
	_, err = insert.Execute(session.ctx)
	requireStatus(t, err, codes.FailedPrecondition, "begin another")
	_, err = insert.ExecuteUpdate(session.ctx)
	requireStatus(t, err, codes.FailedPrecondition, "begin another")
	require.Empty(t, session.text("TABLE t"))

	third := begin(session)
	session.read(insert.Execute(session.ctx))
	require.NoError(t, third.Commit(session.ctx))
	require.Equal(t, "1", admin.text("TABLE t"))
}
