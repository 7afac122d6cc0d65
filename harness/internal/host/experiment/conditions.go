package experiment

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"flightbench/harness/internal/host/results"
)

// profiles are those of Raasveldt and Mühleisen's "Don't Hold My Data Hostage".
var profiles = map[string]results.LinkQuality{
	"lan": {RoundTripSeconds: 0.0003, BitsPerSecond: 1e9},
	"wan": {RoundTripSeconds: 0.025, BitsPerSecond: 100e6},
}

var (
	linkPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(ms|s) ?/ ?(\d+(?:\.\d+)?) ?([kmg])(?:bit(?:/s)?|bps)$`)
	ratePrefix  = map[string]float64{"k": 1e3, "m": 1e6, "g": 1e9}
)

// LinkQuality returns what a link's name asks for.
func LinkQuality(name string) (results.LinkQuality, error) {
	if quality, known := profiles[name]; known {
		return quality, nil
	}
	parts := linkPattern.FindStringSubmatch(strings.ToLower(name))
	if parts == nil {
		return results.LinkQuality{}, fmt.Errorf("%q is no network: choose loopback, unix, lan or wan, or write a round trip and a rate like 5ms/500Mbit", name)
	}
	trip, tripErr := time.ParseDuration(parts[1] + parts[2])
	rate, rateErr := strconv.ParseFloat(parts[3], 64)
	if rate *= ratePrefix[parts[4]]; tripErr != nil || rateErr != nil || trip > time.Second || rate < 100e3 || rate > 100e9 {
		return results.LinkQuality{}, fmt.Errorf("%s is out of range: a round trip is up to 1s, and a rate from 100kbit to 100Gbit", name)
	}
	return results.LinkQuality{RoundTripSeconds: trip.Seconds(), BitsPerSecond: rate}, nil
}

// ParseNetwork returns a network's name as a case has it. One link has one name, however it was written.
func ParseNetwork(text string) (string, error) {
	name := strings.ToLower(text)
	if name == "loopback" {
		return "", nil
	}
	if _, known := profiles[name]; known || name == results.UnixNetwork {
		return name, nil
	}
	quality, err := LinkQuality(text)
	if err != nil {
		return "", err
	}
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 32) }
	return number(quality.RoundTripSeconds*1e3) + "ms/" + number(quality.BitsPerSecond/1e6) + "Mbit", nil
}

// The bounds of a load, and how long each of its samples keeps it up.
const (
	MostConnections = 1000
	HighestRate     = 1_000_000
	LoadSeconds     = 2
)

// vary returns the conditions with every combination of the values that the request gives in place of their own.
func vary(base results.Conditions, request Request) ([]results.Conditions, error) {
	if request.Server.Origin == results.Running {
		if slices.Contains(request.TLS, true) || slices.ContainsFunc(request.Networks, func(name string) bool { return name != "" }) {
			return nil, errors.New("-network and -tls do not go with -server: the real network is measured, and its addresses decide on TLS")
		}
		base.Network, base.TLS = "", false
	}
	if request.Server.Origin == results.Running || request.Apart {
		if slices.Contains(request.SharedCPUs, true) {
			return nil, errors.New("-pinning=shared needs a server that flightbench starts on the clients' machine")
		}
		base.SharedCPUs = false
	}
	all := []results.Conditions{base}
	all = cross(all, request.SharedCPUs, func(c *results.Conditions) *bool { return &c.SharedCPUs })
	all = cross(all, request.TLS, func(c *results.Conditions) *bool { return &c.TLS })
	all = cross(all, request.Networks, func(c *results.Conditions) *string { return &c.Network })
	all = cross(all, request.Rates, func(c *results.Conditions) *int { return &c.Rate })
	all = cross(all, request.Connections, func(c *results.Conditions) *int { return &c.Connections })
	for i, c := range all {
		if err := checkConditions(c); err != nil {
			return nil, err
		}
		if c.Rate > 0 {
			all[i].Connections = max(c.Connections, 1)
		}
	}
	return all, nil
}

// cross repeats each of the conditions with each of the values in one field, if there are any.
func cross[Value any](conditions []results.Conditions, values []Value, field func(*results.Conditions) *Value) (all []results.Conditions) {
	if len(values) == 0 {
		return conditions
	}
	for _, c := range conditions {
		for _, value := range values {
			*field(&c) = value
			all = append(all, c)
		}
	}
	return all
}

// checkConditions also guards against those of a stored run, which no flag has checked.
func checkConditions(c results.Conditions) error {
	switch _, err := LinkQuality(c.Network); {
	case c.Linked() && err != nil:
		return err
	case c.TLS && c.Network == results.UnixNetwork:
		return errors.New("-tls=on does not go with -network=unix: PostgreSQL has no TLS on a Unix socket, so only Flight would pay for it")
	case c.Connections < 0 || c.Connections > MostConnections || c.Rate < 0 || c.Rate > HighestRate:
		return fmt.Errorf("the load of %d connections at a rate of %d is out of range", c.Connections, c.Rate)
	}
	return nil
}

// Under returns the plan with the CPUs that its sides have under some conditions.
func Under(p results.Plan, c results.Conditions) results.Plan {
	if c.SharedCPUs {
		both := CPUs(p.ServerResources).Union(CPUs(p.ClientResources)).String()
		p.ServerResources.CPUs, p.ClientResources.CPUs = both, both
	}
	return p
}
