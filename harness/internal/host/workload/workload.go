// Package workload reads what is to be measured: a built-in folder of sql/, or a user's.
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

// Load reads a user's folder, which makes one workload for each of its queries.
// It also takes a file that holds one query.
func Load(ctx context.Context, location string) ([]results.Workload, error) {
	info, err := os.Stat(location)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("unknown workload %q: name one of %s, a file with a query, or a folder that holds %s",
			location, strings.Join(Builtins(), ", "), QueryFile)
	case err != nil:
		return nil, fmt.Errorf("read workload: %w", err)
	}
	absolute, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return loadFile(location, filepath.Dir(absolute))
	}
	w := results.Workload{Name: customName(filepath.Base(absolute)), Custom: true, Folder: absolute}
	return read(ctx, os.DirFS(location), location, w)
}

// customName keeps a user's workload from passing for a built-in workload, since results are matched by name.
func customName(name string) string {
	if slices.Contains(Builtins(), name) {
		return "own-" + name
	}
	return name
}

// loadFile makes a workload of one query, which loads no data.
func loadFile(location, folder string) ([]results.Workload, error) {
	dir, file := filepath.Dir(location), filepath.Base(location)
	name := cmp.Or(strings.TrimSuffix(file, filepath.Ext(file)), file)
	w, err := readQuery(os.DirFS(dir), dir, file, results.Workload{Name: customName(name), Custom: true, Folder: folder})
	if err != nil {
		return nil, err
	}
	w.QueryFile, w.Sizeless = file, !QueryUsesRows(w.Query)
	return []results.Workload{w}, nil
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
	common.Prepare, err = readScript(folder, dir, PrepareFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all, err := readQueries(folder, dir, common)
	if err != nil {
		return nil, err
	}
	scripts := common.Prepare
	if common.Custom {
		scripts, err = findFiles(ctx, folder, &common)
		if err != nil {
			return nil, fmt.Errorf("read workload %q: %w", dir, err)
		}
	}
	loadUsesRows := common.Insert || scriptUsesRows(scripts)
	for i := range all {
		all[i].Files, all[i].Includes = common.Files, common.Includes
		all[i].Sizeless = !loadUsesRows && !QueryUsesRows(all[i].Query)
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
		return nil, fmt.Errorf("workload %q has no %s: put the SELECT to measure in a file of that name, "+
			"or several in %s/NAME.sql", dir, QueryFile, queriesFolder)
	}
	return all, nil
}

func readQuery(folder fs.FS, dir, name string, w results.Workload) (results.Workload, error) {
	query, err := readScript(folder, dir, name)
	if err != nil {
		return w, err
	}
	w.Query, err = onlyStatement(query)
	if err != nil {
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
	exact := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	for _, entry := range entries {
		if !exact && strings.EqualFold(entry.Name(), name) {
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
