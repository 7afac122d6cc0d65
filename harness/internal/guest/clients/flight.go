package clients

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["flight"] = func(t task) client { return &flightClient{task: t} }
}

// flightClient is arrow-go's Flight SQL client as it comes.
type flightClient struct {
	task
	thisProcess
	session *fixture.FlightSession
	// statement is prepared by the first query that takes parameters, and kept, as pgx keeps its own.
	statement *flightsql.PreparedStatement
}

func (c *flightClient) connect(ctx context.Context) (float64, error) {
	timing, err := timed(func() (err error) {
		c.session, err = c.target.Flight(ctx)
		return err
	})
	if err == nil {
		err = c.session.Configure(ctx, c.target, c.Settings)
	}
	return timing.Seconds, err
}

func (c *flightClient) run(ctx context.Context, set int) (protocol.Timing, error) {
	if c.Case.Insert {
		ctx = c.session.Context(ctx)
		return timed(func() error { return c.insert(ctx) })
	}
	parameters := c.Case.Binding(set).Values
	if len(parameters) == 0 {
		return c.timedRead(func() ([]arrow.RecordBatch, error) { return c.session.Query(ctx, c.Case.Query) })
	}
	row := textRow(parameters)
	return c.timedRead(func() ([]arrow.RecordBatch, error) { return c.readPrepared(c.session.Context(ctx), row) })
}

func (c *flightClient) query(ctx context.Context, statement string) ([]arrow.RecordBatch, error) {
	return c.session.Query(ctx, statement)
}

// textRow gives parameters as text, as every other client does.
func textRow(values []string) arrow.RecordBatch {
	fields, columns := make([]arrow.Field, len(values)), make([]arrow.Array, len(values))
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	for i, value := range values {
		builder.Append(value)
		fields[i] = arrow.Field{Name: fmt.Sprint("$", i+1), Type: arrow.BinaryTypes.String}
		columns[i] = builder.NewArray()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1)
}

func (c *flightClient) readPrepared(ctx context.Context, parameters arrow.RecordBatch) ([]arrow.RecordBatch, error) {
	if c.statement == nil {
		statement, err := c.session.Prepare(ctx, c.Case.Query)
		if err != nil {
			return nil, err
		}
		c.statement = statement
	}
	c.statement.SetParameters(parameters)
	info, err := c.statement.Execute(ctx)
	if err != nil {
		return nil, err
	}
	return c.session.Fetch(ctx, info)
}

func (c *flightClient) insert(ctx context.Context) error {
	rows, err := array.NewRecordReader(c.rows[0].Schema(), c.rows)
	if err != nil {
		return err
	}
	defer rows.Release()
	if c.Adapter.Ingest {
		_, err = c.session.ExecuteIngest(ctx, rows, &flightsql.ExecuteIngestOpts{
			Table: fixture.InsertTable,
			TableDefinitionOptions: &flightsql.TableDefinitionOptions{
				IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionFail,
				IfExists:   flightsql.TableDefinitionOptionsTableExistsOptionAppend,
			},
		})
		return err
	}
	statement, err := c.session.Prepare(ctx, "INSERT INTO "+fixture.InsertTable+" VALUES ($1)")
	if err != nil {
		return err
	}
	statement.SetRecordReader(rows)
	_, err = statement.ExecuteUpdate(ctx)
	return errors.Join(err, statement.Close(ctx))
}

func (c *flightClient) close(ctx context.Context) {
	if c.session == nil {
		return
	}
	if c.Adapter.Name == protocol.BuiltinAdapter {
		// Closing the connection ends the session too, only later: perhaps during the next sample.
		_, _ = c.session.CloseSession(c.session.Context(ctx), &flight.CloseSessionRequest{})
	}
	c.session.Close()
}
