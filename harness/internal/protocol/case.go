package protocol

// Case is a prepared workload at one size: all that a client needs, and the right answer.
type Case struct {
	Database string `json:"database"`
	// ReadOnly is set on a database that is not ours.
	ReadOnly bool `json:"read_only,omitempty"`
	// Custom is set for a user's query, whose answer may change.
	Custom bool `json:"custom,omitempty"`
	Insert bool `json:"insert,omitempty"`
	// Seed determines the rows to insert.
	Seed     int64    `json:"seed"`
	Query    string   `json:"query"`
	Columns  []Column `json:"columns"`
	Expected Digest   `json:"expected"`
	// ArrowBytes is the size of the result's Arrow buffers.
	ArrowBytes int64 `json:"arrow_bytes"`
	// Bindings are set if the query takes parameters. Expected and ArrowBytes are then those of the largest result.
	Bindings []Binding `json:"bindings,omitempty"`
	// Check is weaker than CheckValues for data that changes.
	Check Check `json:"check,omitempty"`
	// Scan is set if the query can be split by ctid.
	Scan *Scan `json:"scan,omitempty"`
	// Positional is Query as JDBC takes it.
	Positional Positional `json:"positional"`
	// TimeZone is the zone that the server gives a new session.
	TimeZone string `json:"time_zone"`
	// Snapshot is the server's when Expected was computed. It is set if others may write to the database.
	Snapshot string `json:"snapshot,omitempty"`
	// Plan is the query's EXPLAIN, without costs. It is empty for an insert.
	Plan string `json:"plan,omitempty"`
	// Notes belong in the report: they say what was not checked or not done.
	Notes []string `json:"notes,omitempty"`
}

// Positional is a query with a question mark for each use of a parameter, and with its other question marks doubled.
type Positional struct {
	Query string `json:"query"`
	// Order has the index, in a Binding's values, of the parameter that each question mark stands for.
	Order []int `json:"order,omitempty"`
}

// A Binding is one set of a query's parameters.
type Binding struct {
	Values []string `json:"values"`
	// Query has the values written in, for clients that cannot bind.
	Query      string `json:"query"`
	Expected   Digest `json:"expected"`
	ArrowBytes int64  `json:"arrow_bytes"`
}

// Binding returns a set of parameters, and wraps around after the last.
// A query without parameters has one empty set.
func (c Case) Binding(set int) Binding {
	if len(c.Bindings) == 0 {
		return Binding{Query: c.Query, Expected: c.Expected, ArrowBytes: c.ArrowBytes}
	}
	return c.Bindings[set%len(c.Bindings)]
}

// Column is one column of a result.
type Column struct {
	Name string `json:"name"`
	// Type is PostgreSQL's name for the type.
	Type string `json:"type"`
	Kind Kind   `json:"kind"`
	// Scale is the number of decimals of a Decimal.
	Scale int32 `json:"scale,omitempty"`
	// NullsOnly means that clients get the values in forms that cannot be compared.
	NullsOnly bool `json:"nulls_only,omitempty"`
	// Recoded means that the server stores this text in an encoding other than UTF-8.
	Recoded bool `json:"recoded,omitempty"`
	// TextOnly means that the type has no binary form.
	TextOnly bool `json:"text_only,omitempty"`
}

// Kind groups the types that are decoded and checked alike.
type Kind string

// The kinds of column.
const (
	Bool      Kind = "bool"
	Int16     Kind = "int16"
	Int32     Kind = "int32"
	Int64     Kind = "int64"
	OID       Kind = "oid"
	Float32   Kind = "float32"
	Float64   Kind = "float64"
	Decimal   Kind = "decimal" // a numeric that fits 128 bits
	Numeric   Kind = "numeric" // any other
	Text      Kind = "text"
	JSONB     Kind = "jsonb"
	Bytes     Kind = "bytes"
	UUID      Kind = "uuid"
	Date      Kind = "date"
	Time      Kind = "time"
	Timestamp Kind = "timestamp" // with or without a time zone
	Other     Kind = "other"
)

// Scan is a query that reads one table, taken apart.
type Scan struct {
	// Table is the quoted, qualified name.
	Table string `json:"table"`
	// Select ends in a WHERE clause, to which "AND ..." can be added.
	Select string `json:"select"`
}

// Digest identifies a result whatever the order of its rows.
type Digest struct {
	Rows     int64  `json:"rows"`
	Checksum uint64 `json:"checksum,string"`
}

// Plus returns the digest of the rows of both.
func (d Digest) Plus(other Digest) Digest {
	return Digest{Rows: d.Rows + other.Rows, Checksum: d.Checksum + other.Checksum}
}
