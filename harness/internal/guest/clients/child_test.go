package clients

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

// runScript takes one timing of a user's client that is a shell script. It logs in and reads the query first.
func runScript(t *testing.T, script string) (protocol.Timing, error) {
	const prelude = `took() { echo '{"seconds": 1e-6}'; }; read -r login; took; read -r query; `
	c := &child{program: []string{"sh", "-c", prelude + script}}
	c.target = fixture.Target{Server: protocol.Server{URL: "postgres://me@127.0.0.1:1/db"}}
	c.Case.Columns = []protocol.Column{{Kind: protocol.Text}}
	defer c.close(t.Context())
	if _, err := c.connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c.run(t.Context(), 0)
}

func TestRowsComeBackAsCSVOrAsArrow(t *testing.T) {
	var stream bytes.Buffer
	row := textRow([]string{"a,b"})
	writer := ipc.NewWriter(&stream, ipc.WithSchema(row.Schema()))
	path := filepath.Join(t.TempDir(), "rows")
	err := errors.Join(writer.Write(row), writer.Write(row), writer.Close(), os.WriteFile(path, stream.Bytes(), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf(`took; echo '{"format": "arrow", "bytes": %d}'; cat '%s'`, stream.Len(), path)
	asArrow, arrowErr := runScript(t, script)
	asCSV, csvErr := runScript(t, `took; echo '{"format": "csv", "bytes": 12}'; printf '"a,b"\n"a,b"\n'`)
	inParts, err := runScript(t, `took; echo '{"format": "csv", "bytes": 6, "more": true}'; echo '"a,b"'
		echo '{"format": "csv", "bytes": 6}'; echo '"a,b"'`)
	if err != nil || inParts.Received != asCSV.Received {
		t.Errorf("in parts, got %+v, %v", inParts, err)
	}
	if arrowErr != nil || csvErr != nil || asArrow.Received != asCSV.Received || asCSV.Received.Rows != 2 ||
		asCSV.Seconds != 1e-6 {
		t.Errorf("got %+v, %v and %+v, %v", asArrow, arrowErr, asCSV, csvErr)
	}
}

func TestProtocolErrorsAreNamed(t *testing.T) {
	for script, want := range map[string]string{
		`exit 3`:                                                 "ended with exit status 3",
		`echo starting`:                                          `got "starting\n"`,
		`echo '{"time": 1}'`:                                     "must first say how long",
		`echo '{"seconds": 1e-10}'`:                              "must first say how long",
		`echo '{"seconds": 4000}'`:                               "another unit",
		`echo '{"error": "no such table"}'`:                      "no such table",
		`took; echo '{"done": true}'`:                            "must announce its rows",
		`took; echo '{"format": "xml"}'`:                         "must announce its rows",
		`took; echo '{"format":"csv","bytes":9}'`:                "ended 9 short",
		`took; echo '{"format":"csv","bytes":4}'; echo a,b`:      "row 1: it does not have 1 values",
		`took; echo '{"format":"arrow","bytes":7}'; echo ARROW1`: "write the stream format",
	} {
		if _, err := runScript(t, script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}
