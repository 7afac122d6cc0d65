package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"flightbench/harness/internal/clients/checksum"
	"flightbench/harness/internal/clients/connect"
	"flightbench/harness/internal/clients/insertrows"
	"flightbench/harness/internal/job"
	"flightbench/harness/internal/workload"
)

// Prepare loads a case and works out its right answer.
func Prepare(ctx context.Context, server job.Server, request job.Prepare) (prepared job.Case, err error) {
	prepared = job.Case{
		Own:    request.Workload.Own,
		Insert: request.Workload.Insert,
		Seed:   request.Seed,
		Query:  request.Workload.Statement(request.Rows, request.Seed),
	}
	if request.UsersServer && prepared.Own {
		prepared.ReadOnly = true
		if request.Workload.Prepare != "" {
			prepared.Notes = []string{"prepare.sql was not run: on a running server, the query reads the database as it is."}
		}
	} else {
		prepared.Database = job.Database
		if prepared.Notes, err = load(ctx, server, request); err != nil {
			return job.Case{}, err
		}
	}

	conn, err := openReadOnly(ctx, server, prepared)
	if err != nil {
		return job.Case{}, err
	}
	defer conn.Close(ctx)
	file := request.Workload.Name + "/" + workload.QueryFile
	if prepared.Columns, err = describeColumns(ctx, conn, prepared.Query); err != nil {
		return job.Case{}, queryError(file, prepared.Query, position(err), err)
	}
	for _, column := range prepared.Columns {
		if column.NullsOnly {
			prepared.Notes = append(prepared.Notes, fmt.Sprintf(
				"Column %q is checked only by its NULLs: %s has no form common to all clients.", column.Name, column.Type))
		}
	}
	if prepared.Insert {
		err = expectInserted(&prepared, request.Rows)
	} else if err = expectResult(ctx, conn, &prepared); err != nil {
		err = queryError(file, prepared.Query, 0, err)
	}
	return prepared, err
}

func openReadOnly(ctx context.Context, server job.Server, prepared job.Case) (*pgx.Conn, error) {
	return connect.Target{Server: server, Database: prepared.Database, ReadOnly: true}.Postgres(ctx)
}

func expectInserted(prepared *job.Case, rows int64) error {
	batches, err := insertrows.Generate(prepared.Columns, rows, prepared.Seed)
	if err != nil {
		return err
	}
	prepared.Expected, err = checksum.Batches(prepared.Columns, batches)
	return err
}

func expectResult(ctx context.Context, conn *pgx.Conn, prepared *job.Case) (err error) {
	prepared.Expected, prepared.ArrowBytes, err = digest(ctx, conn, prepared.Query, prepared.Columns)
	if position(err) > 0 || sqlState(err) == featureNotSupported {
		// The query was accepted by itself, so the trouble is its place in a subquery.
		return fmt.Errorf("only a query that can stand in a FROM clause can be verified (SELECT, VALUES or TABLE): %w", err)
	}
	if err != nil {
		return err
	}
	if prepared.Own {
		again, _, err := digest(ctx, conn, prepared.Query, prepared.Columns)
		if err != nil {
			return err
		}
		if again != prepared.Expected {
			return job.ErrAnswerChanges
		}
	}
	prepared.Scan, err = findScan(ctx, conn, prepared.Query, len(prepared.Columns))
	return err
}

func position(err error) int {
	var failure *pgconn.PgError
	if errors.As(err, &failure) {
		return int(failure.Position)
	}
	return 0
}

func queryError(file, query string, position int, err error) error {
	var failure *pgconn.PgError
	if errors.As(err, &failure) && failure.Hint != "" {
		err = fmt.Errorf("%w. %s", err, failure.Hint)
	}
	return fmt.Errorf("%s:%d: %w", file, workload.Line(query, position), err)
}
