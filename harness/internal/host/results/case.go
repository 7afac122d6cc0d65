package results

import (
	"strings"
)

// A Case is a workload at one value of :rows, under some conditions.
type Case struct {
	Workload string `json:"workload"`
	// Rows is the value of :rows, and 0 for a workload that does not use it. The
	// size of the result is observed.
	Rows int64 `json:"rows"`
	Conditions
	// Clients are those of the plan's that take a sample of this case on each
	// server in each round, unless a server turns out not to suit them.
	Clients []string `json:"clients"`
	// Rounds is 0 unless the case has another number than its plan.
	Rounds int `json:"rounds,omitempty"`
	// AddedRounds came after those, because a verdict on the case was still open.
	AddedRounds int `json:"added_rounds,omitempty"`
	// ClientsNamed means that they were asked for, and are not the default ones.
	ClientsNamed bool `json:"-"`
}

// A CaseID names a case on one server. It can be compared, and used as a map key.
type CaseID struct {
	Workload string `json:"workload"`
	Rows     int64  `json:"rows"`
	Conditions
	Server string `json:"server"`
}

// On returns the name of the case on a server.
func (c Case) On(server string) CaseID {
	return CaseID{Workload: c.Workload, Rows: c.Rows, Conditions: c.Conditions, Server: server}
}

// ID returns the name of the case whatever the server.
func (c Case) ID() CaseID {
	return c.On("")
}

func (c CaseID) String() string {
	if c.Rows == 0 {
		return c.Workload + c.Qualifiers()
	}
	return c.Workload + " " + FormatRows(c.Rows) + c.Qualifiers()
}

// Qualifiers returns what follows the workload and its size in a title, such as " (lan, TLS) on tuned".
func (c CaseID) Qualifiers() string {
	var text string
	if labels := c.Labels(); len(labels) > 0 {
		text = " (" + strings.Join(labels, ", ") + ")"
	}
	if c.Server != "" {
		text += " on " + c.Server
	}
	return text
}
