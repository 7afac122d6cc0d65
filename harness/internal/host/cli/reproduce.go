package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/verdict"
	"flightbench/harness/internal/protocol"
)

// mostDoublings bounds a rerun's time, and how often it may look at its own verdict.
const mostDoublings = 2

func reproduceVerb(set *flag.FlagSet) action {
	from := set.String("from", verdict.DefaultReference,
		"a published result's name, a CSV file, a run's folder or a bundle (default apache-0.1.0)")
	judging := defineJudgeFlags(set)
	flags := defineBenchFlags(set)
	return func(ctx context.Context, call Call, _ []string) error {
		sources, external, err := flags.readUnlessInterrupted(ctx)
		if err != nil {
			return err
		}
		result, bundle, err := loadResult(ctx, *from)
		if err != nil {
			return err
		}
		if judging.times && result.Run == nil {
			return errors.New("-times needs a run from this machine, and a table of figures is none")
		}
		if sources.Reference, err = referenceOf(result, bundle != nil, call.Stderr); err != nil {
			return err
		}
		spec, err := experiment.Resolve(ctx, sources)
		if err != nil {
			return err
		}
		options := flags.options(ctx, call, external)
		options.Stored, options.StoredFolder = &sources.Reference.Record, os.DirFS(result.Name)
		if !flags.given("rounds") {
			options.Doublings = mostDoublings
		}
		if bundle != nil {
			folder, archive, err := bundle.Folder()
			if err != nil {
				return err
			}
			defer archive.Close()
			options.Provide, options.StoredFolder = bundle.Load, folder
			if spoken := bundle.Run.Environment.Protocol; spoken != protocol.Version {
				fmt.Fprintf(call.Stderr, "The bundle's clients speak protocol %d, and this release speaks %d. "+
					"The bundled server is measured with this release's clients.\n", spoken, protocol.Version)
			}
		} else if stored := options.Stored.Plan.Servers; len(stored) == 1 && stored[0].Image != "" && !flags.given("image") {
			fmt.Fprintf(call.Stderr, "%s measured the image %q: add -image= to measure it here too.\n",
				result.Name, stored[0].Image)
		}
		if flags.dryRun {
			return bench.DryRun(ctx, spec, options, call.Stdout)
		}

		outcome, err := bench.New(ctx, spec, flags.out, options)
		if err != nil {
			return err
		}
		judged := judging.judge(result, verdict.FromRun("this run", outcome.Run))
		for doublings := 0; doublings < options.Doublings && len(judged.OpenCases()) > 0; doublings++ {
			fmt.Fprintln(call.Stderr, "The verdict on some cases is still open, so they get as many rounds again.")
			if outcome, err = bench.Prolong(ctx, outcome.Dir, judged.OpenCases(), options); err != nil {
				return err
			}
			judged = judging.judge(result, verdict.FromRun("this run", outcome.Run))
		}
		fmt.Fprintln(call.Stderr, "The run, its reports and the verdict are in", outcome.Dir)
		return judging.concludeReproduce(call, outcome, judged)
	}
}

// referenceOf returns the part of a result that can be measured here, and tells the user of the rest.
func referenceOf(result verdict.Result, bundled bool, log io.Writer) (experiment.Reference, error) {
	for _, doubt := range result.Doubts {
		fmt.Fprintln(log, "Warning:", doubt)
	}
	record := result.Record()
	hasWorkload := func(name string) bool {
		_, err := experiment.StoredWorkload(record.Plan, name)
		return err == nil
	}
	hasClient := func(name string) bool {
		if record.Plan.Client(name).Custom {
			return bundled
		}
		return slices.Contains(experiment.ClientNames(), name)
	}
	selection, err := result.Select(hasWorkload, hasClient)
	if len(selection.Lacking) > 0 {
		fmt.Fprintf(log, "Not measured, because flightbench lacks them: %s.\n", strings.Join(selection.Lacking, ", "))
	}
	return experiment.Reference{Record: record, Cases: selection.Cases, Bundled: bundled}, err
}
