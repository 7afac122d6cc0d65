package backend

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/adapter/internal/sqlstate"
)

const (
	// stateRequest is agreed with the module's requests.h.
	stateRequest = "/* arrow_flight_sql: session state"
	// largestState bounds the settings, and again the SQL, that are kept for a client that may come back.
	largestState = 128 << 10
)

// Setting is one of PostgreSQL's parameters.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Local was made by SET LOCAL. Masked was too, and hides a SET of the same transaction.
	Local  bool `json:"local"`
	Masked bool `json:"masked"`
}

// IsTransactionMode reports whether a setting lasts for one transaction, however it is set.
func IsTransactionMode(name string) bool {
	return name == "transaction_isolation" || name == "transaction_read_only" || name == "transaction_deferrable"
}

// report is the message of the module's session.c.
type report struct {
	Settings   []Setting `json:"settings"`
	Wrote      bool      `json:"wrote"`
	Snapshot   bool      `json:"snapshot"`
	Savepoints bool      `json:"savepoints"`
	Cursors    bool      `json:"cursors"`
	Locks      bool      `json:"locks"`
	Temporary  bool      `json:"temporary"`
}

// transactionLoss says why another backend cannot continue the transaction. It is empty if one can.
func (r report) transactionLoss() string {
	switch {
	case r.Wrote:
		return "had written"
	case r.Locks:
		return "held locks"
	case r.Cursors:
		return "had open cursors"
	case r.Savepoints:
		return "had savepoints"
	case r.Snapshot:
		return "had taken its snapshot"
	case slices.ContainsFunc(r.Settings, func(s Setting) bool { return s.Masked }):
		return "had given a setting both a SET and a SET LOCAL"
	}
	return ""
}

// State is what a session takes from one backend to the next.
type State struct {
	settings []Setting
	// prepared is the text of each PREPARE.
	prepared []string

	inTransaction       bool
	transactionSettings []Setting
	// transactionFailure is set if the transaction had failed, or could not be carried over.
	transactionFailure *pgconn.PgError
	// lost names what else could not be carried over.
	lost []string
}

// Save reads the session's state. It rolls back the open transaction, so the connection is good only
// for closing afterwards.
func (c *Conn) Save(ctx context.Context) (*State, error) {
	state := &State{inTransaction: c.InTransaction(), transactionFailure: c.failedWith}
	if c.InTransaction() && !c.Failed() {
		inside, err := c.report(ctx)
		if err != nil {
			return nil, err
		}
		state.transactionSettings = inside.Settings
		if loss := inside.transactionLoss(); loss != "" {
			state.transactionFailure = &pgconn.PgError{
				Code:    string(sqlstate.TransactionRollback),
				Message: "the client's connection was closed, so its transaction, which " + loss + ", was rolled back",
			}
		}
	}
	if c.InTransaction() {
		if err := c.Command(ctx, "ROLLBACK"); err != nil {
			return nil, err
		}
	}
	outside, err := c.report(ctx)
	if err != nil {
		return nil, err
	}
	state.settings = slices.DeleteFunc(outside.Settings, func(s Setting) bool { return IsTransactionMode(s.Name) })
	if outside.Temporary {
		state.lost = append(state.lost, "temporary tables")
	}
	if outside.Locks {
		state.lost = append(state.lost, "advisory locks")
	}
	if outside.Cursors {
		state.lost = append(state.lost, "cursors")
	}
	return state, c.savePrepared(ctx, state)
}

func (c *Conn) report(ctx context.Context) (found report, err error) {
	c.queueRequest(stateRequest, "nothing")
	c.queue(&pgproto3.Sync{})
	call := exchange{conn: c}
	if err := call.run(ctx); err != nil {
		return found, err
	}
	if len(call.sessionState) > largestState {
		return found, fmt.Errorf("its settings take more than %d KiB", largestState>>10)
	}
	return found, json.Unmarshal(call.sessionState, &found)
}

func (c *Conn) savePrepared(ctx context.Context, state *State) error {
	if !c.usedPrepare {
		return nil
	}
	rows, err := c.Query(ctx, "SELECT name, statement FROM pg_prepared_statements WHERE from_sql")
	size := 0
	for _, row := range rows {
		name, sql := string(row[0]), string(row[1])
		size += len(sql)
		// PostgreSQL keeps the whole script that a PREPARE was part of.
		if size > largestState || c.Text(sql).IsScript() {
			state.lost = append(state.lost, fmt.Sprintf("the statement %q", name))
		} else {
			state.prepared = append(state.prepared, sql)
		}
	}
	return err
}

// Restore gives a new connection a saved state, and names what could not be carried over. A transaction
// that could not comes back as a failed one, so that no part of it can be committed.
func (c *Conn) Restore(ctx context.Context, state *State) (lost []string, err error) {
	if err := c.set(ctx, state.settings); err != nil {
		return nil, err
	}
	lost = state.lost
	for _, sql := range state.prepared {
		if err := c.Command(ctx, unmarked(sql)); err != nil {
			lost = append(lost, fmt.Sprintf("a statement that can no longer be prepared (%s)", sqlstate.Message(err)))
		}
	}
	if !state.inTransaction {
		return lost, c.lost
	}
	if err := c.Command(ctx, "BEGIN"); err != nil {
		return nil, err
	}
	if state.transactionFailure != nil {
		// A trial that does not parse fails the transaction, and is not logged.
		_, _ = c.prepare(ctx, Request{SQL: "fail", trial: true})
		c.failedWith = state.transactionFailure
		return lost, c.lost
	}
	var others []Setting
	for _, setting := range state.transactionSettings {
		// The modes must be set before any query.
		if !IsTransactionMode(setting.Name) {
			others = append(others, setting)
		} else if err := c.Command(ctx, fmt.Sprintf("SET %s = '%s'", setting.Name, setting.Value)); err != nil {
			return nil, err
		}
	}
	return lost, c.set(ctx, others)
}

func (c *Conn) set(ctx context.Context, settings []Setting) error {
	if len(settings) == 0 {
		return nil
	}
	// The role comes last, as it may lack the right to set the others.
	rank := func(s Setting) int { return slices.Index([]string{"session_authorization", "role"}, s.Name) }
	settings = slices.SortedStableFunc(slices.Values(settings), func(a, b Setting) int {
		return cmp.Compare(rank(a), rank(b))
	})
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	c.plans.forget()
	_, err = c.Query(ctx, `
		SELECT set_config(name, value, local) FROM json_to_recordset($1) AS s (name text, value text, local boolean)`,
		encoded)
	return err
}
