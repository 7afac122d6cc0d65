package experiment

import (
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// What most clients hold.
const (
	arrowColumns = "Arrow columns"
	unparsedText = "unparsed text"
)

// Catalogue returns the built-in clients, in the order of a report. Each Driver is one file of guest/clients.
// With protocol.ChildDriver, the client is the folder of images/clients that has its name.
func Catalogue() []results.Client {
	return []results.Client{{
		Name: "flight", Class: results.FlightClass, Summary: "Flight SQL through arrow-go",
		Holds: arrowColumns, Driver: "flight", Inserts: true, Concurrent: true, Effort: 0.5,
	}, {
		Name: "flight-executor", Class: results.FlightClass, Summary: "the same, with the adapter's page scan off",
		Holds: arrowColumns, Driver: "flight", Variant: "page scan off", Effort: 0.55,
		Settings: []results.Setting{{Name: "arrow_flight_sql.page_scan", Value: "off"}},
		Needs:    []results.Need{results.NeedsPageScan},
	}, {
		Name: "flight-compressed", Class: results.FlightClass,
		Summary: "Flight SQL, with the compression that the adapter finds best",
		Holds:   arrowColumns, Driver: "flight", Variant: "compressed", OnlyLinked: true, Effort: 0.7,
		Settings: []results.Setting{{Name: "arrow_flight_sql.compression", Value: "auto"}},
		Needs:    []results.Need{results.NeedsBuiltinAdapter},
	}, {
		Name: "flight-parallel", Class: results.FlightClass,
		Summary: "Flight SQL, with a scan shared among one worker per server CPU",
		Holds:   arrowColumns, Driver: "flight-parallel", Variant: "parallel scan", OnlyParallel: true, Effort: 0.5,
		Needs: []results.Need{results.NeedsBuiltinAdapter},
	}, {
		Name: "adbc", Class: results.FlightClass, Summary: "ADBC's Flight SQL driver, which Python and R load",
		Holds: arrowColumns, Driver: "adbc", OnlyNamed: true, Inserts: true, Concurrent: true, Effort: 0.6,
	}, {
		Name: "libpq", Class: results.StandardClass, Summary: "a C program on libpq", Reference: true,
		Holds: unparsedText, LeavesText: true, Driver: "libpq", Helper: protocol.LibpqProgram,
		Inserts: true, Concurrent: true, Effort: 1.1,
	}, {
		Name: "psql", Class: results.StandardClass, Summary: `psql, by its \timing`,
		Holds: unparsedText, LeavesText: true, Driver: "psql", Helper: "psql", Inserts: true, Effort: 1.35,
	}, {
		Name: "pgx", Class: results.StandardClass, Summary: "pgx in binary format, decoded to Arrow",
		Holds: arrowColumns, Driver: "pgx", Inserts: true, Concurrent: true, Effort: 0.9,
	}, {
		Name: "copy", Class: results.StandardClass, Summary: "binary COPY, decoded to Arrow",
		Holds: arrowColumns, Driver: "copy", Inserts: true, Concurrent: true, Effort: 0.9,
		Needs: []results.Need{results.NeedsBinaryTypes},
	}, {
		Name: "copy-parallel", Class: results.StandardClass,
		Summary: "binary COPY over ctid ranges, one connection per server CPU",
		Holds:   arrowColumns, Driver: "copy-parallel", OnlyParallel: true, Effort: 0.9,
		Needs: []results.Need{results.NeedsBinaryTypes, results.NeedsPlainScan},
	}, {
		Name: "psycopg", Class: results.StandardClass, Summary: "psycopg 3 with its C extension, in binary format",
		Holds: "Python tuples", Driver: protocol.ChildDriver, OnlyNamed: true, Effort: 6, MemoryFactor: 3,
		Needs: []results.Need{results.NeedsBinaryTypes},
	}, {
		Name: "asyncpg", Class: results.StandardClass, Summary: "asyncpg on uvloop",
		Holds: "Python records", Driver: protocol.ChildDriver, OnlyNamed: true, Effort: 6, MemoryFactor: 3,
		Needs: []results.Need{results.NeedsTCP},
	}, {
		Name: "pgjdbc", Class: results.StandardClass, Summary: "pgJDBC with binary transfer",
		Holds: "Java objects", Driver: protocol.ChildDriver, OnlyNamed: true, Effort: 3, MemoryFactor: 5,
		Needs: []results.Need{results.NeedsTCP},
	}, {
		Name: "floor", Class: results.BaselineClass, Summary: "the executor, with its output thrown away",
		Driver: "floor", OnlyNamed: true, Check: results.CheckCount, Effort: 0.2,
	}, {
		Name: "wire", Class: results.BaselineClass, Summary: "the result's size in Arrow, over a bare socket",
		Driver: "wire", OnlyNamed: true, Check: results.CheckBytes, Effort: 0.2,
		Needs: []results.Need{results.NeedsSender},
	}}
}

// ClientNames lists the catalogue.
func ClientNames() []string {
	var names []string
	for _, client := range Catalogue() {
		names = append(names, client.Name)
	}
	return names
}
