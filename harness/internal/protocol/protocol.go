// Package protocol is the contract between the harness and flightbench-client,
// which does all that needs a connection to the server. The program reads one Job
// as JSON on stdin, which keeps passwords off command lines, and writes one Answer
// on stdout. It exits with 1 if the Answer holds an error.
package protocol

// Version is the protocol of this release's programs. The harness speaks no other.
const Version = 3

// The programs of the client side. The first finds the second, and psql, on PATH.
const (
	ClientProgram = "flightbench-client"
	LibpqProgram  = "flightbench-libpq"
)

// Database is the only database that jobs create, change or drop, and only if it has their comment.
const Database = "afs_benchmark"

// Job is one request. Exactly one of its pointers is set.
type Job struct {
	Version     int          `json:"version"`
	Server      Server       `json:"server"`
	Inspect     *Inspect     `json:"inspect,omitempty"`
	Prepare     *Prepare     `json:"prepare,omitempty"`
	Measure     *Measure     `json:"measure,omitempty"`
	ReadBack    *ReadBack    `json:"read_back,omitempty"`
	Drop        *Drop        `json:"drop,omitempty"`
	Send        *Send        `json:"send,omitempty"`
	Relay       *Relay       `json:"relay,omitempty"`
	MeasureLink *MeasureLink `json:"measure_link,omitempty"`
	// TimeoutSeconds is how long Prepare and ReadBack wait for a lock, or for a
	// server that does not answer. Their own work may take longer. 0 means no timeout.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

// Answer holds an error, or the field that the job's comment names.
type Answer struct {
	Error string `json:"error,omitempty"`
	// Refused means that the server sent the error, and did not crash or lose the connection.
	Refused bool `json:"refused,omitempty"`
	// QueryFailed means that Prepare loaded the data and only its query failed, so other queries can use the data.
	QueryFailed bool         `json:"query_failed,omitempty"`
	Server      *ServerInfo  `json:"server,omitempty"`
	Case        *Case        `json:"case,omitempty"`
	Session     *Session     `json:"session,omitempty"`
	Sample      *Sample      `json:"sample,omitempty"`
	Inserted    *Inserted    `json:"inserted,omitempty"`
	Link        *LinkQuality `json:"link,omitempty"`
}

// Server says where to connect. PG* environment variables are ignored.
type Server struct {
	// URL is postgres://user:password@host:port/database, with any of libpq's parameters.
	// SSLMode says whether TLS is used. Its options apply to Flight too.
	URL string `json:"url"`
	// Flight is grpc://host:port or grpc+tls://host:port, or empty if there is no adapter.
	Flight string `json:"flight,omitempty"`
	// Socket, if set, is the folder of the Unix socket that replaces the URL's host.
	Socket string `json:"socket,omitempty"`
}

// Inspect waits until PostgreSQL and the adapter accept a login. It answers with Server.
type Inspect struct {
	WaitSeconds float64 `json:"wait_seconds"`
}

// ServerInfo describes the server that is measured.
type ServerInfo struct {
	// Version is PostgreSQL's server_version.
	Version string  `json:"version"`
	Adapter Adapter `json:"adapter"`
}

// Setting is a server parameter as SHOW prints it.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// The names that Inspect gives to adapters.
const (
	BuiltinAdapter = "flightbench"
	UnknownAdapter = "unknown"
)

// Adapter describes the Flight SQL side of a server. It is zero if there is none.
type Adapter struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// PageScan means that there is a page scan to turn off.
	PageScan bool `json:"page_scan,omitempty"`
	// Ingest means that it offers bulk ingest.
	Ingest bool `json:"ingest,omitempty"`
}

// Prepare empties Database, loads a workload into it and computes the right
// answer. It answers with Session, and with Case, which holds until the next load.
type Prepare struct {
	Workload Workload `json:"workload"`
	Rows     int64    `json:"rows"`
	Seed     int64    `json:"seed"`
	// UsersServer means that we did not start the server. A custom workload
	// then loads nothing, and runs read-only on the database of the server's URL.
	UsersServer bool `json:"users_server,omitempty"`
	// Loaded means that the last Prepare's data serves this one too.
	Loaded bool `json:"loaded,omitempty"`
	// Stock leaves the tables as loaded and analysed. Otherwise they are also frozen and prewarmed.
	Stock bool `json:"stock,omitempty"`
	// Dir holds the files that the workload's script reads.
	Dir string `json:"dir,omitempty"`
	// Named are the settings that the user gave. Each must exist, and is reported.
	Named []string `json:"named,omitempty"`
}

