package workload

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"flightbench/harness/internal/host/textfile"
	"flightbench/harness/internal/protocol"
)

const (
	parametersFile = "parameters.csv"
	// The server works out the answer to every set before the first sample.
	mostSets          = 1000
	largestParameters = 1 << 20

	// Of two separators in a header, the later one here counts: a name may hold a comma.
	separators = ",;\t"
	blankRow   = separators + " \n"
)

// titleAdvice is for a line that may be a title. If it were taken for the header, the header would pass for values.
const titleAdvice = "remove any title, and put one header line right above the values"

// separatorHint is a first line that is meant for Excel.
var separatorHint = regexp.MustCompile(`(?i)^sep=.`)

// placeholder returns n for the token $n, and 0 for any other.
func placeholder(t token) int {
	digits, marked := strings.CutPrefix(t.text, "$")
	if n, err := strconv.Atoi(digits); marked && t.kind == code && err == nil {
		return n
	}
	return 0
}

func parameterCount(query string) (count int) {
	for t := range tokens(query) {
		count = max(count, placeholder(t))
	}
	return count
}

// bind writes values into a query, as literals whose type the server infers as it does a parameter's.
func bind(query string, values []string) protocol.Binding {
	var literal strings.Builder
	for t := range tokens(query) {
		if n := placeholder(t); n >= 1 && n <= len(values) {
			t.text = "(" + protocol.Literal(values[n-1]) + ")"
		}
		literal.WriteString(t.text)
	}
	return protocol.Binding{Values: values, Query: literal.String()}
}

// positional rewrites a query for drivers whose placeholder is a question mark.
func positional(query string) (rewritten protocol.Positional) {
	var text strings.Builder
	for t := range tokens(query) {
		if n := placeholder(t); n > 0 {
			// The spaces keep a placeholder from joining an operator, such as jsonb's question mark.
			t.text, rewritten.Order = " ? ", append(rewritten.Order, n-1)
		} else if t.text == "?" {
			t.text = "??"
		}
		text.WriteString(t.text)
	}
	rewritten.Query = text.String()
	return rewritten
}

// readParameters returns the sets of values for a query that takes some.
func readParameters(folder fs.FS, dir, queryFile, query string) ([][]string, error) {
	count := parameterCount(query)
	if count == 0 {
		return nil, nil
	}
	name := parametersFile
	if queryFile != QueryFile {
		name = strings.TrimSuffix(queryFile, path.Ext(queryFile)) + ".csv"
	}
	where := filepath.Join(dir, name)
	info, err := fs.Stat(folder, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s takes parameters: list their values in %s, under a header line",
			filepath.Join(dir, queryFile), where)
	}
	if err == nil && (info.Size() > largestParameters || !info.Mode().IsRegular()) {
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", where, largestParameters>>20)
	}
	saved, err := fs.ReadFile(folder, name)
	if err != nil {
		return nil, err
	}
	sets, err := parseParameters(saved, count)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	return sets, nil
}

func parseParameters(saved []byte, count int) (sets [][]string, err error) {
	text, err := textfile.Decode(saved)
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("this is not UTF-8 text: save the file as UTF-8")
	}
	text = textfile.UnixLines(text)
	text = strings.TrimPrefix(text, separatorHint.FindString(text))
	reader := newParameterReader(text, count)
	var headerLine int
	for {
		start := reader.InputOffset()
		values, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && len(sets) == 0:
			return nil, errors.New("there are no values: write a header line, and then a line for each set")
		case errors.Is(err, io.EOF):
			return sets, nil
		case err != nil:
			return nil, err
		case strings.Trim(text[start:reader.InputOffset()], blankRow) == "":
			continue
		}
		header := headerLine == 0
		values = withoutPadding(values, count)
		line, _ := reader.FieldPos(0)
		_, notNumber := strconv.ParseFloat(values[0], 64)
		switch {
		case len(values) != count:
			return nil, fmt.Errorf("line %d has %d values, and the query takes %d: give it one column for each",
				line, len(values), count)
		case header && slices.Contains(values, ""):
			return nil, fmt.Errorf("line %d does not name every column: %s", line, titleAdvice)
		case !header && len(sets) == 0 && line > headerLine+1:
			return nil, fmt.Errorf("line %d is followed by an empty line: %s", headerLine, titleAdvice)
		case header && notNumber == nil:
			return nil, fmt.Errorf("line %d holds values: put a header line above it", line)
		case len(sets) == mostSets:
			return nil, fmt.Errorf("there are more than %d sets: keep a sample of them", mostSets)
		case header:
			// A quoted name may span lines.
			headerLine = strings.Count(text[:reader.InputOffset()], "\n")
		default:
			sets = append(sets, values)
		}
	}
}

// newParameterReader takes the separator from the header, and the header's habit of a space after it.
func newParameterReader(text string, count int) *csv.Reader {
	header, _, _ := strings.Cut(strings.TrimLeft(text, blankRow), "\n")
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	for _, separator := range separators {
		if strings.Count(header, string(separator)) >= max(count-1, 1) {
			reader.Comma = separator
			reader.TrimLeadingSpace = separator != '\t' && strings.Contains(header, string(separator)+" ")
		}
	}
	return reader
}

// withoutPadding drops the empty cells that a spreadsheet writes after the last column.
func withoutPadding(values []string, count int) []string {
	for len(values) > count && values[len(values)-1] == "" {
		values = values[:len(values)-1]
	}
	return values
}
