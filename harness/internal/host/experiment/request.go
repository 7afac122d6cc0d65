// Package experiment turns what a user asks for into the plan of a run. Resolve
// merges the Requests and the Reference into a Spec, and Spec.Fit gives that its
// CPUs and memory. The result is a results.Plan, which is stored as it is.
package experiment

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"flightbench/harness/internal/host/results"
)

// A Request holds what the command line, a plan file or one part of that file says. A zero field was not given.
type Request struct {
	Workloads, Sizes, Clients string
	// The folders in Workloads and Clients are relative to these.
	WorkloadsDir, ClientsDir string
	Conditions               ConditionValues
	Rounds                   int
	// Parts come from a plan file. They have only the fields above.
	Parts []Request

	Seed    *int64
	Timeout time.Duration

	Runtime results.Runtime
	// RemoteClients puts the clients on another machine.
	RemoteClients                    bool
	ServerResources, ClientResources results.Resources
	// Server is what the request says of every server, and Servers are those that a plan file names.
	Server  results.Server
	Servers []results.Server
	// Against is a git revision, whose adapter is measured on a further server.
	Against string
}

// ConditionValues has, under the name of each condition that was given, the values to measure.
type ConditionValues map[string][]string

// A Reference is the result that is being reproduced. It is zero for a new benchmark.
type Reference struct {
	// Record has no plan if the result is a table of figures.
	Record results.Record
	// Cases are those of the result that can be measured here, each with its clients.
	Cases []results.Case
	// Bundled means that the result's images come with it.
	Bundled bool
}

// over fills in from a weaker request what r leaves open.
func (r Request) over(weaker Request) Request {
	if r.Workloads == "" {
		r.Workloads, r.WorkloadsDir = weaker.Workloads, weaker.WorkloadsDir
	}
	if r.Clients == "" {
		r.Clients, r.ClientsDir = weaker.Clients, weaker.ClientsDir
	}
	conditions := ConditionValues{}
	maps.Copy(conditions, weaker.Conditions)
	maps.Copy(conditions, r.Conditions)
	r.Conditions = conditions
	r.Sizes = cmp.Or(r.Sizes, weaker.Sizes)
	r.Rounds = cmp.Or(r.Rounds, weaker.Rounds)
	r.Seed = cmp.Or(r.Seed, weaker.Seed)
	r.Timeout = cmp.Or(r.Timeout, weaker.Timeout)
	r.Runtime = cmp.Or(r.Runtime, weaker.Runtime)
	r.RemoteClients = r.RemoteClients || weaker.RemoteClients
	r.ServerResources = resourcesOver(r.ServerResources, weaker.ServerResources)
	r.ClientResources = resourcesOver(r.ClientResources, weaker.ClientResources)
	r.Server = serverOver(r.Server, weaker.Server)
	r.Against = cmp.Or(r.Against, weaker.Against)
	return r
}

func resourcesOver(r, weaker results.Resources) results.Resources {
	return results.Resources{CPUs: cmp.Or(r.CPUs, weaker.CPUs), MemoryBytes: cmp.Or(r.MemoryBytes, weaker.MemoryBytes)}
}

func serverOver(s, weaker results.Server) results.Server {
	if s.Revision == "" {
		s.Revision, s.Commit = weaker.Revision, weaker.Commit
	}
	s.Name = cmp.Or(s.Name, weaker.Name)
	s.Origin = cmp.Or(s.Origin, weaker.Origin)
	s.Bundled = s.Bundled || weaker.Bundled
	s.Postgres = cmp.Or(s.Postgres, weaker.Postgres)
	s.Base = cmp.Or(s.Base, weaker.Base)
	s.Image = cmp.Or(s.Image, weaker.Image)
	s.Adapter = cmp.Or(s.Adapter, weaker.Adapter)
	s.Settings = Override(weaker.Settings, s.Settings)
	return s
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item := strings.TrimSpace(item); item != "" {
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
