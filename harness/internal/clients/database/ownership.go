package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/clients/connect"
	"flightbench/harness/internal/job"
)

// mark is the comment by which we know our database. Every release must recognise it.
const mark = "Created by flightbench, which may empty or drop it at any time."

var errNotOurs = errors.New("the server has a database " + job.Database + " that flightbench did not create, " +
	"and will not touch: rename it or drop it")

// ownership returns errNotOurs if the database exists without our mark.
func ownership(ctx context.Context, conn *pgx.Conn) (exists bool, err error) {
	var ours bool
	err = conn.QueryRow(ctx,
		"SELECT shobj_description(oid, 'pg_database') IS NOT DISTINCT FROM $2 FROM pg_database WHERE datname = $1",
		job.Database, mark).Scan(&ours)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return false, nil
	case err != nil:
		return false, err
	case !ours:
		return true, errNotOurs
	}
	return true, nil
}

// openOurs is the only way to a connection that may write.
func openOurs(ctx context.Context, server job.Server) (*pgx.Conn, error) {
	conn, err := connect.Target{Server: server, Database: job.Database}.Postgres(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := ownership(ctx, conn); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// createEmpty leaves our database with nothing in it. One that exists is
// emptied and not dropped, because some adapters hold it open for ever.
func createEmpty(ctx context.Context, server job.Server) error {
	conn, err := connect.Target{Server: server}.Postgres(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	exists, err := ownership(ctx, conn)
	if err != nil {
		return err
	}
	if exists {
		return empty(ctx, server)
	}
	// A database that is created must also be marked, even if we are interrupted.
	ctx = context.WithoutCancel(ctx)
	_, err = conn.Exec(ctx, "CREATE DATABASE "+job.Database+" TEMPLATE template0 ENCODING 'UTF8'")
	if sqlState(err) == insufficientPrivilege {
		return fmt.Errorf("this workload needs a database of its own, so give the role CREATEDB: %w", err)
	}
	if err != nil {
		return fmt.Errorf("create database %s: %w", job.Database, err)
	}
	_, err = conn.Exec(ctx, "COMMENT ON DATABASE "+job.Database+" IS '"+mark+"'")
	return err
}

// Before PostgreSQL 15 the schema public belongs to a superuser, so another role can only empty it.
const emptyStatement = `
DO $$
DECLARE
  command text;
BEGIN
  FOR command IN
    SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND pg_has_role(nspowner, 'USAGE')
  LOOP
    EXECUTE command;
  END LOOP;
  FOR command IN SELECT format('DROP TABLE public.%I CASCADE', tablename) FROM pg_tables WHERE schemaname = 'public'
  LOOP
    EXECUTE command;
  END LOOP;
  CREATE SCHEMA IF NOT EXISTS public;
  EXECUTE format('ALTER DATABASE %I RESET ALL', current_database());
END $$`

func empty(ctx context.Context, server job.Server) error {
	conn, err := openOurs(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, emptyStatement); err != nil {
		return fmt.Errorf("empty database %s: %w", job.Database, err)
	}
	return nil
}

// Drop removes our database, if there is one. It ends nobody's session.
func Drop(ctx context.Context, server job.Server) error {
	conn, err := connect.Target{Server: server}.Postgres(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	exists, err := ownership(ctx, conn)
	if errors.Is(err, errNotOurs) {
		return nil
	}
	if err != nil || !exists {
		return err
	}
	_, err = conn.Exec(ctx, "DROP DATABASE "+job.Database)
	if sqlState(err) != objectInUse {
		return err
	}
	if err := empty(ctx, server); err != nil {
		return err
	}
	return fmt.Errorf("database %s is still in use, so it was only emptied: drop it once its sessions have ended", job.Database)
}
