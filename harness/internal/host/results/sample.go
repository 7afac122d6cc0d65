package results

import "time"

// Status says how a sample ended.
type Status string

// Only samples that are OK enter a statistic.
const (
	OK          Status = "ok"
	WrongAnswer Status = "wrong-answer"
	Refused     Status = "refused" // the server answered with an error
	Crashed     Status = "crashed"
	TimedOut    Status = "timed-out"
	OutOfMemory Status = "out-of-memory"
)

var statuses = []Status{OK, WrongAnswer, Refused, Crashed, TimedOut, OutOfMemory}

// Encryption says whether a sample's connection used TLS.
type Encryption string

// An Encryption is empty if it is not known, as in runs of format 1.
const (
	Encrypted   Encryption = "yes"
	Unencrypted Encryption = "no"
)

const (
	// PageScan is the Scan of a query that was read wholly by the page scan.
	PageScan = "page scan"
	// NoSharedMemory is the SharedMemory of a session whose gateway needed it and could not get it.
	NoSharedMemory = "unavailable"
)

// A Sample is one client's turn at one case on one server: a fresh process and
// connection. A figure that could not be measured is zero.
type Sample struct {
	Workload string
	Rows     int64
	Conditions
	Server string
	Client string
	Round  int // from 1

	FirstSeconds float64 // the connection's first query
	Seconds      float64 // its second
	// SteadySeconds is the median of the second and some further queries, which follow only a short one.
	SteadySeconds  float64
	ConnectSeconds float64

	// CPU time and traffic cover the first two queries together.
	ClientCPUSeconds float64
	ServerCPUSeconds float64
	// GatewayCPUSeconds is the part of ServerCPUSeconds that our adapter's gateway used. The rest is PostgreSQL's.
	GatewayCPUSeconds float64
	WireBytes         int64 // both ways, through a link
	ClientPeakBytes   int64
	ServerPeakBytes   int64 // anonymous memory, so shared buffers do not count
	// ServerReadBytes is what the server read from storage during the whole sample.
	ServerReadBytes int64

	// These come from a load test. Latencies count from when a query was due.
	QueriesPerSecond                   float64
	P50Seconds, P95Seconds, P99Seconds float64

	// The size of the right answer.
	ResultRows  int64
	ResultBytes int64

	// What else the machine did in the WallSeconds from Started. Times are
	// summed over the CPUs that the server and the client were given.
	Started          time.Time
	WallSeconds      float64
	StealSeconds     float64 // taken by the hypervisor
	OtherCPUSeconds  float64 // used by processes that are not the run's
	ThrottledSeconds float64
	SwappedBytes     int64 // swapped in or out

	// Scan is how our adapter read the rows for a Flight client: PageScan, or another method, a colon and the reason.
	Scan string
	// SharedMemory says whether the gateway shared memory with the backend: "in use", "not needed" or NoSharedMemory.
	SharedMemory string

	Encryption Encryption
	Status     Status
	Detail     string // why the sample is not OK
}

// Case returns the case that the sample measured.
func (s Sample) Case() CaseID {
	return CaseID{Workload: s.Workload, Rows: s.Rows, Conditions: s.Conditions, Server: s.Server}
}
