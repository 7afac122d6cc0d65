// Package workload reads what is to be measured: a built-in folder of sql/, or a user's own.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/sql"
)

// The files of a workload's folder.
const (
	PrepareFile = "prepare.sql"
	QueryFile   = "query.sql"
	// queriesFolder holds several queries, in place of QueryFile.
	queriesFolder = "queries"
)

// Builtins names the built-in workloads, in the order of a report.
func Builtins() []string {
	folders, _ := fs.ReadDir(sql.Files, ".") // it is embedded
	var names []string
	order := map[string]int{}
	for _, folder := range folders {
		described, _ := readManifest(builtinFolder(folder.Name()), folder.Name()) // Load reports a fault
		names, order[folder.Name()] = append(names, folder.Name()), described.Order
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(order[a], order[b]) })
	return names
}

func builtinFolder(name string) fs.FS {
	folder, _ := fs.Sub(sql.Files, name) // fails only on a name that is no path
	return folder
}

// Builtin returns the built-in workload of that name. The name is never taken for a path.
func Builtin(name string) (results.Workload, error) {
	if !slices.Contains(Builtins(), name) {
		return results.Workload{}, fmt.Errorf("this release has no workload %q", name)
	}
	all, err := read(context.Background(), builtinFolder(name), name, results.Workload{Name: name})
	if err != nil {
		return results.Workload{}, err
	}
	return all[0], nil
}

// LoadFolder reads a user's folder, which makes one workload for each of its queries.
func LoadFolder(ctx context.Context, dir string) ([]results.Workload, error) {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("unknown workload %q: name one of %s, or a folder that holds %s",
			dir, strings.Join(Builtins(), ", "), QueryFile)
	case err != nil:
		return nil, fmt.Errorf("read workload: %w", err)
	case !info.IsDir():
		return nil, fmt.Errorf("workload %q is a file: name a folder that holds %s", dir, QueryFile)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	w := results.Workload{Name: filepath.Base(absolute), Custom: true, Folder: absolute}
	if slices.Contains(Builtins(), w.Name) {
		// Results are matched by name, and these must not pass for the built-in's.
		w.Name = "own-" + w.Name
	}
	return read(ctx, os.DirFS(dir), dir, w)
}

// read completes common from a folder, once for each query.
func read(ctx context.Context, folder fs.FS, dir string, common results.Workload) ([]results.Workload, error) {
	described, err := readManifest(folder, dir)
	if err != nil {
		return nil, err
	}
	if err := described.apply(&common); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, manifestFile), err)
	}
	if common.Prepare, err = readScript(folder, dir, PrepareFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all, err := readQueries(folder, dir, common)
	if err != nil {
		return nil, err
	}
	scripts := common.Prepare
	if common.Custom {
		if common.Files, scripts, err = findFiles(ctx, folder, common.Prepare); err != nil {
			return nil, fmt.Errorf("read workload %q: %w", dir, err)
		}
	}
	loadUsesRows := common.Insert || scriptUsesRows(scripts)
	for i := range all {
		all[i].Files, all[i].Sizeless = common.Files, !loadUsesRows && !QueryUsesRows(all[i].Query)
	}
	return all, nil
}

func readQueries(folder fs.FS, dir string, common results.Workload) ([]results.Workload, error) {
	only, err := readQuery(folder, dir, QueryFile, common)
	if !errors.Is(err, fs.ErrNotExist) {
		return []results.Workload{only}, err
	}
	entries, _ := fs.ReadDir(folder, queriesFolder) // without the folder there are none
	var all []results.Workload
	for _, entry := range entries {
		extension := path.Ext(entry.Name())
		if !strings.EqualFold(extension, ".sql") || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		w, err := readQuery(folder, dir, path.Join(queriesFolder, entry.Name()), common)
		if err != nil {
			return nil, err
		}
		w.Name += "/" + strings.TrimSuffix(entry.Name(), extension)
		all = append(all, w)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("workload %q has no %s: put the SELECT to measure in a file of that name, or several in %s/NAME.sql", dir, QueryFile, queriesFolder)
	}
	return all, nil
}

func readQuery(folder fs.FS, dir, name string, w results.Workload) (results.Workload, error) {
	query, err := readScript(folder, dir, name)
	if err != nil {
		return w, err
	}
	if w.Query, err = onlyStatement(query); err != nil {
		return w, fmt.Errorf("%s:%w", filepath.Join(dir, name), err)
	}
	w.QueryFile = path.Join(w.Name, name)
	w.Parameters, err = readParameters(folder, dir, name, w.Query)
	return w, err
}

// readScript ignores the case of the file's name, as the file systems of macOS and Windows do.
func readScript(folder fs.FS, dir, name string) (string, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return "", fmt.Errorf("read workload %q: %w", dir, err)
	}
	for _, entry := range entries { // sorted, so the lower-case name wins
		if strings.EqualFold(entry.Name(), name) {
			name = entry.Name()
		}
	}
	if info, err := fs.Stat(folder, name); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", filepath.Join(dir, name)) // a pipe would be waited for
	}
	saved, err := fs.ReadFile(folder, name)
	if err != nil {
		return "", fmt.Errorf("read workload %q: %w", dir, err)
	}
	text, err := decode(saved)
	if err != nil {
		return "", fmt.Errorf("%s:%w", filepath.Join(dir, name), err)
	}
	return text, nil
}
