package catalog

import (
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"

	"flightbench/adapter/internal/backend"
)

// typeInfoQuery lists the built-in types that have an Arrow type of their own or are plain text.
// code and subcode are Flight SQL's XdbcDataType and XdbcDatetimeSubcode.
const typeInfoQuery = `
	SELECT name, code, size, quote, quote, parameters, 1, category = 'S',
		CASE WHEN name = 'json' THEN 0 WHEN category = 'S' OR name = 'bytea' THEN 3 ELSE 2 END,
		CASE WHEN category = 'N' THEN name = 'oid' END, false, CASE WHEN category = 'N' THEN false END,
		pg_catalog.format_type(t.oid, NULL),
		CASE WHEN largest_scale IS NOT NULL THEN 0 END, largest_scale,
		CASE WHEN subcode IS NULL THEN code ELSE 9 END, subcode, CASE WHEN category = 'N' THEN 10 END, NULL
	FROM (VALUES
		('bool', -7, 1, NULL, NULL, NULL),
		('int2', 5, 5, NULL, 0, NULL),
		('int4', 4, 10, NULL, 0, NULL),
		('int8', -5, 19, NULL, 0, NULL),
		('oid', -5, 10, NULL, 0, NULL),
		('float4', 7, 9, NULL, NULL, NULL),
		('float8', 8, 17, NULL, NULL, NULL),
		('numeric', 2, 1000, '["precision", "scale"]', 1000, NULL),
		('bpchar', 1, 10485760, '["length"]', NULL, NULL),
		('varchar', 12, 10485760, '["length"]', NULL, NULL),
		('text', 12, NULL, NULL, NULL, NULL),
		('name', 12, 63, NULL, NULL, NULL),
		('json', -1, NULL, NULL, NULL, NULL),
		('jsonb', -1, NULL, NULL, NULL, NULL),
		('bytea', -3, NULL, NULL, NULL, NULL),
		('uuid', -2, 16, NULL, NULL, NULL),
		('date', 91, 10, NULL, NULL, 1),
		('time', 92, 15, '["precision"]', 6, 2),
		('timestamp', 93, 26, '["precision"]', 6, 3),
		('timestamptz', 93, 32, '["precision"]', 6, 5),
		('interval', 10, NULL, '["precision"]', 6, NULL)
	) AS listed (name, code, size, parameters, largest_scale, subcode)
	JOIN pg_catalog.pg_type t ON t.typname = name AND t.typnamespace = 'pg_catalog'::pg_catalog.regnamespace
	CROSS JOIN LATERAL (SELECT t.typcategory, CASE WHEN t.typcategory NOT IN ('N', 'B') THEN '''' END)
		AS derived (category, quote)
	WHERE $1::int IS NULL OR code = $1
	ORDER BY 2, 1`

// TypeInfo describes the types, or only those of one XDBC code.
func TypeInfo(ctx context.Context, conn *backend.Conn, code *int32) (Result, error) {
	var filter []byte
	if code != nil {
		filter = strconv.AppendInt(nil, int64(*code), 10)
	}
	return query(ctx, conn, schema_ref.XdbcTypeInfo, typeInfoQuery, filter)
}
