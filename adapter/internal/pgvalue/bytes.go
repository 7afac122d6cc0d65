package pgvalue

import (
	"encoding/hex"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

var textType = SQLType{"text", pgtype.TextOID, pgtype.TextArrayOID}

func bytesSource(values arrow.Array) source {
	switch typed := values.(type) {
	case *array.String:
		return texts(typed.Value)
	case *array.LargeString:
		return texts(typed.Value)
	case *array.StringView:
		return texts(typed.Value)
	case *array.Binary:
		return binaries(typed.Value)
	case *array.LargeBinary:
		return binaries(typed.Value)
	case *array.BinaryView:
		return binaries(typed.Value)
	case *array.FixedSizeBinary:
		return binaries(typed.Value)
	default:
		return nil
	}
}

type texts func(row int) string

func (texts) natural() SQLType { return textType }

func (t texts) text(frame.Type) appender {
	return func(out []byte, row int) ([]byte, error) { return append(out, t(row)...), nil }
}

func (t texts) binary(target frame.Type) appender {
	switch target.OID {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID:
		return t.text(target)
	case pgtype.JSONOID, pgtype.JSONBOID:
		return jsonBinary(target, t.text(target))
	}
	if target.Class == frame.Enum {
		return t.text(target)
	}
	return nil
}

func (t texts) json() appender {
	return func(out []byte, row int) ([]byte, error) { return appendJSONString(out, t(row)), nil }
}

type binaries func(row int) []byte

func (binaries) natural() SQLType { return SQLType{"bytea", pgtype.ByteaOID, pgtype.ByteaArrayOID} }

func (b binaries) text(target frame.Type) appender {
	if target.Class == frame.Geometry {
		return func(out []byte, row int) ([]byte, error) { return hex.AppendEncode(out, b(row)), nil }
	}
	switch target.OID {
	case pgtype.ByteaOID:
		return func(out []byte, row int) ([]byte, error) { return hex.AppendEncode(append(out, `\x`...), b(row)), nil }
	case pgtype.UUIDOID:
		return uuids(b).text(target)
	default:
		// A text column would quietly get the hexadecimal.
		return nil
	}
}

func (b binaries) binary(target frame.Type) appender {
	if target.OID != pgtype.ByteaOID && target.OID != pgtype.UUIDOID {
		return nil
	}
	return func(out []byte, row int) ([]byte, error) { return append(out, b(row)...), nil }
}

// json is as to_jsonb writes a bytea.
func (b binaries) json() appender {
	return inQuotes(func(out []byte, row int) ([]byte, error) {
		return hex.AppendEncode(append(out, `\\x`...), b(row)), nil
	})
}

type uuids func(row int) []byte

func (uuids) natural() SQLType { return SQLType{"uuid", pgtype.UUIDOID, pgtype.UUIDArrayOID} }

func (u uuids) text(frame.Type) appender {
	return func(out []byte, row int) ([]byte, error) {
		value, err := uuid.FromBytes(u(row))
		if err != nil {
			return nil, fmt.Errorf("a uuid is 16 bytes, not %d", len(u(row)))
		}
		return append(out, value.String()...), nil
	}
}

func (u uuids) json() appender { return inQuotes(u.text(frame.Type{})) }

func (u uuids) binary(target frame.Type) appender {
	if target.OID != pgtype.UUIDOID {
		return nil
	}
	return binaries(u).binary(target)
}
