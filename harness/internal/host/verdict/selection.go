package verdict

import (
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
)

// A Selection is the part of a result that can be measured again.
type Selection struct {
	Cases []results.Case // each with the clients that the result has for it
	// Lacking names the rest, like `workload "tpch"` or `client "jdbc"`.
	Lacking []string
}

// Select returns the cases and clients to run. It fails if there are none.
func (r Result) Select(hasWorkload, hasClient func(name string) bool) (Selection, error) {
	var selection Selection
	lacks := map[string]bool{}
	lack := func(kind, name string) {
		if text := fmt.Sprintf("%s %q", kind, name); !lacks[text] {
			selection.Lacking, lacks[text] = append(selection.Lacking, text), true
		}
	}
	for _, c := range r.Cases {
		known := hasWorkload(c.ID.Workload)
		if !known {
			lack("workload", c.ID.Workload)
		}
		id := r.Source.apply(c.ID)
		selected := results.Case{Workload: id.Workload, Rows: id.Rows, Conditions: id.Conditions, Rounds: c.Rounds}
		for _, client := range c.Clients {
			if !hasClient(client) {
				lack("client", client)
			} else if known {
				selected.Clients = append(selected.Clients, client)
			}
		}
		// A case's servers are neighbours, and make one case of a plan.
		if last := len(selection.Cases) - 1; last >= 0 && selection.Cases[last].ID() == selected.ID() {
			for _, client := range selected.Clients {
				if earlier := &selection.Cases[last]; !slices.Contains(earlier.Clients, client) {
					earlier.Clients = append(earlier.Clients, client)
				}
			}
		} else if len(selected.Clients) > 0 {
			selection.Cases = append(selection.Cases, selected)
		}
	}
	if len(selection.Cases) == 0 {
		return Selection{}, fmt.Errorf("nothing in %s can be measured, since flightbench has no %s: "+
			"use its names for workloads and clients", r.Name, strings.Join(selection.Lacking, ", no "))
	}
	return selection, nil
}
