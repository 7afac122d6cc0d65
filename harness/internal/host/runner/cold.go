package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/results"
)

// errNotCold fails a cold case for which the server's I/O counters show no read.
var errNotCold = caseFailure{errors.New("the server read nothing from disk, so the cache was not cold: " +
	"the query must read a table, and the data directory must be on a disk")}

// emptyCaches restarts the server, which empties its shared buffers, and evicts its tables from the page cache.
func (s *serverRunner) emptyCaches(ctx context.Context, c results.Case) error {
	s.postgres, s.sender, s.path = meteredProcess{}, meteredProcess{}, path{}
	if err := s.testbed.Restart(ctx); err != nil {
		return err
	}
	if err := s.inspect(ctx); err != nil {
		return err
	}
	if err := s.connect(ctx, c); err != nil {
		return err
	}
	stream, err := s.testbed.ProbeServer(ctx, "evict")
	if err != nil {
		return err
	}
	defer stream.Close()
	var eviction probe.Eviction
	if err := json.NewDecoder(stream).Decode(&eviction); err != nil {
		eviction.Error = err.Error()
	}
	if eviction.Error != "" {
		return fmt.Errorf("evict the tables from the page cache: %s", eviction.Error)
	}
	return nil
}
