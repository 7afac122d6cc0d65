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
)

// PrintRuns lists the runs in the folders of dir, each with its answer.
func PrintRuns(w io.Writer, dir string, screen Screen) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var text strings.Builder
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !entry.Type().IsRegular() {
			text.WriteString(oneLine(path) + "\n" + wrap(describeRun(path), "    ", "    ", screen.columns()))
		}
	}
	if text.Len() == 0 {
		fmt.Fprintf(&text, "There are no runs in %s.\n", dir)
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func describeRun(dir string) string {
	run, err := results.Open(dir)
	if err != nil {
		return "It cannot be read: " + err.Error()
	}
	text := fmt.Sprintf("%s, %s, %s", run.Started.UTC().Format("2006-01-02 15:04 UTC"), plural(len(run.Plan.Cases), "case"), roundsOf(run.Plan))
	if len(run.Samples) < run.SampleCount() {
		text += ", unfinished"
	}
	return text + ". " + shortAnswer(run)
}
