package pgvalue

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"flightbench/adapter/internal/frame"
)

var jsonbType = SQLType{"jsonb", pgtype.JSONBOID, pgtype.JSONBArrayOID}

func isJSON(target frame.Type) bool {
	return target.OID == pgtype.JSONOID || target.OID == pgtype.JSONBOID
}

// jsonBinary turns JSON text into the binary form of json or jsonb.
func jsonBinary(target frame.Type, appendText appender) appender {
	if target.OID == pgtype.JSONOID {
		return appendText
	}
	const jsonbVersion = 1
	return func(out []byte, row int) ([]byte, error) { return appendText(append(out, jsonbVersion), row) }
}

// nullableJSON is the column's JSON, for every row.
func (c column) nullableJSON() appender {
	appendValue := c.json()
	return func(out []byte, row int) ([]byte, error) {
		if c.null(row) {
			return append(out, "null"...), nil
		}
		return appendValue(out, row)
	}
}

// inQuotes makes a JSON string of text that needs no escapes.
func inQuotes(appendText appender) appender {
	return func(out []byte, row int) ([]byte, error) {
		out, err := appendText(append(out, '"'), row)
		return append(out, '"'), err
	}
}

// appendJSONString leaves bytes that are not UTF-8 for PostgreSQL to refuse. encoding/json would
// quietly replace them.
func appendJSONString[T string | []byte](out []byte, text T) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b < ' ':
			out = fmt.Appendf(out, `\u%04x`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}

// documents are values of arrow.json: text, but for where they are part of a larger document.
type documents struct{ texts }

func (documents) natural() SQLType { return jsonbType }

func (d documents) json() appender {
	return func(out []byte, row int) ([]byte, error) {
		start := len(out)
		// Unchecked, a value could close the document around it and add to that.
		out = append(out, d.texts(row)...)
		if !json.Valid(out[start:]) {
			return nil, errors.New("a value of arrow.json is not JSON (SQLSTATE 22P02)")
		}
		return out, nil
	}
}
