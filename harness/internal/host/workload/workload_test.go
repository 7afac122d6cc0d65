package workload

import (
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"flightbench/harness/internal/host/results"
)

func folder(t *testing.T, name string, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for file, content := range files {
		path := filepath.Join(dir, file)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(dir string) (results.Workload, error) {
	all, err := Load(context.Background(), dir)
	if err != nil {
		return results.Workload{}, err
	}
	return all[0], nil
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var saved []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		saved = order.AppendUint16(saved, unit)
	}
	return string(saved)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const query = "-- totals\nSELECT 'é;\n'\nFROM t"
	for name, saved := range map[string]string{
		"clean":            query,
		"semicolons":       query + " ;\n;\n\n",
		"comments after":   query + " -- it's over\n; /* a /* b */ ; */ -- caf\xe9",
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(query+";\n", "\n", "\r\n"),
		"no-break spaces":  strings.Replace(query, "FROM ", "FROM\u00a0", 1) + ";\u00a0",
		"CR":               strings.ReplaceAll(query, "\n", "\r"),
		"DOS end of file":  query + ";\r\n\x1a",
		"UTF-16":           inUTF16(binary.LittleEndian, query+";\r\n"),
		"UTF-16, big ends": inUTF16(binary.BigEndian, query),
	} {
		got, err := load(folder(t, "mine", map[string]string{"Query.SQL": saved, PrepareFile: "\ufeffSELECT 1;\r\n"}) + "/")
		if err != nil || got.Name != "mine" || !got.Custom || got.Prepare != "SELECT 1;\n" || got.Query != query {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	for saved, want := range map[string]string{
		"":                        "query.sql:1: there is no statement",
		"-- nothing\n;":           "query.sql:1: there is no statement",
		"SELECT 1;\n\nSELECT 2":   "query.sql:3: a second statement",
		"SELECT\n'open":           "query.sql:2: the quote or comment",
		"SELECT 1\n/* /* */":      "query.sql:2: the quote or comment",
		"\\timing\nSELECT 1":      "query.sql:1: only psql",
		"SELECT\n'caf\xe9'":       "query.sql:2: this is not UTF-8",
		"\ufeffSELECT\n'caf\xe9'": "query.sql:2: this is not UTF-8",
		"S\x00E\x00":              "query.sql:1: this is not UTF-8",
	} {
		_, err := load(folder(t, "mine", map[string]string{QueryFile: saved}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", saved, err, want)
		}
	}
}

func TestBadPathsNameTheFix(t *testing.T) {
	dir := folder(t, "mine", map[string]string{PrepareFile: ""})
	for path, want := range map[string]string{
		"integers":                      "name one of integer, string",
		dir:                             "has no query.sql",
		filepath.Join(dir, PrepareFile): "prepare.sql:1: there is no statement",
	} {
		if _, err := load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestAFolderCannotPassForABuiltin(t *testing.T) {
	got, err := load(folder(t, "insert-integer", map[string]string{QueryFile: "SELECT 1"}))
	if err != nil || got.Name != "own-insert-integer" || got.Insert {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestVariables(t *testing.T) {
	got := Statement("SELECT :seed::rows, :rowsy LIMIT :rows", 5, 9)
	if want := "SELECT 9::rows, :rowsy LIMIT 5"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestQuotesAndCommentsHideAnyText(t *testing.T) {
	pieces := rapid.SampledFrom(
		[]string{";", ":rows", "'", `"`, `\`, "$$", "$", "--", "/*", "*/", "\n", "e", "é", " ", "\u00a0"},
	)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		hidden := rapid.SampledFrom([]string{
			"'" + strings.ReplaceAll(text, "'", "''") + "'",
			"date'" + strings.ReplaceAll(text, "'", "''") + "'",
			`"` + strings.ReplaceAll(text, `"`, `""`) + `"`,
			"E'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'",
			"$tag$" + text + "$tag$",
			"/* " + strings.ReplaceAll(text, "*", "") + " */",
			"--" + strings.ReplaceAll(text, "\n", "") + "\n",
		}).Draw(t, "hidden")
		query, err := onlyStatement("SELECT " + hidden + " a$b$ LIMIT :rows; -- end")
		if got, want := Statement(query, 5, 0), "SELECT "+hidden+" a$b$ LIMIT 5"; err != nil || got != want {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	})
}

func TestEveryBuiltinStatesItsCosts(t *testing.T) {
	for _, name := range Builtins() {
		if w, err := Builtin(name); err != nil || w.Sizeless || w.PerRow.TableBytes == 0 || !w.PerRow.Known() {
			t.Errorf("%s: got %+v, %v", name, w.PerRow, err)
		}
	}
}

func TestOnlyTheFilesThatAScriptReadsAreTaken(t *testing.T) {
	got, err := load(folder(t, "mine", map[string]string{
		QueryFile: "TABLE orders -- not :rows",
		PrepareFile: "-- \\i secret.txt with :rows\n\\copy orders FROM './my orders.csv' CSV\n" +
			"\\i dump/all.sql\n\\copy t FROM '../outside'\nSELECT 'secret.txt', 1::rows",
		"dump/all.sql": "\\ir part.sql", "dump/part.sql": "\\i dump/all.sql", "my orders.csv": "1,2\n",
		"secret.txt": "", "../outside": "",
	}))
	if strings.Join(got.Includes, "|") != "dump/all.sql|dump/part.sql" {
		t.Errorf("the includes are %q", got.Includes)
	}
	var names []string
	for _, file := range got.Files {
		names = append(names, file.Name)
	}
	if strings.Join(names, "|") != "my orders.csv|dump/all.sql|dump/part.sql" || err != nil || !got.Sizeless ||
		got.Files[0].Bytes != 4 {
		t.Errorf("got %q, sizeless %t, %v", names, got.Sizeless, err)
	}
}

func TestWhereRowsIsUsed(t *testing.T) {
	for _, files := range []map[string]string{
		{QueryFile: "SELECT :rows"},
		{QueryFile: "SELECT 1", PrepareFile: "SELECT :'rows'"},
		{QueryFile: "SELECT 1", PrepareFile: "\\i more.sql", "more.sql": "SELECT :rows"},
		{QueryFile: "SELECT 1", PrepareFile: "\\i more.sql.gz", "more.sql.gz": gzipped(t, "SELECT :rows")},
	} {
		if got, err := load(folder(t, "mine", files)); err != nil || got.Sizeless {
			t.Errorf("%q: got %+v, %v", files, got, err)
		}
	}
}

func TestSeveralQueriesShareOneScript(t *testing.T) {
	all, err := Load(t.Context(), folder(t, "shop", map[string]string{
		PrepareFile: "SELECT 0", "queries/a.sql": "SELECT 1", "queries/b.SQL": "SELECT :rows", "queries/notes.txt": "",
	}))
	if err != nil || len(all) != 2 || all[0].Name != "shop/a" || !all[0].Sizeless || all[1].Sizeless ||
		all[1].Prepare != "SELECT 0" ||
		all[1].QueryFile != "shop/queries/b.SQL" {
		t.Errorf("got %+v, %v", all, err)
	}
}

func TestBadManifests(t *testing.T) {
	for text, want := range map[string]string{
		`packages = ["--force-yes"]`: "--force-yes",
		"colour = 1":                 "unknown key colour",
		`check = "rows"`:             "check is",
		"\ndirection = read":         "line 2",
		`direction = "insert"`:       "only a built-in",
	} {
		_, err := load(folder(t, "mine", map[string]string{QueryFile: "SELECT 1", manifestFile: text}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestParameters(t *testing.T) {
	const query = "SELECT $2, '$1', a$1, $1::int, $2 -- $3"
	for _, saved := range []string{
		"id,name\n7,it's\n8,\"\"\n", "\ufeffid,name\r\n7,it's\r\n\r\n8,",
		inUTF16(binary.LittleEndian, "id\tname\n7\tit's\n8\t\n"),
		"sep=;\nid;name, short\n7;it's\n8;\n;\n", "id, name\r7, it's\r  \r8, ", ",,\nid,name,\n7,it's,\n8,,\n,,\n",
	} {
		w, err := load(folder(t, "mine", map[string]string{QueryFile: query, parametersFile: saved}))
		if err != nil {
			t.Fatal(err)
		}
		got := ForClient(w, 1, 1).Bindings
		if len(got) != 2 || got[0].Query != "SELECT ('it''s'), '$1', a$1, ('7')::int, ('it''s')" ||
			got[1].Values[1] != "" {
			t.Errorf("got %+v", got)
		}
	}
	for saved, want := range map[string]string{
		"Customers to look up,\n,\ncustomer,region\nc1,north\nc2,south\n": "line 1 does not name every column",
		"Customers, by region\n\ncustomer,region\nc1,north\n":             "line 1 is followed by an empty line",
		"Customers\ncustomer,region\nc1,north\n":                          "line 1 has 1 values",
		"id,name":                                                         "no values",
		"7,a\n8,b":                                                        "line 1 holds values",
		"id;name\n7,a":                                                    "line 2 has 1 values",
		"id,name\n7,a\n8,\"b":                                             "line 3",
		"id,name\n7,caf\xe9":                                              "not UTF-8",
		"id,name\n" + strings.Repeat("7,a\n", 1001):                       "more than 1000",
	} {
		_, err := load(folder(t, "mine", map[string]string{QueryFile: query, parametersFile: saved}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", saved, err, want)
		}
	}
	_, err := load(folder(t, "mine", map[string]string{"queries/a.sql": query}))
	if err == nil || !strings.Contains(err.Error(), "queries/a.csv") {
		t.Errorf("got %v", err)
	}
}

func gzipped(t *testing.T, text string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestOneFileIsAWorkload(t *testing.T) {
	dir := folder(t, "mine", map[string]string{
		"Sales.sql": "SELECT $1;", "Sales.csv": "id\n7\n", "wide.sql": "SELECT :rows", PrepareFile: "DROP TABLE t",
	})
	got, err := load(filepath.Join(dir, "Sales.sql"))
	if err != nil || got.Name != "Sales" || !got.Custom || !got.Sizeless || got.Prepare != "" ||
		got.Query != "SELECT $1" || got.QueryFile != "Sales.sql" || got.Parameters[0][0] != "7" {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := load(filepath.Join(dir, "wide.sql")); err != nil || got.Name != "own-wide" || got.Sizeless {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPositionalPlaceholders(t *testing.T) {
	got := positional("SELECT '$1?', doc?$2, $1, $2 -- $3?")
	if got.Query != "SELECT '$1?', doc?? ? ,  ? ,  ?  -- $3?" || !slices.Equal(got.Order, []int{1, 0, 1}) {
		t.Errorf("got %+v", got)
	}
}
