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
	action := request.GetAction()
	if action != flightsql.EndTransactionCommit && action != flightsql.EndTransactionRollback {
		return status.Error(codes.InvalidArgument, "say whether to commit or to roll back")
	}
	return callerOf(ctx).EndTransaction(ctx, session.ID(request.GetTransactionId()), action == flightsql.EndTransactionCommit)
}

func (*sqlService) BeginSavepoint(ctx context.Context, request flightsql.ActionBeginSavepointRequest) ([]byte, error) {
	id, err := callerOf(ctx).BeginSavepoint(ctx, session.ID(request.GetTransactionId()))
	return []byte(id), err
}

func (*sqlService) EndSavepoint(ctx context.Context, request flightsql.ActionEndSavepointRequest) error {
	action := request.GetAction()
	if action != flightsql.EndSavepointRelease && action != flightsql.EndSavepointRollback {
		return status.Error(codes.InvalidArgument, "say whether to release the savepoint or to roll back to it")
	}
	return callerOf(ctx).EndSavepoint(ctx, session.ID(request.GetSavepointId()), action == flightsql.EndSavepointRelease)
}
