package database

import (
	"context"
	"fmt"

	"flightbench/harness/internal/job"
)

// InsertTable is the table that the insert workloads fill.
const InsertTable = "data"

// previousTable keeps a sample's first insert while the second runs.
const previousTable = "previous_data"

// RenewInsertTable gives the next insert a new, empty table and a fresh
// checkpoint. With keepRows, the table that it replaces stays for ReadBack.
func RenewInsertTable(ctx context.Context, server job.Server, keepRows bool) error {
	conn, err := openOurs(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	statements := fmt.Sprintf(`
		DROP TABLE IF EXISTS %[2]s;
		ALTER TABLE %[1]s RENAME TO %[2]s;
		CREATE TABLE %[1]s (LIKE %[2]s INCLUDING ALL);`, InsertTable, previousTable)
	if !keepRows {
		statements += "DROP TABLE " + previousTable
	}
	if _, err := conn.Exec(ctx, statements); err != nil {
		return fmt.Errorf("renew table %s: %w", InsertTable, err)
	}
	_, err = checkpoint(ctx, conn)
	return err
}

// ReadBack digests the tables that the last sample's two inserts filled.
func ReadBack(ctx context.Context, server job.Server, prepared job.Case) (inserted job.Inserted, err error) {
	conn, err := openOurs(ctx, server)
	if err != nil {
		return inserted, err
	}
	defer conn.Close(ctx)
	if inserted.First, _, err = digest(ctx, conn, "TABLE "+previousTable, prepared.Columns); err != nil {
		return inserted, fmt.Errorf("read the first insert back: %w", err)
	}
	if inserted.Second, _, err = digest(ctx, conn, prepared.Query, prepared.Columns); err != nil {
		return inserted, fmt.Errorf("read the second insert back: %w", err)
	}
	return inserted, nil
}
