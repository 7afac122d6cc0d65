package report

import (
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// A measure is one figure for every client of a case. The README shows it as a
// row, and the terminal as a column.
type measure struct {
	title string
	of    func(client string) string
}

// queryMeasures returns one query's time, then its speed-ups.
func queryMeasures(c summary.Case, query results.Metric) []measure {
	measures := []measure{{queryTitle(query), func(client string) string { return timeOrFailure(c, client, query) }}}
	speedup := func(baseline, title string) measure {
		return measure{title, func(client string) string {
			if client == baseline {
				return "1×"
			}
			return factor(c.Speedup(client, baseline, query))
		}}
	}
	rival, baseline := c.FastestStandard(query), c.Roles().Baseline
	if c.Time(baseline, query).N > 0 && rival != baseline {
		measures = append(measures, speedup(baseline, "speed-up over "+baseline))
	}
	if rival != "" {
		measures = append(measures, speedup(rival, "speed-up over "+rival+" (fastest ordinary)"))
	}
	return measures
}

func timeOrFailure(c summary.Case, client string, query results.Metric) string {
	time := c.Time(client, query)
	if failures := c.Failures(client); len(failures) > 0 {
		if time.N == 0 {
			return string(failures[0].Status)
		}
		return milliseconds(time) + ", " + plural(len(failures), "failure")
	}
	return milliseconds(time)
}

// costMeasures returns what a sample costs besides the time of its queries.
func costMeasures(c summary.Case) []measure {
	seconds := func(title string, figure func(results.Sample) float64) measure {
		return measure{title, func(client string) string { return milliseconds(withoutInterval(c.Median(client, figure))) }}
	}
	bytes := func(title string, figure func(results.Sample) float64) measure {
		return measure{title, func(client string) string { return memory(c.Median(client, figure)) }}
	}
	measures := []measure{
		seconds("Connect", func(s results.Sample) float64 { return s.ConnectSeconds }),
		seconds("Client CPU", func(s results.Sample) float64 { return s.ClientCPUSeconds }),
		seconds("Server CPU", func(s results.Sample) float64 { return s.ServerCPUSeconds }),
		bytes("Client memory", func(s results.Sample) float64 { return float64(s.ClientPeakBytes) }),
		bytes("Server memory", func(s results.Sample) float64 { return float64(s.ServerPeakBytes) }),
	}
	if c.ID.Linked() {
		measures = append(measures, wireMeasure(c))
	}
	return measures
}

func wireMeasure(c summary.Case) measure {
	const queries = 2
	return measure{"On the wire, each query", func(client string) string {
		return memory(c.Median(client, func(s results.Sample) float64 { return float64(s.WireBytes) / queries }))
	}}
}

// limitsTable sets the limits beside flight, apart from the clients.
func limitsTable(c summary.Case) table {
	subject := c.Roles().Subject
	hasFlight := slices.Contains(c.Clients, subject)
	var measures []measure
	for _, query := range results.ConnectionMetrics() {
		measures = append(measures, measure{queryTitle(query), func(limit string) string { return timeOrFailure(c, limit, query) }})
		if hasFlight {
			measures = append(measures, measure{subject + " takes", func(limit string) string { return factor(c.Speedup(limit, subject, query)) }})
		}
	}
	return rowPerClient("Limit", c.Baselines(), measures)
}

func rowPerClient(corner string, clients []string, measures []measure) table {
	t := table{cells(corner)}
	for _, client := range clients {
		t.addRow(client)
	}
	for _, m := range measures {
		t[0] = append(t[0], cell{text: m.title})
		for i, client := range clients {
			t[i+1] = append(t[i+1], cell{text: m.of(client)})
		}
	}
	return t
}
