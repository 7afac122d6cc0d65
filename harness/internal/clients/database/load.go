package database

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/clients/connect"
	"flightbench/harness/internal/job"
	"flightbench/harness/internal/workload"
)

// load fills our database and brings it to rest. It returns notes on what the role was not allowed to do.
func load(ctx context.Context, server job.Server, request job.Prepare) (notes []string, err error) {
	if err := createEmpty(ctx, server); err != nil {
		return nil, err
	}
	if err := runScript(ctx, server, request); err != nil {
		return nil, err
	}
	conn, err := openOurs(ctx, server)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	if err := freeze(ctx, conn); err != nil {
		return nil, fmt.Errorf("vacuum the tables: %w", err)
	}
	if _, err := conn.Exec(ctx, prewarmStatement); err != nil {
		notes = append(notes, fmt.Sprintf("The tables were not prewarmed: %v.", err))
	}
	done, err := checkpoint(ctx, conn)
	if !done {
		notes = append(notes, "The role may not run CHECKPOINT, so the server may have been writing earlier data during samples.")
	}
	return notes, err
}

// runScript leaves prepare.sql to psql, so that it means here what it means by hand.
func runScript(ctx context.Context, server job.Server, request job.Prepare) error {
	if request.Workload.Prepare == "" {
		return nil
	}
	psql, err := connect.Target{Server: server, Database: job.Database}.Psql(ctx,
		fmt.Sprintf("--set=rows=%d", request.Rows),
		fmt.Sprintf("--set=seed=%d", request.Seed),
		"--command=SET client_min_messages = warning",
		fmt.Sprintf("--command=SELECT setseed(%d / 2147483647.0)", request.Seed%2147483647),
		"--file=-")
	if err != nil {
		return err
	}
	var complaints strings.Builder
	psql.Stdin, psql.Stderr = strings.NewReader(request.Workload.Prepare), &complaints
	if err := psql.Run(); err != nil {
		file := request.Workload.Name + "/" + workload.PrepareFile
		if complaints.Len() == 0 {
			return fmt.Errorf("%s: %w", file, err)
		}
		return errors.New(strings.ReplaceAll(strings.TrimSpace(complaints.String()), "psql:<stdin>", file))
	}
	return nil
}

// Objects below this OID came with the cluster.
const firstUserOID = "16384"

func freeze(ctx context.Context, conn *pgx.Conn) error {
	var tables string
	err := conn.QueryRow(ctx, `
		SELECT coalesce(string_agg(oid::regclass::text, ', '), '') FROM pg_class
		WHERE oid >= `+firstUserOID+` AND relkind IN ('r', 'm', 'p') AND relpersistence <> 't'`).Scan(&tables)
	if err != nil || tables == "" {
		return err
	}
	_, err = conn.Exec(ctx, "VACUUM (FREEZE, ANALYZE) "+tables)
	return err
}

// A plain scan would not do: on a large table it uses only a small ring of shared buffers.
const prewarmStatement = `
CREATE EXTENSION IF NOT EXISTS pg_prewarm;
SELECT pg_prewarm(oid) FROM pg_class
WHERE oid >= ` + firstUserOID + ` AND relkind IN ('r', 'm', 'i', 't') AND relpersistence <> 't'`

// checkpoint writes out dirty pages now, so that it does not happen on somebody's clock.
func checkpoint(ctx context.Context, conn *pgx.Conn) (done bool, err error) {
	_, err = conn.Exec(ctx, "CHECKPOINT")
	if sqlState(err) == insufficientPrivilege {
		return false, nil
	}
	return err == nil, err
}
