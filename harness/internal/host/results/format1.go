package results

import (
	"regexp"
	"slices"
	"strings"
)

// planOfFormat1 is the plan as format 1 stored it, with what the server had revealed written into it.
type planOfFormat1 struct {
	Cases []struct {
		Case
		Notes []string `json:"notes"`
	} `json:"cases"`
	Clients        []string  `json:"clients"`
	Rounds         int       `json:"rounds"`
	Seeds          Seeds     `json:"seeds"`
	TimeoutSeconds float64   `json:"timeout_seconds"`
	ServerLimits   Resources `json:"server_limits"`
	ClientLimits   Resources `json:"client_limits"`
	Target         struct {
		Runtime  Runtime `json:"runtime"`
		Postgres int     `json:"postgres"`
		Base     string  `json:"base"`
		Image    string  `json:"image"`
		External bool    `json:"external"`
		Adapter  string  `json:"adapter"`
	} `json:"target"`
	OwnWorkloads []Workload `json:"own_workloads"`
	Skipped      []Skip     `json:"skipped"`
}

type recordOfFormat1 struct {
	Record
	Plan planOfFormat1 `json:"plan"`
}

// clientsOfFormat1 are the clients that format 1 knew only by name. The list never changes.
var clientsOfFormat1 = Plan{Clients: []Client{
	{Name: "flight", Class: FlightClass, Inserts: true, Summary: "Flight SQL through arrow-go"},
	{Name: "flight-executor", Class: FlightClass, Variant: "page scan off", Needs: []Need{NeedsPageScan},
		Summary: "the same, with the adapter's page scan off"},
	{Name: "libpq", Class: StandardClass, Inserts: true, Reference: true, LeavesText: true, Helper: "flightbench-libpq",
		Summary: "a C program on libpq"},
	{Name: "psql", Class: StandardClass, Inserts: true, LeavesText: true, Helper: "psql", Summary: `psql, by its \timing`},
	{Name: "pgx", Class: StandardClass, Inserts: true, Summary: "pgx in binary format, decoded to Arrow"},
	{Name: "copy", Class: StandardClass, Inserts: true, Needs: []Need{NeedsBinaryTypes},
		Summary: "binary COPY, decoded to Arrow"},
	{Name: "copy-parallel", Class: StandardClass, Needs: []Need{NeedsBinaryTypes, NeedsPlainScan},
		Summary: "binary COPY over ctid ranges, one connection per server CPU"},
	{Name: "floor", Class: BaselineClass, Check: CheckCount, Summary: "the executor, with its output thrown away"},
	{Name: "wire", Class: BaselineClass, Check: CheckBytes, Needs: []Need{NeedsSender},
		Summary: "the result's size in Arrow, over a bare socket"},
}}

var rowsVariable = regexp.MustCompile(`(^|[^:]):rows\b`)

func (old recordOfFormat1) migrate() Record {
	record, target := old.Record, old.Plan.Target
	server := Server{Origin: Built, Postgres: target.Postgres, Base: target.Base, Image: target.Image,
		Adapter: target.Adapter}
	switch {
	case target.External:
		server.Origin = Running
	case target.Image != "":
		server.Origin = FromImage
	}
	plan := Plan{
		Servers: []Server{server}, Skipped: old.Plan.Skipped, Runtime: target.Runtime,
		Rounds: old.Plan.Rounds, Seeds: old.Plan.Seeds, TimeoutSeconds: old.Plan.TimeoutSeconds,
		ServerResources: old.Plan.ServerLimits, ClientResources: old.Plan.ClientLimits,
	}
	for _, name := range old.Plan.Clients {
		plan.Clients = append(plan.Clients, clientsOfFormat1.Client(name))
	}
	for _, w := range old.Plan.OwnWorkloads {
		w.Custom = true
		w.RowsLost = (w.Prepare == "" || target.External) && rowsVariable.MatchString(w.Query)
		plan.Workloads = append(plan.Workloads, w)
	}
	for _, c := range old.Plan.Cases {
		plan.Cases = append(plan.Cases, c.Case)
		if !slices.ContainsFunc(plan.Workloads, func(w Workload) bool { return w.Name == c.Workload }) {
			plan.Workloads = append(plan.Workloads, Workload{Name: c.Workload, Insert: strings.HasPrefix(c.Workload, "insert-")})
		}
		if len(c.Notes) > 0 {
			record.Observed.Cases = append(record.Observed.Cases, ObservedCase{CaseID: c.ID(), Notes: c.Notes})
		}
	}
	record.Plan, record.Environment.Protocol = plan, 1
	if env := record.Environment; env.Postgres.Version != "" {
		observed := ObservedServer{Postgres: env.Postgres.Version, Adapter: env.Adapter, Resources: env.ServerResources}
		record.Observed.Servers = []ObservedServer{observed}
	}
	return record
}
