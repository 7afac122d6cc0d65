package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/containers"
	"flightbench/harness/internal/host/report"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

func compareVerb(set *flag.FlagSet) action {
	judging := defineJudgeFlags(set)
	out := set.String("out", "", "a new folder for verdict.md and summary.json, or for the page of several results")
	return func(ctx context.Context, call Call, operands []string) error {
		if err := results.CheckNew(*out); err != nil {
			return err
		}
		names := []string{operands[0], operands[1]}
		if _, err := os.Stat(operands[1]); err != nil { // A path that exists may have a comma.
			names = append(names[:1], strings.Split(operands[1], ",")...)
		}
		var columns []report.Column
		for _, name := range names {
			result, _, err := loadResult(ctx, name)
			if err != nil {
				return err
			}
			columns = append(columns, report.Column{Result: result})
		}
		return unlessInterrupted(ctx, func() error { return compare(call, columns, judging, *out) })
	}
}

// compare judges each later result against the first.
func compare(call Call, columns []report.Column, judging *judgeFlags, out string) (err error) {
	if err := os.MkdirAll(cmp.Or(out, "."), 0o755); err != nil {
		return err
	}
	for i := 1; i < len(columns); i++ {
		judged := judging.judge(columns[0].Result, columns[i].Result)
		columns[i].Verdict = &judged
		if failure := judged.Failure(); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", judged.Measured.Name, failure))
		}
	}
	if len(columns) > 2 {
		return errors.Join(showMachines(call, cmp.Or(out, "."), columns, *judging.detail), err)
	}
	judged := *columns[1].Verdict
	if out != "" {
		err = errors.Join(report.WriteVerdict(out, judged, columns[1].Result.Run), err)
	}
	return errors.Join(report.PrintVerdict(call.Stdout, judged, call.screen(*judging.detail)), err)
}

func showMachines(call Call, dir string, columns []report.Column, detail bool) error {
	if err := report.WriteMachines(dir, columns); err != nil {
		return err
	}
	fmt.Fprintln(call.Stderr, "The page with every result is", filepath.Join(dir, report.MachinesFile))
	return report.PrintMachines(call.Stdout, columns, call.screen(detail))
}

func reportVerb(set *flag.FlagSet) action {
	detail := defineDetail(set)
	return func(ctx context.Context, call Call, operands []string) error {
		return unlessInterrupted(ctx, func() error { return showStored(call, operands[0], *detail) })
	}
}

func showStored(call Call, name string, detail bool) error {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		if !results.IsPartOfRun(filepath.Join(name, "run.json")) {
			return showFolder(call, name, detail)
		}
		name = filepath.Join(name, "run.json") // A run's folder wins over a published result of its name.
	}
	result, _, err := readResult(name)
	if err != nil {
		return err
	}
	if result.Run == nil {
		return report.PrintTable(call.Stdout, result, call.screen(detail))
	}
	if result.Dir != "" {
		if err := report.Write(result.Dir, *result.Run); err != nil {
			return err
		}
	}
	return printRun(call, result.Dir, *result.Run, detail)
}

// showFolder puts all the results below a folder on one page, and judges each run against Apache's table.
func showFolder(call Call, dir string, detail bool) error {
	all, unreadable := verdict.LoadFolder(dir)
	if len(all) == 0 {
		return cmp.Or(unreadable, fmt.Errorf("%s has no run.json: name a run's folder, or a folder of runs", dir))
	}
	var columns []report.Column
	for _, result := range all {
		columns = append(columns, report.Column{Result: result, Verdict: verdict.OnDefault(result)})
	}
	return errors.Join(showMachines(call, dir, columns, detail), unreadable)
}

func runsVerb(set *flag.FlagSet) action {
	dir := set.String("dir", bench.RunsDir, "the folder that holds the runs (default "+bench.RunsDir+")")
	return func(ctx context.Context, call Call, _ []string) error {
		return unlessInterrupted(ctx, func() error { return report.PrintRuns(call.Stdout, *dir, call.screen(false)) })
	}
}

func bundleVerb(set *flag.FlagSet) action {
	out := set.String("out", "", "the new file (default: the folder's name with .zip)")
	return func(ctx context.Context, call Call, operands []string) error {
		if *out == "" {
			dir, err := filepath.Abs(operands[0])
			if err != nil {
				return err
			}
			*out = dir + ".zip"
		}
		if err := containers.WriteBundle(ctx, operands[0], *out); err != nil {
			return err
		}
		fmt.Fprintln(call.Stdout, *out)
		return nil
	}
}
