package pgvalue

import (
	"fmt"

	"flightbench/adapter/internal/frame"
)

// maps become JSON objects. A key that is no string becomes the string of its JSON.
type maps struct {
	keys, items column
	span        func(row int) (start, end int64)
	limit       rowLimit
}

func (maps) natural() SQLType { return jsonbType }

func (m maps) text(target frame.Type) appender {
	if !isJSON(target) {
		return nil
	}
	return m.json()
}

func (m maps) binary(target frame.Type) appender {
	if !isJSON(target) {
		return nil
	}
	return jsonBinary(target, m.text(target))
}

func (m maps) json() appender {
	appendKey, appendItem := m.keys.nullableJSON(), m.items.nullableJSON()
	var key []byte
	return func(out []byte, row int) (_ []byte, err error) {
		out, limit := append(out, '{'), m.limit.from(out)
		start, end := m.span(row)
		seen := map[string]bool{}
		for i := int(start); i < int(end); i++ {
			if key, err = appendKey(key[:0], i); err != nil {
				return nil, err
			}
			if seen[string(key)] {
				return nil, fmt.Errorf("a map has the key %.100s twice, and a JSON object would keep only one: "+
					"send it as a list of structs", key)
			}
			seen[string(key)] = true
			if i > int(start) {
				out = append(out, ',')
			}
			if key[0] == '"' {
				out = append(out, key...)
			} else {
				out = appendJSONString(out, key)
			}
			if out, err = appendItem(append(out, ':'), i); err != nil || len(out) > limit {
				return nil, orTooLarge(err)
			}
		}
		return append(out, '}'), nil
	}
}
