package experiment

import (
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
)

// LoadSeconds is how long each sample of a load test keeps up the load.
const LoadSeconds = 2

// vary returns base with every combination of the values that the request gives.
func vary(base results.Conditions, request Request) ([]results.Conditions, error) {
	all := []results.Conditions{base}
	for _, condition := range slices.Backward(results.AllConditions()) {
		values, reason := request.Conditions[condition.Name], unavailable(condition, request)
		if len(values) == 0 && reason != "" {
			values = []string{condition.Value(results.Conditions{})} // The reference's value cannot be repeated.
		}
		if len(values) == 0 {
			continue
		}
		var varied []results.Conditions
		for _, c := range all {
			for _, value := range values {
				if err := condition.Set(&c, value); err != nil {
					return nil, fmt.Errorf("-%s: %w", condition.Name, err)
				}
				if reason != "" && !condition.IsDefault(c) {
					return nil, fmt.Errorf("-%s=%s does not go with %s", condition.Name, value, reason)
				}
				varied = append(varied, c)
			}
		}
		all = varied
	}
	// A Unix socket has no TLS, so -tls=on also replaces a socket that came from the reference.
	onTCP := len(request.Conditions["network"]) == 0 &&
		slices.ContainsFunc(all, func(c results.Conditions) bool { return c.TLS })
	for i, c := range all {
		if onTCP && c.Network == results.UnixNetwork {
			all[i].Network = ""
		}
		if c.Rate > 0 {
			all[i].Connections = max(c.Connections, 1)
		}
		if err := checkConditions(all[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// unavailable says why a condition must stay at its default. It is empty if the condition can vary.
func unavailable(condition results.Condition, request Request) string {
	running := request.Server.Origin == results.Running
	switch name := condition.Name; {
	case running && (name == "network" || name == "tls"):
		return "-server: the real network is measured, and its addresses decide on TLS"
	case running && condition.NewServer:
		return "-server: it needs a server that flightbench starts"
	case request.RemoteClients && name == "network":
		return "-clientengine: the real network is measured"
	case request.RemoteClients && name == "pinning":
		return "-clientengine: the two sides have a machine each"
	}
	return ""
}

// checkConditions refuses combinations that cannot be measured fairly.
func checkConditions(c results.Conditions) error {
	switch {
	case c.TLS && c.Network == results.UnixNetwork:
		return errors.New("-tls=on does not go with -network=unix: PostgreSQL has no TLS on a Unix socket, " +
			"so only Flight would pay for it")
	case c.Cache == results.ColdCache && c.Connections > 0:
		return errors.New("-cache=cold does not go with -connections or -rate: a load test warms the cache")
	}
	return c.Check()
}

// Under returns the plan with the CPUs that its sides have under some conditions.
func Under(p results.Plan, c results.Conditions) results.Plan {
	if c.SharedCPUs {
		both := CPUs(p.ServerResources).Union(CPUs(p.ClientResources)).String()
		p.ServerResources.CPUs, p.ClientResources.CPUs = both, both
	}
	return p
}
