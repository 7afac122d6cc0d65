package verdict

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
)

func TestSettingsAreComparedInTheCasesThatBothSidesHave(t *testing.T) {
	observed := func(rows int64, workMem string) results.ObservedCase {
		return results.ObservedCase{
			CaseID: results.CaseID{Workload: "integer", Rows: rows}, Result: &results.Size{},
			Settings: []results.Setting{{Name: "work_mem", Value: workMem}},
		}
	}
	with := func(cases ...results.ObservedCase) Result {
		run := results.Run{Record: resultstest.Record()}
		run.Observed.Cases = cases
		return FromRun("run", run)
	}
	cases := []results.ObservedCase{observed(1, "1MB"), observed(2, "2MB")}
	reference := with(slices.Clone(cases)...)
	require.Empty(t, differences(reference, with(cases[0])))
	require.Empty(t, differences(reference, with(cases[1], observed(3, "3MB"), cases[0])))
	require.Equal(t, []Difference{{"Setting work_mem", "1MB", "2MB", "settings"}},
		differences(reference, with(observed(1, "2MB"))))
	require.Equal(t, cases, reference.Run.Observed.Cases)
}
