package report

import (
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// A serverPair is one case on the plan's first server and on a later one.
type serverPair struct{ first, other summary.Case }

func serverPairs(p results.Plan, cases []summary.Case) (pairs []serverPair) {
	index := summary.ByID(cases)
	for _, c := range p.Cases {
		for _, server := range p.Servers[1:] {
			pairs = append(pairs, serverPair{index[c.On(p.Servers[0].Name)], index[c.On(server.Name)]})
		}
	}
	return pairs
}

// clients are those that ran on both servers.
func (p serverPair) clients() []string {
	return slices.DeleteFunc(slices.Clone(p.other.Clients), func(client string) bool { return !slices.Contains(p.first.Clients, client) })
}

// betweenServers sets each later server against the first, client by client.
func betweenServers(p results.Plan, cases []summary.Case) document {
	if len(p.Servers) < 2 {
		return nil
	}
	first := p.Servers[0].Name
	caption := fmt.Sprintf("A speed-up is a client's time on %s over its time on the other server in the same round, so above 1× the other is faster.", first)
	page, pairs := document{heading{2, "Between servers"}, paragraph(caption)}, serverPairs(p, cases)
	for _, queries := range [][]results.Metric{results.ConnectionMetrics(), {results.Throughput}, {results.MedianLatency}} {
		if t := serversTable(first, pairs, queries); len(t) > 1 {
			page.add(t)
		}
	}
	return page
}

// serversTable has the pairs whose clients are compared by these queries.
func serversTable(first string, pairs []serverPair, queries []results.Metric) table {
	t := table{cells("Case", "Client")}
	for _, query := range queries {
		t[0] = append(t[0], cells(queryTitle(query), "on "+first, "speed-up")...)
	}
	for _, pair := range pairs {
		if !slices.Equal(pair.other.ID.PrimaryMetrics(), queries) {
			continue
		}
		for _, client := range pair.clients() {
			row := []string{pair.other.ID.String(), client}
			for _, query := range queries {
				row = append(row, timing(query, pair.other.Time(client, query)), timing(query, pair.first.Time(client, query)), factor(pair.other.SpeedupOver(pair.first, client, query)))
			}
			t.addRow(row...)
		}
	}
	return t
}
