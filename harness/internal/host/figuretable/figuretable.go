// Package figuretable reads a table of figures that someone typed or saved from a spreadsheet. docs/results.md lists
// the accepted forms. Any other form is refused with the line to change, so that this reader need not grow.
package figuretable

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/textfile"
)

// A Table holds the figures of one file.
type Table struct {
	// Samples has one sample of round 1 for each client and case. A time that the table lacks is zero.
	Samples []results.Sample
	// Warnings say how the table may have been misread.
	Warnings []string
}

// Read parses a file of folder. A column that has one of the names in clients holds that client's times.
func Read(folder fs.FS, name string, clients []string) (Table, error) {
	text, err := ReadText(folder, name)
	if err != nil {
		return Table{}, err
	}
	lines := strings.Split(textfile.UnixLines(text), "\n")
	head, err := findHeader(lines, clients)
	if err != nil {
		return Table{}, err
	}
	samples, err := head.readSamples(lines)
	if err != nil {
		return Table{}, err
	}
	table := Table{Samples: samples}
	if len(head.ignored) > 0 {
		table.Warnings = append(table.Warnings, fmt.Sprintf(
			`%s has columns that were ignored: "%s". Check that none holds a part of a figure.`,
			name, strings.Join(head.ignored, `", "`)))
	}
	if !head.has("workload") {
		table.Warnings = append(table.Warnings, fmt.Sprintf(
			"%s has no column named workload, so its figures were read as those of %s.", name, defaultWorkload))
	}
	return table, nil
}

// maxBytes holds about 30,000 figures.
const maxBytes = 1 << 20

// ReadText returns a file that a person wrote, without the characters that cannot be seen.
func ReadText(folder fs.FS, name string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case bytes.HasPrefix(saved, []byte("PK\x03\x04")), bytes.HasPrefix(saved, []byte("\xd0\xcf\x11\xe0")):
		return "", errors.New("it is a workbook or an archive, not text: save the sheet as CSV")
	case len(saved) > maxBytes:
		return "", errors.New("it is over 1 MiB, the limit for a table of figures: name a table, or a run's folder")
	}
	text, err := textfile.Decode(saved)
	var visible strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			r = charmap.Windows1252.DecodeByte(text[i]) // A spreadsheet's no-break space or µ is part of a figure.
		}
		if !unicode.Is(unicode.Cf, r) && r != 0 && r != '\x1a' { // zero-width marks, padding, DOS's end of file
			visible.WriteRune(r)
		}
	}
	return norm.NFC.String(width.Fold.String(visible.String())), err
}
