package session

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/sqlstate"
)

// The two options that Flight SQL's drivers agree on. Any other is a PostgreSQL setting.
const (
	CatalogOption = "catalog"
	SchemaOption  = "schema"
)

// options are the settings that SetOption has changed. They belong to the session, whereas PostgreSQL
// undoes a setting with the transaction that made it. So each change also sets
// arrow_flight_sql.option_serial, and a lower serial shows which changes have been undone.
type options struct {
	// changes has the last change of each setting, in the order of their serials.
	changes []change
	serial  int
}

type change struct {
	serial int
	name   string
	value  *string // nil resets the setting
}

func (c change) apply(ctx context.Context, conn *backend.Conn) error {
	var value []byte
	if c.value != nil {
		value = append([]byte{}, *c.value...)
	}
	conn.ForgetPlans()
	// A refused option must not fail the open transaction.
	return conn.Atomically(ctx, func() error {
		const set = "SELECT set_config('arrow_flight_sql.option_serial', $1, false), set_config($2, $3, false)"
		_, err := conn.Query(ctx, set, strconv.AppendInt(nil, int64(c.serial), 10), []byte(c.name), value)
		return err
	})
}

func (o *options) set(ctx context.Context, conn *backend.Conn, name string, value *string) error {
	next := change{o.serial + 1, name, value}
	if err := next.apply(ctx, conn); err != nil {
		return err
	}
	o.changes = append(slices.DeleteFunc(o.changes, func(c change) bool { return c.name == name }), next)
	o.serial = next.serial
	return nil
}

// restore makes again the changes that the backend lacks. One that fails is forgotten, since its value
// may name something that was rolled back too.
func (o *options) restore(ctx context.Context, conn *backend.Conn) (failures error) {
	if conn.Failed() {
		return nil
	}
	o.changes = slices.DeleteFunc(o.changes, func(c change) bool {
		if c.serial <= conn.Settings().OptionSerial {
			return false
		}
		err := c.apply(context.WithoutCancel(ctx), conn)
		if err != nil {
			failures = sqlstate.Join(failures, sqlstate.Errorf(sqlstate.Of(err),
				"the session option %q could not be set again: %s", c.name, sqlstate.Message(err)))
		}
		return err != nil
	})
	return failures
}

// SetOption changes an option, or with a nil value resets it.
func (s *Session) SetOption(ctx context.Context, name string, value *string) error {
	switch {
	case name == SchemaOption && value != nil:
		name, value = "search_path", new(pgx.Identifier{*value}.Sanitize())
	case name == SchemaOption:
		name = "search_path"
	case name == CatalogOption && value == nil:
		value = &s.login.Database
	case backend.IsTransactionMode(strings.ToLower(name)):
		return sqlstate.Errorf(sqlstate.InvalidParameterValue,
			"%s lasts for one transaction, and cannot be a session option: set default_%[1]s", name)
	}
	return s.Read(ctx, Scope{}, func(ctx context.Context, conn *backend.Conn) error {
		if name == CatalogOption {
			return s.switchDatabase(ctx, *value)
		}
		return s.options.set(ctx, conn, name, value)
	})
}

// switchDatabase logs in again, since a backend cannot change its database. Options carry over.
func (s *Session) switchDatabase(ctx context.Context, database string) error {
	if database == s.Database() {
		return nil
	}
	if s.conn.InTransaction() || database == "" {
		return sqlstate.Errorf(sqlstate.InvalidParameterValue,
			"a catalog needs a name, and cannot be switched inside a transaction")
	}
	conn, err := s.host.Dial(ctx, s.loginTo(database))
	if err != nil {
		return err
	}
	carried := options{changes: slices.Clone(s.options.changes)}
	if err := carried.restore(ctx, conn); err != nil {
		conn.Close()
		return err
	}
	s.mu.Lock()
	s.database, s.transaction, s.heldBytes = database, transaction{}, 0
	// Tickets stay: their statements have all ended by now.
	clear(s.handles)
	s.mu.Unlock()
	s.closeBackends(sqlstate.Errorf(sqlstate.TransactionRollback, "the session has switched to another catalog"))
	s.adopt(conn)
	return nil
}

// Options returns the catalog, the schema, the adapter's per-session settings and any other that
// SetOption has changed.
func (s *Session) Options(ctx context.Context) (found []backend.Setting, err error) {
	const query = `
		SELECT 'catalog', current_database()::text
		UNION ALL SELECT 'schema', current_schema()::text
		UNION ALL SELECT name, current_setting(name) FROM pg_settings
			WHERE starts_with(name, 'arrow_flight_sql.') AND context = 'user'
		UNION ALL SELECT name, current_setting(name, true) FROM string_to_table($1, ' ') AS name`
	err = s.Read(ctx, Scope{}, func(ctx context.Context, conn *backend.Conn) error {
		var names []string
		for _, c := range s.options.changes {
			if c.value != nil {
				names = append(names, c.name)
			}
		}
		// A setting's name cannot contain a space.
		rows, err := conn.Query(ctx, query, append([]byte{}, strings.Join(names, " ")...))
		for _, row := range rows {
			if row[1] != nil {
				found = append(found, backend.Setting{Name: string(row[0]), Value: string(row[1])})
			}
		}
		return err
	})
	return found, err
}
