package figuretable

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"flightbench/harness/internal/host/results"
)

const (
	head  = "workload,rows,client,seconds\n"
	clean = head + "integer,100000,flight,0.014\ninteger,1000000,libpq,1.154\n"
)

var clients = []string{"flight", "libpq"}

func loadSaved(text string) (Table, error) {
	return Read(fstest.MapFS{"t.csv": {Data: []byte(text)}}, "t.csv", clients)
}

func readSaved(text string) ([]results.Sample, error) {
	table, err := loadSaved(text)
	return table.Samples, err
}

func TestTablesAsPeoplePublishThem(t *testing.T) {
	want := []results.Sample{
		{Workload: "integer", Rows: 100e3, Client: "flight", Round: 1, FirstSeconds: 0.02, Status: results.OK},
		{Workload: "integer", Rows: 100e3, Client: "libpq", Round: 1, FirstSeconds: 0.03, Status: results.OK},
	}
	// Apache's layout names no workload, so the reader says which workload it assumed.
	for name, warnings := range map[string]int{"apache-layout.csv": 1, "bold-cell.md": 0} {
		table, err := Read(os.DirFS("testdata"), name, clients)
		if diff := cmp.Diff(want, table.Samples); err != nil || diff != "" || len(table.Warnings) != warnings {
			t.Errorf("%s: %v, %q\n%s", name, err, table.Warnings, diff)
		}
	}
}

