// Package printable keeps text from a file or a server from acting on a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text returns the text as it is, or quoted if it holds anything that does not print.
func Text(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Shorten returns the text, or the whole characters of its first bytes with an ellipsis.
func Shorten(text string, mostBytes int) string {
	if len(text) <= mostBytes {
		return text
	}
	return strings.ToValidUTF8(text[:mostBytes], "") + "…"
}

// Lines keeps line feeds and tabs, and writes anything else that does not print as its escape in Go.
// It is for a whole message, of which only parts come from elsewhere.
func Lines(text string) string {
	var out strings.Builder
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		text = text[size:]
		if quoted := Text(character); quoted != character && character != "\n" && character != "\t" {
			character = quoted[1 : len(quoted)-1]
		}
		out.WriteString(character)
	}
	return out.String()
}

// JSON returns the same JSON with escapes for the characters that do not print, which encoding/json leaves as they
// are from DEL upwards. A YAML parser takes the result too. So characters beyond U+FFFF, of which
// none is a control character, stay: their escapes would be surrogate pairs, which YAML refuses.
func JSON(data []byte) []byte {
	const del, lastOfOneEscape = 0x7f, 0xffff
	out := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r >= del && r <= lastOfOneEscape && !strconv.IsPrint(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
