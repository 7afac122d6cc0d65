package parameters

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
)

// mostTrials bounds the parsing that one search may cause. After it, parameters that have not been
// given their values' types stay inferred.
const mostTrials = 256

// search looks for types with which a statement parses. A type of zero is left to be inferred.
type search struct {
	ctx    context.Context
	conn   *backend.Conn
	sql    string
	trials int
}

// parse is a set of types with which the statement parsed.
type parse struct {
	// asked are the types that were tried; declared also has those that had to be added.
	asked, declared []uint32
	parameters      []frame.Parameter
}

// best gives each parameter its type in natural if that parses, else the one in narrow, else none.
func (s *search) best(natural, narrow []uint32) (parse, error) {
	found, refusal := s.complete(natural)
	if !isRejection(refusal) {
		return found, refusal
	}
	found, err := s.complete(narrow)
	if isRejection(err) {
		found, err = s.complete(make([]uint32, len(natural)))
	}
	if isRejection(err) {
		return parse{}, refusal
	}
	for _, wanted := range [][]uint32{natural, narrow} {
		var lacking []int
		for i, asked := range found.asked {
			if asked != natural[i] && asked != wanted[i] {
				lacking = append(lacking, i)
			}
		}
		if err == nil {
			found, err = s.improve(found, wanted, lacking)
		}
	}
	return found, err
}

// improve gives the wanted types to as many of the lacking parameters as will take them.
func (s *search) improve(found parse, wanted []uint32, lacking []int) (parse, error) {
	if len(lacking) == 0 || s.trials > mostTrials {
		return found, nil
	}
	types := slices.Clone(found.asked)
	for _, i := range lacking {
		types[i] = wanted[i]
	}
	better, err := s.complete(types)
	if !isRejection(err) {
		return better, err
	}
	if len(lacking) == 1 {
		return found, nil
	}
	if found, err = s.improve(found, wanted, lacking[:len(lacking)/2]); err != nil {
		return parse{}, err
	}
	return s.improve(found, wanted, lacking[len(lacking)/2:])
}

var parameterName = regexp.MustCompile(`\$(\d+)`)

// complete parses with these types, and finds one for each parameter on which PostgreSQL gives up.
// In "$1 IS NULL OR n = $1" that is the type of its other uses, and in "concat($1, 'x')" text.
func (s *search) complete(asked []uint32) (parse, error) {
	sql, declared := s.sql, slices.Clone(asked)
	var blanked []int
	for range mostTrials {
		s.trials++
		parameters, err := s.conn.Try(s.ctx, sql, trimmed(declared))
		if err == nil && len(blanked) == 0 {
			return parse{asked, trimmed(declared), parameters}, nil
		}
		if err == nil {
			for _, i := range blanked {
				declared[i] = pgtype.TextOID
				if i < len(parameters) {
					declared[i] = parameters[i].Type.DeclaredOID
				}
			}
			sql, blanked = s.sql, nil
			continue
		}
		failure, i := culprit(err, declared)
		switch {
		case failure == nil:
			return parse{}, err
		case failure.Code == indeterminateType:
			declared[i] = pgtype.TextOID
		default:
			var found bool
			sql, found = blankOut(sql, int(failure.Position), "$"+strconv.Itoa(i+1))
			if !found {
				return parse{}, err
			}
			blanked = append(blanked, i)
		}
	}
	return parse{}, &pgconn.PgError{
		Severity: "ERROR", Code: indeterminateType, Message: "too many parameters have no type that could be inferred",
		Hint: "Add casts.",
	}
}

// trimmed drops the undeclared types at the end, so that PostgreSQL counts the parameters itself. Our
// count can be too high: the $1 in an SQL PREPARE is no parameter of that statement.
func trimmed(types []uint32) []uint32 {
	for len(types) > 0 && types[len(types)-1] == 0 {
		types = types[:len(types)-1]
	}
	return types
}

// culprit is the undeclared parameter that an error names, in whatever language.
func culprit(err error, declared []uint32) (failure *pgconn.PgError, index int) {
	if !hasCode(err, indeterminateType, ambiguousParameter) || !errors.As(err, &failure) {
		return nil, 0
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(parameterName.FindString(failure.Message), "$"))
	if number < 1 || number > len(declared) || declared[number-1] != 0 {
		return nil, 0
	}
	return failure, number - 1
}

// blankOut puts NULL in place of the name at a position, which counts characters from 1.
func blankOut(sql string, position int, name string) (string, bool) {
	for offset := range sql {
		position--
		if position == 0 {
			rest, found := strings.CutPrefix(sql[offset:], name)
			return sql[:offset] + " NULL " + rest, found
		}
	}
	return sql, false
}
