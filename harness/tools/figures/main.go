// Command figures rewrites the README's table and chart from the published reference run.
// Run it at the top of a checkout.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"flightbench/harness/internal/host/verdict"
)

const chartPath = "results/published/speedups.svg"

func main() {
	if err := rewrite(); err != nil {
		fmt.Fprintln(os.Stderr, "figures:", err)
		os.Exit(1)
	}
}

func rewrite() error {
	pages, err := currentPages(os.DirFS("."))
	for path, content := range pages {
		if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
	}
	return err
}

// currentPages returns each file that quotes figures, as it should read.
func currentPages(checkout fs.FS) (map[string]string, error) {
	apache, apacheErr := verdict.Load(verdict.DefaultReference)
	reference, referenceErr := verdict.Load("reference")
	readme, readmeErr := fs.ReadFile(checkout, "README.md")
	if err := errors.Join(apacheErr, referenceErr, readmeErr); err != nil {
		return nil, err
	}
	const start, end = "<!-- figures:headline -->\n", "<!-- /figures -->"
	before, rest, _ := strings.Cut(string(readme), start)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return nil, errors.New("README.md has no marked place for the figures")
	}
	return map[string]string{
		"README.md": before + start + headline(apache, reference) + end + after,
		chartPath:   headlineChart(reference).SVG(),
	}, nil
}
