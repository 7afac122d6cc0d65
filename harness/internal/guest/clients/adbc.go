package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-adbc/go/adbc"
	adbcflight "github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["adbc"] = func(t task) client { return &adbcClient{task: t} }
}

// adbcClient is ADBC's Flight SQL driver, tuned only by options that Python and R can give it too.
type adbcClient struct {
	task
	thisProcess
	database adbc.Database
	conn     adbc.Connection
	// prepared is made by the first query that takes parameters, and kept.
	prepared adbc.Statement
}

func (c *adbcClient) connect(ctx context.Context) (float64, error) {
	login, err := c.target.Login()
	if err != nil {
		return 0, err
	}
	config, err := c.target.Config()
	if err != nil {
		return 0, err
	}
	// The driver's own options cannot check a certificate without its host name, as sslmode=verify-ca does.
	_, transport, err := c.target.FlightTransport(config)
	if err != nil {
		return 0, err
	}
	options := adbcOptions(login)
	timing, err := timed(func() (err error) {
		c.database, err = adbcflight.NewDriver(memory.DefaultAllocator).NewDatabaseWithOptions(options, transport...)
		if err == nil {
			c.conn, err = c.database.Open(ctx)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, setting := range append(login.Settings, c.Settings...) {
		if _, err := c.query(ctx, fixture.SetConfig(setting)); err != nil {
			return 0, fmt.Errorf("set %s in the Flight session: %w", setting.Name, err)
		}
	}
	return timing.Seconds, nil
}

func adbcOptions(login protocol.ChildLogin) map[string]string {
	return map[string]string{
		adbc.OptionKeyURI:               login.Flight,
		adbc.OptionKeyUsername:          login.User,
		adbc.OptionKeyPassword:          login.Password,
		adbcflight.OptionWithMaxMsgSize: fmt.Sprint(math.MaxInt32),

		adbcflight.OptionRPCCallHeaderPrefix + fixture.DatabaseHeader: cmp.Or(login.Database, login.User),
	}
}

func (c *adbcClient) run(ctx context.Context, set int) (protocol.Timing, error) {
	if c.Case.Insert {
		return timed(func() error { return c.insert(ctx) })
	}
	parameters := c.Case.Binding(set).Values
	if len(parameters) == 0 {
		return c.timedRead(func() ([]arrow.RecordBatch, error) { return c.query(ctx, c.Case.Query) })
	}
	row := textRow(parameters)
	return c.timedRead(func() ([]arrow.RecordBatch, error) { return c.readPrepared(ctx, row) })
}

func (c *adbcClient) query(ctx context.Context, text string) ([]arrow.RecordBatch, error) {
	statement, err := c.conn.NewStatement()
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	if err := statement.SetSqlQuery(text); err != nil {
		return nil, err
	}
	return readStatement(ctx, statement)
}

func (c *adbcClient) readPrepared(ctx context.Context, parameters arrow.RecordBatch) ([]arrow.RecordBatch, error) {
	if c.prepared == nil {
		statement, err := c.conn.NewStatement()
		if err != nil {
			return nil, err
		}
		c.prepared = statement
		if err := errors.Join(statement.SetSqlQuery(c.Case.Query), statement.Prepare(ctx)); err != nil {
			return nil, err
		}
	}
	if err := c.prepared.Bind(ctx, parameters); err != nil {
		return nil, err
	}
	return readStatement(ctx, c.prepared)
}

func readStatement(ctx context.Context, statement adbc.Statement) ([]arrow.RecordBatch, error) {
	reader, _, err := statement.ExecuteQuery(ctx)
	if err != nil {
		return nil, err
	}
	return fixture.ReadBatches(reader)
}

func (c *adbcClient) insert(ctx context.Context) error {
	rows, err := array.NewRecordReader(c.rows[0].Schema(), c.rows)
	if err != nil {
		return err
	}
	defer rows.Release()
	statement, err := c.conn.NewStatement()
	if err != nil {
		return err
	}
	defer statement.Close()
	err = errors.Join(
		statement.SetOption(adbc.OptionKeyIngestTargetTable, fixture.InsertTable),
		statement.SetOption(adbc.OptionKeyIngestMode, adbc.OptionValueIngestModeAppend),
		statement.BindStream(ctx, rows))
	if err != nil {
		return err
	}
	_, err = statement.ExecuteUpdate(ctx)
	return err
}

func (c *adbcClient) close(context.Context) {
	if c.prepared != nil {
		c.prepared.Close()
	}
	if c.conn != nil {
		c.conn.Close()
	}
	if c.database != nil {
		c.database.Close()
	}
}
