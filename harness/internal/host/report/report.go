// Package report renders runs and verdicts for people. Everything here is a pure function of stored data.
package report

import (
	"errors"
	"io"
	"path/filepath"
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

const (
	readmeFile  = "README.md"
	pageFile    = "report.html"
	benchFile   = "bench.txt"
	summaryFile = "summary.json"
	verdictFile = "verdict.md"
)

// Write puts the run's reports in dir, in place of earlier reports. They open with the verdict stored there, if any.
func Write(dir string, run results.Run) error {
	stored, err := verdict.Open(dir)
	if err != nil {
		return err
	}
	a := newAccount(run, stored)
	readme, s := a.readme(), summaryJSON{runJSON: summarise(run)}
	if a.verdict != nil {
		s.Verdict = summariseVerdict(*a.verdict)
	}
	if stored != nil {
		err = writeFile(dir, verdictFile, verdictPage(*stored).markdown())
	}
	return errors.Join(err,
		writePictures(dir, readme),
		writeFile(dir, readmeFile, readme.markdown()),
		writeFile(dir, pageFile, a.webPage()),
		writeFile(dir, benchFile, benchmarkLines(run)),
		writeSummary(dir, s),
	)
}

// Print shows a run's answer as plain text. The verdict, which may be nil, is the one stored with the run.
func Print(w io.Writer, run results.Run, stored *verdict.Verdict, screen Screen) error {
	a := newAccount(run, stored)
	if screen.Detail {
		return show(w, slices.Concat(a.screenDetail(), document{heading{2, "In short"}}, a.opening(false)), screen)
	}
	return show(w, slices.Concat(warningsLine(run), a.opening(false)), screen)
}

// PrintTable shows the answer of a table of figures.
func PrintTable(w io.Writer, result verdict.Result, screen Screen) error {
	page := runAnswer(result.AsRun(), screen.Detail)
	page.addSentences(append([]string{result.Source.Credit}, result.Doubts...)...)
	return show(w, page, screen)
}

// PrintVerdict shows a verdict as plain text. It ends with the answer, because a terminal shows the end.
func PrintVerdict(w io.Writer, v verdict.Verdict, screen Screen) error {
	var page document
	if screen.Detail {
		page = append(verdictDetail(v), heading{2, "In short"})
	}
	return show(w, append(page, verdictAnswer(v, "")...), screen)
}

// WriteVerdict puts verdict.md, its chart and summary.json in dir. The run is the measured side, and nil for a table.
func WriteVerdict(dir string, v verdict.Verdict, run *results.Run) error {
	page, s := verdictPage(v), summaryJSON{Verdict: summariseVerdict(v)}
	if run != nil {
		s.runJSON = summarise(*run)
	}
	return errors.Join(writePictures(dir, page), writeFile(dir, verdictFile, page.markdown()), writeSummary(dir, s))
}

func verdictPage(v verdict.Verdict) document {
	title := heading{1, v.Measured.Name + " against " + v.Reference.Name}
	return slices.Concat(document{title}, verdictAnswer(v, ""), verdictChart(v), verdictDetail(v))
}

// warningsLine names the topics of a run's warnings.
func warningsLine(run results.Run) (page document) {
	topics := distinct(summary.Warnings(run), func(w summary.Warning) string { return w.Topic })
	if len(topics) > 0 {
		page.add(paragraph("Warnings, which -detail explains: " + listed(topics, 6) + "."))
	}
	return page
}

func show(w io.Writer, page document, screen Screen) error {
	if screen.Width == 0 && !screen.Detail {
		screen.Width = answerColumns
	}
	_, err := io.WriteString(w, page.plain(screen))
	return err
}

func writePictures(dir string, page document) (err error) {
	for _, b := range page {
		if p, ok := b.(picture); ok {
			err = errors.Join(err, writeFile(dir, p.file, p.svg()))
		}
	}
	return err
}

func writeFile(dir, name, content string) error {
	return results.ReplaceFile(filepath.Join(dir, name), []byte(content))
}
