// Package parameters decides what types a prepared statement's parameters have.
//
// The aim is what PREPARE would do, given the types of the client's Arrow values. A string has no
// type, like a quoted literal, and a value that is only stored takes its column's. Where
// the statement does not parse with a value's own type, that parameter is an integer if it can be,
// or else whatever PostgreSQL infers.
//
// Only PostgreSQL can say whether a statement parses, so it is asked, with backend.Conn.Try.
package parameters

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/sqlstate"
	"flightbench/adapter/internal/sqltext"
)

// Template is a statement as it was prepared, before any value is known.
type Template struct {
	// SQL has $n in place of any ? placeholder.
	SQL string
	// Parameters are as inferred. If nothing could be, as in $1 + $2, each has a zero Type.
	Parameters []frame.Parameter
	// Declared are the types that it takes to parse the statement without values.
	Declared []uint32

	pureRead bool
	key      *backend.PlanKey
	last     atomic.Pointer[choice]
}

// Request is the statement with these types for its parameters.
func (t *Template) Request(types []uint32) backend.Request {
	return backend.Request{SQL: t.SQL, Types: types, Key: t.key}
}

// Prepare parses SQL. The description is nil if the result's shape depends on the values.
func Prepare(
	ctx context.Context, conn *backend.Conn, sql string,
) (template *Template, description *frame.Description, err error) {
	if text := conn.Text(sql); text.IsScript() && text.NumberPlaceholders() == sql {
		// A later statement may need what an earlier one makes, so nothing can be checked yet.
		return &Template{SQL: sql}, &frame.Description{}, nil
	}
	if sql, err = numberPlaceholders(ctx, conn, sql); err != nil {
		return nil, nil, err
	}
	template = &Template{SQL: sql, key: backend.NewPlanKey(sql)}
	count := conn.Text(sql).ParameterCount()
	if count > sqltext.MostParameters {
		return nil, nil, sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
			"a statement can have at most %d parameters: bind an array, or several rows", sqltext.MostParameters)
	}
	if count > 0 {
		parsed, err := (&search{ctx: ctx, conn: conn, sql: sql}).complete(make([]uint32, count))
		if hasCode(err, valuesMayFix...) {
			template.Parameters = make([]frame.Parameter, count)
			return template, nil, nil
		}
		// Any other error comes again below, where it is logged and has its usual consequences.
		template.Declared = parsed.declared
	}
	statement, err := conn.Describe(ctx, sql, template.Declared)
	if err != nil {
		return nil, nil, err
	}
	template.Parameters, template.pureRead = statement.Parameters, statement.PureRead
	return template, statement.Description, nil
}

// numberPlaceholders leaves alone SQL that means something as it stands.
func numberPlaceholders(ctx context.Context, conn *backend.Conn, sql string) (string, error) {
	numbered := conn.Text(sql).NumberPlaceholders()
	if numbered == sql {
		return sql, nil
	}
	if _, err := conn.Try(ctx, sql, nil); !isRejection(err) {
		return sql, err
	}
	return numbered, nil
}

// The SQLSTATEs of a statement that cannot be parsed with the parameter types that it was given.
const (
	ambiguousFunction  = "42725"
	ambiguousParameter = "42P08"
	cannotCast         = "42846"
	datatypeMismatch   = "42804"
	indeterminateType  = "42P18"
	undefinedFunction  = "42883"
)

var valuesMayFix = []string{
	ambiguousFunction, ambiguousParameter, cannotCast, datatypeMismatch, indeterminateType, undefinedFunction,
}

func hasCode(err error, codes ...string) bool {
	state := string(sqlstate.Of(err))
	return slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(state, code) })
}

// isRejection tells a verdict on the statement from a cancel, a timeout or a lost connection.
func isRejection(err error) bool {
	const syntaxOrAccessRule, dataException, notSupported = "42", "22", "0A"
	return hasCode(err, syntaxOrAccessRule, dataException, notSupported)
}
