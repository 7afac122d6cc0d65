package clients

import (
	"errors"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A refusal is an error of the server's that a subprocess passed on.
type refusal struct{ error }

// IsRefusal tells an error that the server sent from a lost connection or a broken client.
func IsRefusal(err error) bool {
	if _, printed := errors.AsType[refusal](err); printed {
		return true
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		const crashShutdown = "57P02"
		return failure.Code != crashShutdown
	}
	// ADBC and gRPC give the codes below for a connection that broke.
	if failure, ok := errors.AsType[adbc.Error](err); ok {
		return failure.Code != adbc.StatusIO && failure.Code != adbc.StatusCancelled
	}
	answer, isGRPC := status.FromError(err)
	return isGRPC && answer.Code() != codes.Unavailable && answer.Code() != codes.Canceled && answer.Code() != codes.OK
}
