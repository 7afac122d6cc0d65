package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
)

// An entry is one item of -workloads: the queries over one dataset, and the sizes that it carries.
type entry struct {
	workloads []results.Workload
	sizes     []int64
}

func chooseCases(ctx context.Context, draft *results.Plan, request Request, reference Reference) error {
	var commonSizes []int64
	if request.Sizes != "" {
		var err error
		if commonSizes, err = parseSizes(splitList(request.Sizes)); err != nil {
			return fmt.Errorf("-sizes: %w", err)
		}
	}
	entries, err := readEntries(ctx, request, reference)
	if err != nil {
		return err
	}
	recordedClients, planned := map[results.CaseID][]string{}, map[results.CaseID]bool{}
	for _, c := range reference.Cases {
		recordedClients[c.ID()] = c.Clients
	}
	for _, e := range entries {
		given := e.sizes
		if len(given) == 0 {
			given = commonSizes
		}
		for _, w := range e.workloads {
			if err := addWorkload(draft, w); err != nil {
				return fmt.Errorf("-workloads: %w", err)
			}
			bases, err := baseCases(*draft, w, given, casesOf(reference.Cases, w.Name))
			if err != nil {
				return err
			}
			for _, c := range bases {
				conditions, err := vary(c.Conditions, request)
				if err != nil {
					return err
				}
				for _, varied := range conditions {
					c := c
					c.Conditions = varied
					if clients, recorded := recordedClients[c.ID()]; recorded {
						c.Clients = clients
					}
					if !planned[c.ID()] {
						draft.Cases, planned[c.ID()] = append(draft.Cases, c), true
					}
				}
			}
		}
	}
	return nil
}

// baseCases returns a workload's cases before the request's conditions apply. It reuses
// the reference's cases. If sizes were given, it combines those sizes with the reference's conditions.
func baseCases(p results.Plan, w results.Workload, sizes []int64, reproduced []results.Case) ([]results.Case, error) {
	var cases []results.Case
	var err error
	switch sized := hasSize(p, w); {
	case len(sizes) == 0 && w.RowsLost:
		return nil, fmt.Errorf("the run stored the size of %s's result in place of its :rows: "+
			"say what :rows was with -sizes", w.Name)
	case len(sizes) == 0 && len(reproduced) > 0 && (reproduced[0].Rows > 0 || !sized):
		return reproduced, nil
	case !sized:
		sizes = []int64{0}
	case len(sizes) == 0:
		sizes, err = parseSizes(splitList(DefaultSizes))
	}
	if len(reproduced) == 0 {
		reproduced = []results.Case{{}}
	}
	for _, rows := range sizes {
		for _, c := range reproduced {
			cases = append(cases, results.Case{Workload: w.Name, Rows: rows, Conditions: c.Conditions})
		}
	}
	return cases, err
}

// hasSize reports whether :rows reaches anything that the plan runs of a workload.
func hasSize(p results.Plan, w results.Workload) bool {
	if w.Custom && p.External() {
		return workload.QueryUsesRows(w.Query)
	}
	return !w.Sizeless
}

// Datasets groups a plan's cases by the loaded server that they can share: the queries of one
// folder at one size, under conditions that need no new server.
func Datasets(p results.Plan) [][]results.Case {
	type dataset struct {
		folder     string
		rows       int64
		conditions results.Conditions
	}
	var groups [][]results.Case
	places := map[dataset]int{}
	for _, c := range p.Cases {
		folder, _, _ := strings.Cut(c.Workload, "/")
		key := dataset{folder, c.Rows, c.OfServer()}
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], c)
	}
	return groups
}

// addWorkload refuses two folders of one name, whose cases would be taken for each other's.
func addWorkload(draft *results.Plan, w results.Workload) error {
	folder, _, _ := strings.Cut(w.Name, "/")
	for _, other := range draft.Workloads {
		otherFolder, _, _ := strings.Cut(other.Name, "/")
		sameData := other.Prepare == w.Prepare && slices.Equal(other.Files, w.Files)
		if otherFolder == folder && (!sameData || other.Name == w.Name && !other.SameSQL(w)) {
			return fmt.Errorf("two different workloads are named %q: rename one", folder)
		}
		if other.Name == w.Name {
			return nil
		}
	}
	w.RowsLost = false
	draft.Workloads = append(draft.Workloads, w)
	return nil
}

func readEntries(ctx context.Context, request Request, reference Reference) ([]entry, error) {
	known := distinct(reference.Cases, func(c results.Case) string { return c.Workload })
	items := splitList(cmp.Or(request.Workloads, DefaultWorkloads))
	if request.Workloads == "" && len(known) > 0 {
		items = known
	}
	if len(items) == 0 {
		return nil, errors.New("-workloads names no workload: try -workloads=" + DefaultWorkloads)
	}
	var entries []entry
	for _, item := range items {
		e, err := readEntry(ctx, item, request.WorkloadsDir, known, reference.Record.Plan)
		if err != nil {
			return nil, fmt.Errorf("-workloads: %w", err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// readEntry reads NAME or NAME:SIZE:SIZE.
func readEntry(ctx context.Context, name, dir string, known []string, stored results.Plan) (e entry, err error) {
	_, missing := os.Stat(Within(dir, name))
	if missing != nil && !slices.Contains(known, name) && strings.Contains(name, ":") {
		parts := strings.Split(name, ":")
		name = parts[0]
		if e.sizes, err = parseSizes(parts[1:]); err != nil {
			return entry{}, err
		}
	}
	if slices.Contains(known, name) || slices.Contains(workload.Builtins(), name) {
		w, err := StoredWorkload(stored, name)
		e.workloads = []results.Workload{w}
		return e, err
	}
	e.workloads, err = workload.Load(ctx, Within(dir, name))
	return e, err
}

// Within returns a path as seen from dir.
func Within(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// StoredWorkload returns a workload of a stored plan, or else the built-in of that
// name. The name is never taken for a path. Stored SQL that is not this release's
// is trusted no more than a user's own, whatever the plan calls it.
func StoredWorkload(p results.Plan, name string) (results.Workload, error) {
	stored := p.Workload(name)
	builtin, err := workload.Builtin(name)
	switch {
	case stored.Query == "":
		return builtin, err
	case err == nil && !stored.Custom && stored.SameSQL(builtin):
		return builtin, nil
	}
	stored.Custom = true
	return stored, nil
}

func parseSizes(texts []string) ([]int64, error) {
	if len(texts) == 0 {
		return nil, errors.New("no size given: write them like " + DefaultSizes)
	}
	var sizes []int64
	for _, text := range texts {
		if len(text) == 3 && text[0] == '0' {
			return nil, fmt.Errorf("%q is not a size: commas separate the sizes, so write 1,000,000 as 1M", text)
		}
		rows, err := results.ParseRows(text)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, rows)
	}
	return sizes, nil
}

func casesOf(cases []results.Case, name string) []results.Case {
	return slices.DeleteFunc(slices.Clone(cases), func(c results.Case) bool { return c.Workload != name })
}
