package frame

import (
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// WKBType is GeoArrow's extension type for geometries in well-known binary.
type WKBType struct {
	arrow.ExtensionBase
	// Metadata is a JSON object, which may name the coordinate reference system.
	Metadata string
}

// WKBArray holds values of a WKBType.
type WKBArray struct{ array.ExtensionArrayBase }

func init() {
	if err := arrow.RegisterExtensionType(&WKBType{}); err != nil {
		panic(err)
	}
}

// geometryType names the SRID that a PostGIS typmod declares.
func geometryType(typmod int32) *WKBType {
	// PostGIS numbers EPSG's systems as EPSG does. Higher SRIDs are of other authorities, or the user's own.
	const lastEPSGCode = 32767
	metadata := "{}"
	switch srid := max(typmod, 0) & 0x0FFFFF00 >> 8; {
	case srid > lastEPSGCode:
		metadata = fmt.Sprintf(`{"crs":"%d","crs_type":"srid"}`, srid)
	case srid > 0:
		metadata = fmt.Sprintf(`{"crs":"EPSG:%d","crs_type":"authority_code"}`, srid)
	}
	return &WKBType{arrow.ExtensionBase{Storage: arrow.BinaryTypes.Binary}, metadata}
}

// ArrayType implements arrow.ExtensionType.
func (*WKBType) ArrayType() reflect.Type { return reflect.TypeFor[WKBArray]() }

// ExtensionName implements arrow.ExtensionType.
func (*WKBType) ExtensionName() string { return "geoarrow.wkb" }

// Serialize implements arrow.ExtensionType.
func (t *WKBType) Serialize() string { return t.Metadata }

// Deserialize implements arrow.ExtensionType.
func (t *WKBType) Deserialize(storage arrow.DataType, metadata string) (arrow.ExtensionType, error) {
	if id := storage.ID(); id != arrow.BINARY && id != arrow.LARGE_BINARY && id != arrow.BINARY_VIEW {
		return nil, fmt.Errorf("%s must be stored as binary, not as %s", t.ExtensionName(), storage)
	}
	return &WKBType{arrow.ExtensionBase{Storage: storage}, metadata}, nil
}

// ExtensionEquals implements arrow.ExtensionType.
func (t *WKBType) ExtensionEquals(other arrow.ExtensionType) bool {
	wkb, ok := other.(*WKBType)
	return ok && t.Metadata == wkb.Metadata && arrow.TypeEqual(t.Storage, wkb.Storage)
}
