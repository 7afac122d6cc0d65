package figuretable

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	firstColumn = "first-seconds"
	// defaultWorkload is for a table with no such column, which is how Apache publishes its figures.
	defaultWorkload = "integer"
)

// Apache's own result files have other names for the columns and for the clients.
var (
	apacheColumns = map[string]string{"approach": "client", "n-records": "rows"}
	apacheClients = map[string]string{"apache arrow flight sql": "flight", "select": "libpq", "c": "libpq"}
)

var (
	standardColumns = []string{"workload", "rows", "client", "seconds"}
	timeNames       = []string{"", "time", "duration", "elapsed", "elapsed-time", "latency", "median", "mean"}
	mayBeHeader     = regexp.MustCompile(`(?i)workload|rows|client|seconds|approach`)
	wordBreak       = regexp.MustCompile(`[\s\p{Zs}_()\[\]-]+`)
	namedUnit       = regexp.MustCompile(`^(?:(.*?)(?:-in)?-)?(` + timeUnits + `)$`)
)

// A header is the line that names the columns.
type header struct {
	line      int
	separator rune
	names     []string // up to the last column that has one
	// columns are indexed by role: one of standardColumns, firstColumn, "unit", or one of clients.
	columns          map[string]column
	clients, ignored []string
}

type column struct {
	index int
	unit  string
}

func (h header) has(role string) bool {
	_, found := h.columns[role]
	return found
}

// findHeader skips titles and notes, and returns the line that names the columns.
func findHeader(lines, clients []string) (header, error) {
	const want = "workload,rows,client,seconds, or workload,rows and a column for each client"
	required := standardColumns[1:]
	fewest, failure := len(required), fmt.Errorf("no line names the columns: start the table with %s", want)
	for i, line := range lines {
		if !mayBeHeader.MatchString(line) {
			continue
		}
		for _, separator := range ",;\t|" {
			fields, err := newReader(line, separator).Read()
			if err != nil || isComment(strings.TrimSpace(fields[0])) {
				continue
			}
			h := header{line: i + 1, separator: separator, names: columnNames(fields), columns: map[string]column{}}
			err = h.assignRoles(fields, clients)
			missing := slices.DeleteFunc(slices.Clone(required), h.has)
			if len(missing) == 0 || len(h.clients) > 0 && slices.Equal(missing, required[1:]) {
				return h, err
			}
			if len(missing) < fewest {
				fewest = len(missing)
				failure = fmt.Errorf("line %d: the header lacks %s: it needs %s",
					h.line, strings.Join(missing, " and "), want)
			}
		}
	}
	return header{}, failure
}

// isComment is false for "#" alone, which heads a column of row numbers.
func isComment(firstCell string) bool {
	return strings.HasPrefix(firstCell, "#") && firstCell != "#"
}

func (h *header) assignRoles(fields, clients []string) (err error) {
	named := func(name string) bool { return slices.Contains(h.names, name) }
	rowPerClient, hasSeconds, hasFirst := named("client"), named("seconds"), named(firstColumn)
	for i, role := range h.names {
		subject, unit := role, ""
		if parts := namedUnit.FindStringSubmatch(role); parts != nil {
			subject, unit = parts[1], parts[2]
		}
		switch {
		case role == "":
			continue
		case slices.Contains(standardColumns, role) || role == "unit" || role == firstColumn && rowPerClient:
		case !rowPerClient && slices.Contains(clients, subject):
			role, h.clients = subject, append(h.clients, subject)
		case !hasSeconds && unit != "" && slices.Contains(timeNames, subject):
			role = "seconds"
		case strings.HasPrefix(role, "first") && !hasFirst:
			// Ignoring this column would turn times on a reused connection into times on a new connection.
			err = fmt.Errorf("line %d: is %q the time on a new connection? "+
				"Name it first_seconds if so, and rename or remove it if not", h.line, fields[i])
		default:
			h.ignored = append(h.ignored, strings.TrimSpace(fields[i]))
			continue
		}
		if h.has(role) {
			err = fmt.Errorf("line %d: two columns are named %s: remove or rename one", h.line, role)
		}
		h.columns[role] = column{i, unit}
	}
	return err
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t' // would swallow empty cells
	return reader
}

func columnNames(fields []string) (names []string) {
	for _, field := range trimCells(fields) {
		name := strings.TrimSuffix(wordBreak.ReplaceAllString(plainName(field), "-"), "-")
		name = strings.Replace(name, "firstseconds", firstColumn, 1)
		names = append(names, cmp.Or(apacheColumns[name], name))
	}
	return names
}

// plainName drops what prose puts around a name: capitals and a full stop.
func plainName(text string) string {
	return strings.ToLower(strings.TrimRight(text, "."))
}

// trimCells removes the space and Markdown's emphasis around cells, and empty cells at the end.
func trimCells(fields []string) (cells []string) {
	for _, field := range fields {
		cells = append(cells, strings.TrimSpace(strings.Trim(strings.TrimSpace(field), "*`")))
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
