//go:build integration && linux

package tests

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var scanTables = flag.Int("scan-tables", 12, "how many random tables the page scan is tried on")

// scanType is a column type, with its awkward values and the types that it can be compared with or cast to.
type scanType struct {
	name          string
	values        []string
	family, casts []string
	// refused is a value that Arrow cannot represent.
	refused string
}

var scanTypes = func() map[string]scanType {
	split := strings.Fields
	integers, floats, moments := split("int2 int4 int8"), split("float4 float8"), split("date timestamp timestamptz")
	widened := split("int2 int4 int8 float4 float8 numeric")
	const days = "-infinity 1999-12-31 2000-01-01 2024-02-29 infinity "
	reals := split("-Infinity -1.5 -0 0 1e-45 0.1 16777216 Infinity NaN -NaN")
	bigints := split("-9223372036854775808 -1 0 1 4294967295 9007199254740993 9223372036854775807")
	texts := []string{"", "a", "b", strings.Repeat("long", 50), strings.Repeat("compressed", 300)}
	types := map[string]scanType{}
	for _, each := range []scanType{
		{"int2", split("-32768 -1 0 1 32767"), integers, widened, ""},
		{"int4", split("-2147483648 -1 0 1 65535 16777217 2147483647"), append(integers, "numeric"), widened, ""},
		{"int8", bigints, integers, widened, ""},
		{"float4", reals, floats, floats, ""},
		{"float8", reals, floats, floats, ""},
		{"numeric", split("-Infinity -1 0 0.10 0.1 1e30 NaN"), split("numeric int4"), nil, ""},
		{"numeric(5,1)", split("-1 0 0.1 9999.9"), nil, nil, "NaN"},
		{"bool", split("f t"), nil, nil, ""},
		{"date", split(days + "5000000-01-01"), moments, nil, ""},
		{"timestamp", split(days + "2024-02-29T12:00"), moments, nil, "294250-01-01"},
		{"timestamptz", split(days + "2024-02-29T12:00+09"), moments, nil, "294250-01-01"},
		{"time", split("00:00 12:00 23:59:59.999999"), nil, nil, "24:00"},
		{"interval", split("-1day 24hours 1day 1month 30days"), nil, nil, "3000000hours"},
		{"text", texts, nil, split("varchar"), ""},
		{"varchar", []string{"", "a", "a "}, split("text"), split("text"), ""},
		{"char(2)", []string{"", "a", "a "}, nil, nil, ""},
		{"uuid", []string{strings.Repeat("0", 32), strings.Repeat("f", 32)}, nil, nil, ""},
		{"jsonb", split(`null 1.0 {"a":[1,"x"]}`), nil, nil, ""},
		{"inet", split("10.0.0.1 ::1"), nil, nil, ""},
		{"mood", split("sad glad"), nil, nil, ""},
		{"numbers", split("{} {1} {1,NULL}"), nil, nil, "{{1}}"},
	} {
		each.family, each.casts = append(slices.Clip(each.family), each.name), append(each.casts, each.name)
		types[each.name] = each
	}
	return types
}()

const (
	scanRows = 600
	// scanSchema has what the random tables and queries refer to.
	scanSchema = `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN numbers AS int[]; CREATE SEQUENCE calls;
		CREATE TABLE other AS SELECT nullif(i * 3, 30)::int8 AS key, (i % 9 - 2)::int2 AS shelf,
			nullif('row ' || i, 'row 7') AS label, (CASE i WHEN 90 THEN '24:00' ELSE '9:00' END)::time AS opens
			FROM generate_series(1, 150) i;
		CREATE TABLE shelves AS SELECT i AS shelf, repeat('s', abs(i)) AS sign FROM generate_series(-1, 5) i; ANALYZE`
)

