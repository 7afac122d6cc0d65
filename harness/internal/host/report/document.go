package report

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A document is written once and shown as Markdown, plain text or HTML. Its blocks
// hold text, never markup, so a name that a user chose cannot become markup.
type document []block

type block interface {
	markdown() string
	plain(Screen) string
	html() string
}

func (d *document) add(blocks ...block) {
	*d = append(*d, blocks...)
}

// addList adds a section of items, unless there are none.
func (d *document) addList(title string, items []string) {
	if len(items) > 0 {
		d.add(heading{2, title}, list(items))
	}
}

// addSentences adds a paragraph, unless all the sentences are empty.
func (d *document) addSentences(sentences ...string) {
	if text := joinSentences(sentences...); text != "" {
		d.add(paragraph(text))
	}
}

func (d document) markdown() string { return d.render(block.markdown) }

func (d document) plain(screen Screen) string {
	return d.render(func(b block) string { return b.plain(screen) })
}

func (d document) render(form func(block) string) string {
	var parts []string
	for _, b := range d {
		if part := form(b); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "\n")
}

type heading struct {
	level int
	text  string
}

func (h heading) markdown() string {
	return strings.Repeat("#", h.level) + " " + escape(h.text) + "\n"
}

func (h heading) plain(screen Screen) string {
	text, line := oneLine(h.text), "-"
	if screen.Width > 0 {
		text = shorten(text, screen.columns())
	}
	if h.level == 1 {
		line = "="
	}
	return text + "\n" + strings.Repeat(line, utf8.RuneCountInString(text)) + "\n"
}

type paragraph string

func (p paragraph) markdown() string           { return escapeLine(string(p)) + "\n" }
func (p paragraph) plain(screen Screen) string { return wrap(string(p), "", "", screen.columns()) }

type list []string

func (l list) markdown() string {
	var text strings.Builder
	for _, item := range l {
		text.WriteString("- " + escapeLine(item) + "\n")
	}
	return text.String()
}

func (l list) plain(screen Screen) string {
	var text strings.Builder
	for _, item := range l {
		text.WriteString(wrap(item, "- ", "  ", screen.columns()))
	}
	return text.String()
}

// A Screen is where plain text goes.
type Screen struct {
	// Width is a terminal's, and 0 for a pipe or a file.
	Width int
	// Detail asks for every table, and not only the answer.
	Detail bool
}

// columns is the width of a paragraph.
func (s Screen) columns() int {
	const narrowest, widest = 20, 100
	return min(max(cmp.Or(s.Width, answerColumns), narrowest), widest)
}

func wrap(text, firstIndent, indent string, width int) string {
	return firstIndent + strings.Join(wrapLines(text, width-len(indent)), "\n"+indent) + "\n"
}

// wrapLines breaks text between words. A word longer than the width gets a line of its own.
func wrapLines(text string, width int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(oneLine(text)) {
		switch line := &lines[len(lines)-1]; {
		case *line == "":
			*line = word
		case utf8.RuneCountInString(*line+" "+word) > width:
			lines = append(lines, word)
		default:
			*line += " " + word
		}
	}
	return lines
}

// oneLine replaces what would break a line, steer a terminal or be illegal in XML.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\uFFFE' || r == '\uFFFF' {
			return ' '
		}
		return r
	}, text)
}

var (
	// An underscore within a word is not markup, and settings are full of them.
	markup     = regexp.MustCompile("[\\pL\\pN]+(_[\\pL\\pN]+)+|[\\\\`*_\\[\\]<>|&#~$]")
	listMarker = regexp.MustCompile(`^(\d*)([-+.)])( |-|$)`)
)

func escape(text string) string {
	return markup.ReplaceAllStringFunc(oneLine(text), func(match string) string {
		if len(match) > 1 {
			return match
		}
		return `\` + match
	})
}

// escapeLine is escape for text that starts a line, where more counts as markup.
func escapeLine(text string) string {
	return listMarker.ReplaceAllString(strings.TrimSpace(escape(text)), `$1\$2$3`)
}
