package verdict

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

const published = "../../../../results/published"

// This test is the review of a contributed result. results/published/README.md states the same rules.
func TestEveryPublishedResultIsValid(t *testing.T) {
	entries, err := os.ReadDir(published)
	if err != nil {
		t.Fatal(err)
	}
	ids := map[string]string{}
	for _, entry := range entries {
		name, isTable := strings.CutSuffix(entry.Name(), ".csv")
		if !isTable && !entry.IsDir() {
			continue
		}
		result, err := Load(name)
		switch {
		case err != nil:
			t.Errorf("%s: %v", name, err)
		case isTable && (result.Source.Credit == "" || len(result.Doubts) > 0):
			t.Errorf("%s needs a credit in its source file, and no doubt about its columns: %q", name, result.Doubts)
		case !isTable:
			for _, flaw := range flawsOf(*result.Run, os.DirFS(filepath.Join(published, name))) {
				t.Errorf("%s: %s", name, flaw)
			}
			if other, seen := ids[result.Run.ID]; seen {
				t.Errorf("%s and %s are the same run", other, name)
			}
			ids[result.Run.ID] = name
		}
	}
	if len(ids) < 2 {
		t.Errorf("only %d runs were checked", len(ids))
	}
}

func flawsOf(run results.Run, folder fs.FS) (flaws []string) {
	require := func(ok bool, flaw string) {
		if !ok {
			flaws = append(flaws, flaw)
		}
	}
	build, machine := run.Environment.Build, run.Environment.Machine
	fewest, _ := run.Plan.RoundsRange()
	failed := slices.ContainsFunc(run.Samples, func(s results.Sample) bool { return s.Status != results.OK }) ||
		slices.ContainsFunc(run.Observed.Cases, func(c results.ObservedCase) bool { return c.Failure != "" })
	require(len(run.Samples) == run.SampleCount(), "the run is unfinished: finish it with `bench -resume`")
	require(!failed, "a sample or a query failed")
	require(fewest >= stats.MinRounds, "a case has fewer than 6 rounds, and so no interval")
	require(build.Commit != "" && !build.Dirty, "the run is not from a clean commit")
	require(machine.CPUModel != "", "the run does not name its processor")

	var size int64
	err := fs.WalkDir(folder, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && entry.Name() != "report.html" && entry.Name() != "bench.txt" { // Git ignores these.
			size += info.Size()
		}
		return err
	})
	require(err == nil && size < 2<<20, "the folder is over 2 MiB: keep only run.json and samples.csv")
	return flaws
}

func TestAFlawedContributionIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*results.Run){
		"unfinished":   func(r *results.Run) { r.Samples = r.Samples[1:] },
		"failed":       func(r *results.Run) { r.Samples[0].Status = results.WrongAnswer },
		"6 rounds":     func(r *results.Run) { r.Plan.Cases[0].Rounds = 5 },
		"clean commit": func(r *results.Run) { r.Environment.Build.Dirty = true },
		"processor":    func(r *results.Run) { r.Environment.Machine.CPUModel = "" },
	} {
		run := realRun(t)
		spoil(&run)
		if flaws := flawsOf(run, os.DirFS(t.TempDir())); !strings.Contains(strings.Join(flaws, "\n"), want) {
			t.Errorf("want %q in %q", want, flaws)
		}
	}
}
