//go:build integration && linux

package tests

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// randomNumber has runs of zeros, which a stored numeric leaves out, and sizes on both sides of its short form's.
func randomNumber(random *rand.Rand) string {
	digits := func() string {
		alphabet, text := oneOf(random, "0", "0001", "9", "0123456789"), []byte{}
		for range 1 + random.IntN(oneOf(random, 4, 4, 12, 70, 300)) {
			text = append(text, alphabet[random.IntN(len(alphabet))])
		}
		return string(text)
	}
	whole := oneOf(random, "0", fmt.Sprint(1+random.IntN(9)), fmt.Sprint(1+random.IntN(9))+digits())
	exponent := fmt.Sprint("e", random.IntN(600)-300)
	return oneOf(random, "", "-") + whole + oneOf(random, "", "."+digits()) + oneOf(random, "", "", "", exponent)
}

// randomJSONString puts every character that needs an escape, and its neighbours, at every place of a word.
func randomJSONString(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(oneOf(random, 3, 10, 20, 70)) {
		if random.IntN(4) > 0 {
			text.WriteByte('a')
		} else {
			text.WriteRune(oneOf(random, 1+random.Int32N(0x7f), 1+random.Int32N(0x23), '"', '\\', '¢', 'ܜ', '😀'))
		}
	}
	quoted, _ := json.Marshal(text.String())
	return string(quoted)
}

func randomJSON(random *rand.Rand, depth int) string {
	kind := random.IntN(5)
	if depth == 0 {
		kind = random.IntN(3)
	}
	switch kind {
	case 0:
		return oneOf(random, "null", "true", "false")
	case 1:
		return randomNumber(random)
	case 2:
		return randomJSONString(random)
	}
	// Every 32nd entry of a container holds an offset in place of a length.
	members := make([]string, random.IntN(oneOf(random, 3, 6, 6, 6, 70)))
	for i := range members {
		members[i] = randomJSON(random, depth-1)
		if kind == 4 {
			members[i] = randomJSONString(random) + ":" + members[i]
		}
	}
	return fmt.Sprintf(map[int]string{3: "[%s]", 4: "{%s}"}[kind], strings.Join(members, ","))
}

// requirePrintedAsByPostgres stores the values at every alignment, and reads them alone and inside arrays.
func requirePrintedAsByPostgres(t *testing.T, admin admin, flight *client, sqlType string, values []string) {
	t.Helper()
	admin.exec("CREATE TABLE t (padding text, v " + sqlType + ")")
	_, err := admin.Exec(t.Context(), `INSERT INTO t SELECT repeat('p', n::int % 8), v::`+sqlType+`
		FROM unnest($1::text[] || NULL::text) WITH ORDINALITY u (v, n)`, values)
	require.NoError(t, err)
	want := admin.text("SELECT v FROM t")
	flight.bothPaths(func() { requireSameText(t, want, flight.text("SELECT v FROM t"), sqlType) })
	requireSameText(t, flight.text("SELECT ARRAY[v::text, v::text] FROM t"), flight.text("SELECT ARRAY[v, v] FROM t"), "")
}

func TestNumericsArePrintedAsByPostgres(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	random := rand.New(rand.NewPCG(1, 1))
	values := strings.Fields("NaN Infinity -Infinity 0 -0.000 1e131071 -1e-16383 " + strings.Repeat("1234567", 5000))
	for group := range 10000 {
		values = append(values, fmt.Sprintf("%d.%04d", group, group), randomNumber(random))
	}
	requirePrintedAsByPostgres(t, admin, flight, "numeric", values)
}

func TestJSONBIsPrintedAsByPostgres(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	values := []string{`""`, "[]", "{}", "[[]]", `{"": {}}`, `"` + strings.Repeat(`\u0001`, 100_000) + `"`}
	for _, depth := range []int{15, 16, 17, 1000} {
		values = append(values, strings.Repeat(`{"a": 1, "b": ["x", `, depth)+"2.50"+strings.Repeat("]}", depth))
	}
	for range 3000 {
		values = append(values, randomJSON(random, random.IntN(4)))
	}
	admin, flight := scene(t)
	requirePrintedAsByPostgres(t, admin, flight, "jsonb", values)

	admin, flight = scene(t, "ENCODING LATIN1")
	requirePrintedAsByPostgres(t, admin, flight, "jsonb", []string{`{"clé": "été"}`})
}

func TestEnumsArePrintedAsByPostgres(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	labels := []string{"", strings.Repeat("é", 31) + "x"}
	for i := range 300 {
		labels = append(labels, fmt.Sprint("label ", i))
	}
	admin.exec("CREATE TYPE many AS ENUM ('"+strings.Join(labels, "', '")+"')", "ALTER TYPE many ADD VALUE 'odd' AFTER ''")
	random, values := rand.New(rand.NewPCG(1, 3)), []string{"odd"}
	for range 3000 {
		values = append(values, oneOf(random, labels...))
	}
	requirePrintedAsByPostgres(t, admin, flight, "many", values)

	admin.exec("ALTER TYPE many RENAME VALUE 'odd' TO 'renamed'")
	require.Equal(t, "renamed", flight.text("SELECT v FROM t LIMIT 1"))
}

func TestAPageThatPrintsAsManyBatches(t *testing.T) {
	t.Parallel()
	admin, flight := scene(t)
	admin.exec(`CREATE TABLE t AS SELECT nullif(i % 3, 0) = 1 AS odd, i * 1e100000 AS huge, to_jsonb(1e100000) AS doc
		FROM generate_series(1, 45) i`)
	requireSameText(t, admin.text("SELECT odd::text, huge, doc FROM t"), flight.text("TABLE t"), "")
}
