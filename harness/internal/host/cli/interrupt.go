package cli

import (
	"context"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/protocol"
)

// unlessInterrupted runs work that cannot be cancelled and leaves nothing to
// clean up, such as reading a pipe. On Ctrl-C it abandons the work, whose results
// the caller must then leave alone.
func unlessInterrupted(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return bench.ErrInterrupted
	}
}

func (f *benchFlags) readUnlessInterrupted(ctx context.Context) (experiment.Sources, protocol.Server, error) {
	var sources experiment.Sources
	var server protocol.Server
	if err := unlessInterrupted(ctx, func() (err error) {
		sources, server, err = f.read()
		return err
	}); err != nil {
		return experiment.Sources{}, protocol.Server{}, err
	}
	return sources, server, nil
}
