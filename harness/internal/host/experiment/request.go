// Package experiment turns what a user asks for into a results.Plan that fits a
// machine. Flags win over a plan file, which wins over the result being
// reproduced, which wins over the defaults.
package experiment

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"flightbench/harness/internal/host/results"
)

// What a run measures unless told otherwise.
const (
	DefaultWorkloads = "integer"
	DefaultSizes     = "100K,1M,10M"
	DefaultRounds    = 10
	DefaultTimeout   = 10 * time.Minute
)

// A Request holds what the flags and a plan file say. A zero field was not given.
type Request struct {
	Workloads, Sizes, Clients string
	// The folders in Workloads and Clients are relative to these.
	WorkloadsDir, ClientsDir string
	Networks                 []string
	TLS                      []bool
	Connections              []int
	Rates                    []int
	SharedCPUs               []bool
	Rounds                   int
	// Parts come from a plan file. Each is this request with its own values of the fields above, and they take its place.
	Parts []Request

	Seed    *int64
	Timeout time.Duration

	Runtime results.Runtime
	// Apart puts the clients on another machine.
	Apart bool
	// ServerLimits and ClientLimits are completed by Fit.
	ServerLimits, ClientLimits results.Resources
	// Servers come from a plan file. Server comes from flags, and overrides each of them.
	Servers []results.Server
	Server  results.Server
}

// Draft returns the plan that the request asks for, with only the limits that
// it names. What the request leaves open comes from model, which is the plan
// being reproduced or else zero, and then from the defaults.
func Draft(ctx context.Context, request Request, model results.Plan) (draft results.Plan, err error) {
	draft = results.Plan{
		Rounds:          cmp.Or(request.Rounds, model.Rounds, DefaultRounds),
		TimeoutSeconds:  cmp.Or(request.Timeout.Seconds(), model.TimeoutSeconds, DefaultTimeout.Seconds()),
		Seeds:           model.Seeds,
		Runtime:         request.Runtime,
		RemoteClients:   request.Apart,
		ServerResources: request.ServerLimits,
		ClientResources: request.ClientLimits,
	}
	if request.Seed != nil {
		draft.Seeds = results.Seeds{Data: *request.Seed, Order: *request.Seed}
	} else if model.Rounds == 0 { // a typed table has cases, but no rounds or seeds
		// 2^53 keeps the seed exact in every reader of JSON.
		draft.Seeds = results.Seeds{Data: 1, Order: rand.Int64N(1 << 53)}
	}
	if draft.Servers, err = chooseServers(request, model); err != nil {
		return results.Plan{}, err
	}
	if err := addParts(ctx, &draft, request, model); err != nil {
		return results.Plan{}, err
	}
	draft.Workloads = slices.DeleteFunc(draft.Workloads, func(w results.Workload) bool { return len(casesOf(draft, w.Name)) == 0 })
	return draft, checkApart(draft)
}

// RunsStrangersCode reports whether a draft takes from a stored run anything
// that can run commands: a psql script, or a server's settings.
func RunsStrangersCode(draft, model results.Plan) bool {
	return slices.ContainsFunc(draft.Workloads, func(w results.Workload) bool { return w.Custom && w.Folder == "" }) ||
		slices.ContainsFunc(model.Servers, func(server results.Server) bool { return len(server.Settings) > 0 })
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// distinct returns each value of a field once, in the order that they come.
func distinct[Item any, Value comparable](items []Item, field func(Item) Value) []Value {
	var values []Value
	seen := map[Value]bool{}
	for _, item := range items {
		if value := field(item); !seen[value] {
			values, seen[value] = append(values, value), true
		}
	}
	return values
}
