// Package tail keeps the end of an output that may be of any length, for an error to show.
package tail

import "strings"

// Size is how many bytes a Buffer keeps.
const Size = 4096

// A Buffer keeps the end of what is written to it.
type Buffer []byte

// Write implements io.Writer.
func (b *Buffer) Write(p []byte) (int, error) {
	*b = append(*b, p[max(len(p)-Size, 0):]...)
	*b = (*b)[max(len(*b)-Size, 0):]
	return len(p), nil
}

// Text returns the bytes as trimmed, valid UTF-8, since they may begin within a character.
func (b Buffer) Text() string {
	return strings.TrimSpace(strings.ToValidUTF8(string(b), "?"))
}
