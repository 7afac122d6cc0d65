package report

import (
	"fmt"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

func machineName(record results.Record) string {
	machine := record.Environment.Machine
	return machine.CPUModel + when(machine.CPUs > 0, ", "+plural(machine.CPUs, "CPU")) +
		when(machine.Virtualised, ", virtual")
}

// Setup names the machine and the server in one line.
func Setup(record results.Record) string {
	environment := record.Environment
	if servers := len(record.Plan.Servers); servers > 1 {
		return machineName(record) + "; " + plural(servers, "server")
	}
	version, _, _ := strings.Cut(environment.Postgres.Version, " ")
	return machineName(record) + when(version != "", "; PostgreSQL "+version) +
		when(environment.Adapter.Name != "", "; adapter: "+summary.AdapterName(environment.Adapter))
}

// describeServers says of each server what it is, and what it was given.
func describeServers(record results.Record) string {
	var sentences []string
	for _, server := range record.Plan.Servers {
		sentence := describeServer(record.EnvironmentOf(server.Name))
		if server.Name != "" {
			sentence = "The server " + server.Name + " is " + sentence
		}
		sentence += when(server.Revision != "", " The adapter was built from the revision "+server.Revision+".")
		var given []string
		for _, setting := range server.Settings {
			given = append(given, setting.Name+"="+setting.Value)
		}
		if len(given) > 0 {
			sentence += " It was given " + strings.Join(given, ", ") + "."
		}
		sentences = append(sentences, sentence)
	}
	return strings.Join(sentences, " ")
}

func describeServer(environment results.Environment) string {
	server := strings.TrimSpace("PostgreSQL " + environment.Postgres.Version)
	switch adapter := environment.Adapter; adapter.Name {
	case "":
		return server + " without a Flight SQL adapter."
	case results.BuiltinAdapter:
		return fmt.Sprintf("%s with flightbench's own adapter (%s), which is not Apache's.",
			server, summary.AdapterVersion(adapter))
	case results.UnknownAdapter:
		return server + " with an adapter that does not name itself."
	default:
		return fmt.Sprintf("%s with the adapter %s.", server, summary.AdapterName(adapter))
	}
}
