package main

import "flightbench/harness/internal/host/results"

// fastestStandard stands for whichever standard client is fastest in the case.
const fastestStandard = ""

// A bound is a ratio that a client must keep to against another client.
type bound struct {
	over  string
	ratio float64
	// ceiling makes ratio the most that the client's time may be, divided by the
	// other client's. Otherwise it is the least speed-up.
	ceiling bool
}

func atLeast(speedup float64, over string) bound { return bound{over, speedup, false} }
func within(times float64, over string) bound    { return bound{over, times, true} }
func lead(speedup float64) bound                 { return atLeast(speedup, fastestStandard) }

// A target is a speed that the project has set itself, and any aim beyond it.
type target struct {
	title     string
	id        results.CaseID
	client    string
	metric    results.Metric
	must, aim bound
}

func under(conditions results.Conditions, workload string, rows int64) results.CaseID {
	return results.CaseID{Workload: workload, Rows: rows, Conditions: conditions}
}

func plain(workload string, rows int64) results.CaseID {
	return under(results.Conditions{}, workload, rows)
}

func across(network, workload string, rows int64) results.CaseID {
	return under(results.Conditions{Network: network}, workload, rows)
}

func shared(workload string, rows int64) results.CaseID {
	return under(results.Conditions{SharedCPUs: true}, workload, rows)
}

const (
	fresh  = results.NewConnection
	reused = results.ReusedConnection
)

var targets = []target{
	{"integer 10M", plain("integer", 10e6), "flight", reused, atLeast(9, "libpq"), atLeast(15, "libpq")},
	{"integer 10M, new connection", plain("integer", 10e6), "flight", fresh, atLeast(2.5, "libpq"), atLeast(4, "libpq")},
	{"integer 10M, page scan off", plain("integer", 10e6), "flight-executor", reused, lead(1), within(1.2, "floor")},
	{"integer 1M", plain("integer", 1e6), "flight", reused, lead(6), lead(10)},
	{"string 10M", plain("string", 10e6), "flight", reused, lead(1.6), within(1.1, "wire")},
	{"wide 1M", plain("wide", 1e6), "flight", reused, lead(2.5), lead(5)},
	{"query 1M", plain("query", 1e6), "flight", reused, lead(1), within(1.2, "floor")},

	{"10M integers, a filter that passes 90%", plain("filter", 10e6), "flight", reused, lead(8), lead(13)},
	{"10M integers, `LIMIT`", plain("integers/limit", 10e6), "flight", reused, lead(8), lead(13)},
	{"10M integers, 4 partitions", plain("partitions", 10e6), "flight", reused, lead(8), lead(13)},
	{"10M integers, a filter that passes 1%", plain("integers/one-percent", 10e6), "flight", reused, lead(3), lead(5)},
	{"3 columns of wide 1M, by a date and a boolean", plain("orders", 1e6), "flight", reused, lead(3), lead(5)},

	{"wide 1M on `lan`, compressed", across("lan", "wide", 1e6), "flight-compressed", reused, lead(2), lead(3)},
	{"wide 1M on `wan`, compressed", across("wan", "wide", 1e6), "flight-compressed", reused, lead(3.3), lead(4.5)},
	{"string 1M on `wan`, compressed", across("wan", "string", 1e6), "flight-compressed", reused, lead(1.4), lead(1.9)},
	{"wide 1M, `auto` on loopback", plain("wide", 1e6),
		"flight-compressed", reused, atLeast(0.9, "flight"), atLeast(1, "flight")},

	{"insert-integer 1M", plain("insert-integer", 1e6), "flight", reused, atLeast(0.95, "copy"), atLeast(1, "copy")},
	{"insert-string 1M", plain("insert-string", 1e6), "flight", reused, atLeast(0.95, "copy"), atLeast(1, "copy")},
	{"insert-string 1M at 25 ms and 1 Gbit/s", across("25ms/1000Mbit", "insert-string", 1e6),
		"flight", reused, atLeast(0.85, "copy"), atLeast(1, "copy")},

	{"integer 100K", plain("integer", 100e3), "flight", reused, lead(3), lead(5)},
	{"integer 100K, new connection", plain("integer", 100e3), "flight", fresh, lead(1), lead(1.3)},
	{"integer 1K", plain("integer", 1e3), "flight", reused, lead(0.8), lead(1)},
	{"integer 1 row", plain("integer", 1), "flight", reused, within(4, "pgx"), within(2, "pgx")},
	{"lookup on 8 connections, throughput", under(results.Conditions{Connections: 8}, "lookup", 1e6),
		"flight", results.Throughput, lead(0.18), lead(0.3)},

	{"integer 10M, 2 workers, new connection", shared("integer", 10e6),
		"flight-parallel", fresh, atLeast(1.3, "flight"), bound{}},
	{"integer 10M, 2 workers, new connection", shared("integer", 10e6),
		"flight-parallel", fresh, atLeast(2.5, "copy-parallel"), bound{}},
	{"integer 10M, 2 workers", shared("integer", 10e6), "flight-parallel", reused, atLeast(1, "flight"), bound{}},
	{"wide 1M, 2 workers, new connection", shared("wide", 1e6), "flight-parallel", fresh, atLeast(1, "flight"), bound{}},
	{"wide 1M, 2 workers", shared("wide", 1e6), "flight-parallel", reused, atLeast(1, "flight"), bound{}},
}
