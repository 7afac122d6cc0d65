package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
	"flightbench/harness/internal/protocol"
)

func (f *benchFlags) options(ctx context.Context, c Call, external protocol.Server) bench.Options {
	return bench.Options{External: external, ClientEngine: f.clientEngine, ServerAddress: f.serverAddress, Revision: build.CurrentRevision(ctx, c.Checkout), Log: c.Stderr}
}

func benchVerb(set *flag.FlagSet) action {
	flags := defineBenchFlags(set)
	resume := set.String("resume", "", "finish the interrupted run in this folder")
	judging := defineJudgeFlags(set)
	return func(ctx context.Context, call Call, _ []string) error {
		request, external, err := flags.readUnlessInterrupted(ctx)
		if err != nil {
			return err
		}
		if flags.dryRun && !flags.given("resume") {
			return bench.DryRun(ctx, request, results.Plan{}, flags.options(ctx, call, external), call.Stdout)
		}
		var outcome bench.Outcome
		if !flags.given("resume") {
			outcome, err = bench.New(ctx, request, results.Plan{}, flags.out, flags.options(ctx, call, external))
		} else if err = onlyResumeFlags(set); err == nil {
			outcome, err = bench.Resume(ctx, *resume, flags.options(ctx, call, external))
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(call.Stderr, "The run and its reports are in", outcome.Dir)
		return judging.concludeBench(call, outcome)
	}
}

func onlyResumeFlags(set *flag.FlagSet) (err error) {
	set.Visit(func(f *flag.Flag) {
		if !slices.Contains([]string{"resume", "server", "flight", "clientengine", "serveraddress", "plan", "detail", "times", "tolerance"}, f.Name) {
			err = fmt.Errorf("-%s does not go with -resume: a resumed run keeps its plan", f.Name)
		}
	})
	return err
}

// mostDoublings bounds a rerun's time, and how often it may look at its own verdict.
const mostDoublings = 2

func reproduceVerb(set *flag.FlagSet) action {
	from := set.String("from", verdict.DefaultReference, "a published result's name, a CSV file, a run's folder or a bundle (default apache-0.1.0)")
	judging := defineJudgeFlags(set)
	flags := defineBenchFlags(set)
	return func(ctx context.Context, call Call, _ []string) error {
		request, external, err := flags.readUnlessInterrupted(ctx)
		if err != nil {
			return err
		}
		reference, bundled, err := loadResult(ctx, *from)
		if err != nil {
			return err
		}
		if judging.times && reference.Run == nil {
			return errors.New("-times needs a run from this machine, and a typed table is none")
		}
		model, err := modelPlan(call, reference, request, bundled != nil)
		if err != nil {
			return err
		}
		options := flags.options(ctx, call, external)
		options.Stored, options.StoredFolder = reference.Record(), os.DirFS(reference.Name)
		if bundled != nil {
			if flags.given("runtime=local") || flags.given("image") || flags.given("base") || flags.given("postgres") {
				return errors.New("a bundle brings its own images: leave out -runtime=local, -image, -base and -postgres, or unzip it and reproduce from its run folder")
			}
			folder, archive, err := bundled.Folder()
			if err != nil {
				return err
			}
			defer archive.Close()
			options.Provide, options.StoredFolder, request.Server.Bundled = bundled.Load, folder, true
			if spoken := bundled.Run.Environment.Protocol; spoken != protocol.Version {
				fmt.Fprintf(call.Stderr, "The bundle's clients speak protocol %d, and this release speaks %d. "+
					"The bundled server is measured with this release's clients.\n", spoken, protocol.Version)
			}
		} else if len(model.Servers) == 1 && model.Servers[0].Image != "" && request.Server.Image == "" {
			fmt.Fprintf(call.Stderr, "%s measured the image %q: add -image= to measure it here too.\n", reference.Name, model.Servers[0].Image)
		}
		if flags.dryRun {
			return bench.DryRun(ctx, request, model, options, call.Stdout)
		}
		outcome, err := bench.New(ctx, request, model, flags.out, options)
		if err != nil {
			return err
		}
		judged := judging.judge(reference, verdict.FromRun("this run", outcome.Run))
		for doublings := 0; doublings < mostDoublings && !flags.given("rounds") && len(judged.OpenCases()) > 0; doublings++ {
			fmt.Fprintln(call.Stderr, "A few claims are still open, so their cases get as many rounds again.")
			if outcome, err = bench.Prolong(ctx, outcome.Dir, judged.OpenCases(), options); err != nil {
				return err
			}
			judged = judging.judge(reference, verdict.FromRun("this run", outcome.Run))
		}
		fmt.Fprintln(call.Stderr, "The run, its reports and the verdict are in", outcome.Dir)
		return judging.concludeReproduce(call, outcome, judged)
	}
}

// modelPlan returns the part of a result's plan that can be measured here.
func modelPlan(call Call, reference verdict.Result, request experiment.Request, bundled bool) (results.Plan, error) {
	var model results.Plan
	if reference.Run != nil {
		sizes := experiment.SizesOf(reference.Run.Record)
		model = reference.Run.Plan
		model.ServerCores, model.ClientCores = sizes.ServerCores, sizes.ClientCores
	}
	for _, doubt := range reference.Doubts {
		fmt.Fprintln(call.Stderr, "Warning:", doubt)
	}
	namesNetwork := func(r experiment.Request) bool { return len(r.Networks) > 0 || slices.Contains(r.TLS, true) }
	if namesNetwork(request) || slices.ContainsFunc(request.Parts, namesNetwork) || request.Server.Origin == results.Running {
		reference.Source.Network = "" // so that the table's cases, and their clients, are those on TCP
	}
	selection, err := reference.Select(
		func(name string) bool { _, err := experiment.StoredWorkload(model, name); return err == nil },
		func(name string) bool {
			return slices.Contains(experiment.ClientNames(), name) || bundled && model.Client(name).Custom
		})
	if len(selection.Lacking) > 0 {
		fmt.Fprintf(call.Stderr, "Not measured, because flightbench lacks them: %s.\n", strings.Join(selection.Lacking, ", "))
	}
	model.Cases = selection.Cases
	return model, err
}