// scanMaker makes up a table and queries of it. Its columns are c0, c1 and so on.
type scanMaker struct {
	*rand.Rand
	columns []scanType
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (m scanMaker) pick(choices ...string) string { return oneOf(m.Rand, choices...) }

func (m scanMaker) literal(of scanType) string {
	if m.IntN(25) == 0 {
		return "NULL::" + of.name
	}
	return fmt.Sprintf("'%s'::%s", m.pick(of.values...), of.name)
}

// definitions lists the columns in a new order each time.
func (m scanMaker) definitions() string {
	var parts []string
	for _, i := range m.Perm(len(m.columns)) {
		parts = append(parts, fmt.Sprintf("c%d %s", i, m.columns[i].name))
	}
	return strings.Join(append(parts, "id int"), ", ")
}

type tableKind int

const (
	plainTable tableKind = iota
	partitionedTable
	inheritedTable
	tableKinds
)

// create makes t, and returns the tables that rows are inserted into.
func (m scanMaker) create(admin admin, kind tableKind) []string {
	createPart := func(name string) {
		admin.exec(fmt.Sprintf("CREATE TABLE %s (gone %s, %s); ALTER TABLE %[1]s DROP gone",
			name, m.pick("int2", "text"), m.definitions()))
	}
	admin.exec("DROP TABLE IF EXISTS t CASCADE")
	if kind == partitionedTable {
		admin.exec("CREATE TABLE t (" + m.definitions() + ") PARTITION BY RANGE (id)")
	} else {
		createPart("t")
	}
	targets := []string{"t"}
	for part := 0; kind != plainTable && part < 3; part++ {
		name := fmt.Sprint("part", part)
		createPart(name)
		if kind == partitionedTable {
			admin.exec(fmt.Sprintf("ALTER TABLE t ATTACH PARTITION %s FOR VALUES FROM (%d) TO (%d)",
				name, part*scanRows/3, (part+1)*scanRows/3))
		} else {
			admin.exec("ALTER TABLE " + name + " INHERIT t")
			targets = append(targets, name)
		}
	}
	return targets
}

// table makes and fills t, with dead rows, update chains and an added column.
func (m scanMaker) table(admin admin, kind tableKind) {
	var names, values []string
	for i, column := range m.columns {
		choices := "'" + strings.Join(column.values, "', '") + "'" + m.pick("", "", ", NULL")
		value := fmt.Sprintf("(ARRAY[%s])[1 + abs(hashint4(id + %d)) %% cardinality(ARRAY[%[1]s])]", choices, m.IntN(1e6))
		if column.refused != "" && m.IntN(3) > 0 {
			// Those of different columns lie on one page, so the order of their errors shows.
			value = fmt.Sprintf("CASE id WHEN %d THEN '%s' ELSE %s END", 105+m.IntN(8), column.refused, value)
		}
		names, values = append(names, fmt.Sprint("c", i)), append(values, "("+value+")::"+column.name)
	}
	targets := m.create(admin, kind)
	for _, target := range targets {
		admin.exec(
			fmt.Sprintf("INSERT INTO %s (%s, id) SELECT %s, id FROM generate_series(0, %d) id; CREATE INDEX ON %[1]s (id)",
				target, strings.Join(names, ", "), strings.Join(values, ", "), scanRows/len(targets)-1),
		)
	}
	last := len(m.columns) - 1
	admin.exec("DELETE FROM t WHERE id % 17 = 3",
		fmt.Sprintf("ALTER TABLE t ADD added %s DEFAULT %s", m.columns[last].name, m.literal(m.columns[last])),
		fmt.Sprintf("UPDATE t SET added = c%d WHERE id %% 5 = 0 AND id > 130", last),
		m.pick("ANALYZE t", "VACUUM ANALYZE t"),
		"UPDATE t SET added = NULL WHERE id % 100 = 1; DELETE FROM t WHERE id % 150 = 2")
}

func (m scanMaker) column() (string, scanType) {
	i := m.IntN(len(m.columns) + 1)
	if i == len(m.columns) {
		return "added", m.columns[i-1]
	}
	return fmt.Sprint("c", i), m.columns[i]
}

func (m scanMaker) condition() string {
	name, kind := m.column()
	other := scanTypes[m.pick(kind.family...)]
	operator, list := m.pick("=", "<>", "<", "<=", ">", ">="), make([]string, oneOf(m.Rand, 0, 1, 2, 3, 12))
	for i := range list {
		list[i] = m.literal(other)
	}
	// A subquery makes its value a parameter, which the planner cannot fold.
	operand := fmt.Sprintf(m.pick("%s", "%s", "(SELECT %s)"), m.literal(other))
	switch choice := m.IntN(20); {
	case choice < 8 && kind.name == "bool":
		return m.pick(name, "NOT "+name, name+" IS "+m.pick("", "NOT ")+m.pick("TRUE", "FALSE", "UNKNOWN"))
	case choice < 6:
		return name + " " + operator + " " + operand
	case choice < 9:
		return operand + " " + operator + " " + name
	case choice < 11:
		return name + " BETWEEN " + m.literal(other) + " AND " + operand
	case choice < 15:
		quantifier := m.pick("= ANY", "= ANY", "<> ALL", "<> ALL", "< ANY", "= ALL")
		return fmt.Sprintf("%s %s (ARRAY[%s]::%s[])", name, quantifier, strings.Join(list, ", "), other.name)
	case choice < 17:
		return name + m.pick(" IS NULL", " IS NOT NULL")
	case choice < 18:
		return fmt.Sprintf("id %s "+m.pick("%d", "(SELECT %d)"), operator, m.IntN(scanRows))
	default:
		// These may fail, on some row or on any.
		return m.pick("id % 3 = 0", "id NOT IN (SELECT generate_series(1, 300))",
			fmt.Sprintf("1 / (id - %d) < 1", m.IntN(scanRows)), "id > (SELECT 1 / (count(*) - 150) FROM other)")
	}
}

func (m scanMaker) target() string {
	name, kind := m.column()
	switch choice := m.IntN(20); {
	case choice < 11:
		return name
	case choice < 13:
		return name + "::" + m.pick(kind.casts...)
	case choice < 18:
		return m.pick("id + 1", "'constant'::text", name+"::text || id", "coalesce("+name+", "+m.literal(kind)+")",
			"nextval('calls')", "(SELECT 7) * id", "CASE id WHEN 40 THEN repeat('x', 1000000) END")
	case choice < 19:
		return fmt.Sprintf(m.pick("1 / (id - %d)", "(id - %d)::int2 + 32767::int2"), 100+m.IntN(16))
	default:
		return m.pick("t.ctid", "t::text", "(SELECT max(key) FROM other WHERE key < id)")
	}
}

func (m scanMaker) join(columns, where string) string {
	kind := func() string { return m.pick(" ", " ", " ", " LEFT ", " LEFT ", " FULL ") + "JOIN " }
	lookup := m.pick("label", "key, label", "label || id", "key::float8, shelf + id", "opens")
	from := "t" + kind() + "other ON " + m.pick("key = id", "key = id", "id = key", "shelf = id", "key = id + 1")
	switch m.IntN(6) {
	case 0:
		lookup, from = lookup+", sign", from+kind()+"shelves USING (shelf)"
	case 1:
		lookup, from = "again.label, other.key + again.key", from+kind()+"other again ON again.key = id"
		from = strings.NewReplacer(" key", " other.key", " shelf", " other.shelf").Replace(from)
	case 2:
		lookup, from, where = "1", "t", where+" AND "+m.pick("", "NOT")+" EXISTS (SELECT FROM other WHERE key = id)"
	}
	return "SELECT " + columns + ", " + lookup + " FROM " + from + where
}

// query returns the planner's settings and the query.
func (m scanMaker) query() (settings, sql string) {
	targets, conditions := []string{"id"}, []string{"true"}
	for range m.IntN(6) {
		targets = append(targets, m.target())
	}
	for range oneOf(m.Rand, 0, 0, 1, 1, 2, 3) {
		conditions = append(conditions, m.condition())
	}
	m.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	columns, where := strings.Join(targets, ", "), " WHERE "+strings.Join(conditions, " AND ")
	sql = "SELECT " + columns + " FROM t" + where
	switch m.IntN(13) {
	case 0, 1, 2:
		settings = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off"
		bound := fmt.Sprintf(m.pick("%d", "(SELECT %d)"), m.IntN(100))
		sql = "SELECT " + columns + ", added FROM t" + m.pick(where, " WHERE true") + " AND id > " + bound +
			m.pick("", " ORDER BY t.id", " ORDER BY t.id DESC")
	case 3, 6, 7, 8:
		settings = "SET LOCAL enable_mergejoin = off; SET LOCAL enable_nestloop = off; SET LOCAL enable_hashjoin = on"
		settings = m.pick(settings, settings, settings, "SET LOCAL enable_hashjoin = off")
		sql = m.join(columns, where)
	case 4:
		name, _ := m.column()
		sql = m.pick("SELECT id % 7, count("+name+") FROM t"+where+" GROUP BY 1", sql+" ORDER BY t.id % 7",
			"SELECT sum(id) OVER (), "+columns+" FROM t"+where, "SELECT generate_series(1, 2), "+columns+" FROM t"+where)
	case 5:
		sql += " UNION ALL " + sql + m.pick("", " AND (SELECT nextval('calls')) > 0")
	}
	limit, offset := " LIMIT "+m.pick("0", "1", "30", "250"), " OFFSET "+m.pick("1", "70", "300")
	return settings, sql + m.pick("", "", limit) + m.pick("", "", "", offset)
}

// scanOutcome is all that can be seen of a query: its rows in order or its error, how often it called a
// volatile function, and what it added to the statistics of tables and indexes.
func scanOutcome(flight *client, settings, sql string) (seen, scan string) {
	const effects = `SELECT nextval('calls'), string_agg(format('%s %s %s %s', relname, pg_stat_get_xact_numscans(oid),
		pg_stat_get_xact_tuples_returned(oid), pg_stat_get_xact_tuples_fetched(oid)), ', ' ORDER BY relname)
		FROM pg_class WHERE oid >= 'other'::regclass AND relnamespace = 'public'::regnamespace`
	// Within a transaction the counters are not flushed, so they start from zero if they are just before it.
	flight.exec("SELECT pg_stat_force_next_flush(), setval('calls', 1)", "BEGIN; "+settings+"; SAVEPOINT s")
	defer flight.exec("ROLLBACK")
	read, err := flight.try(sql)
	if err != nil {
		seen = err.Error()
	}
	for column := 0; err == nil && column < read.schema.NumFields(); column++ {
		seen += strings.Join(read.rawColumn(column), " ") + "\n"
	}
	flight.exec("ROLLBACK TO s")
	scan, _, _ = strings.Cut(flight.text("SHOW arrow_flight_sql.last_scan"), ":")
	if err != nil {
		scan += ", error"
	}
	return seen + flight.text(effects), scan
}

func TestRandomScansAreExactlyTheExecutors(t *testing.T) {
	t.Parallel()
	// Another test's transaction would change which index entries count as dead.
	server := startCluster(t)
	admin, paged, executor := server.admin(t, "postgres"), server.connect(t, login{}), server.connect(t, login{})
	admin.exec(scanSchema)
	executor.exec("SET arrow_flight_sql.page_scan = off")
	names, scans := slices.Sorted(maps.Keys(scanTypes)), map[string]int{}
	for seed := range *scanTables {
		maker := scanMaker{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		for i := range 6 {
			// Every type comes up in turn, among random others.
			inTurn := names[(seed*3+i)%len(names)]
			maker.columns = append(maker.columns, scanTypes[maker.pick(inTurn, inTurn, maker.pick(names...))])
		}
		maker.table(admin, tableKind(seed)%tableKinds)
		// The first scan of an index marks its dead entries, so it reads more of them than any later scan.
		admin.exec(`BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
			SELECT count(added) FROM t WHERE id >= 0; COMMIT`)
		paged.exec(maker.pick("RESET ALL", "SET arrow_flight_sql.batch_size = '1kB'",
			"SET arrow_flight_sql.max_n_rows_per_record_batch = 50"))
		for range 40 {
			settings, sql := maker.query()
			want, _ := scanOutcome(executor, settings, sql)
			got, scan := scanOutcome(paged, settings, sql)
			requireSameText(t, want, got, fmt.Sprintf("seed %d, %s: %s; %s", seed, scan, settings, sql))
			if strings.Contains(settings, "enable_seqscan") {
				scan += ", by index"
			} else if strings.Contains(sql, " JOIN ") {
				scan += ", joined"
			}
			scans[scan]++
		}
	}
	t.Log(scans)
	for _, scan := range []string{
		"page scan", "page scan, by index", "page scan, joined", "page filter", "page filter, joined",
		"page scan, error", "page scan, error, by index", "page scan, error, joined", "page filter, error",
	} {
		require.Positive(t, scans[scan], scan)
	}
	require.Greater(t, scans["page scan"], *scanTables*5)
}

// requireSameText shows only the surroundings of the first difference, since the texts may be huge.
func requireSameText(t checker, want, got, what string) {
	t.Helper()
	same := 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	around := func(text string) string { return text[max(0, same-200):min(len(text), same+200)] }
	require.Equal(t, around(want), around(got), what)
}
