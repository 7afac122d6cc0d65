package runner

import (
	"errors"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/results"
)

// A caseFailure ends one case on one server. No client is to blame, and the run goes on.
type caseFailure struct{ error }

// absorb records a caseFailure, and returns any other error with the name of its case.
func (r *Runner) absorb(id results.CaseID, err error) error {
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[caseFailure](err)
	if !ok {
		return fmt.Errorf("%s: %w", id, err)
	}
	r.observedCase(id).Failure = failure.Error()
	r.Progress.Say(fmt.Sprintf("%s failed: %v", id, failure))
	return r.Store.Describe(r.Run.Record)
}

func (r *Runner) hasFailed(id results.CaseID) bool {
	failed := func(c results.ObservedCase) bool { return c.CaseID == id && c.Failure != "" }
	return slices.ContainsFunc(r.Run.Observed.Cases, failed)
}
