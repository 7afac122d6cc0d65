package protocol

// ChildDriver runs a client that is a program in an image of its own. The arguments of ClientProgram name the
// program. The two exchange lines of JSON, which docs/clients.md describes.
const ChildDriver = "own"

// ChildVersion is the version of that exchange. Keys may be added within a version.
const ChildVersion = 1

// ChildLogin is the first line that a child reads.
type ChildLogin struct {
	Version int `json:"version"`
	// URL is for libpq, without the password.
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
	Database string `json:"database"`
	Flight   string `json:"flight"`
	// Settings are in the URL already. A Flight client must set them itself.
	Settings []Setting `json:"settings"`
	// TimeZone is for a driver that would replace the server's zone with its own.
	TimeZone string `json:"time_zone"`
}

// ChildQuery is each further line.
type ChildQuery struct {
	Query      string   `json:"query"`
	Parameters []string `json:"parameters"`
	// LiteralQuery has the parameters written in.
	LiteralQuery string `json:"literal_query"`
	// PositionalQuery has a question mark for each of PositionalParameters.
	PositionalQuery      string   `json:"positional_query"`
	PositionalParameters []string `json:"positional_parameters"`

	// Arrays and Schedule are sent only to LibpqProgram, since no other child inserts or joins a load test.

	// Arrays has the sizes of the binary arrays that follow the line. Query inserts each, and no rows come back.
	Arrays []int `json:"arrays,omitempty"`
	// Schedule repeats Query. Each result's last header also has its latency in seconds, and then Done is sent.
	Schedule *ChildSchedule `json:"schedule,omitempty"`
}

// ChildSchedule is one connection's share of a load test. Its times are seconds of CLOCK_MONOTONIC.
type ChildSchedule struct {
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Interval is 0 if each query follows the last at once.
	Interval float64 `json:"interval"`
	Queries  int     `json:"queries"`
	// Width is how many of Parameters each query takes, in turn.
	Width int `json:"width"`
}

// ChildReply is any line that a child writes.
type ChildReply struct {
	Seconds float64 `json:"seconds"`
	Format  string  `json:"format"`
	Bytes   *int64  `json:"bytes"`
	// More means that another header, with more rows of the same result, follows these bytes.
	More  bool   `json:"more"`
	Done  bool   `json:"done"`
	Error string `json:"error"`
}
