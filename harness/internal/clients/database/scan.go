package database

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/job"
)

type planNode struct {
	Type     string `json:"Node Type"`
	Schema   string
	Relation string `json:"Relation Name"`
	Alias    string
	Output   []string
	Filter   string
	Plans    []planNode
}

// findScan returns nil unless the query's serial plan is one sequential scan. The
// planner does the parsing: its verbose EXPLAIN prints the scan's expressions as SQL.
func findScan(ctx context.Context, conn *pgx.Conn, query string, columns int) (*job.Scan, error) {
	results, err := conn.PgConn().Exec(ctx,
		"SET LOCAL max_parallel_workers_per_gather = 0; EXPLAIN (VERBOSE, FORMAT JSON) "+query).ReadAll()
	if err != nil {
		return nil, err
	}
	var plans []struct{ Plan planNode }
	if err := json.Unmarshal(results[1].Rows[0][0], &plans); err != nil {
		return nil, fmt.Errorf("read the query's plan: %w", err)
	}
	root := plans[0].Plan
	if root.Type != "Seq Scan" || len(root.Plans) > 0 || len(root.Output) != columns {
		return nil, nil
	}
	table := pgx.Identifier{root.Schema, root.Relation}.Sanitize()
	scan := &job.Scan{Table: table, Select: fmt.Sprintf("SELECT %s FROM ONLY %s AS %s WHERE %s",
		strings.Join(root.Output, ", "), table, pgx.Identifier{root.Alias}.Sanitize(), cmp.Or(root.Filter, "true"))}
	// A role may read a view and yet not the table under it.
	_, err = conn.Exec(ctx, scan.Select+" AND ctid < '(0,0)'")
	if sqlState(err) != "" {
		return nil, nil
	}
	return scan, err
}
