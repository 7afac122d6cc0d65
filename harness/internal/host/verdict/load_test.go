package verdict

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/results/resultstest"
)

const figures = "workload,rows,client,seconds\ninteger,100000,flight,0.014\ninteger,1000000,libpq,1.154\n"

func TestLoadByPath(t *testing.T) {
	dir := t.TempDir()
	simulation := resultstest.Simulation{Cases: []results.Case{{Workload: "integer", Rows: 1}}, Rounds: 1}
	store, err := results.Create(dir, simulation.Run().Record)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	for _, path := range []string{dir, filepath.Join(dir, "run.json"), filepath.Join(dir, "samples.csv")} {
		if result, err := Load(path); err != nil || result.Run == nil {
			t.Errorf("%s is not read as a run: %v", path, err)
		}
	}

	table := filepath.Join(dir, "my table.csv")
	if err := os.WriteFile(table, []byte(figures), 0o644); err != nil {
		t.Fatal(err)
	}
	if result, err := Load(table); err != nil || result.Run != nil || len(result.Cases) != 2 {
		t.Errorf("%s is not read as a table: %v", table, err)
	}
	if _, err := Load("apache"); err == nil || !strings.Contains(err.Error(), DefaultReference) {
		t.Errorf("an unknown name should list the known ones: %v", err)
	}
}

func TestSelect(t *testing.T) {
	result, err := Load("apache-0.2.0")
	if err != nil {
		t.Fatal(err)
	}
	got, err := result.Select(func(w string) bool { return w == "string" }, func(c string) bool { return c != "copy" })
	clients := []string{"flight", "libpq"}
	want := Selection{
		Lacking: []string{`workload "integer"`, `client "copy"`, `workload "insert-integer"`, `workload "insert-string"`},
	}
	for _, rows := range []int64{100e3, 1e6, 10e6} {
		c := results.Case{Workload: "string", Rows: rows, Clients: clients}
		c.Network, c.Config = results.UnixNetwork, results.StockConfig
		want.Cases = append(want.Cases, c)
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := result.Select(func(string) bool { return true }, func(string) bool { return false }); err == nil {
		t.Error("an empty selection is accepted")
	}
}

func TestAFolderGivesEveryResultThatCanBeRead(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"t.csv": figures, "t.source.json": "{}", "run.json": "{"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.CopyFS(filepath.Join(dir, "deep", "er"), os.DirFS(published+"/reference-1.0")); err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{dir, link} {
		all, err := LoadFolder(folder)
		if len(all) != 2 || all[0].Name != filepath.Join("deep", "er") || all[1].Name != "t" || err == nil {
			t.Errorf("%s: %d results, and the error %v", folder, len(all), err)
		}
	}
}
