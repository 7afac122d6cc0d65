package protocol

import (
	"errors"
	"fmt"
)

// Sample is one connection's runs of a case.
type Sample struct {
	ConnectSeconds float64 `json:"connect_seconds"`
	First          Timing  `json:"first"`
	Second         Timing  `json:"second"`
	// Further runs follow a short second one.
	Further         []Timing        `json:"further,omitempty"`
	LoadTest        *LoadTestResult `json:"load_test,omitempty"`
	PeakMemoryBytes int64           `json:"peak_memory_bytes"`
	// These are the changes of the Counters during the first two runs.
	ServerCPUSeconds  float64 `json:"server_cpu_seconds,omitempty"`
	GatewayCPUSeconds float64 `json:"gateway_cpu_seconds,omitempty"`
	WireBytes         int64   `json:"wire_bytes,omitempty"`
	// Scan is our adapter's account of the last query: "page scan", or another method and the reason for it.
	Scan string `json:"scan,omitempty"`
	// SharedMemory is our adapter's shared_memory_state at the end of the sample.
	SharedMemory string `json:"shared_memory,omitempty"`
	// Profile is in pprof's format. It is set if Measure asked for it and the client is written in Go.
	Profile []byte `json:"profile,omitempty"`
	// AnswerChanged means that an answer was not the expected one, and that the query may have more than one answer.
	AnswerChanged bool `json:"answer_changed,omitempty"`
}

// Timing is one run of the query or the insert.
type Timing struct {
	Seconds    float64 `json:"seconds"`
	CPUSeconds float64 `json:"cpu_seconds"`
	// Received is what the client held when the clock stopped.
	Received Digest `json:"received"`
	// Bytes is what a bare socket received.
	Bytes int64 `json:"bytes,omitempty"`
}

// LoadTestResult is the outcome of a LoadTest.
type LoadTestResult struct {
	Queries int64   `json:"queries"`
	Seconds float64 `json:"seconds"`
	// Latencies count from when a query was due.
	P50Seconds float64 `json:"p50_seconds"`
	P95Seconds float64 `json:"p95_seconds"`
	P99Seconds float64 `json:"p99_seconds"`
	// Answers has each different answer once.
	Answers []Answered `json:"answers"`
}

// Answered is a result that a set of parameters got.
type Answered struct {
	Set      int    `json:"set"`
	Received Digest `json:"received"`
}

// Inserted is what each of a sample's two inserts left in its table.
type Inserted struct {
	First  Digest `json:"first"`
	Second Digest `json:"second"`
}

// CPUSeconds is the client's CPU time on the clock, over the first two runs.
func (s Sample) CPUSeconds() float64 {
	return s.First.CPUSeconds + s.Second.CPUSeconds
}

// A Check is how much of a Timing is verified.
type Check string

// The checks.
const (
	CheckValues Check = ""
	CheckCount  Check = "count"
	CheckBytes  Check = "bytes"
	CheckNone   Check = "none"
)

// The failures of a check.
var (
	ErrWrongAnswer   = errors.New("wrong answer")
	ErrAnswerChanges = errors.New("two answers to the query differ, and no client is blamed, " +
		"because the query may have more than one right answer: " +
		"break ties under LIMIT with an ORDER BY on a unique key, remove random(), now() and the like, " +
		"round sums of floats, and query data that is at rest; or choose a weaker check in workload.toml")
)

// Verify returns an error unless every run of a sample got the right answer.
// inserted is the answer of ReadBack, and nil unless the case is an insert.
func (m Measure) Verify(sample Sample, inserted *Inserted) error {
	if sample.AnswerChanged {
		return ErrAnswerChanges
	}
	runs := append([]Timing{sample.First, sample.Second}, sample.Further...)
	if m.Case.Insert {
		if inserted == nil {
			return errors.New("the inserted rows were not read back")
		}
		runs[0].Received, runs[1].Received = inserted.First, inserted.Second
	}
	for i, run := range runs {
		if err := m.verifyRun(run, m.Case.Binding(m.FirstSet+i)); err != nil {
			return fmt.Errorf("%w from %s on run %d: %w", ErrWrongAnswer, m.Client, i+1, err)
		}
	}
	if sample.LoadTest == nil {
		return nil
	}
	for _, answer := range sample.LoadTest.Answers {
		if err := m.verifyRun(Timing{Received: answer.Received}, m.Case.Binding(answer.Set)); err != nil {
			return fmt.Errorf("%w from %s in the load test: %w", ErrWrongAnswer, m.Client, err)
		}
	}
	return nil
}

// Agrees reports whether two digests are the same as far as a check goes.
func (c Check) Agrees(a, b Digest) bool {
	return c == CheckNone || a == b || c == CheckCount && a.Rows == b.Rows
}

func (m Measure) verifyRun(run Timing, right Binding) error {
	expected := right.Expected
	switch {
	case m.Check == CheckBytes && run.Bytes != right.ArrowBytes:
		return fmt.Errorf("%d bytes, expected %d", run.Bytes, right.ArrowBytes)
	case m.Check == CheckBytes || m.Case.Check.Agrees(run.Received, expected):
		return nil
	case run.Received.Rows != expected.Rows:
		return fmt.Errorf("%d rows, expected %d", run.Received.Rows, expected.Rows)
	case m.Check == CheckValues && run.Received.Checksum != expected.Checksum:
		return fmt.Errorf("the row count is right but the values are not: checksum %016x, expected %016x",
			run.Received.Checksum, expected.Checksum)
	}
	return nil
}
