package results

// A Metric selects one of a sample's timings. No two are ever set against each other.
type Metric int

// Every sample has the first two, and one under load has the others too.
const (
	ReusedConnection Metric = iota // what a connection pool pays
	NewConnection                  // what a script pays
	Throughput                     // as the time from one answer to the next
	MedianLatency                  // from when a query was due
)

// ConnectionMetrics lists the timings that every sample has, in the order that reports show them.
func ConnectionMetrics() []Metric {
	return []Metric{NewConnection, ReusedConnection}
}

// PrimaryMetrics lists the timings by which clients are compared. A fixed rate fixes the throughput, so there latency counts.
func (c Conditions) PrimaryMetrics() []Metric {
	switch {
	case c.Rate > 0:
		return []Metric{MedianLatency}
	case c.Connections > 0:
		return []Metric{Throughput}
	}
	return ConnectionMetrics()
}

func (q Metric) String() string {
	return [...]string{ReusedConnection: "second query", NewConnection: "first query", Throughput: "throughput", MedianLatency: "median latency"}[q]
}

// Time returns one timing in seconds, or 0 if it was not measured.
func (s Sample) Time(q Metric) float64 {
	switch {
	case q == NewConnection:
		return s.FirstSeconds
	case q == ReusedConnection:
		return s.Seconds
	case q == MedianLatency:
		return s.P50Seconds
	case s.QueriesPerSecond == 0:
		return 0
	}
	return 1 / s.QueriesPerSecond
}
