package pgvalue

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"flightbench/adapter/internal/frame"
)

// plainType takes off the encodings and extensions that have no bearing on the conversion, and
// refuses what has no conversion.
func plainType(dataType arrow.DataType) (arrow.DataType, error) {
	switch typed := dataType.(type) {
	case *extensions.UUIDType, *extensions.JSONType, *frame.WKBType:
		return dataType, nil
	case *extensions.VariantType:
		// Its storage is a struct, but of bytes that no query could read.
		return nil, unsupported(dataType)
	case arrow.ExtensionType:
		return plainType(typed.StorageType())
	case *arrow.DictionaryType:
		return plainType(typed.ValueType)
	case *arrow.StructType:
		return plainStruct(typed.Fields())
	case *arrow.MapType:
		key, keyErr := plainType(typed.KeyType())
		item, itemErr := plainType(typed.ItemType())
		if err := cmp.Or(keyErr, itemErr); err != nil {
			return nil, err
		}
		return arrow.MapOf(key, item), nil
	case arrow.ListLikeType:
		element, err := plainType(typed.Elem())
		if err != nil {
			return nil, err
		}
		return arrow.ListOf(element), nil
	case arrow.NestedType:
		return nil, unsupported(dataType)
	default:
		return dataType, nil
	}
}

func plainStruct(fields []arrow.Field) (_ arrow.DataType, err error) {
	seen := map[string]bool{}
	for i, field := range fields {
		if seen[field.Name] {
			return nil, fmt.Errorf("a struct has two fields called %q: rename one", field.Name)
		}
		seen[field.Name] = true
		if fields[i].Type, err = plainType(field.Type); err != nil {
			return nil, err
		}
	}
	return arrow.StructOf(fields...), nil
}