// Workload is the SQL of one case.
type Workload struct {
	Name string `json:"name"`
	// Custom marks a user's SQL.
	Custom bool `json:"custom,omitempty"`
	// Insert means that clients fill the table "data" instead of running Query.
	Insert bool `json:"insert,omitempty"`
	// Prepare is a psql script, which is given :rows and :seed.
	Prepare string `json:"prepare,omitempty"`
	// Includes are the files that Prepare runs with \i, relative to Dir. They may be archives of pg_dump, or gzipped.
	Includes []string `json:"includes,omitempty"`
	// Query is one statement, with :rows and :seed filled in.
	Query string `json:"query"`
	// Positional is Query as JDBC takes it.
	Positional Positional `json:"positional"`
	// Bindings come without their answers.
	Bindings []Binding `json:"bindings,omitempty"`
	Check    Check     `json:"check,omitempty"`
	// Errors name QueryFile, and QueryLine if the server gives no position.
	QueryFile string `json:"query_file"`
	QueryLine int    `json:"query_line"`
}

// Session describes the sessions that a case's clients will have.
type Session struct {
	// Settings are those not at their default, less any that may name a host, a path or a secret.
	Settings []Setting `json:"settings"`
	// FlightSettings are those with another value in a Flight session.
	FlightSettings []Setting `json:"flight_settings,omitempty"`
	TLS            bool      `json:"tls,omitempty"`
	FlightTLS      bool      `json:"flight_tls,omitempty"`
}

// Measure takes one sample. It answers with Sample, which Verify judges.
// An insert empties its table itself, and must be followed by ReadBack.
type Measure struct {
	// Client is a name for messages. Driver is what runs, with Settings in its session.
	Client   string    `json:"client"`
	Driver   string    `json:"driver"`
	Settings []Setting `json:"settings,omitempty"`
	Check    Check     `json:"check,omitempty"`
	Case     Case      `json:"case"`
	Adapter  Adapter   `json:"adapter"`
	// The nth run of the query, from 0, takes the parameters of set FirstSet + n.
	FirstSet int `json:"first_set,omitempty"`
	// LoadTest, if set, follows the first two runs.
	LoadTest *LoadTest `json:"load_test,omitempty"`
	// Profile asks for a CPU profile of the client program, which makes the sample's times unfit for any figure.
	Profile bool `json:"profile,omitempty"`
	// ServerCPUs is how many connections a parallel driver opens.
	ServerCPUs int `json:"server_cpus"`
	// MemoryBytes is the client's memory limit, or 0 if it has none.
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	// Sender is the address of a running Send job, for the driver that needs it.
	Sender string `json:"sender,omitempty"`
	// The addresses of the Counters to read around each timed query, if there are any:
	// those of the server or the sender, and those of a link.
	CPUCounter   string `json:"cpu_counter,omitempty"`
	BytesCounter string `json:"bytes_counter,omitempty"`
}

// LoadTest is many queries on several connections at once.
type LoadTest struct {
	Connections int     `json:"connections"`
	Seconds     float64 `json:"seconds"`
	// Rate is the queries a second, over all connections. At 0 each sends as soon as it can.
	Rate float64 `json:"rate,omitempty"`
}

// ReadBack digests what the last sample inserted. It answers with Inserted.
type ReadBack struct {
	Case Case `json:"case"`
}

// Drop removes Database if it is ours. Its answer is empty.
type Drop struct{}

// Send is the sender of the socket-only baseline, and belongs on the server's CPUs. It needs no
// Server, serves every case, is idle between samples, and runs until it is killed.
type Send struct {
	// Address is the host:port to listen on.
	Address string `json:"address"`
}

// Relay is a simulated link. It needs no Server, and runs until it is killed.
type Relay struct {
	LinkQuality
	Routes []Route `json:"routes"`
	// Echo is where it listens for MeasureLink, and Counter where it serves its Counters.
	Echo    string `json:"echo"`
	Counter string `json:"counter"`
}

// A Route passes the connections to one address on to another.
type Route struct {
	Listen string `json:"listen"`
	Target string `json:"target"`
}

// MeasureLink measures a link, from the clients' side. It answers with Link.
type MeasureLink struct {
	Echo string `json:"echo"`
	// Expected only sizes the measurement.
	Expected LinkQuality `json:"expected"`
}

// LinkQuality is a round trip, and the rate in each direction.
type LinkQuality struct {
	RoundTripSeconds float64 `json:"round_trip_seconds"`
	BitsPerSecond    float64 `json:"bits_per_second"`
}
