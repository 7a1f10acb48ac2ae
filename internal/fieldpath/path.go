// Package fieldpath names one field of an object, and turns its value into a key whose bytes sort as the values do.
// Scans and indexes share these keys, which is why they give the same order.
package fieldpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxPathBytes bounds a path, which is part of the name of an index.
const maxPathBytes = 512

// Path leads from an object to one value. The zero Path is the object itself. Paths can be compared with ==.
type Path struct {
	// text is the one spelling of the path, and lookup the same in gjson's syntax.
	text, lookup string
}

// String returns the path in a form that Parse reads.
func (p Path) String() string { return p.text }

// IsZero reports whether the path has no step.
func (p Path) IsZero() bool { return p.text == "" }

// Steps returns the names and the positions of the path, in order.
func (p Path) Steps() (steps []string) {
	for rest := p.lookup; rest != ""; rest = strings.TrimPrefix(rest, ".") {
		var step string
		step, rest = readName(rest, func(r rune) bool { return r == '.' })
		steps = append(steps, step)
	}
	return steps
}

// Member returns the path of a member of the object at p.
func (p Path) Member(name string) Path {
	if name != "" && !strings.ContainsFunc(name, isSpecial) {
		return p.with("."+name, gjson.Escape(name))
	}
	return p.with("['"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(name)+"']", gjson.Escape(name))
}

// Element returns the path of an element of the list at p.
func (p Path) Element(index uint64) Path {
	digits := strconv.FormatUint(index, 10)
	return p.with("["+digits+"]", digits)
}

func (p Path) with(text, lookup string) Path {
	if p.IsZero() {
		return Path{text: text, lookup: lookup}
	}
	return Path{text: p.text + text, lookup: p.lookup + "." + lookup}
}

// isSpecial reports whether a character of a name needs quotes or a backslash.
func isSpecial(r rune) bool { return r <= ' ' || strings.ContainsRune(`.[]{}()'"\,;*?@$=<>!&|`, r) }

// Parse reads a path such as .spec.ports[0].port or .metadata.labels['example.com/tier']. As kubectl does, it takes
// braces around the path, no first dot, and a backslash before a dot in a name. As in CEL, "object" may come first.
func Parse(text string) (Path, error) {
	if len(text) > maxPathBytes {
		return Path{}, fmt.Errorf("the path has %d bytes; limit is %d", len(text), maxPathBytes)
	}
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = strings.TrimSpace(rest[1 : len(rest)-1])
	}
	switch {
	case strings.HasPrefix(rest, "object."), strings.HasPrefix(rest, "object["):
		rest = strings.TrimPrefix(rest, "object")
	case strings.HasPrefix(rest, "$."):
		rest = rest[1:]
	case !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "["):
		rest = "." + rest
	}
	var path Path
	for rest != "" {
		var err error
		path, rest, err = path.readStep(rest)
		if err != nil {
			return Path{}, fmt.Errorf("%q is not a path to one field, such as .spec.size: %w", text, err)
		}
	}
	return path, nil
}

// readStep adds the first step of a text to p, and returns the rest of the text.
func (p Path) readStep(text string) (Path, string, error) {
	switch {
	case text[0] == '.':
		name, rest := readName(text[1:], isSpecial)
		if name == "" {
			return p, "", errors.New("a name must follow each dot")
		}
		return p.Member(name), rest, nil
	case strings.HasPrefix(text, "['"), strings.HasPrefix(text, `["`):
		quote := rune(text[1])
		name, rest := readName(text[2:], func(r rune) bool { return r == quote })
		rest, closed := strings.CutPrefix(rest, string(quote)+"]")
		if !closed || name == "" {
			return p, "", errors.New("a quoted name is empty, or is not closed")
		}
		return p.Member(name), rest, nil
	case text[0] == '[':
		digits, rest, closed := strings.Cut(text[1:], "]")
		index, err := strconv.ParseUint(digits, 10, 31)
		if !closed || err != nil {
			return p, "", errors.New("brackets must hold a position or a quoted name")
		}
		return p.Element(index), rest, nil
	default:
		return p, "", fmt.Errorf("it cannot go on with %q", text)
	}
}

// readName reads up to the first character that ends a name and has no backslash before it.
func readName(text string, ends func(rune) bool) (name, rest string) {
	var read strings.Builder
	escaped := false
	for i, r := range text {
		switch {
		case !escaped && r == '\\':
			escaped = true
		case !escaped && ends(r):
			return read.String(), text[i:]
		default:
			read.WriteRune(r)
			escaped = false
		}
	}
	return read.String(), ""
}
