// Package sql carries the built-in workloads, one folder each, into the harness.
package sql

import "embed"

// Files holds NAME/prepare.sql and NAME/query.sql for every built-in workload.
//
//go:embed */*.sql
var Files embed.FS
