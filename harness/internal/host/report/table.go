package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"
)

// A table's first row is its header. A later row with only one cell is a subheading.
type table [][]cell

type cell struct {
	text   string
	strong bool
	// group, in a header, is a title above this column and any neighbours that have the same group.
	group string
}

func cells(texts ...string) []cell {
	return groupedCells("", texts...)
}

func groupedCells(group string, texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i] = cell{text: text, group: group}
	}
	return row
}

func (t *table) addRow(texts ...string) {
	*t = append(*t, cells(texts...))
}

// A span is the columns from start up to end, which share a group.
type span struct {
	title      string
	start, end int
}

// spans is empty if no column has a group.
func (t table) spans() (all []span) {
	if !slices.ContainsFunc(t[0], func(c cell) bool { return c.group != "" }) {
		return nil
	}
	for i, c := range t[0] {
		if i == 0 || c.group != t[0][i-1].group {
			all = append(all, span{title: c.group, start: i})
		}
		all[len(all)-1].end = i + 1
	}
	return all
}

func (t table) markdown() string {
	var text strings.Builder
	for i, row := range t {
		for _, c := range slices.Concat(row, make([]cell, len(t[0])-len(row))) {
			content := escape(c.text)
			if c.group != "" {
				content = escape(c.group) + ": " + content
			}
			if content != "" && (c.strong || len(row) == 1) {
				content = "**" + content + "**"
			}
			text.WriteString("| " + content + " ")
		}
		text.WriteString("|\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

func (t table) html() string {
	var rows strings.Builder
	spanning := func(class string, columns int, text string) {
		fmt.Fprintf(&rows, `<th class="%s" colspan="%d">%s</th>`, class, columns, html.EscapeString(oneLine(text)))
	}
	if spans := t.spans(); len(spans) > 0 {
		rows.WriteString("<tr>")
		for _, s := range spans {
			spanning("group", s.end-s.start, s.title)
		}
		rows.WriteString("</tr>\n")
	}
	for i, row := range t {
		rows.WriteString("<tr>")
		for _, c := range row {
			switch {
			case i == 0:
				rows.WriteString(element("th", c.text))
			case len(row) == 1:
				spanning("subheading", len(t[0]), c.text)
			case c.strong:
				rows.WriteString("<td>" + element("strong", c.text) + "</td>")
			default:
				rows.WriteString(element("td", c.text))
			}
		}
		rows.WriteString("</tr>\n")
	}
	return "<figure><table>\n" + rows.String() + "</table></figure>\n"
}

const columnGap = 2

// widths narrows the widest columns until the table fits the screen, if the screen has a width.
func (t table) widths(screen Screen) []int {
	const widestAligned = 64 // In a pipe, one long value does not push its whole column aside.
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, c := range row {
			if width := utf8.RuneCountInString(c.text); len(row) > 1 && (width <= widestAligned || screen.Width > 0) {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for _, s := range t.spans() {
		widths[s.end-1] += max(0, utf8.RuneCountInString(s.title)-totalWidth(widths[s.start:s.end]))
	}
	if screen.Width > 0 {
		const narrowest = 8
		narrow(widths, t.longestWords(), screen.Width)
		narrow(widths, slices.Repeat([]int{narrowest}, len(widths)), screen.Width) // Only now are words broken.
	}
	return widths
}

func (t table) longestWords() []int {
	longest := make([]int, len(t[0]))
	for _, row := range filter(t, func(row []cell) bool { return len(row) > 1 }) {
		for i, c := range row {
			for word := range strings.FieldsSeq(c.text) {
				longest[i] = max(longest[i], utf8.RuneCountInString(word))
			}
		}
	}
	return longest
}

// narrow takes from the widest column that is above its least width, until the columns fit.
func narrow(widths, least []int, total int) {
	for totalWidth(widths) > total {
		widest := -1
		for i, width := range widths {
			if width > least[i] && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

func totalWidth(widths []int) int {
	total := -columnGap
	for _, width := range widths {
		total += width + columnGap
	}
	return total
}

func (t table) plain(screen Screen) string {
	widths := t.widths(screen)
	var text strings.Builder
	var titles []cell
	var titleWidths []int
	for _, s := range t.spans() {
		titles, titleWidths = append(titles, cell{text: s.title}), append(titleWidths, totalWidth(widths[s.start:s.end]))
	}
	if len(titles) > 0 {
		text.WriteString(plainRow(titles, titleWidths, screen))
	}
	for _, row := range t {
		if len(row) == 1 {
			text.WriteString(wrap(row[0].text+":", "", "", screen.columns()))
		} else {
			text.WriteString(plainRow(row, widths, screen))
		}
	}
	return text.String()
}

func plainRow(row []cell, widths []int, screen Screen) string {
	columns, height := make([][]string, len(row)), 1
	for i, c := range row {
		columns[i] = []string{oneLine(c.text)}
		if screen.Width > 0 {
			columns[i] = wrapCell(c.text, widths[i])
		}
		height = max(height, len(columns[i]))
	}
	var text strings.Builder
	for level := range height {
		line := ""
		for i, column := range columns {
			part := append(column, make([]string, height)...)[level]
			line += part + strings.Repeat(" ", max(0, widths[i]-utf8.RuneCountInString(part))+columnGap)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

// wrapCell also breaks a word that is wider than its column.
func wrapCell(text string, width int) (lines []string) {
	for _, line := range wrapLines(text, width) {
		for part := range slices.Chunk([]rune(line), max(width, 1)) {
			lines = append(lines, string(part))
		}
	}
	return lines
}
