package ownership

import (
	"cmp"
	"strconv"
	"strings"
)

// An element is a step of a path: f:name for a member of an object, k:{"name":"a"} for an item of a list with keys,
// and v:"a" for an item of a set. Only literals with one spelling are allowed, so equal elements are equal strings.
const (
	memberPrefix         = "f:"
	metadataElement      = "f:metadata"
	managedFieldsElement = "f:managedFields"
)

// maxDigits keeps the integers of elements exact in the field manager, which reads them back as floats.
const maxDigits = 15

// compareElements orders elements as the field manager does: keys and values by their meaning, not by their text.
func compareElements(a, b string) int {
	switch {
	case a[0] == 'f' && b[0] == 'f' && len(a) > 2 && len(b) > 2 && a[2] != b[2]:
		return cmp.Compare(a[2], b[2]) // most names differ in their first letter
	case a[0] == 'f' || a[0] != b[0]:
		return strings.Compare(a, b)
	case a == b:
		return 0
	}
	if a[0] == 'v' {
		return compareLiterals(a[2:], b[2:])
	}
	// Each literal of a key follows one sign. The signs differ only where one key has fewer fields.
	for a, b = a[2:], b[2:]; a[0] == b[0]; {
		var first, second string
		first, a = cutLiteral(a[1:])
		second, b = cutLiteral(b[1:])
		if first != second {
			return compareLiterals(first, second)
		}
	}
	return cmp.Compare(len(a), len(b))
}

// compareLiterals puts numbers before strings, and those before booleans.
func compareLiterals(a, b string) int {
	rank := func(literal string) int {
		switch literal[0] {
		case '"':
			return 1
		case 'f':
			return 2
		case 't':
			return 3
		}
		return 0
	}
	switch {
	case rank(a) != rank(b):
		return cmp.Compare(rank(a), rank(b))
	case a[0] == '"':
		return strings.Compare(a[1:len(a)-1], b[1:len(b)-1])
	}
	first, _ := strconv.ParseInt(a, 10, 64) // cannot fail, as the literals are plain
	second, _ := strconv.ParseInt(b, 10, 64)
	return cmp.Compare(first, second)
}

// cutLiteral splits text after its first literal, taking a string to have no escapes.
func cutLiteral(text string) (literal, rest string) {
	if strings.HasPrefix(text, `"`) {
		end := strings.IndexByte(text[1:], '"') + 2
		return text[:end], text[end:]
	}
	end := 0
	for end < len(text) && text[end] != ',' && text[end] != '}' {
		end++
	}
	return text[:end], text[end:]
}

// isPlainText reports whether every JSON encoder writes a string as it is.
func isPlainText(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return false
		}
	}
	return true
}

func isPlainString(literal string) bool {
	return len(literal) >= 2 && literal[0] == '"' && literal[len(literal)-1] == '"' && isPlainText(literal[1:len(literal)-1])
}

func isPlainLiteral(literal string) bool {
	if literal == "0" || literal == "true" || literal == "false" || isPlainString(literal) {
		return true
	}
	digits := strings.TrimPrefix(literal, "-")
	return digits != "" && len(digits) <= maxDigits && digits[0] != '0' &&
		!strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' })
}

// isPlainElement reports whether an element is spelled just as this package and the field manager would.
func isPlainElement(element string) bool {
	if strings.HasPrefix(element, memberPrefix) {
		return true
	}
	if literal, isValue := strings.CutPrefix(element, "v:"); isValue {
		return isPlainLiteral(literal)
	}
	rest, more := strings.CutPrefix(element, "k:{")
	for previous := ""; more; rest, more = strings.CutPrefix(rest, ",") {
		var name, literal string
		name, rest = cutLiteral(rest)
		if !isPlainString(name) || !strings.HasPrefix(rest, ":") || (previous != "" && compareLiterals(previous, name) >= 0) {
			return false
		}
		literal, rest = cutLiteral(rest[1:])
		if !isPlainLiteral(literal) {
			return false
		}
		if rest == "}" {
			return true
		}
		previous = name
	}
	return false
}

// appendLiteral adds a scalar to an element, and reports whether it is plain.
func appendLiteral(out []byte, scalar *content) ([]byte, bool) {
	switch scalar.form {
	case text:
		return append(append(append(out, '"'), scalar.text...), '"'), isPlainText(scalar.text)
	case boolean:
		return strconv.AppendBool(out, scalar.number != 0), true
	case integer:
		longer := strconv.AppendInt(out, scalar.number, 10)
		return longer, len(longer)-len(out) <= maxDigits
	default:
		return out, false
	}
}

// elementOf returns the element of an item in an associative list.
func (w *workspace) elementOf(item *node, keys []key) (string, bool) {
	var plain bool
	if len(keys) == 0 {
		w.text, plain = appendLiteral(append(w.text[:0], "v:"...), &item.self)
		return string(w.text), plain
	}
	if item.self.form != object {
		return "", false
	}
	w.text = append(w.text[:0], "k:"...)
	sign := byte('{')
	for i := range keys {
		scalar := keys[i].fallback
		if member := find(item.children, keys[i].element); member != nil {
			scalar = &member.self
		}
		if scalar == nil {
			continue
		}
		w.text, plain = appendLiteral(append(append(w.text, sign), keys[i].label...), scalar)
		if !plain {
			return "", false
		}
		sign = ','
	}
	w.text = append(w.text, '}')
	return string(w.text), sign == ','
}
