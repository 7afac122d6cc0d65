package catalog

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"

	"flightbench/adapter/internal/backend"
)

// PrimaryKeys lists the columns of a table's primary key.
func PrimaryKeys(ctx context.Context, conn *backend.Conn, table flightsql.TableRef) (Result, error) {
	return query(ctx, conn, schema_ref.PrimaryKeys, `
		WITH `+visibleTables+`
		SELECT pg_catalog.current_database(), t.nspname, t.relname, a.attname, key.position, k.conname
		FROM tables t
		JOIN pg_catalog.pg_constraint k ON k.conrelid = t.oid AND k.contype = 'p'
		CROSS JOIN pg_catalog.unnest(k.conkey) WITH ORDINALITY AS key (attnum, position)
		JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attnum = key.attnum
		WHERE ($2::name IS NULL OR t.nspname = $2) AND t.relname = $3::name
		ORDER BY 2, 3, 6, 5`,
		tableArguments(&table)...)
}

// Flight SQL numbers the rules cascade, restrict, set null, no action, set default.
const foreignKeysQuery = `
	WITH ` + visibleTables + `
	SELECT pg_catalog.current_database(), pk.nspname, pk.relname, pka.attname,
		pg_catalog.current_database(), fk.nspname, fk.relname, fka.attname,
		key.position, k.conname, index.relname,
		pg_catalog.strpos('crnad', k.confupdtype::text) - 1, pg_catalog.strpos('crnad', k.confdeltype::text) - 1
	FROM pg_catalog.pg_constraint k
	JOIN tables pk ON pk.oid = k.confrelid
	JOIN tables fk ON fk.oid = k.conrelid
	JOIN pg_catalog.pg_class index ON index.oid = k.conindid
	CROSS JOIN ROWS FROM (pg_catalog.unnest(k.confkey), pg_catalog.unnest(k.conkey))
		WITH ORDINALITY AS key (pk_attnum, fk_attnum, position)
	JOIN pg_catalog.pg_attribute pka ON pka.attrelid = pk.oid AND pka.attnum = key.pk_attnum
	JOIN pg_catalog.pg_attribute fka ON fka.attrelid = fk.oid AND fka.attnum = key.fk_attnum
	WHERE k.contype = 'f'
		-- A key to a partitioned table is repeated for each partition.
		AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint parent
			WHERE parent.oid = k.conparentid AND parent.conrelid = k.conrelid)
		AND ($2::name IS NULL OR pk.nspname = $2) AND ($3::name IS NULL OR pk.relname = $3)
		AND ($4::text IS NULL OR $4 = pg_catalog.current_database())
		AND ($5::name IS NULL OR fk.nspname = $5) AND ($6::name IS NULL OR fk.relname = $6)`

// ForeignKeys lists the keys from one table to another. Either may be nil, for any table.
func ForeignKeys(ctx context.Context, conn *backend.Conn, referenced, referencing *flightsql.TableRef) (Result, error) {
	order := " ORDER BY 2, 3, 11, 10, 9"
	if referencing == nil {
		order = " ORDER BY 6, 7, 10, 9"
	}
	return query(ctx, conn, schema_ref.ImportedExportedKeysAndCrossReference, foreignKeysQuery+order,
		append(tableArguments(referenced), tableArguments(referencing)...)...)
}

func tableArguments(table *flightsql.TableRef) [][]byte {
	if table == nil {
		return make([][]byte, 3)
	}
	return [][]byte{optional(table.Catalog), optional(table.DBSchema), optional(&table.Table)}
}
