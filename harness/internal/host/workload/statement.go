package workload

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// onlyStatement cuts off what follows the file's one statement. Its errors start with a line number.
func onlyStatement(text string) (string, error) {
	text = plainSpaces(text)
	end, closed := 0, false
	for t := range tokens(text) {
		switch {
		case t.kind == space || t.kind == comment:
		case t.kind == unclosed:
			return "", fmt.Errorf("%d: the quote or comment that starts here is never closed", lineAt(text, t.start))
		case t.text == `\`:
			return "", fmt.Errorf("%d: only psql understands a backslash command: keep to plain SQL here",
				lineAt(text, t.start))
		case t.text == ";":
			closed = true
		case closed:
			return "", fmt.Errorf("%d: a second statement starts here: keep one query, and move the rest to %s",
				lineAt(text, t.start), PrepareFile)
		default:
			end = t.start + len(t.text)
		}
	}
	if end == 0 {
		return "", errors.New("1: there is no statement: write the SELECT to measure")
	}
	return text[:end], nil
}

// plainSpaces undoes the no-break spaces of a query pasted from a web page. PostgreSQL would take them for letters.
func plainSpaces(text string) string {
	var plain strings.Builder
	for t := range tokens(text) {
		if t.kind == code {
			t.text = strings.ReplaceAll(t.text, "\u00a0", " ")
		}
		plain.WriteString(t.text)
	}
	return plain.String()
}

// Statement returns a query with :rows and :seed filled in, as psql would.
func Statement(query string, rows, seed int64) string {
	var statement strings.Builder
	for t := range tokens(query) {
		switch t.text {
		case ":rows":
			statement.WriteString(strconv.FormatInt(rows, 10))
		case ":seed":
			statement.WriteString(strconv.FormatInt(seed, 10))
		default:
			statement.WriteString(t.text)
		}
	}
	return statement.String()
}

// ForClient returns a workload as the client program takes it.
func ForClient(w results.Workload, rows, seed int64) protocol.Workload {
	query := Statement(w.Query, rows, seed)
	var bindings []protocol.Binding
	for _, values := range w.Parameters {
		bindings = append(bindings, bind(query, values))
	}
	return protocol.Workload{
		Name:       w.Name,
		Custom:     w.Custom,
		Insert:     w.Insert,
		Prepare:    w.Prepare,
		Includes:   w.Includes,
		Query:      query,
		Positional: positional(query),
		Bindings:   bindings,
		Check:      protocol.Check(w.Check),
		QueryFile:  cmp.Or(w.QueryFile, w.Name+"/"+QueryFile),
		QueryLine:  firstLineOfCode(w.Query),
	}
}

func firstLineOfCode(statement string) int {
	for t := range tokens(statement) {
		if t.kind == code {
			return lineAt(statement, t.start)
		}
	}
	return 1
}

// QueryUsesRows reports whether a query depends on :rows.
func QueryUsesRows(query string) bool {
	return Statement(query, 1, 0) != Statement(query, 2, 0)
}

var (
	// A script is not parsed, since it may hold data. Taking a look-alike for the variable costs only time.
	rowsInScript = regexp.MustCompile(`(^|[^:]):(rows\b|'rows'|"rows"|\{\?rows\})`)
	commentLine  = regexp.MustCompile(`(?m)^\s*--.*$`)
)

func scriptUsesRows(script string) bool {
	return rowsInScript.MatchString(commentLine.ReplaceAllString(script, ""))
}
