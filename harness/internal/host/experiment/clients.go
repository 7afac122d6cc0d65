package experiment

import (
	"cmp"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

func chooseClients(draft *results.Plan, request Request, reference Reference) (err error) {
	names := splitList(request.Clients)
	if request.Clients == "" {
		for _, c := range reference.Cases {
			names = append(names, c.Clients...)
		}
	}
	named := len(names) > 0 || request.Clients != ""
	draft.Clients = slices.DeleteFunc(Catalogue(), func(client results.Client) bool { return client.OnlyNamed })
	if named {
		draft.Clients, err = findClients(names, request, reference)
		if err != nil {
			return fmt.Errorf("-clients: %w", err)
		}
	}

	for i, c := range draft.Cases {
		draft.Cases[i].Clients, draft.Cases[i].ClientsNamed = nil, named
		for _, client := range draft.Clients {
			skip := results.Skip{Client: client.Name, Workload: c.Workload, Reason: unfitForPlan(client, *draft, c)}
			switch {
			case request.Clients == "" && len(c.Clients) > 0 && !slices.Contains(c.Clients, client.Name):
				// The result that is being reproduced has no figure for it here.
			case client.OnlyLinked && !named && !c.Linked():
			case skip.Reason == "":
				draft.Cases[i].Clients = append(draft.Cases[i].Clients, client.Name)
			case !slices.Contains(draft.Skipped, skip):
				draft.Skipped = append(draft.Skipped, skip)
			}
		}
	}
	draft.Cases = slices.DeleteFunc(draft.Cases, func(c results.Case) bool { return len(c.Clients) == 0 })
	draft.Clients = slices.DeleteFunc(draft.Clients, func(client results.Client) bool {
		return client.OnlyLinked && !AnyCaseHas(draft.Cases, client.Name)
	})
	return nil
}

// Parallelism is how many connections or workers a parallel client uses.
func Parallelism(p results.Plan) int {
	// A running server's CPUs are not known, so the clients' CPUs stand in.
	return cmp.Or(CPUs(p.ServerResources).Size(), CPUs(p.ClientResources).Size())
}

// AnyCaseHas reports whether a client takes part in one of the cases.
func AnyCaseHas(cases []results.Case, client string) bool {
	return slices.ContainsFunc(cases, func(c results.Case) bool { return slices.Contains(c.Clients, client) })
}

// withoutNeedlessClients drops the parallel clients where they were not named and, on one CPU, would repeat another.
func withoutNeedlessClients(p results.Plan) results.Plan {
	parallel := func(name string) bool { return p.Client(name).OnlyParallel }
	wanted := func(c results.Case) bool { return c.ClientsNamed || Parallelism(Under(p, c.Conditions)) > 1 }
	kept := p
	kept.Cases = slices.Clone(p.Cases)
	for i, c := range p.Cases {
		if !wanted(c) {
			kept.Cases[i].Clients = slices.DeleteFunc(slices.Clone(c.Clients), parallel)
		}
	}
	kept.Skipped = slices.DeleteFunc(slices.Clone(p.Skipped), func(s results.Skip) bool {
		cases := casesOf(p.Cases, s.Workload) // none if all the named clients were skipped
		return parallel(s.Client) && len(cases) > 0 && !slices.ContainsFunc(cases, wanted)
	})
	kept.Clients = slices.DeleteFunc(slices.Clone(p.Clients), func(client results.Client) bool {
		skipped := slices.ContainsFunc(kept.Skipped, func(s results.Skip) bool { return s.Client == client.Name })
		return client.OnlyParallel && !skipped && !AnyCaseHas(kept.Cases, client.Name)
	})
	return kept
}

// unfitForPlan gives the reasons to skip a client that are known before any server answers.
func unfitForPlan(client results.Client, p results.Plan, c results.Case) string {
	switch {
	case slices.Contains(client.Needs, results.NeedsSender) && p.External():
		return "it needs a sender on the server's machine"
	case slices.Contains(client.Needs, results.NeedsSender) && c.TLS:
		return "a bare socket has no TLS"
	case c.Cache == results.ColdCache && slices.Contains(client.Needs, results.NeedsSender):
		return "it reads no table, so it has no cold cache"
	case c.Cache == results.ColdCache && p.Workload(c.Workload).Insert:
		return "an insert reads no table, so it has no cold cache"
	case slices.Contains(client.Needs, results.NeedsTCP) && c.Network == results.UnixNetwork:
		return "it cannot use the server's Unix socket"
	case p.Workload(c.Workload).Insert && !client.Inserts:
		return "it only reads"
	case c.Connections > 0 && p.Workload(c.Workload).Insert:
		return "inserts have no load test"
	case c.Connections > 0 && !client.Concurrent:
		return "it does not join load tests"
	}
	return ""
}

// Unfit says why a client cannot serve a case as a server has prepared it. It is empty if it can.
func Unfit(client results.Client, prepared protocol.Case, adapter protocol.Adapter) string {
	needs := func(need results.Need) bool { return slices.Contains(client.Needs, need) }
	textOnly := slices.IndexFunc(prepared.Columns, func(column protocol.Column) bool { return column.TextOnly })
	switch {
	case client.Class == results.FlightClass && adapter.Name == "":
		return "the server has no Flight SQL address"
	case needs(results.NeedsPageScan) && !adapter.PageScan:
		return "this adapter has no page scan to turn off"
	case needs(results.NeedsBuiltinAdapter) && adapter.Name != protocol.BuiltinAdapter:
		return "it uses a setting that only our adapter has"
	case needs(results.NeedsPlainScan) && len(prepared.Bindings) > 0:
		return "a query with parameters cannot be split by ctid"
	case needs(results.NeedsBinaryTypes) && textOnly >= 0:
		return fmt.Sprintf("type %s has no binary form", prepared.Columns[textOnly].Type)
	case needs(results.NeedsPlainScan) && prepared.Scan == nil:
		return "the query is not a scan of one table, so it cannot be split by ctid"
	}
	return ""
}

// Measure returns the part of a job that says which client runs a case.
func Measure(client results.Client, prepared protocol.Case, adapter protocol.Adapter) protocol.Measure {
	job := protocol.Measure{
		Client:  client.Name,
		Driver:  client.Driver,
		Check:   protocol.Check(client.Check),
		Case:    prepared,
		Adapter: adapter,
	}
	for _, setting := range client.Settings {
		job.Settings = append(job.Settings, protocol.Setting(setting))
	}
	return job
}
