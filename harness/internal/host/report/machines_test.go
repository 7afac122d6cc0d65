package report

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/host/verdict"
)

func TestTheMachinesPageHasAColumnForEachResult(t *testing.T) {
	labelled := secondMachine(t)
	labelled.Label = "<b>mine</b>"
	columns := []Column{
		{Result: load(t, verdict.DefaultReference)}, {Result: load(t, "reference-1.0")},
		{Result: verdict.FromRun("folder", labelled)},
	}
	columns[2].Verdict = verdict.OnDefault(columns[2].Result)

	rows := machineRows(columns)
	row := rows[slices.IndexFunc(rows, func(r *machinesRow) bool {
		return r.Case == "integer 10M" && r.Metric == "new connection" && r.Client == "flight"
	})]
	if apache, second := row.Cells[0], row.Cells[2]; apache.Text != "1.73×" || apache.Times != "653 ms; psql 1128 ms" ||
		second.Text != "7.20×" {
		t.Errorf("got %+v", row.Cells)
	}

	dir := t.TempDir()
	if err := WriteMachines(dir, columns); err != nil {
		t.Fatal(err)
	}
	page := read(t, filepath.Join(dir, MachinesFile))
	wantAll(t, page, "&lt;b&gt;mine&lt;/b&gt;", "AMD Ryzen 9 3900X", "against apache-0.1.0", `value="lookup"`)
	for _, unwanted := range []string{"<b>mine", "src=", "href=", "ZgotmplZ"} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
}
