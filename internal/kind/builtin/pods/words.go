package pods

import "strings"

// Alphabets, for the names that are checked here without a regular expression, which would have to be compiled.
const (
	digits       = "0123456789"
	lowerCase    = "abcdefghijklmnopqrstuvwxyz"
	alphanumeric = digits + lowerCase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// consistsOf reports whether a text is not empty, and has only characters of an alphabet.
func consistsOf(text, alphabet string) bool { return text != "" && strings.Trim(text, alphabet) == "" }

// isWord reports whether a text consists of an alphabet, but may have joiners anywhere other than at its ends.
func isWord(text, alphabet, joiners string) bool {
	return consistsOf(text, alphabet+joiners) && strings.Trim(text, joiners) == text
}

// isHostName reports whether a name consists of DNS labels, in either case, that have at most a given length.
func isHostName(name string, longestLabel int) bool {
	for label := range strings.SplitSeq(name, ".") {
		if len(label) > longestLabel || !isWord(label, alphanumeric, "-") {
			return false
		}
	}
	return true
}
