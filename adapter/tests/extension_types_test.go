//go:build integration && linux

package tests

import (
	"fmt"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// sceneWith installs an extension in a schema that is not on the search path.
func sceneWith(t *testing.T, extension string) (admin, *client) {
	t.Helper()
	if os.Getenv("ARROW_FLIGHT_SQL_TEST_EXTENSIONS") != "yes" {
		t.Skip("set ARROW_FLIGHT_SQL_TEST_EXTENSIONS=yes where pgvector and PostGIS are installed")
	}
	admin, session := scene(t)
	admin.exec("CREATE SCHEMA ext; CREATE EXTENSION " + extension + " SCHEMA ext")
	return admin, session
}

const columnTypesOf = `SELECT string_agg(format_type(atttypid, atttypmod), ' ' ORDER BY attnum)
	FROM pg_attribute WHERE attrelid = '%s'::regclass AND attnum > 0`

// requireIngestsBack reads table t, and writes it into a new table and into a copy of its columns.
func requireIngestsBack(admin admin, session *client) {
	admin.t.Helper()
	session.bothPaths(func() {
		read := session.query("TABLE t")
		admin.exec("DROP TABLE IF EXISTS twin; CREATE TABLE twin (LIKE t)")
		session.ingest("twin", appendOnly, read.batches...)
		session.ingest("made", replace, read.batches...)
		require.Equal(admin.t, admin.text("TABLE t"), admin.text("TABLE twin"))
		require.Equal(admin.t, admin.text("TABLE t"), admin.text("TABLE made"))
		require.Equal(admin.t, admin.text(fmt.Sprintf(columnTypesOf, "t")), admin.text(fmt.Sprintf(columnTypesOf, "made")))
		require.True(admin.t, read.schema.Equal(session.query("TABLE made").schema))
	})
}

func TestVectorsAsLists(t *testing.T) {
	t.Parallel()
	admin, session := sceneWith(t, "vector")
	admin.exec(`CREATE TABLE t (a ext.vector(3), b ext.halfvec);
		INSERT INTO t VALUES ('[0.1,-2,3.4028235e38]', '[0.1]'), (NULL, NULL), ('[1e-45,0,1]', '[1,65504]')`)
	require.Equal(t, "utf8 utf8", typeNames(session.query("TABLE t").schema))

	session.exec("SET arrow_flight_sql.vector_as_list = on")
	read := session.query("TABLE t")
	require.True(t, arrow.TypeEqual(arrow.ListOf(float32Type), read.schema.Field(1).Type))
	require.Equal(t, []string{"[0.1 -2 3.4028235e+38]", "NULL", "[1e-45 0 1]"}, read.rawColumn(0))
	requireIngestsBack(admin, session)

	nearest, err := session.bound("SELECT b FROM t ORDER BY a OPERATOR(ext.<->) $1 LIMIT 1",
		arrayOf(t, arrow.ListOf(arrow.PrimitiveTypes.Float64), "[[0, 0, 1]]"))
	require.NoError(t, err)
	require.Equal(t, []string{"[1 65504]"}, nearest.rawColumn(0))

	// Without the extension the lists are arrays, and a type that only has the name is not a vector.
	elsewhere, other := scene(t)
	other.ingest("t", create, read.batches...)
	require.Equal(t, "real[] real[]", elsewhere.text(fmt.Sprintf(columnTypesOf, "t")))
	other.exec("SET arrow_flight_sql.vector_as_list = on", "CREATE TYPE vector AS ENUM ('x')")
	require.Equal(t, "x", other.text("SELECT 'x'::vector"))
}

func TestGeometriesAsGeoArrow(t *testing.T) {
	t.Parallel()
	admin, session := sceneWith(t, "postgis")
	admin.exec(`CREATE TABLE t (a ext.geometry(PointZ, 4326), b ext.geometry);
		INSERT INTO t VALUES ('SRID=4326;POINT(1 2 3)', 'SRID=3857;LINESTRING(0 0, 1 1)'), (NULL, 'POLYGON EMPTY')`)
	require.Equal(t, "utf8 utf8", typeNames(session.query("TABLE t").schema))

	session.exec("SET arrow_flight_sql.geometry_as_wkb = on")
	read := session.query("TABLE t")
	for i, want := range []string{`{"crs":"EPSG:4326","crs_type":"authority_code"}`, "{}"} {
		metadata := read.schema.Field(i).Metadata.ToMap()
		require.Equal(t, "geoarrow.wkb", metadata[ipc.ExtensionTypeKeyName])
		require.Equal(t, want, metadata[ipc.ExtensionMetadataKeyName])
	}
	require.Equal(t, admin.text("SELECT 'x' || encode(ext.st_asbinary(a), 'hex') FROM t LIMIT 1"), read.rawColumn(0)[0])
	requireIngestsBack(admin, session)

	// Other programs name the system in other ways.
	point := read.batches[0].NewSlice(0, 1).Column(0)
	from := func(metadata string) arrow.RecordBatch {
		keys := []string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName}
		return batchOf([]arrow.Field{
			{Name: "a", Type: point.DataType(), Metadata: arrow.NewMetadata(keys, []string{"geoarrow.wkb", metadata})},
		}, point)
	}
	for metadata, srid := range map[string]string{
		"": "0", `{"crs": null}`: "0", `{"crs": "OGC:CRS84"}`: "4326", `{"crs": "900913", "crs_type": "srid"}`: "900913",
		`{"crs": {"name": "x", "id": {"authority": "EPSG", "code": 3857}}}`:  "3857",
		`{"crs": "{\"id\": {\"authority\": \"OGC\", \"code\": \"CRS84\"}}"}`: "4326",
	} {
		session.ingest("made", replace, from(metadata))
		insert := session.prepare("INSERT INTO made SELECT ext.st_force3d($1)")
		insert.SetParameters(from(metadata))
		_, err := insert.ExecuteUpdate(session.ctx)
		require.NoError(t, err)
		require.Equal(t, srid+"\n"+srid, admin.text("SELECT ext.st_srid(a) FROM made"), metadata)
	}
	_, err := session.tryIngest("t", appendOnly, from(`{"crs": "EPSG:3857"}`))
	requireStatus(t, err, codes.InvalidArgument, "does not match column SRID")
	_, err = session.tryIngest("t", appendOnly, from(`{"crs": {"name": "a system of my own"}}`))
	requireStatus(t, err, codes.InvalidArgument, "EPSG code")
}
