package cli

import (
	"context"
	"errors"
	"flag"
	"path/filepath"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

// judgeFlags belong to the verbs that give a verdict.
type judgeFlags struct {
	tolerance float64
	times     bool
	detail    *bool
}

func defineJudgeFlags(set *flag.FlagSet) *judgeFlags {
	flags := &judgeFlags{tolerance: verdict.DefaultTolerance, detail: defineDetail(set)}
	set.Func("tolerance", "how far a figure may move and still hold (default 25%)", func(text string) (err error) {
		flags.tolerance, err = verdict.ParseTolerance(text)
		return err
	})
	set.BoolVar(&flags.times, "times", false,
		"fail if a time is slower than in a reference from this machine, or in bench than on the first server")
	return flags
}

func defineDetail(set *flag.FlagSet) *bool {
	return set.Bool("detail", false, "print every table before the answer")
}

func (f *judgeFlags) judge(reference, measured verdict.Result) verdict.Verdict {
	judged := verdict.Judge(reference, measured, f.tolerance)
	judged.TimesRequired = f.times
	return judged
}

// concludeBench prints a run's answer. Its error is the command's exit status. The answer may show Apache's
// table, but nobody asked for that verdict, so it does not set the status.
func (f *judgeFlags) concludeBench(call Call, outcome bench.Outcome) error {
	err := errors.Join(printRun(call, outcome.Dir, outcome.Run, *f.detail), outcome.Failures())
	if f.times {
		err = errors.Join(err, verdict.RequireNoSlowerServer(outcome.Run, f.tolerance))
	}
	return err
}

// concludeReproduce saves and prints a verdict. Its error is the command's exit status.
func (f *judgeFlags) concludeReproduce(call Call, outcome bench.Outcome, judged verdict.Verdict) error {
	if err := judged.Save(outcome.Dir); err != nil {
		return err
	}
	return errors.Join(
		report.Write(outcome.Dir, outcome.Run),
		report.Print(call.Stdout, outcome.Run, &judged, call.screen(*f.detail)),
		judged.Failure(),
		outcome.Failures(),
	)
}

// printRun shows a run's answer, with the verdict that its folder holds. The folder is empty for a built-in run.
func printRun(call Call, dir string, run results.Run, detail bool) (err error) {
	var stored *verdict.Verdict
	if dir != "" {
		if stored, err = verdict.Open(dir); err != nil {
			return err
		}
	}
	return report.Print(call.Stdout, run, stored, call.screen(detail))
}

// loadResult also returns the bundle, if from is one.
func loadResult(ctx context.Context, from string) (verdict.Result, *containers.Bundle, error) {
	var result verdict.Result
	var bundled *containers.Bundle
	if err := unlessInterrupted(ctx, func() (err error) {
		result, bundled, err = readResult(from)
		return err
	}); err != nil {
		return verdict.Result{}, nil, err
	}
	return result, bundled, nil
}

func readResult(from string) (verdict.Result, *containers.Bundle, error) {
	if containers.IsBundle(from) {
		bundled, err := containers.OpenBundle(from)
		return verdict.FromRun(filepath.Base(from), bundled.Run), &bundled, err
	}
	result, err := verdict.Load(from)
	return result, nil, err
}
