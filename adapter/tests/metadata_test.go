//go:build integration && linux

package tests

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

// pick prints some columns of a result.
func (r result) pick(columns ...int) string {
	var rows [][]string
	for _, row := range r.rows() {
		picked := make([]string, len(columns))
		for i, column := range columns {
			picked[i] = row[column]
		}
		rows = append(rows, picked)
	}
	return joinRows(rows)
}

func TestCatalogsSchemasAndTables(t *testing.T) {
	t.Parallel()
	admin, owner := scene(t)
	database, role := admin.Config().Database, admin.newRole("LOGIN")
	admin.exec(`CREATE SCHEMA shop; CREATE SCHEMA secret; CREATE TABLE secret.plans (a int);
		CREATE TABLE shop.a_b (id int NOT NULL, hidden text, price numeric(6,2)); CREATE TABLE shop.axb ();
		CREATE TABLE shop."(null)" ();
		CREATE VIEW shop.v AS SELECT 1; GRANT USAGE ON SCHEMA shop TO ` + role + `;
		GRANT SELECT (id, price) ON shop.a_b TO ` + role)
	tables := func(session *client, options *flightsql.GetTablesOpts) result {
		return session.read(session.GetTables(session.ctx, options))
	}

	require.Contains(t, owner.read(owner.GetCatalogs(owner.ctx)).rows(), []string{database})
	require.Equal(t, database+"|secret\n"+database+"|shop",
		owner.read(owner.GetDBSchemas(owner.ctx, &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("s%")})).String())
	require.Equal(t, "(null)|TABLE\na_b|TABLE\naxb|TABLE\nv|VIEW",
		tables(owner, &flightsql.GetTablesOpts{DbSchemaFilterPattern: new("shop")}).pick(2, 3))
	inShop := tables(owner, &flightsql.GetTablesOpts{DbSchemaFilterPattern: new("shop")})
	require.Zero(t, inShop.batches[0].Column(2).NullN())
	for pattern, want := range map[string]string{"a_b": "a_b\naxb", `a\_b`: "a_b", `a\`: "", "": "", "' OR true --": ""} {
		require.Equal(t, want, tables(owner, &flightsql.GetTablesOpts{Catalog: &database,
			TableNameFilterPattern: &pattern}).pick(2), pattern)
	}
	require.Equal(t, "v", tables(owner, &flightsql.GetTablesOpts{TableTypes: []string{"VIEW"}}).pick(2))
	require.Zero(t, tables(owner, &flightsql.GetTablesOpts{Catalog: new("postgres")}).count())

	types := owner.read(owner.GetTableTypes(owner.ctx)).rows()
	for _, row := range tables(owner, &flightsql.GetTablesOpts{IncludeSchema: true}).rows() {
		require.Contains(t, types, []string{row[3]})
	}

	limited := shared.connect(t, login{user: role, database: database})
	require.Equal(t, "shop", limited.read(limited.GetDBSchemas(limited.ctx,
		&flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("s%")})).pick(1))
	// Listing must not wait for a table that is locked.
	admin.exec("BEGIN; LOCK shop.a_b")
	visible := tables(limited, &flightsql.GetTablesOpts{DbSchemaFilterPattern: new("s%"), IncludeSchema: true})
	require.Equal(t, "a_b", visible.pick(2))
	schema, err := flight.DeserializeSchema(visible.batches[0].Column(4).(*array.Binary).Value(0), memory.DefaultAllocator)
	require.NoError(t, err)
	require.Equal(t, "int32 decimal", typeNames(schema))
	require.Equal(t, []bool{false, true}, []bool{schema.Field(0).Nullable, schema.Field(1).Nullable})

	admin.exec("ROLLBACK; REVOKE CONNECT ON DATABASE " + database + " FROM PUBLIC")
	require.NotContains(t, limited.read(limited.GetCatalogs(limited.ctx)).rows(), []string{database})
}

func TestKeys(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(`CREATE TABLE parent (a int, b int, CONSTRAINT pk PRIMARY KEY (b, a)) PARTITION BY HASH (a);
		CREATE TABLE part PARTITION OF parent FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE child (x int, y int, CONSTRAINT fk FOREIGN KEY (y, x) REFERENCES parent ON UPDATE CASCADE
		ON DELETE SET NULL)`)
	parent, child := flightsql.TableRef{Table: "parent"}, flightsql.TableRef{DBSchema: new("public"), Table: "child"}

	require.Equal(t, "parent|b|1|pk\nparent|a|2|pk",
		session.read(session.GetPrimaryKeys(session.ctx, parent)).pick(2, 3, 4, 5))
	for _, keys := range []result{
		session.read(session.GetImportedKeys(session.ctx, child)),
		session.read(session.GetExportedKeys(session.ctx, parent)),
		session.read(session.GetCrossReference(session.ctx, parent, child)),
	} {
		require.Equal(t, "parent|b|child|y|1|fk|pk|0|2\nparent|a|child|x|2|fk|pk|0|2",
			keys.pick(2, 3, 6, 7, 8, 9, 10, 11, 12))
	}
	require.Zero(t, session.read(session.GetCrossReference(session.ctx, child, parent)).count())

	stranger := shared.connect(t, login{user: admin.newRole("LOGIN"), database: admin.Config().Database})
	require.Zero(t, stranger.read(stranger.GetPrimaryKeys(stranger.ctx, parent)).count())
	require.Zero(t, stranger.read(stranger.GetImportedKeys(stranger.ctx, child)).count())
}

func TestTypeInfo(t *testing.T) {
	t.Parallel()
	session := shared.connect(t, login{})
	require.EqualValues(t, 21, session.read(session.GetXdbcTypeInfo(session.ctx, nil)).count())
	require.Equal(t, `numeric|2|["precision","scale"]|10`,
		session.read(session.GetXdbcTypeInfo(session.ctx, new(int32(2)))).pick(0, 1, 5, 17))
}

func TestSQLInfo(t *testing.T) {
	t.Parallel()
	session := shared.connect(t, login{})
	info := func(ids ...flightsql.SqlInfo) result { return session.read(session.GetSqlInfo(session.ctx, ids)) }
	const unheardOf = flightsql.SqlInfo(9999)

	require.Contains(t, info(flightsql.SqlInfoFlightSqlServerName).String(),
		"arrow_flight_sql "+session.text("SHOW arrow_flight_sql.version"))
	require.Contains(t, info(flightsql.SqlInfoFlightSqlServerVersion).String(), session.text("SHOW server_version"))
	require.Equal(t, "5|[1,false]", info(flightsql.SqlInfoFlightSqlServerSubstrait, unheardOf).String())
	require.Zero(t, info(unheardOf).count())
	require.Greater(t, info().count(), int64(40))
}
