package verdict

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"flightbench"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/figuretable"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// DefaultReference names the result that this project exists to reproduce.
const DefaultReference = "apache-0.1.0"

// Load finds a published result by its name, or else any result by its path.
func Load(from string) (Result, error) {
	builtin, err := fs.Sub(flightbench.Sources(), "results/published")
	if err != nil {
		return Result{}, err
	}
	known := names(builtin)
	if slices.Contains(known, from) {
		if _, err := fs.Stat(builtin, from+".csv"); err == nil {
			return loadTable(from, builtin, from+".csv")
		}
		folder, err := fs.Sub(builtin, from)
		if err != nil {
			return Result{}, err
		}
		run, err := results.OpenFS(folder)
		if err != nil {
			return Result{}, fmt.Errorf("open %s: %w", from, err)
		}
		return FromRun(from, run), nil
	}

	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return Result{}, fmt.Errorf("no result %q: name a run's folder, a CSV file or one of %s",
			from, strings.Join(known, ", "))
	}
	if err != nil {
		return Result{}, err
	}
	dir := from
	if !info.IsDir() {
		dir = filepath.Dir(from)
		if !results.IsPartOfRun(from) {
			return loadTable(from, os.DirFS(dir), filepath.Base(from))
		}
	}
	run, err := results.Open(dir)
	if err != nil {
		return Result{}, err
	}
	result := FromRun(dir, run)
	result.Dir = dir
	return result, nil
}

// LoadFolder returns every run below a folder, and every table there that has a source file. Results that
// cannot be read are named in the error, and the others are still returned.
func LoadFolder(dir string) (all []Result, unreadable error) {
	// The slash makes the walk enter dir even if it is a symbolic link.
	err := filepath.WalkDir(dir+"/", func(file string, entry fs.DirEntry, err error) error {
		table, isSource := strings.CutSuffix(file, sourceSuffix)
		var result Result
		switch {
		case err != nil:
		case isSource:
			result, err = loadTable(table, os.DirFS(filepath.Dir(file)), filepath.Base(table)+".csv")
		case entry.Name() == "run.json":
			result, err = Load(file)
		default:
			return nil
		}
		if err != nil {
			unreadable = errors.Join(unreadable, err)
			return nil
		}
		result.Name, err = filepath.Rel(dir, result.Name)
		all = append(all, result)
		return err
	})
	return all, errors.Join(unreadable, err)
}

func loadTable(name string, folder fs.FS, file string) (Result, error) {
	table, err := figuretable.Read(folder, file, experiment.ClientNames())
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", name, err)
	}
	sourceFile := strings.TrimSuffix(file, path.Ext(file)) + sourceSuffix
	source, err := readSource(folder, sourceFile)
	if err != nil {
		return Result{}, fmt.Errorf("%s, beside %s: %w", sourceFile, name, err)
	}
	return Result{Name: name, Cases: summary.Cases(tableRun(table.Samples)), Source: source, Doubts: table.Warnings}, nil
}

func names(builtin fs.FS) []string {
	entries, _ := fs.ReadDir(builtin, ".") // A path still loads without the published results.
	var names []string
	for _, entry := range entries {
		if name, isTable := strings.CutSuffix(entry.Name(), ".csv"); isTable || entry.IsDir() {
			names = append(names, name)
		}
	}
	return names
}
