package parameters

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/pgvalue"
)

// choice is the outcome of a search, kept for the next values of the same types.
type choice struct {
	natural []uint32
	parse
}

// Encoding is how values of one schema are bound.
type Encoding struct {
	// Types are the OIDs to parse the statement with.
	Types  []uint32
	values pgvalue.Parameters
	checks []valueCheck
}

// Rows encodes the records as they are read.
func (e Encoding) Rows(records pgvalue.Records) backend.ParameterRows {
	return func(bind func(backend.Row) error) error {
		return e.values.Rows(records, func(row [][]byte) error {
			for _, check := range e.checks {
				if err := check.apply(row); err != nil {
					return err
				}
			}
			return bind(row)
		})
	}
}

// Borrower lends the session's backend.
type Borrower func(work func(*backend.Conn) error) error

// Choose decides the types for values of this schema. It borrows the backend only if it must ask.
func (t *Template) Choose(ctx context.Context, schema *arrow.Schema, borrow Borrower) (Encoding, error) {
	natural, err := t.naturalTypes(schema)
	if err != nil {
		return Encoding{}, err
	}
	chosen := t.last.Load()
	switch {
	case chosen != nil && slices.Equal(chosen.natural, natural):
	case chosen == nil && t.inferredAre(natural):
		chosen = &choice{natural, parse{declared: t.Declared, parameters: t.Parameters}}
	default:
		chosen = &choice{natural: natural}
		if err := borrow(func(conn *backend.Conn) (err error) {
			chosen.parse, err = (&search{ctx: ctx, conn: conn, sql: t.SQL}).best(natural, narrowed(natural))
			return err
		}); err != nil {
			return Encoding{}, err
		}
	}
	if len(chosen.parameters) != len(natural) {
		return Encoding{}, WrongCount(len(chosen.parameters), len(natural))
	}
	t.last.Store(chosen)
	checks, err := jdbcChecks(ctx, schema, borrow)
	if err != nil {
		return Encoding{}, err
	}
	encoder, err := pgvalue.NewParameters(schema, chosen.parameters)
	return Encoding{chosen.declared, encoder, checks}, err
}

// Forget drops the last choice, which a change to a table may have spoilt. The next choice asks
// the backend, since the types that were inferred at first may be as stale.
func (t *Template) Forget() { t.last.Store(&choice{}) }

func (t *Template) inferredAre(natural []uint32) bool {
	return slices.EqualFunc(t.Parameters, natural, func(parameter frame.Parameter, oid uint32) bool {
		return parameter.Type.OID != 0 && (oid == 0 || oid == parameter.Type.DeclaredOID)
	})
}

func (t *Template) naturalTypes(schema *arrow.Schema) ([]uint32, error) {
	if schema.NumFields() != len(t.Parameters) {
		return nil, WrongCount(len(t.Parameters), schema.NumFields())
	}
	types := make([]uint32, len(t.Parameters))
	for i, field := range schema.Fields() {
		field.Name = pgvalue.ParameterName(i)
		natural, err := pgvalue.NaturalType(field)
		if err != nil {
			return nil, err
		}
		if keepsItsType(field, natural.OID, t.Parameters[i]) {
			types[i] = natural.OID
		}
	}
	return types, nil
}

func keepsItsType(field arrow.Field, natural uint32, parameter frame.Parameter) bool {
	switch inferred := parameter.Type.OID; {
	case natural == pgtype.TextOID, isDecimalInFloat(field):
		return false
	case parameter.Stored:
		// As in ingest, a value that does not fit its column is an error. A cast would round it.
		return false
	case natural == pgtype.ByteaOID && parameter.Type.Class == frame.Geometry:
		// The cast from bytea would drop the SRID that GeoArrow has in its metadata.
		return false
	case natural == pgtype.TextArrayOID, natural == pgtype.JSONBOID:
		// Like strings, these are written as whatever the statement takes, if it takes anything but text.
		return inferred == 0 || inferred == pgtype.TextOID
	default:
		return true
	}
}

// narrowed has integer for bigint. Most languages have one kind of integer, and most functions take
// the narrow one. A value that does not fit is then an error.
func narrowed(natural []uint32) []uint32 {
	types := slices.Clone(natural)
	for i, oid := range types {
		switch oid {
		case pgtype.Int8OID:
			types[i] = pgtype.Int4OID
		case pgtype.Int8ArrayOID:
			types[i] = pgtype.Int4ArrayOID
		}
	}
	return types
}
