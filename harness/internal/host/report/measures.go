package report

import (
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// A measure is one figure for every client of a case. The README shows it as a
// row, and the terminal as a column.
type measure struct {
	title string
	of    func(client string) string
}

func timeMeasure(c summary.Case, metric results.Metric) measure {
	return measure{capitalised(metric.String()), func(client string) string { return timeOrFailure(c, client, metric) }}
}

// timeMeasures returns one metric's time, then its speed-ups over libpq and over the fastest standard client.
func timeMeasures(c summary.Case, metric results.Metric) []measure {
	measures, fastest := []measure{timeMeasure(c, metric)}, c.FastestStandard(metric, "")
	for _, over := range c.Clients {
		if over != fastest && (!c.Client(over).Reference || c.Time(over, metric).N == 0) {
			continue
		}
		measures = append(measures, measure{"speed-up over " + over, func(client string) string {
			if client == over {
				return "1×"
			}
			return factor(c.Speedup(client, over, metric))
		}})
	}
	return measures
}

func timeOrFailure(c summary.Case, client string, metric results.Metric) string {
	time := c.Time(client, metric)
	if failures := c.Failures(client); len(failures) > 0 {
		if time.N == 0 {
			return string(failures[0].Status)
		}
		return milliseconds(time) + ", " + plural(len(failures), "failure")
	}
	return milliseconds(time)
}

// costMeasures returns what a sample costs besides the time of its queries. It skips what no sample measured.
func costMeasures(c summary.Case) (measures []measure) {
	add := func(title string, format func(stats.Estimate) string, figure summary.Figure) {
		if slices.ContainsFunc(c.Samples, func(s results.Sample) bool { return figure(s) > 0 }) {
			measures = append(measures, measure{title, func(client string) string {
				return format(withoutInterval(c.Median(client, figure)))
			}})
		}
	}
	add("Connect", milliseconds, func(s results.Sample) float64 { return s.ConnectSeconds })
	add("Client CPU", milliseconds, func(s results.Sample) float64 { return s.ClientCPUSeconds })
	add("Server CPU", milliseconds, func(s results.Sample) float64 { return s.ServerCPUSeconds })
	add("Backend CPU", milliseconds, func(s results.Sample) float64 {
		if s.GatewayCPUSeconds == 0 {
			return 0
		}
		return s.ServerCPUSeconds - s.GatewayCPUSeconds
	})
	add("Gateway CPU", milliseconds, func(s results.Sample) float64 { return s.GatewayCPUSeconds })
	add("Client memory", memory, func(s results.Sample) float64 { return float64(s.ClientPeakBytes) })
	add("Server memory", memory, func(s results.Sample) float64 { return float64(s.ServerPeakBytes) })
	add("Read from disk", memory, func(s results.Sample) float64 { return float64(s.ServerReadBytes) })
	const queries = 2
	add("On the wire, each query", memory, func(s results.Sample) float64 { return float64(s.WireBytes) / queries })
	return measures
}

// baselinesTable shows the lower bounds beside the first Flight client.
func baselinesTable(c summary.Case) table {
	flight := slices.IndexFunc(c.Clients, func(client string) bool { return c.Class(client) == results.FlightClass })
	var measures []measure
	for _, metric := range results.ConnectionMetrics() {
		measures = append(measures, timeMeasure(c, metric))
		if flight >= 0 {
			measures = append(measures, measure{"speed-up over " + c.Clients[flight], func(baseline string) string {
				return factor(c.Speedup(baseline, c.Clients[flight], metric))
			}})
		}
	}
	return rowPerClient("Baseline", c.Baselines(), measures)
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
