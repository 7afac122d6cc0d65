package protocol

// CustomDriver runs a user's program, which is named by the arguments of ClientProgram.
// The two exchange lines of JSON, which docs/clients.md describes.
const CustomDriver = "own"

// CustomVersion is the version of that exchange. Keys may be added within it.
const CustomVersion = 1

// CustomLogin is the first line that a user's program reads.
type CustomLogin struct {
	Version int `json:"version"`
	// URL is for libpq, without the password.
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
	Database string `json:"database"`
	Flight   string `json:"flight"`
	// Settings are in the URL already. A Flight client must set them itself.
	Settings []Setting `json:"settings"`
}

// CustomQuery is each further line.
type CustomQuery struct {
	Query      string   `json:"query"`
	Parameters []string `json:"parameters"`
	// LiteralQuery has the parameters written in.
	LiteralQuery string `json:"literal_query"`
}

// CustomReply is any line that the program writes.
type CustomReply struct {
	Seconds float64 `json:"seconds"`
	Format  string  `json:"format"`
	Bytes   *int64  `json:"bytes"`
	Error   string  `json:"error"`
}
