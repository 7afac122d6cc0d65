// Package sqltext finds placeholders and statement boundaries in SQL. It knows PostgreSQL's comments
// and quoting, and none of its grammar: whatever it concludes, PostgreSQL parses afterwards.
package sqltext

import (
	"iter"
	"strings"
)

// Text is SQL as a session would read it.
type Text struct {
	SQL string
	// Backslashes is set where standard_conforming_strings is off.
	Backslashes bool
}

type kind uint8

const (
	word kind = iota // a keyword, a name or a number
	quotedName
	literal
	parameter
	symbol // one byte of punctuation or of an operator
)

type token struct {
	kind  kind
	start int
	text  string
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isWordByte(b byte) bool {
	return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' || b == '$' || b >= 0x80
}

// tokenAt skips white space and comments. What is never closed runs to the end, and at the end the
// token's text is empty.
func (t Text) tokenAt(start int) token {
	for start < len(t.SQL) {
		rest := t.SQL[start:]
		blank := blankLength(rest)
		if blank == 0 {
			kind, length := t.scan(rest)
			return token{kind, start, rest[:length]}
		}
		start += blank
	}
	return token{start: start}
}

func (t Text) after(previous token) token { return t.tokenAt(previous.start + len(previous.text)) }

func (t Text) tokens() iter.Seq[token] {
	return func(yield func(token) bool) {
		for next := t.tokenAt(0); next.text != "" && yield(next); {
			next = t.after(next)
		}
	}
}

func blankLength(text string) int {
	switch {
	case text[0] <= ' ':
		return 1
	case strings.HasPrefix(text, "--"):
		return spanLength(text, 2, func(b byte) bool { return b != '\n' && b != '\r' })
	case strings.HasPrefix(text, "/*"):
		return commentLength(text)
	default:
		return 0
	}
}

func (t Text) scan(text string) (kind, int) {
	switch first := text[0]; {
	case first == '\'':
		return literal, quotedLength(text, t.Backslashes)
	case first|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return literal, 1 + quotedLength(text[1:], true)
	case first == '"':
		return quotedName, quotedLength(text, false)
	case first == '$' && len(text) > 1 && isDigit(text[1]):
		return parameter, spanLength(text, 1, isDigit)
	case first == '$':
		tagEnd := spanLength(text, 1, func(b byte) bool { return b != '$' && isWordByte(b) })
		if !strings.HasPrefix(text[tagEnd:], "$") {
			return symbol, 1
		}
		tag := text[:tagEnd+1]
		_, after, _ := strings.Cut(text[len(tag):], tag)
		return literal, len(text) - len(after)
	case isWordByte(first):
		return word, spanLength(text, 1, isWordByte)
	default:
		return symbol, 1
	}
}

func spanLength(text string, from int, belongs func(byte) bool) int {
	for from < len(text) && belongs(text[from]) {
		from++
	}
	return from
}

// commentLength allows for comments within the comment.
func commentLength(text string) int {
	for i, depth := 0, 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			i, depth = i+1, depth+1
		case "*/":
			i, depth = i+1, depth-1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func quotedLength(text string, backslashes bool) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes, text[i] == text[0] && i+1 < len(text) && text[i+1] == text[0]:
			i++
		case text[i] == text[0]:
			return i + 1
		}
	}
	return len(text)
}

// IsScript reports whether a semicolon stands between two other tokens. That is also so in a few
// single statements, such as a rule with two actions, which can be run as a script just as well.
func (t Text) IsScript() bool {
	if !strings.Contains(t.SQL, ";") {
		return false
	}
	var begun, ended bool
	for token := range t.tokens() {
		switch {
		case token.text == ";":
			ended = begun
		case ended:
			return true
		default:
			begun = true
		}
	}
	return false
}
