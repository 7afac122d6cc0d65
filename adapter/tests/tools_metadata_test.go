//go:build integration && linux

package tests

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

// JDBC casts each value to the class that it expects, and its version 18.3 throws where a key is missing.
func TestSQLInfoHasEveryKeyThatJDBCReads(t *testing.T) {
	t.Parallel()
	session := shared.connect(t, login{})
	batch := session.read(session.GetSqlInfo(session.ctx, nil)).batches[0]
	keys, union := batch.Column(0).(*array.Uint32), batch.Column(1).(*array.DenseUnion)
	kinds, values := map[uint32]string{}, map[uint32]string{}
	for row, key := range keys.Uint32Values() {
		member := union.Field(union.ChildID(row))
		kinds[key], values[key] = member.DataType().Name(), member.ValueStr(int(union.ValueOffset(row)))
	}
	for kind, wanted := range map[string][]uint32{
		"utf8": {0, 1, 504, 513, 514, 529, 530, 531},
		"bool": {3, 515, 516, 518, 519, 520, 521, 523, 524, 527, 532, 536, 537, 539, 556, 563, 565, 566, 572, 573, 574, 575,
			576},
		"int32": {522, 525, 526, 528, 533, 534, 535, 538, 540, 564, 567},
		"int64": {541, 542, 543, 544, 545, 546, 547, 548, 549, 550, 551, 552, 553, 554, 555, 557, 558, 559, 560, 561, 562},
		"list":  {508, 509, 510, 511, 512},
		"map":   {517},
	} {
		for _, key := range wanted {
			require.Equal(t, kind, kinds[key], key)
		}
	}
	// No {call} escape; both outer joins; the four isolation levels; forward only.
	require.Equal(t, []string{"false", "6", "30", "2"}, []string{values[537], values[528], values[564], values[567]})

	admin := shared.admin(t, "postgres")
	require.Equal(t, admin.text("SHOW max_index_keys"), values[545])
	require.Equal(t, "0", admin.text("SELECT count(*) FROM json_array_elements_text('"+strings.ToLower(values[508])+
		"') listed WHERE listed NOT IN (SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T'))"))
}

func TestFieldsSayOnlyWhatIsTrueOfThem(t *testing.T) {
	t.Parallel()
	session := shared.connect(t, login{})
	var got []string
	for _, column := range session.query(`SELECT ''::text, ''::varchar, 1 / 3.0, ''::bytea, ''::varchar(9),
		1::numeric(7,0), '1'::json, '{}'::json[], '1'::jsonb`).schema.Fields() {
		var stated []string
		for _, key := range []string{flightsql.PrecisionKey, flightsql.ScaleKey, flightsql.IsSearchableKey} {
			value, _ := column.Metadata.GetValue(key)
			stated = append(stated, value)
		}
		got = append(got, strings.Join(stated, "/"))
	}
	require.Equal(t, []string{"//1", "//1", "//1", "//1", "9/0/1", "7/0/1", "//0", "//0", "//1"}, got)
}

func (c *client) tableSchema(table string) *arrow.Schema {
	c.t.Helper()
	listed := c.read(c.GetTables(c.ctx, &flightsql.GetTablesOpts{TableNameFilterPattern: &table, IncludeSchema: true}))
	schema, err := flight.DeserializeSchema(listed.batches[0].Column(4).(*array.Binary).Value(0), memory.DefaultAllocator)
	require.NoError(c.t, err)
	return schema
}

func TestTablesHaveCommentsAndAutoIncrement(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(`CREATE TABLE t (a serial, b int GENERATED ALWAYS AS IDENTITY, c int DEFAULT 1, d text);
		COMMENT ON COLUMN t.d IS 'It''s a note'; COMMENT ON TABLE t IS 'Not a column'; CREATE VIEW v AS TABLE t`)
	admin.exec("BEGIN; LOCK t")
	var got []string
	for _, column := range session.tableSchema("t").Fields() {
		metadata := column.Metadata.ToMap()
		got = append(got, metadata[flightsql.IsAutoIncrementKey]+metadata[flightsql.RemarksKey])
	}
	require.Equal(t, []string{"1", "1", "0", "0It's a note"}, got)
	standard := &flightsql.GetTablesOpts{TableTypes: []string{"BASE TABLE"}}
	require.Equal(t, "t|TABLE", session.read(session.GetTables(session.ctx, standard)).pick(2, 3))
}
