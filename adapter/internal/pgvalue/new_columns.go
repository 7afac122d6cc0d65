package pgvalue

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"flightbench/adapter/internal/frame"
)

// BuiltInColumnType is the SQL for the type of a new column. Lists of lists become jsonb, since they
// may be ragged, unless their metadata says that they were read from an array.
func BuiltInColumnType(field arrow.Field) (string, error) {
	empty, err := emptyColumn(field)
	if err != nil {
		return "", err
	}
	declared, _ := field.Metadata.GetValue(frame.DimensionsKey)
	elements, dimensions := empty.source, 0
	for list, nested := elements.(lists); nested; list, nested = elements.(lists) {
		elements, dimensions = list.elements.source, dimensions+1
	}
	if declared == strconv.Itoa(dimensions) {
		return "pg_catalog." + elements.natural().Name + strings.Repeat("[]", dimensions), nil
	}
	return "pg_catalog." + empty.natural().Name, nil
}

// ExtensionType is a type that a database has only if its extension is installed.
type ExtensionType struct {
	Extension, Name string
	Typmod          int64
}

// ExtensionColumnType reports whether the field holds geometries, or vectors that were read as lists.
func ExtensionColumnType(field arrow.Field) (ExtensionType, bool) {
	name, _ := field.Metadata.GetValue(flightsql.TypeNameKey)
	declared, _ := field.Metadata.GetValue(frame.TypmodKey)
	typmod, err := strconv.ParseInt(declared, 10, 32)
	if err != nil {
		typmod = -1
	}
	if _, isWKB := field.Type.(*frame.WKBType); isWKB {
		return ExtensionType{"postgis", "geometry", typmod}, true
	}
	return ExtensionType{"vector", name, typmod}, err == nil && (name == "vector" || name == "halfvec")
}
