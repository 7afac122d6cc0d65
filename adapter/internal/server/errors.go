package server

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
)

// longestPart keeps an error within the 8 KiB of trailers that gRPC's C++ and Java clients accept,
// even if every byte has to be escaped.
const longestPart = 500

// codeBySQLState is looked up by the whole SQLSTATE, then by its class. The rest are the caller's
// mistakes.
var codeBySQLState = map[sqlstate.Code]codes.Code{
	"08": codes.Unavailable,
	"25": codes.FailedPrecondition,
	"28": codes.Unauthenticated,
	"3D": codes.NotFound,
	"3F": codes.NotFound,
	"40": codes.Aborted,
	"53": codes.ResourceExhausted,
	"54": codes.ResourceExhausted,
	"55": codes.FailedPrecondition,
	"57": codes.Unavailable,
	"58": codes.Internal,
	"XX": codes.Internal,

	"08P01": codes.InvalidArgument, // a value in the wrong binary form
	"42501": codes.PermissionDenied,
	"42704": codes.NotFound,
	"42P01": codes.NotFound,
	"42710": codes.AlreadyExists,
	"42P04": codes.AlreadyExists,
	"42P06": codes.AlreadyExists,
	"42P07": codes.AlreadyExists,
	"57014": codes.Canceled,
}

// toStatus gives any error the gRPC code that fits it.
func toStatus(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		text := describeFailure(failure)
		if errors.Is(err, session.ErrEarlierFailure) {
			text = session.ErrEarlierFailure.Error() + ": " + text
		}
		return status.Error(codeOf(sqlstate.Of(failure)), text)
	}
	if _, ok := errors.AsType[*pgvalue.InputError](err); ok {
		return status.Error(codes.InvalidArgument, shorten(err.Error()))
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err).Err()
	}
	if _, ok := status.FromError(err); ok {
		return err
	}
	return status.Error(codes.Internal, err.Error())
}

func codeOf(state sqlstate.Code) codes.Code {
	for _, key := range [...]sqlstate.Code{state, state.Class()} {
		if code, found := codeBySQLState[key]; found {
			return code
		}
	}
	return codes.InvalidArgument
}

func describeFailure(failure *pgconn.PgError) string {
	text := failure.Severity + ": " + shorten(failure.Message) + " (SQLSTATE " + failure.Code + ")"
	for _, part := range [...]struct{ label, text string }{
		{"DETAIL", failure.Detail}, {"HINT", failure.Hint}, {"CONTEXT", failure.Where},
	} {
		if part.text != "" {
			text += "\n" + part.label + ": " + shorten(part.text)
		}
	}
	return text
}

func shorten(text string) string {
	if len(text) > longestPart {
		text = text[:longestPart] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
