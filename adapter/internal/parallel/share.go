package parallel

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/statement"
)

const (
	begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	// A worker may queue for a lock behind someone who waits for the session or for another worker.
	// PostgreSQL cannot see that deadlock, so a worker does not wait long.
	ready = "SET LOCAL lock_timeout = '500ms'; SAVEPOINT share"
	// undo frees the worker's locks, and keeps its snapshot and its settings.
	undo = "ROLLBACK TO share"

	// The role comes last, as it may lack the right to set the others.
	readSettings = `
		SELECT json_object_agg(name, current_setting(name)) FROM (
			SELECT name FROM pg_settings WHERE context = 'user' AND name !~ '^(default_)?transaction_(iso|read|def)'
			UNION ALL VALUES ('session_authorization'), ('role')) AS names`
	applySettings = `
		SELECT set_config(key, value, true) FROM json_each_text($1)
		WHERE current_setting(key, true) IS DISTINCT FROM value`
)

var errOtherPlan = errors.New("a worker has another plan")

// Job is a pure read, with one row of parameters or none.
type Job struct {
	*backend.Statement
	Parameters backend.ParameterRows
	// Workers is how many are wanted.
	Workers int
	// EvenIfSmall shares a scan that one backend would finish sooner.
	EvenIfSmall bool
}

// Share readies workers for the job, with the leader's snapshot, role and settings. It returns nil if
// the job must run on the leader, and an error only if the leader has failed.
func (p *Pool) Share(ctx context.Context, leader *backend.Conn, job Job) (*Scan, error) {
	for _, read := range p.openReads() {
		if read.allFetched() {
			read.End(statement.ErrUnknownTicket)
		}
	}
	_, offer, err := leader.Probe(ctx, job.Request, job.Parameters)
	if err != nil || offer == nil || !offer.Large && !job.EvenIfSmall || offer.NeedsSnapshot && offer.UnderSavepoint {
		return nil, err
	}
	settings, err := leader.Query(ctx, readSettings)
	if err != nil {
		return nil, err
	}
	var snapshot string
	if offer.NeedsSnapshot {
		if snapshot, err = exportSnapshot(ctx, leader); err != nil {
			return nil, err
		}
	}
	scan := newScan(p, p.acquire(ctx, job.Workers), job, offer)
	// PostgreSQL logs why a worker failed. If the statement is at fault, the leader meets that too.
	if len(scan.shares) < 2 || scan.prepare(ctx, snapshot, settings[0][0]) != nil {
		scan.End(nil)
		return nil, nil
	}
	return scan, nil
}

func exportSnapshot(ctx context.Context, conn *backend.Conn) (string, error) {
	rows, err := conn.Query(ctx, "SELECT pg_export_snapshot()")
	if err != nil {
		return "", err
	}
	return string(rows[0][0]), nil
}

// prepare gives every worker the snapshot, or else a new one, and checks that it has the leader's plan.
func (s *Scan) prepare(ctx context.Context, snapshot string, settings []byte) (err error) {
	if first := s.shares[0]; snapshot == "" {
		if err := first.Command(ctx, begin); err != nil {
			return err
		}
		if snapshot, err = exportSnapshot(ctx, first.Conn); err != nil {
			return err
		}
	}
	var workers errgroup.Group
	for _, share := range s.shares {
		workers.Go(func() error { return s.prepareWorker(ctx, share.Conn, snapshot, settings) })
	}
	return workers.Wait()
}

func (s *Scan) prepareWorker(ctx context.Context, conn *backend.Conn, snapshot string, settings []byte) error {
	if !conn.InTransaction() {
		if err := conn.Command(ctx, fmt.Sprintf("%s; SET TRANSACTION SNAPSHOT '%s'", begin, snapshot)); err != nil {
			return err
		}
	}
	if _, err := conn.Query(ctx, applySettings, settings); err != nil {
		return err
	}
	if err := conn.Command(ctx, ready); err != nil {
		return err
	}
	columns, offer, err := conn.Probe(ctx, s.job.Request, s.job.Parameters)
	if err != nil {
		return err
	}
	samePlan := offer != nil && offer.Fingerprint == s.fingerprint
	if !samePlan || !bytes.Equal(columns.SerializedSchema(), s.job.SerializedSchema()) {
		return errOtherPlan
	}
	return nil
}
