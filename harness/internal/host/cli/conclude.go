package cli

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"path/filepath"

	"flightbench"
	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/verdict"
)

// judgeFlags are those of the verbs that give a verdict.
type judgeFlags struct {
	tolerance float64
	times     bool
	detail    *bool
}

func defineJudgeFlags(set *flag.FlagSet) *judgeFlags {
	flags := &judgeFlags{tolerance: verdict.DefaultTolerance, detail: defineDetail(set)}
	set.Func("tolerance", "how far a ratio may move and still hold (default 25%)", func(text string) (err error) {
		flags.tolerance, err = verdict.ParseTolerance(text)
		return err
	})
	set.BoolVar(&flags.times, "times", false, "fail if a time got slower; both runs must be from one machine")
	return flags
}

func (f *judgeFlags) judge(reference, measured verdict.Result) verdict.Verdict {
	judged := verdict.Judge(reference, measured, f.tolerance)
	if f.times {
		judged.RequireTimes()
	}
	return judged
}

// concludeBench prints a run's answer. Its error is the command's exit status.
func (f *judgeFlags) concludeBench(call Call, outcome bench.Outcome) error {
	return errors.Join(report.Print(call.Stdout, outcome.Run, call.screen(*f.detail)), outcome.Failures())
}

// concludeReproduce saves and prints a verdict. Its error is the command's exit status.
func (f *judgeFlags) concludeReproduce(call Call, outcome bench.Outcome, judged verdict.Verdict) error {
	if err := report.WriteVerdict(outcome.Dir, judged); err != nil {
		return err
	}
	return errors.Join(conclude(call, judged), outcome.Failures())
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
	builtin, err := fs.Sub(flightbench.Sources(), "results/published")
	if err != nil {
		return verdict.Result{}, nil, err
	}
	result, err := verdict.Load(from, builtin)
	return result, nil, err
}

func conclude(call Call, judged verdict.Verdict) error {
	if err := report.PrintVerdict(call.Stdout, judged, call.screen(true)); err != nil {
		return err
	}
	if judged.TimesFailure != nil {
		return judged.TimesFailure
	}
	if judged.Failed() {
		return errors.New("something that should be reproduced differs")
	}
	return nil
}
