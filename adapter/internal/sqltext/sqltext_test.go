package sqltext

import (
	"flag"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "20240229") }

func TestPlaceholdersAreToldFromOperators(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT n FROM t WHERE n>?AND 'why?' <> ''":        "SELECT n FROM t WHERE n> $1 AND 'why?' <> ''",
		"SELECT?+?, (?), ?::int, ARRAY[?] LIMIT ?":         "SELECT $1 + $2 , ( $3 ), $4 ::int, ARRAY[ $5 ] LIMIT $6",
		"SELECT ?||'a'||?":                                 "SELECT $1 ||'a'|| $2",
		"SELECT j ? ?, j ?| ?, j?&?, j @? ?, (j) ? 'k'":    "SELECT j ? $1 , j ?| $2 , j?& $3 , j @? $4 , (j) ? 'k'",
		"SELECT j ?? ?, j ??| ?":                           "SELECT j ? $1 , j ?| $2",
		"SELECT zone ? 'k', t.first ? k, ? AT TIME ZONE ?": "SELECT zone ? 'k', t.first ? k, $1 AT TIME ZONE $2",
		"SELECT j ?? 'k'":                                  "SELECT j ?? 'k'",
		"SELECT $1, ?":                                     "SELECT $1, ?",
	} {
		require.Equal(t, want, strings.Join(strings.Fields(Text{SQL: sql}.NumberPlaceholders()), " "))
	}
}

func TestScripts(t *testing.T) {
	for sql, want := range map[string]bool{
		"": false, ";": false, "; TABLE t;; -- done": false, "TABLE t; TABLE u": true, `SELECT '\'; SELECT 1`: true,
		"SELECT a$b$; SELECT c$b$": true,
	} {
		require.Equal(t, want, Text{SQL: sql}.IsScript(), sql)
	}
	require.False(t, Text{SQL: `SELECT '\'; SELECT 1'`, Backslashes: true}.IsScript())
}

func TestQuotedTextIsLeftAlone(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"?", ";", "$7", "'", `"`, `\`, "--", "$$", " ", "é", ",", "e"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "text"), "")
		quoted := rapid.SampledFrom([]string{
			"'" + strings.ReplaceAll(text, "'", "''") + "'",
			`"` + strings.ReplaceAll(text, `"`, `""`) + `"`,
			"E'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'",
			"$tag$" + text + "$tag$",
			"1 /* /* */ " + text + " */",
			"1 --" + text + "\n",
		}).Draw(t, "quoted")
		sql := Text{SQL: "SELECT " + quoted + ",?;"}
		require.False(t, sql.IsScript())
		require.Zero(t, sql.ParameterCount())
		require.Equal(t, "SELECT "+quoted+", $1 ;", sql.NumberPlaceholders())
	})
}

func TestMemoryIsInProportionToTheSQL(t *testing.T) {
	for _, piece := range []string{"1,", "?,", "a??", "$a ", "select "} {
		sql := Text{SQL: "SELECT ?," + strings.Repeat(piece, 1<<20) + ";"}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		numbered := Text{SQL: sql.NumberPlaceholders()}
		require.LessOrEqual(t, numbered.ParameterCount(), MostParameters+1)
		require.False(t, sql.IsScript())
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8*len(sql.SQL)), piece)
	}
}

var numberedPlaceholder = regexp.MustCompile(` \$\d+ |\?`)

func FuzzTokens(f *testing.F) {
	for _, sql := range []string{
		"SELECT ?, j ?? 'k', j @? ? LIMIT ?; --", `E'\'?' "?" $a$?$a$ /* /* ? */ */ ?`, "$1 $ $é$", "'", `e'\`, "/*/",
	} {
		f.Add(sql, false)
	}
	f.Fuzz(func(t *testing.T, sql string, backslashes bool) {
		text, end := Text{sql, backslashes}, 0
		for token := range text.tokens() {
			require.GreaterOrEqual(t, token.start, end)
			end = token.start + len(token.text)
			require.Equal(t, sql[token.start:end], token.text)
		}
		// Numbering changes nothing but question marks.
		numbered := Text{text.NumberPlaceholders(), backslashes}
		if text.ParameterCount() > 0 || numbered.SQL == sql {
			require.Equal(t, sql, numbered.SQL)
		} else if !strings.Contains(sql, " $") {
			require.Equal(t, strings.ReplaceAll(sql, "?", ""), numberedPlaceholder.ReplaceAllString(numbered.SQL, ""))
			require.Positive(t, numbered.ParameterCount())
		}
		require.Equal(t, text.IsScript(), numbered.IsScript())
	})
}
