package ingest

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/pgvalue"
	"flightbench/adapter/internal/sqlstate"
)

// PostgreSQL cuts a name to 63 bytes, so two names can lead to one table. A table whose name could
// be what is left of a longer one therefore gets a comment: namePrefix, and the name as it was given.
const namePrefix = "Made by Flight SQL ingest under the name "

// locateQuery finds where table $2 is, or else would be created, in schema $1. Without a schema it
// looks where CREATE TABLE would and, if $3, along the rest of the search path. Unlike SQL, it does
// not look among temporary tables first. A cut at a character's boundary leaves 60 bytes or more.
const locateQuery = `
	SELECT path.name, c.oid IS NOT NULL,
		$2::text::name::text <> $2::text, pg_catalog.octet_length($2::text) >= 60, c.oid
	FROM pg_catalog.unnest(CASE WHEN $1::name = '' THEN pg_catalog.current_schemas(false) ELSE ARRAY[$1::name] END)
		WITH ORDINALITY AS path (name, position)
	LEFT JOIN pg_catalog.pg_namespace n ON CASE WHEN path.name = 'pg_temp'
		THEN n.oid = pg_catalog.pg_my_temp_schema() ELSE n.nspname = path.name END
	LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = $2::text::name
	WHERE $3::bool OR path.position = 1
	ORDER BY c.oid IS NULL, path.position
	LIMIT 1`

// madeAsQuery reads the name in table $1's comment, unless the table has been renamed since.
const madeAsQuery = `
	SELECT given FROM pg_catalog.obj_description($1::oid, 'pg_class') comment,
		pg_catalog.substr(comment, pg_catalog.length($3::text) + 1) given
	WHERE pg_catalog.starts_with(comment, $3) AND given::name = $2::text::name`

// table is the one that an ingest call names.
type table struct {
	// name is as the client gave it, and quoted is that name with its schema, for SQL.
	name, quoted string
	exists       bool
	// nameIsCut is true if PostgreSQL shortens the name, and nameIsLong if it could also be another's short form.
	nameIsCut, nameIsLong bool
	// madeAs is the name under which ingest made the table, if its comment says so.
	madeAs string
}

func locate(ctx context.Context, conn *backend.Conn, command flightsql.StatementIngest) (table, error) {
	namespace, name := command.GetSchema(), command.GetTable()
	if command.GetTemporary() {
		namespace = "pg_temp"
	}
	appends := command.GetTableDefinitionOptions().GetIfExists() == flightsql.TableDefinitionOptionsTableExistsOptionAppend
	found, err := conn.Query(ctx, locateQuery, append([]byte{}, namespace...), []byte(name),
		strconv.AppendBool(nil, appends))
	if err != nil {
		return table{}, err
	}
	if len(found) == 0 {
		return table{}, sqlstate.Errorf(sqlstate.InvalidSchemaName,
			"no schema on the search path exists: name one in the ingest call")
	}
	row := found[0]
	located := table{
		name: name, quoted: pgx.Identifier{string(row[0]), name}.Sanitize(),
		exists: isTrue(row[1]), nameIsCut: isTrue(row[2]), nameIsLong: isTrue(row[3]),
	}
	if !located.exists || !located.nameIsLong {
		return located, nil
	}
	if found, err = conn.Query(ctx, madeAsQuery, row[4], []byte(name), []byte(namePrefix)); len(found) > 0 {
		located.madeAs = string(found[0][0])
	}
	return located, err
}

func isTrue(value []byte) bool { return string(value) == "t" }

// ready creates or replaces the table, as the options say.
func (t table) ready(
	ctx context.Context, conn *backend.Conn, options *flightsql.TableDefinitionOptions, schema *arrow.Schema,
) error {
	replaces := options.GetIfExists() == flightsql.TableDefinitionOptionsTableExistsOptionReplace
	switch {
	case !t.exists && options.GetIfNotExist() == flightsql.TableDefinitionOptionsTableNotExistOptionCreate:
		return t.create(ctx, conn, schema)
	case !t.exists:
		return sqlstate.Errorf(sqlstate.UndefinedTable, "table %s does not exist: ask for it to be created", t.quoted)
	// The name that the catalog lists may append to the table, but not drop it.
	case t.madeAs != "" && t.madeAs != t.name && (t.nameIsCut || replaces):
		return sqlstate.Errorf(sqlstate.DuplicateTable,
			"PostgreSQL keeps only the first 63 bytes of a name, "+
				"so %q would be the table that was ingested as %q: choose a name that differs sooner",
			t.name, t.madeAs)
	case options.GetIfExists() == flightsql.TableDefinitionOptionsTableExistsOptionAppend:
		return nil
	case replaces:
		if err := conn.Command(ctx, "DROP TABLE "+t.quoted); err != nil {
			return err
		}
		return t.create(ctx, conn, schema)
	default:
		return sqlstate.Errorf(sqlstate.DuplicateTable,
			"table %s already exists: ask to append to it or replace it", t.quoted)
	}
}

func (t table) create(ctx context.Context, conn *backend.Conn, schema *arrow.Schema) error {
	columns := quotedNames(schema)
	for i, field := range schema.Fields() {
		sqlType, err := columnType(ctx, conn, field)
		if err != nil {
			return err
		}
		columns[i] += " " + sqlType
	}
	sql := fmt.Sprintf("CREATE TABLE %s (%s)", t.quoted, strings.Join(columns, ", "))
	if t.nameIsLong {
		sql += fmt.Sprintf("; COMMENT ON TABLE %s IS %s", t.quoted, quoteLiteral(namePrefix+t.name))
	}
	return conn.Command(ctx, sql)
}

// extensionTypeQuery spells type $2 of extension $1 with typmod $3.
const extensionTypeQuery = `
	SELECT pg_catalog.format('%I.%I%s', n.nspname, t.typname,
		substring(pg_catalog.format_type(t.oid, $3::int4) FROM '\([^()]*\)$'))
	FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_type t ON t.typnamespace = e.extnamespace
	JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace
	WHERE e.extname = $1 AND t.typname = $2`

// columnType is an extension's type if the field asks for one and the database has it.
func columnType(ctx context.Context, conn *backend.Conn, field arrow.Field) (string, error) {
	if wanted, ok := pgvalue.ExtensionColumnType(field); ok {
		found, err := conn.Query(ctx, extensionTypeQuery,
			[]byte(wanted.Extension), []byte(wanted.Name), strconv.AppendInt(nil, wanted.Typmod, 10))
		if err != nil {
			return "", err
		}
		if len(found) > 0 {
			return string(found[0][0]), nil
		}
	}
	return pgvalue.BuiltInColumnType(field)
}

// quoteLiteral is right whatever standard_conforming_strings is.
func quoteLiteral(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}
