package backendtest

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/sqlstate"
)

var (
	errStopped   = errors.New("the read was stopped")
	errCancelled = sqlstate.Errorf(sqlstate.QueryCanceled, "canceling statement due to user request")
)

// Execution is one run of a Program, which must return the first error that a method gives it.
type Execution struct {
	ctx     context.Context
	process *process
}

// Visible returns the rows that the statement can see.
func (x *Execution) Visible() []int {
	return append(x.process.server.Table(), x.process.uncommitted...)
}

// Insert adds a row to the table.
func (x *Execution) Insert(value int) {
	x.process.uncommitted = append(x.process.uncommitted, value)
	x.process.sendModuleMessage(frame.WroteTag)
}

// Lock takes an advisory lock, which lasts as long as the backend.
func (x *Execution) Lock() { x.process.locked = true }

// Sleep ends early at a cancel, and not at a stop.
func (x *Execution) Sleep(duration time.Duration) error {
	select {
	case <-x.ctx.Done():
		return errCancelled
	case <-time.After(duration):
		return nil
	}
}

// Batch sends a full batch, and blocks while the gateway does not read.
func (x *Execution) Batch(rows, bytes int) error {
	x.send(frame.BatchTag, rows, bytes)
	if err := x.process.wire.Flush(); err != nil {
		return err
	}
	if x.ctx.Err() != nil {
		return errCancelled
	}
	if x.process.stopped.Load() {
		return errStopped
	}
	return nil
}

// LastBatch sends the rows that remain at the statement's end.
func (x *Execution) LastBatch(rows int) error {
	x.send(frame.LastBatchTag, rows, 8)
	return nil
}

func (x *Execution) send(tag byte, rows, bytes int) {
	const headerAfterTag = 7
	rest := make([]byte, headerAfterTag+bytes)
	binary.LittleEndian.PutUint32(rest[3:], uint32(rows))
	x.process.sendModuleMessage(tag, rest...)
}
