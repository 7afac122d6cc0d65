package server

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/session"
)

func (*sqlService) BeginTransaction(ctx context.Context, _ flightsql.ActionBeginTransactionRequest) ([]byte, error) {
	id, err := callerOf(ctx).Begin(ctx)
	return []byte(id), err
}

func (*sqlService) EndTransaction(ctx context.Context, request flightsql.ActionEndTransactionRequest) error {
	id := session.ID(request.GetTransactionId())
	owner, err := callerOf(ctx).owner(id, "transaction")
	switch action := request.GetAction(); {
	case err != nil:
		return err
	case action == flightsql.EndTransactionCommit:
		return owner.Commit(ctx, id)
	case action == flightsql.EndTransactionRollback:
		return owner.Rollback(ctx, id)
	}
	return status.Error(codes.InvalidArgument, "say whether to commit or to roll back")
}

func (*sqlService) BeginSavepoint(ctx context.Context, request flightsql.ActionBeginSavepointRequest) ([]byte, error) {
	transaction := session.ID(request.GetTransactionId())
	owner, err := callerOf(ctx).owner(transaction, "transaction")
	if err != nil {
		return nil, err
	}
	id, err := owner.BeginSavepoint(ctx, transaction)
	return []byte(id), err
}

func (*sqlService) EndSavepoint(ctx context.Context, request flightsql.ActionEndSavepointRequest) error {
	id := session.ID(request.GetSavepointId())
	owner, err := callerOf(ctx).owner(id, "savepoint")
	switch action := request.GetAction(); {
	case err != nil:
		return err
	case action == flightsql.EndSavepointRelease, action == flightsql.EndSavepointRollback:
		return owner.EndSavepoint(ctx, id, action == flightsql.EndSavepointRelease)
	}
	return status.Error(codes.InvalidArgument, "say whether to release the savepoint or to roll back to it")
}
