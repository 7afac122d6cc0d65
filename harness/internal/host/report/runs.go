package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

// PrintRuns lists the runs in the folders of dir, each with its machine, its verdict, and its wins and losses.
func PrintRuns(w io.Writer, dir string, screen Screen) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var text strings.Builder
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		text.WriteString(oneLine(path) + "\n")
		for _, line := range describeRun(path) {
			text.WriteString(wrap(line, "    ", "      ", screen.columns()))
		}
	}
	if text.Len() == 0 {
		fmt.Fprintf(&text, "There are no runs in %s.\n", dir)
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func describeRun(dir string) []string {
	run, runErr := results.Open(dir)
	stored, verdictErr := verdict.Open(dir)
	if err := errors.Join(runErr, verdictErr); err != nil {
		return []string{"It cannot be read: " + err.Error()}
	}
	lines := []string{
		fmt.Sprintf("%s%s, %s, %s%s", when(run.Label != "", run.Label+", "), startOf(run.Record),
			plural(len(run.Plan.Cases), "case"), roundsOf(run.Plan),
			when(len(run.Samples) < run.SampleCount(), ", unfinished")),
		Setup(run.Record),
	}
	a := newAccount(run, stored)
	if v := a.verdict; v != nil {
		lines = append(lines, "Against "+v.Reference.Name+": "+outcomeNames[v.Outcome()]+otherAdapter(*v)+".")
	}
	if len(a.servers) > 0 {
		return append(lines, serverSentences(a.servers))
	}
	sentences := runSentences(run)
	return append(lines, sentences[:min(len(sentences), 1)]...)
}
