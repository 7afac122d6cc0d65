package clients

import (
	"errors"
	"regexp"

	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A refusal is an error of the server's that a program on libpq printed.
type refusal struct{ error }

var printedRefusal = regexp.MustCompile(`\b(ERROR|FATAL):  `)

// IsRefusal tells a server's orderly error from a lost connection or a broken client.
func IsRefusal(err error) bool {
	if _, printed := errors.AsType[refusal](err); printed {
		return true
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		const crashShutdown = "57P02"
		return failure.Code != crashShutdown
	}
	// gRPC's own library gives these for a connection that broke.
	answer, isGRPC := status.FromError(err)
	return isGRPC && answer.Code() != codes.Unavailable && answer.Code() != codes.Canceled && answer.Code() != codes.OK
}
