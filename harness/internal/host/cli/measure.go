package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/protocol"
)

func (f *benchFlags) options(ctx context.Context, call Call, external protocol.Server) bench.Options {
	return bench.Options{
		External: external, ClientEngine: f.clientEngine, ServerAddress: f.serverAddress,
		Label: f.label, Profile: f.profile, Revision: build.CurrentRevision(ctx, call.Checkout), Log: call.Stderr,
	}
}

func benchVerb(set *flag.FlagSet) action {
	flags := defineBenchFlags(set)
	resume := set.String("resume", "", "finish the interrupted run in this folder")
	judging := defineJudgeFlags(set)
	return func(ctx context.Context, call Call, _ []string) error {
		sources, external, err := flags.readUnlessInterrupted(ctx)
		if err != nil {
			return err
		}
		options := flags.options(ctx, call, external)
		conclude := func(outcome bench.Outcome, err error) error {
			if err != nil {
				return err
			}
			fmt.Fprintln(call.Stderr, "The run and its reports are in", outcome.Dir)
			return judging.concludeBench(call, outcome)
		}
		if flags.given("resume") {
			if err := flags.checkResume(); err != nil {
				return err
			}
			return conclude(bench.Resume(ctx, *resume, options))
		}
		spec, err := experiment.Resolve(ctx, sources)
		switch {
		case err != nil:
			return err
		case judging.times && len(spec.Servers(spec.Runtime())) < 2:
			return errors.New("-times compares servers: add -against=REVISION, or a -plan with several servers")
		case flags.dryRun:
			return bench.DryRun(ctx, spec, options, call.Stdout)
		}
		return conclude(bench.New(ctx, spec, flags.out, options))
	}
}

// resumeFlags are those that change nothing in a stored run.
var resumeFlags = []string{
	"resume", "server", "flight", "clientengine", "serveraddress", "plan", "detail", "times", "tolerance",
}

func (f *benchFlags) checkResume() (err error) {
	f.set.VisitAll(func(other *flag.Flag) {
		if f.given(other.Name) && !slices.Contains(resumeFlags, other.Name) {
			err = fmt.Errorf("-%s does not go with -resume: a resumed run keeps its plan", other.Name)
		}
	})
	return err
}
