// Command figures rewrites the figures in this project's own manual from its published runs.
// Run it at the top of a checkout.
package main

import (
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
	published := map[string]verdict.Result{}
	for _, name := range []string{verdict.DefaultReference, "reference", "targets"} {
		var err error
		if published[name], err = verdict.Load(name); err != nil {
			return nil, err
		}
	}
	reference := published["reference"]
	pages := map[string]string{chartPath: headlineChart(reference).SVG()}
	for _, place := range []struct{ path, name, figures string }{
		{"README.md", "headline", headline(published[verdict.DefaultReference], reference)},
		{"docs/performance.md", "targets", targetsTable(reference, published["targets"])},
	} {
		page, err := fs.ReadFile(checkout, place.path)
		if err != nil {
			return nil, err
		}
		start, end := "<!-- figures:"+place.name+" -->\n", "<!-- /figures -->"
		before, rest, _ := strings.Cut(string(page), start)
		_, after, found := strings.Cut(rest, end)
		if !found {
			return nil, fmt.Errorf("%s has no place for the %s figures", place.path, place.name)
		}
		pages[place.path] = before + start + place.figures + end + after
	}
	return pages, nil
}
