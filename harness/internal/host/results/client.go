package results

import "flightbench/harness/internal/protocol"

// Class says on which side of the comparison a client stands.
type Class string

// The classes of client.
const (
	FlightClass   Class = "flight"
	StandardClass Class = "ordinary"
	// BaselineClass is no client at all: it does one part of the work, to show what that part costs.
	BaselineClass Class = "limit"
	// UnknownClass is shown beside the others, and no speed-up is given over it.
	UnknownClass Class = "unknown"
)

// A Need is something that a client asks of a server or a case.
type Need string

// The needs of clients.
const (
	NeedsPageScan       Need = "page-scan"    // an adapter that has one
	NeedsBuiltinAdapter Need = "own-adapter"  // ours, whose settings it uses
	NeedsBinaryTypes    Need = "binary-types" // a binary form for every column
	NeedsPlainScan      Need = "plain-scan"   // a query that can be split by ctid
	NeedsTCP            Need = "tcp"          // since its driver cannot reach an abstract Unix socket
	NeedsSender         Need = "sender"       // a process on the server's CPUs, in place of the server
)

// A Check is how much of a result is verified.
type Check string

// The checks. The zero value verifies every value.
const (
	CheckValues Check = ""
	CheckCount  Check = "count" // of rows
	CheckBytes  Check = "bytes"
	CheckNone   Check = "none"
)

// A Client is one way to fetch or insert rows.
type Client struct {
	Name    string `json:"name"`
	Class   Class  `json:"class"`
	Summary string `json:"summary,omitempty"`
	// Reference marks the client that every speed-up is also given against.
	Reference bool `json:"baseline,omitempty"`
	// Holds is the form in which the client has a result when its clock stops, such as "Arrow columns".
	// It is empty for a baseline, for a custom client, and in runs of earlier releases.
	Holds string `json:"holds,omitempty"`
	// LeavesText means that it does not parse the values that it reads.
	LeavesText bool `json:"leaves_text,omitempty"`

	// Driver is what the client program runs, with Settings in its session.
	// Variant says in a few words what those change.
	Driver   string    `json:"driver,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
	Variant  string    `json:"variant,omitempty"`
	// Custom marks a user's client. It is an Image, or was just now found in a Folder, which is not stored.
	Custom bool   `json:"own,omitempty"`
	Image  string `json:"image,omitempty"`
	Folder string `json:"-"`
	// OnlyNamed leaves it out unless it was asked for by name.
	OnlyNamed bool `json:"-"`
	// OnlyLinked leaves it out of the cases without a link, unless it was asked for by name.
	OnlyLinked bool `json:"-"`
	// OnlyParallel leaves it out where the server has one CPU, unless it was asked for by name.
	OnlyParallel bool `json:"-"`
	// Helper is a program that the driver starts.
	Helper string `json:"helper,omitempty"`

	Needs []Need `json:"needs,omitempty"`
	// Inserts means that it serves the insert workloads too.
	Inserts bool `json:"inserts,omitempty"`
	// Concurrent means that it can run on many connections at once.
	Concurrent bool  `json:"loads,omitempty"`
	Check      Check `json:"check,omitempty"`
	// Effort scales PerRow.SampleMicroseconds.
	Effort float64 `json:"effort,omitempty"`
	// MemoryFactor scales PerRow.ClientBytes, for a client that makes an object of every value.
	MemoryFactor float64 `json:"memory_factor,omitempty"`
}

// HasImage reports whether the client is a program in an image of its own.
func (c Client) HasImage() bool {
	return c.Driver == protocol.ChildDriver
}
