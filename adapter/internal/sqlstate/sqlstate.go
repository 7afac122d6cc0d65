// Package sqlstate gives the gateway's own errors the form of PostgreSQL's: a message and an SQLSTATE.
// Package server turns both kinds into gRPC statuses by the same table.
package sqlstate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

// Code is an SQLSTATE.
type Code string

// Class is the first two characters, which similar errors share.
func (c Code) Class() Code { return c[:min(2, len(c))] }

// The codes that the gateway raises or looks for, under their names in PostgreSQL's manual.
const (
	ConnectionFailure            Code = "08006"
	ProtocolViolation            Code = "08P01"
	DataException                Code = "22000"
	InvalidParameterValue        Code = "22023"
	ActiveSQLTransaction         Code = "25001"
	NoActiveSQLTransaction       Code = "25P01"
	InFailedSQLTransaction       Code = "25P02"
	InvalidSQLStatementName      Code = "26000"
	InvalidAuthorization         Code = "28000"
	InvalidSchemaName            Code = "3F000"
	TransactionRollback          Code = "40000"
	InvalidName                  Code = "42602"
	UndefinedObject              Code = "42704"
	GeneratedAlways              Code = "428C9"
	UndefinedTable               Code = "42P01"
	DuplicateTable               Code = "42P07"
	DiskFull                     Code = "53100"
	OutOfMemory                  Code = "53200"
	TooManyConnections           Code = "53300"
	ConfigurationLimitExceeded   Code = "53400"
	ProgramLimitExceeded         Code = "54000"
	ObjectNotInPrerequisiteState Code = "55000"
	QueryCanceled                Code = "57014"
	AdminShutdown                Code = "57P01"
	IdleSessionTimeout           Code = "57P05"
)

// Errorf returns a *pgconn.PgError.
func Errorf(code Code, format string, arguments ...any) error {
	return &pgconn.PgError{Severity: "ERROR", Code: string(code), Message: fmt.Sprintf(format, arguments...)}
}

// Unknown is the same whether a ticket, handle, transaction or savepoint is gone, never was, or is
// somebody else's.
func Unknown(what string) error {
	return Errorf(UndefinedObject,
		"the %s is unknown: it was used up or closed, it has expired, or its session has ended", what)
}

// Join makes one error of two, either of which may be nil. It has the first's SQLSTATE and both messages.
// errors.Join would not do, since a client is told of only one PgError.
func Join(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return Errorf(cmp.Or(Of(first), Of(second)), "%s; %s", Message(first), Message(second))
}

// Of returns the SQLSTATE of an error, which is empty if the error has none.
func Of(err error) Code {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return Code(failure.Code)
	}
	return ""
}

// Message returns an error's text without its severity and SQLSTATE, for use inside another message.
func Message(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Message
	}
	return err.Error()
}
