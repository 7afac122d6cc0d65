package results

import "fmt"

// A Metric selects one of a sample's timings. Two different metrics are never compared.
type Metric int

// Every sample has the first two metrics, and a sample of a load test has the others too.
const (
	ReusedConnection Metric = iota // what a connection pool pays
	NewConnection                  // what a script pays
	Throughput                     // as the time from one answer to the next
	MedianLatency                  // from when a query was due
)

var metricNames = [...]struct{ key, words string }{
	ReusedConnection: {"second", "reused connection"},
	NewConnection:    {"first", "new connection"},
	Throughput:       {"throughput", "throughput"},
	MedianLatency:    {"latency", "median latency"},
}

// ConnectionMetrics lists the timings that every sample has, in the order that reports show them.
func ConnectionMetrics() []Metric {
	return []Metric{NewConnection, ReusedConnection}
}

// PrimaryMetrics lists the timings by which clients are compared.
func (c Conditions) PrimaryMetrics() []Metric {
	switch {
	case c.Rate > 0: // A fixed rate fixes the throughput.
		return []Metric{MedianLatency}
	case c.Connections > 0:
		return []Metric{Throughput}
	case c.Cache == ColdCache: // The first query warms the cache for the second.
		return []Metric{NewConnection}
	}
	return ConnectionMetrics()
}

// Key names the metric in stored files, and never changes.
func (m Metric) Key() string {
	return metricNames[m].key
}

func (m Metric) String() string {
	return metricNames[m].words
}

// Time returns one timing in seconds, or 0 if it was not measured.
func (s Sample) Time(m Metric) float64 {
	switch {
	case m == NewConnection:
		return s.FirstSeconds
	case m == ReusedConnection:
		return s.Seconds
	case m == MedianLatency:
		return s.P50Seconds
	case s.QueriesPerSecond == 0:
		return 0
	}
	return 1 / s.QueriesPerSecond
}

// Metrics lists every metric, in the order that reports show them.
func Metrics() []Metric {
	return []Metric{NewConnection, ReusedConnection, Throughput, MedianLatency}
}

// MarshalText writes the metric's key.
func (m Metric) MarshalText() ([]byte, error) {
	return []byte(m.Key()), nil
}

// UnmarshalText reads a metric's key.
func (m *Metric) UnmarshalText(key []byte) error {
	for _, *m = range Metrics() {
		if m.Key() == string(key) {
			return nil
		}
	}
	return fmt.Errorf("%q is not a metric", key)
}
