package figuretable

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
)

// A textRow is one client's figures at one case, still as text.
type textRow struct {
	line                   int
	workload, rows, client string
	first, second          string // the times on a new and on a reused connection, with units; either may be empty
}

func (h header) readSamples(lines []string) (samples []results.Sample, err error) {
	rows, err := h.readRows(lines)
	if err != nil {
		return nil, err
	}
	mark, earlier := decimalMark(rows, h.separator), map[string]int{}
	var sampleLines []int
	for _, row := range rows {
		sample, err := row.sample(mark)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", row.line, err)
		}
		subject := fmt.Sprintf("%s at %s", sample.Client, sample.Case())
		if i, found := earlier[subject]; !found {
			earlier[subject] = len(samples)
			samples, sampleLines = append(samples, sample), append(sampleLines, row.line)
		} else if samples[i] != sample {
			return nil, fmt.Errorf("line %d: %s already has another figure on line %d: "+
				"keep one line for each, or name a run's whole folder", row.line, subject, sampleLines[i])
		}
	}
	if len(samples) == 0 {
		err = fmt.Errorf("no figures follow the header on line %d", h.line)
	}
	return samples, err
}

// A rule is an empty row, or Markdown's dashes under a header or fence after a table.
var rule = regexp.MustCompile("^[-–:=` ]*$")

func (h header) readRows(lines []string) (rows []textRow, _ error) {
	// Skipped lines stay as empty lines, to keep the numbering.
	body := make([]string, len(lines))
	for i := h.line; i < len(lines); i++ {
		if !strings.HasPrefix(strings.TrimSpace(lines[i]), "#") {
			body[i] = strings.TrimRight(lines[i], " ")
		}
	}
	for reader := newReader(strings.Join(body, "\n"), h.separator); ; {
		fields, err := reader.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: a quotation mark is out of place: "+
				"quote whole cells, and double a mark inside one", malformed.StartLine)
		} else if err != nil {
			return rows, nil // reading a string fails only at its end
		}
		line, _ := reader.FieldPos(0)
		switch cells := trimCells(fields); {
		case rule.MatchString(strings.Join(cells, "")), slices.Equal(columnNames(cells), h.names):
		case len(cells) > len(h.names):
			return nil, fmt.Errorf("line %d: %d cells, but the header names %d: "+
				"put quotation marks around a value that holds %q", line, len(cells), len(h.names), string(h.separator))
		default:
			rows = append(rows, h.rows(line, cells)...)
		}
	}
}

// rows returns one row, or for a table with a column for each client, one for each figure.
func (h header) rows(line int, cells []string) (rows []textRow) {
	cell := func(role string) string {
		if c, found := h.columns[role]; found && c.index < len(cells) {
			return cells[c.index]
		}
		return ""
	}
	time := func(role string) string { return withUnit(cell(role), cmp.Or(cell("unit"), h.columns[role].unit)) }
	row := textRow{line: line, workload: defaultWorkload, rows: cell("rows"), client: cell("client")}
	if h.has("workload") {
		row.workload = cell("workload")
	}
	row.first = time("seconds")
	if h.has(firstColumn) {
		row.first, row.second = time(firstColumn), row.first
	}
	if h.has("client") {
		return []textRow{row}
	}
	for _, row.client = range h.clients {
		row.first = time(row.client)
		if !rule.MatchString(cell(row.client)) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (r textRow) sample(decimalMark byte) (results.Sample, error) {
	if i := slices.Index([]string{r.workload, r.rows, r.client, r.first + r.second}, ""); i >= 0 {
		return results.Sample{}, fmt.Errorf(
			"%s is empty: fill it in, or start the line with # if it is a note", standardColumns[i])
	}
	rows, rowsErr := results.ParseRows(r.rows)
	first, firstErr := parseSeconds(r.first, decimalMark)
	second, secondErr := parseSeconds(r.second, decimalMark)
	client := plainName(r.client)
	return results.Sample{
		Workload: plainName(r.workload), Rows: rows, Client: cmp.Or(apacheClients[client], client),
		Round: 1, FirstSeconds: first, Seconds: second, Status: results.OK,
	}, cmp.Or(rowsErr, firstErr, secondErr)
}
