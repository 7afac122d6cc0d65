package results

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestEveryKeyOfFormat1IsRead(t *testing.T) {
	record, err := os.ReadFile("testdata/format1/run.json")
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&recordOfFormat1{}); err != nil {
		t.Error(err)
	}
}

func TestFormat1KnowsWhereItLostASize(t *testing.T) {
	const text = `{"format": 1, "plan": {"rounds": 1, "cases": [{"workload": "evens", "rows": 500, "notes": ["A note."]}],
		"own_workloads": [{"name": "evens", "query": "SELECT :rows"}]}}`
	record, err := decodeRecord(text)
	if w := record.Plan.Workload("evens"); err != nil || !w.Custom || !w.RowsLost ||
		record.Observed.Cases[0].Notes[0] != "A note." {
		t.Errorf("got %+v, %v", record, err)
	}
	record, _ = decodeRecord(strings.Replace(text, `"query"`, `"prepare": "SELECT 1", "query"`, 1))
	if record.Plan.Workloads[0].RowsLost {
		t.Error("a workload that loads its data kept its :rows")
	}
}
