// Package printable keeps text from a file or a server from acting on a terminal.
package printable

import (
	"strconv"
	"strings"
)

// Text returns the text as it is, or quoted if it holds anything that does not print.
func Text(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
