package results

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Conditions are the circumstances in which a case is measured. The zero value is one query at a time,
// over plain TCP, to a tuned server with warm data. Each field has one entry in AllConditions.
type Conditions struct {
	// Network is empty, UnixNetwork, or the name of a simulated link.
	Network string `json:"network,omitempty"`
	TLS     bool   `json:"tls,omitempty"`
	// Connections, unless 0, makes the case a load test on that many.
	Connections int `json:"connections,omitempty"`
	// Rate is the load test's queries a second. At 0 each connection sends as soon as it can.
	Rate int `json:"rate,omitempty"`
	// SharedCPUs lets each side run on the other's CPUs too.
	SharedCPUs bool `json:"shared_cpus,omitempty"`
	// Config is empty or StockConfig.
	Config string `json:"config,omitempty"`
	// Cache is empty or ColdCache.
	Cache string `json:"cache,omitempty"`
}

const (
	// StockConfig leaves PostgreSQL's settings alone, and the tables as loaded and analysed.
	StockConfig = "stock"
	// ColdCache starts each sample with the data in neither shared buffers nor the page cache.
	ColdCache = "cold"

	// MostConnections and HighestRate bound a load test.
	MostConnections = 1000
	HighestRate     = 1_000_000
)

// A Condition describes one field of Conditions to everything that handles all of them alike.
type Condition struct {
	// Name is the flag, the key in a plan file, the column of samples.csv and the key for benchstat.
	Name string
	Help string
	// NewServer means that cases which differ in this condition cannot share a running server.
	NewServer bool
	// Note is what a report says if any case has another value than the default. It may be empty.
	Note string
	// Rank orders the cases of a sweep. It is nil if reports draw no sweep along this condition.
	Rank func(Conditions) float64

	field field
	// label words a value other than the default.
	label func(value string) string
}

var allConditions = []Condition{{
	Name:  "network",
	Help:  "any of loopback (the default), unix, lan, wan, or a round trip and a rate like 5ms/500Mbit",
	Rank:  func(c Conditions) float64 { return networkRank(c.Network) },
	field: networkField,
	label: func(name string) string { return name },
}, {
	Name:      "tls",
	Help:      "off (the default), on or both, as in off,on: encrypt for all clients alike",
	NewServer: true,
	field:     switchField("off", "on", func(c *Conditions) *bool { return &c.TLS }),
	label:     func(string) string { return "TLS" },
}, {
	Name:  "connections",
	Help:  "measure throughput and latency in a load test on so many connections, like 1,8,32",
	Rank:  func(c Conditions) float64 { return float64(c.Connections) },
	field: countField(MostConnections, func(c *Conditions) *int { return &c.Connections }),
	label: func(count string) string {
		if count == "1" {
			return "1 connection"
		}
		return count + " connections"
	},
}, {
	Name:  "rate",
	Help:  "send so many queries a second in all, and time each from when it was due, like 100,1000",
	field: countField(HighestRate, func(c *Conditions) *int { return &c.Rate }),
	label: func(rate string) string { return rate + "/s" },
}, {
	Name:      "pinning",
	Help:      "apart (the default), shared or both: with shared, server and clients each run on the CPUs of both",
	NewServer: true,
	field:     switchField("apart", "shared", func(c *Conditions) *bool { return &c.SharedCPUs }),
	label:     func(string) string { return "shared CPUs" },
}, {
	Name:      "config",
	Help:      "tuned (the default), stock or both: stock keeps PostgreSQL's settings, and tables as loaded and analysed",
	NewServer: true,
	Note: "A stock server had PostgreSQL's default settings. " +
		"Its tables were loaded and analysed, but not vacuumed, frozen or prewarmed.",
	field: wordField("tuned", []string{StockConfig}, func(c *Conditions) *string { return &c.Config }),
	label: func(string) string { return "stock server" },
}, {
	Name:      "cache",
	Help:      "warm (the default), cold or both: a cold sample reads the tables from disk",
	NewServer: true,
	Note: "Before each sample with a cold cache, the server was restarted and its tables were evicted from the " +
		"page cache. Only the query on the new connection was cold, so only that query is compared.",
	field: wordField("warm", []string{ColdCache}, func(c *Conditions) *string { return &c.Cache }),
	label: func(string) string { return "cold cache" },
}}

// AllConditions lists every condition, in the order of a case's labels.
func AllConditions() []Condition {
	return slices.Clone(allConditions)
}

// Value returns the condition's value as its flag spells it.
func (d Condition) Value(c Conditions) string {
	return d.field.get(c)
}

// Set gives the condition a value, which is spelt as for its flag.
func (d Condition) Set(c *Conditions, value string) error {
	return d.field.set(c, strings.TrimSpace(value))
}

// Copy gives the condition the value that it has in from.
func (d Condition) Copy(to *Conditions, from Conditions) {
	d.field.copy(to, from)
}

// Reset gives the condition its default value.
func (d Condition) Reset(c *Conditions) {
	d.Copy(c, Conditions{})
}

// IsDefault reports whether the condition has its default value.
func (d Condition) IsDefault(c Conditions) bool {
	return d.Value(c) == d.Value(Conditions{})
}

// Labels words each condition that is not at its default.
func (c Conditions) Labels() []string {
	var labels []string
	for _, condition := range allConditions {
		if !condition.IsDefault(c) {
			labels = append(labels, condition.label(condition.Value(c)))
		}
	}
	return labels
}

// Key names the conditions for programs, in benchstat's form: "/network=lan/tls=on". It leaves out
// the defaults, so a new condition changes no key.
func (c Conditions) Key() string {
	var key strings.Builder
	for _, condition := range allConditions {
		if !condition.IsDefault(c) {
			key.WriteString("/" + condition.Name + "=" + url.PathEscape(condition.Value(c)))
		}
	}
	return key.String()
}

// OfServer keeps only the conditions that are fixed when a server starts.
func (c Conditions) OfServer() Conditions {
	for _, condition := range allConditions {
		if !condition.NewServer {
			condition.Reset(&c)
		}
	}
	return c
}

// Check refuses a value that no flag can have given, such as one from an edited file.
func (c Conditions) Check() error {
	for _, condition := range allConditions {
		if condition.IsDefault(c) {
			continue
		}
		if err := condition.Set(new(Conditions), condition.Value(c)); err != nil {
			return fmt.Errorf("%s is %q: %w", condition.Name, condition.Value(c), err)
		}
	}
	return nil
}
