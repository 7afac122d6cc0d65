package results

import "slices"

// A Workload is a folder or a file of SQL, as it was read.
type Workload struct {
	Name string `json:"name"`
	// Custom marks a user's workload.
	Custom bool `json:"own,omitempty"`
	// Insert means that clients fill the table "data", and Query reads it back.
	Insert bool `json:"insert,omitempty"`
	// Prepare is a psql script. It is empty if the query needs no data.
	Prepare string `json:"prepare,omitempty"`
	// Query is one statement with no semicolon. Its lines are numbered as in the
	// file. It is empty for a built-in workload in a run of format 1.
	Query string `json:"query"`
	// Parameters has the sets of values for the query's $1, $2 and so on.
	Parameters [][]string `json:"parameters,omitempty"`
	// Check is weaker than CheckValues for data that changes.
	Check Check `json:"check,omitempty"`
	// QueryFile is where Query was read, as errors name it.
	QueryFile string `json:"query_file,omitempty"`
	// Folder is where a user's workload was read just now. It is not stored.
	Folder string `json:"-"`
	// Files are those that Prepare reads. The run's folder keeps their contents.
	Files []File `json:"files,omitempty"`
	// Includes names those of Files that are run with \i.
	Includes []string `json:"includes,omitempty"`
	// Packages are Debian's, for the server's image. $PG_MAJOR stands for PostgreSQL's major version.
	Packages []string `json:"packages,omitempty"`
	// Sizeless means that neither script uses :rows.
	Sizeless bool `json:"sizeless,omitempty"`
	// RowsLost marks a query of format 1 whose :rows was overwritten by the size of its result.
	RowsLost bool   `json:"rows_lost,omitempty"`
	PerRow   PerRow `json:"per_row,omitzero"`
}

// SameSQL reports whether two workloads load the same data and ask the same of it.
func (w Workload) SameSQL(other Workload) bool {
	return w.Prepare == other.Prepare && w.Query == other.Query && slices.Equal(w.Files, other.Files) &&
		slices.EqualFunc(w.Parameters, other.Parameters, slices.Equal)
}

// A File is known by its content.
type File struct {
	// Name is relative to the workload's folder, with slashes.
	Name   string `json:"name"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// PerRow is roughly what a workload costs for each of :rows. It plans memory and
// forecasts the run's time, and enters no result.
type PerRow struct {
	TableBytes  float64 `json:"table_bytes" toml:"table_bytes"`
	ClientBytes float64 `json:"client_bytes" toml:"client_bytes"` // in libpq, or in Arrow if that takes more
	WireBytes   float64 `json:"wire_bytes" toml:"wire_bytes"`
	// SampleMicroseconds is for a whole sample of a client whose Effort is 1.
	SampleMicroseconds float64 `json:"sample_microseconds" toml:"sample_microseconds"`
	LoadMicroseconds   float64 `json:"load_microseconds" toml:"load_microseconds"`
}

// Known reports whether the workload states its cost in time.
func (c PerRow) Known() bool {
	return c.SampleMicroseconds+c.LoadMicroseconds > 0
}