func TestSavedTablesReadAlike(t *testing.T) {
	want := []results.Sample{
		{Workload: "integer", Rows: 100e3, Client: "flight", Round: 1, FirstSeconds: 0.014, Status: results.OK},
		{Workload: "integer", Rows: 1e6, Client: "libpq", Round: 1, FirstSeconds: 1.154, Status: results.OK},
	}
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, err := encoder.String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, table := range map[string]string{
		"clean":   clean,
		"Windows": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n") + "\x1a",
		"old Mac": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":  utf16,
		"German": "sep=;\n" +
			"Messung \xfcber Nacht;;;\n" +
			";;;\n" +
			"Workload;Rows;Client;Seconds\n" +
			"Integer;100.000;Flight;0,014\n" +
			";;;\n" +
			"Integer;1,00E+06;LIBPQ;1,154",
		"quoted": head + `"integer","100,000","flight","0,014"` + "\n" +
			`integer, "1,000,000", libpq, "1,154"`,
		"other columns": "#,Client,note,SECONDS,rows,workload,,\n" +
			"1,flight,\"two\n" +
			"lines\",0.014,100k,integer,,\n" +
			"2,libpq,,1.154,1M,integer\n",
		"title and notes": "The \"fast\" ones, by client\n" +
			"\n" + head + "# it's \"best of 3\n" +
			"integer,100K,flight,0.014\n" + head + "integer,1M,libpq,1.154\n",
		"units": head + "integer,100 000,flight,14 ms\ninteger,1 M,libpq,1.154s\n",
		"Markdown": "| workload | rows | client | seconds |\n" +
			"|---|--:|---|---|\n" +
			"| integer | 100K | flight | 0.014 |\n" +
			"| integer | 1,000,000 | libpq | 1.154 |\n",
		"pasted":           "```csv\n" + head + "integer,100K,**flight**,０.０１４\nｉｎｔｅｇｅｒ,1M,libpq.,1.154\n```\n",
		"UTF-16, unmarked": utf16[2:],
		"Windows-1252":     head + "integer,100\xa0000,flight\xa0,14000 \xb5s\ninteger,1M,libpq,1.154\xa0s\n",
		"a unit column": "workload,rows,client,seconds,unit\n" +
			"integer,100K,flight,14,ms\n" +
			"integer,1M,libpq,1.154,s\n",
		"a unit in the header": "workload,rows,client,Time (ms)\n" +
			"integer,100K,flight,14\n" +
			"integer,1M,libpq,1154\n",
		"only a unit":       "workload,rows,client,ms\ninteger,100K,flight,14\ninteger,1M,libpq,1.154 s\n",
		"a column a client": "workload,rows,flight,libpq\ninteger,100K,0.014,\ninteger,1M,-,1.154\n",
		"each with its unit": "| Workload | Rows | Flight [ms] | libpq (s) | speed-up |\n" +
			"|-|-|-|-|-|\n" +
			"| integer | 100K | 14 |\n" +
			"| integer | 1M | | 1.154 | 2x |\n",
		"a line twice": clean + "integer,100K,flight,1.4e-2\n",
	} {
		got, err := readSaved(table)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestFirstSecondsMakeSecondsTheReusedConnection(t *testing.T) {
	for _, name := range []string{"first_seconds", "First Seconds", "firstSeconds"} {
		got, err := readSaved("workload,rows,client,seconds," + name + "\na,1,b,2,3\na,1,c,,4")
		if err != nil || got[0].Seconds != 2 || got[0].FirstSeconds != 3 || got[1].Seconds != 0 || got[1].FirstSeconds != 4 {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestBadTablesNameTheLineAndTheCause(t *testing.T) {
	for table, want := range map[string]string{
		"":                                  "no line names the columns",
		"PK\x03\x04":                        "save the sheet as CSV",
		strings.Repeat("a,b\n", 1<<18+1):    "over 1 MiB",
		"workload,rows,mine,yours\na,1,2,3": "line 1: the header lacks client and seconds",
		"workload,rows,client,seconds,unit\na,1,b,2,min":             `line 2: "2 min" is not a time`,
		"workload;rows;client;seconds\na;1;b;690 ms\na;1;c;1.160 ms": `line 3: "1.160 ms" may or may not`,
		"workload\trows\tclient\tms\na\t1\tb\t690\na\t1\tc\t1.160":   `line 3: "1.160 ms" may or may not`,
		"workload;rows;client;ms\na;1;b;1.690\na;1;c;1.160":          `line 2: "1.690 ms" may or may not`,
		head:                                   "no figures follow the header on line 1",
		"title\nworkload,rows,client,time\n":   "line 2: the header lacks seconds",
		"workload,rows,client,seconds,seconds": "line 1: two columns are named seconds",
		"workload,rows,client,seconds,first (s)\na,1,b,2,3": `line 1: is "first (s)" the time on a new`,
		clean + "\ninteger,10X,psql,1":                      `line 5: "10X" is not a number of rows`,
		clean + "integer,1,000,psql,1":                      "line 4: 5 cells, but the header names 4",
		clean + "integer,1,psql,1,154":                      "line 4: 5 cells",
		clean + `integer,1,psql,"1,154"`:                    `line 4: "1,154" may or may not have a decimal mark`,
		clean + "integer,1,psql,0":                          `line 4: "0" is not a time`,
		clean + "integer,1,psql,-1":                         `line 4: "-1" is not a time`,
		clean + "integer,1,psql,NaN":                        `line 4: "NaN" is not a time`,
		clean + "integer,1,psql,1.2.3":                      `line 4: "1.2.3" is not a time`,
		clean + "integer,1,psql":                            "line 4: seconds is empty",
		clean + ",1,psql,1":                                 "line 4: workload is empty",
		clean + "integer,1,\"psql,1\n":                      "line 4: a quotation mark",
		clean + "integer,1M,libpq,2":                        "line 4: libpq at integer 1M already has another figure",
	} {
		if _, err := readSaved(table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.99q: got %v, want %q", table, err, want)
		}
	}
}

func TestIgnoredColumnsAreNamed(t *testing.T) {
	for table, want := range map[string]string{
		"workload,rows,client,seconds_first,seconds\ninteger,1M,flight,0.069,0.01": `"seconds_first"`,
		"workload,rows,client,seconds,note\ninteger,1M,flight,1,069":               `"note"`,
		"workload,rows,client,seconds,time (ms),By\ninteger,1M,flight,1,2,me":      `"time (ms)", "By"`,
		"workload,rows,flight,jdbc\ninteger,1M,1,2":                                `"jdbc"`,
	} {
		result, err := loadSaved(table)
		if err != nil || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], want) {
			t.Errorf("%q: got %q, %v", table, result.Warnings, err)
		}
	}
	if result, err := loadSaved(clean); err != nil || len(result.Warnings) > 0 {
		t.Errorf("a clean table: %q, %v", result.Warnings, err)
	}
}

func TestAnyTimeSurvivesAnyCountry(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		style := rapid.SampledFrom([]string{",.", ";,", ";.", "\t."}).Draw(t, "separator and decimal mark")
		table := head
		var want []float64
		for i, milliseconds := range rapid.SliceOfN(rapid.IntRange(1, 2e6), 1, 5).Draw(t, "milliseconds") {
			want = append(want, float64(milliseconds)/1000)
			table += fmt.Sprintf("integer,%d,libpq,%s\n", i+1, strconv.FormatFloat(want[i], 'f', -1, 64))
		}
		samples, err := readSaved(strings.NewReplacer(",", style[:1], ".", style[1:]).Replace(table))
		took := func(s results.Sample, seconds float64) bool { return s.FirstSeconds == seconds }
		if err != nil || !slices.EqualFunc(samples, want, took) {
			t.Fatalf("got %+v, %v", samples, err)
		}
	})
}

func TestAnAccentHasOneSpelling(t *testing.T) {
	got, err := readSaved(head + "caf\u00e9,1,libpq,1\ncafe\u0301,1,psql,1")
	if err != nil || got[0].Case() != got[1].Case() {
		t.Errorf("%+v, %v", got, err)
	}
}
