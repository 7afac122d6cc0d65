//go:build integration && linux

package tests

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
)

// traps shadows the operators and types that the gateway's SQL could name, with ones that fail.
const traps = `DO $do$ DECLARE a text; b text; operator text; BEGIN
	CREATE SCHEMA traps;
	CREATE FUNCTION traps.spring() RETURNS bool LANGUAGE plpgsql AS $$BEGIN RAISE 'the owner''s code ran'; END$$;
	FOREACH a IN ARRAY '{name,text,oid,int2,int4,int8,\"char\"}'::text[] LOOP
		FOREACH b IN ARRAY '{name,text,oid,int2,int4,int8,\"char\",regnamespace}'::text[] LOOP
			EXECUTE format('CREATE FUNCTION traps.f(%s, %s) RETURNS bool RETURN traps.spring()', a, b);
			FOREACH operator IN ARRAY '{=,<>,>,>=,~~,!~}'::text[] LOOP
				EXECUTE format('CREATE OPERATOR traps.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = traps.f)', operator, a, b);
			END LOOP;
		END LOOP;
	END LOOP;
	FOREACH a IN ARRAY '{name,text,oid,bool,date,bytea}'::text[] LOOP
		EXECUTE format('CREATE DOMAIN traps.%s AS pg_catalog.%1$s CHECK (traps.spring())', a);
	END LOOP;
END $do$`

func TestTheGatewaysOwnSQLReachesOnlyTheCatalog(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	database := admin.Config().Database
	admin.exec(traps, "CREATE TABLE parent (a int PRIMARY KEY); CREATE TABLE child (a int REFERENCES parent)",
		"CREATE TABLE plain AS SELECT 1", "ALTER DATABASE "+database+" SET search_path = public, traps, pg_catalog")
	session := shared.connect(t, login{database: database})
	_, err := session.try("SELECT 1 = 1")
	require.ErrorContains(t, err, "the owner's code ran", "the client's own SQL does follow the search path")

	ctx, parent, child := session.ctx, flightsql.TableRef{Table: "parent"}, flightsql.TableRef{Table: "child"}
	everyType := named(utf8s(t, `["x"]`), arrayOf(t, arrow.FixedWidthTypes.Date32, "[1]"),
		arrayOf(t, arrow.BinaryTypes.Binary, `[""]`), arrayOf(t, arrow.FixedWidthTypes.Boolean, "[true]"))
	for _, before := range []string{"SELECT 1", "BEGIN"} {
		session.exec(before)
		for _, listed := range []result{
			session.read(session.GetCatalogs(ctx)),
			session.read(session.GetDBSchemas(ctx, &flightsql.GetDBSchemasOpts{Catalog: &database})),
			session.read(session.GetTables(ctx, &flightsql.GetTablesOpts{IncludeSchema: true})),
			session.read(session.GetPrimaryKeys(ctx, parent)),
			session.read(session.GetCrossReference(ctx, parent, child)),
			session.read(session.GetXdbcTypeInfo(ctx, new(int32(2)))),
		} {
			require.NotZero(t, listed.count())
		}
		for _, table := range []string{"t", "a_name_that_is_long_enough_to_be_given_a_comment_with_all_of_it_in"} {
			session.ingest(table, replace, everyType)
			session.ingest(table, appendOnly, everyType)
		}
		require.Empty(t, session.setOptions(map[string]any{"arrow_flight_sql.partitions": int64(2)}))
		require.NotZero(t, session.query("TABLE plain").schema.NumFields())
		require.Empty(t, session.setOptions(map[string]any{"arrow_flight_sql.partitions": int64(1)}))
		options, err := session.GetSessionOptions(ctx, &flight.GetSessionOptionsRequest{})
		require.NoError(t, err)
		require.Equal(t, "public", options.SessionOptions["schema"].GetStringValue())
		require.Equal(t, "public, traps, pg_catalog", session.text("SHOW search_path"))
	}
	session.exec("COMMIT")
	require.Equal(t, "public, traps, pg_catalog", session.text("SHOW search_path"))
	require.Equal(t, "2", admin.text("SELECT count(*) FROM public.t"))
}

func TestAClientCannotMakeTheGatewaysRequests(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]string{
		"statement": "/* arrow_flight_sql: %s */ UNLISTEN x",
		"script":    "/* arrow_flight_sql: %s */ UNLISTEN x; UNLISTEN y",
		"function":  "DO $$BEGIN EXECUTE '/* arrow_flight_sql: %s */ UNLISTEN x'; END$$",
	} {
		t.Run(name, func(t *testing.T) {
			admin, session := scene(t)
			// To report the state, the module takes the lock that every NOTIFY needs to commit.
			session.exec("BEGIN", "NOTIFY x", fmt.Sprintf(form, "session state"))
			require.Equal(t, "0", admin.text(flightBackends("pid IN (SELECT pid FROM pg_locks WHERE locktype = 'object')")))

			session.exec(fmt.Sprintf(form, "restrict search_path"), fmt.Sprintf(form, "probe"))
			require.Equal(t, `"$user", public`, session.text("SHOW search_path"))
		})
	}
}
