package pgvalue

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"flightbench/adapter/internal/frame"
)

// geometries are values of geoarrow.wkb: binaries, whose coordinate reference system is in their type.
type geometries struct {
	binaries
	metadata string
}

func (g geometries) text(target frame.Type) appender {
	appendWKB := g.binaries.text(target)
	if target.Class != frame.Geometry {
		return appendWKB
	}
	srid, err := sridOf(g.metadata)
	return func(out []byte, row int) ([]byte, error) {
		if err != nil {
			return nil, err
		}
		if srid != 0 {
			out = fmt.Appendf(out, "SRID=%d;", srid)
		}
		return appendWKB(out, row)
	}
}

// sridOf is PostGIS's number for the system that GeoArrow's metadata names, or zero if it names none.
func sridOf(metadata string) (uint64, error) {
	var parsed struct{ CRS json.RawMessage }
	err := json.Unmarshal([]byte(metadata), &parsed)
	if metadata == "" || err == nil && (parsed.CRS == nil || string(parsed.CRS) == "null") {
		return 0, nil
	}
	name := crsName(parsed.CRS)
	if name == "OGC:CRS84" {
		// PostGIS puts the longitude first in EPSG:4326 too.
		name = "4326"
	}
	srid, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(name, "EPSG:"), "ESRI:"), 10, 20)
	if err != nil {
		return 0, fmt.Errorf("the geometries' coordinate reference system has no SRID (SQLSTATE 22023): "+
			"name it by its EPSG code, or send them as plain binary. Its metadata is %.100s", metadata)
	}
	return srid, nil
}

// crsName is a string as it stands, or AUTHORITY:CODE from PROJJSON, which may itself be in a string.
func crsName(crs []byte) string {
	var name string
	if json.Unmarshal(crs, &name) == nil {
		crs = []byte(name)
	}
	var system struct {
		ID struct {
			Authority string
			Code      json.RawMessage
		}
	}
	if json.Unmarshal(crs, &system) != nil {
		return name
	}
	return system.ID.Authority + ":" + strings.Trim(string(system.ID.Code), `"`)
}
