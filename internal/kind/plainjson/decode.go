// Package plainjson reads and writes JSON with the results of the Kubernetes libraries, in a fraction of their time:
// as maps and slices, or as the Go structs of a [Type]. It does the plain cases itself, and leaves whatever is unusual to them.
package plainjson

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// Decode reads an object. Whole numbers become int64, and others float64. It returns
// false for anything that is not a well-formed object with distinct keys, and for very deep ones.
func Decode(data []byte) (map[string]any, bool) {
	// Most strings become parts of this one copy.
	d := decoder{text: string(data)}
	value, ok := d.value(0)
	fields, isObject := value.(map[string]any)
	if !ok || !isObject || !d.atEnd() {
		return nil, false
	}
	return fields, true
}

type decoder struct {
	text string
	at   int
}

// peek moves to the next token, and returns its first byte, or 0 at the end.
func (d *decoder) peek() byte {
	d.at = spaceEnd(d.text, d.at)
	return byteAt(d.text, d.at)
}

func (d *decoder) atEnd() bool { return spaceEnd(d.text, d.at) == len(d.text) }

// take moves past a bracket, a comma or a colon, if that is what comes next.
func (d *decoder) take(token byte) bool {
	found := d.peek() == token
	if found {
		d.at++
	}
	return found
}

// skip moves past the next value, and returns its text.
func (d *decoder) skip(depth int) (string, bool) {
	start := spaceEnd(d.text, d.at)
	end := valueEnd(d.text, start, depth)
	if end == malformed {
		return "", false
	}
	d.at = end
	return d.text[start:end], true
}

// members reads an object. It calls read at each value, which that has to move past.
func (d *decoder) members(read func(key string) bool) bool {
	if !d.take('{') {
		return false
	}
	if d.take('}') {
		return true
	}
	for {
		key, ok := d.string()
		if !ok || !d.take(':') || !read(key) {
			return false
		}
		if !d.take(',') {
			return d.take('}')
		}
	}
}

// items is members for an array.
func (d *decoder) items(read func() bool) bool {
	if !d.take('[') {
		return false
	}
	if d.take(']') {
		return true
	}
	for read() {
		if !d.take(',') {
			return d.take(']')
		}
	}
	return false
}

func (d *decoder) value(depth int) (any, bool) {
	if depth > maxDepth {
		return nil, false
	}
	switch d.peek() {
	case '{':
		return d.object(func(string) (any, bool) { return d.value(depth + 1) })
	case '[':
		return d.array(depth)
	case '"':
		return d.string()
	}
	literal, ok := d.skip(depth)
	switch literal {
	case "true", "false":
		return literal == "true", true
	case "null", "":
		return nil, ok
	}
	if whole, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return whole, true
	}
	fraction, err := strconv.ParseFloat(literal, 64)
	return fraction, err == nil
}

func (d *decoder) object(read func(key string) (any, bool)) (map[string]any, bool) {
	fields := map[string]any{}
	ok := d.members(func(key string) (ok bool) {
		before := len(fields)
		fields[key], ok = read(key)
		return ok && len(fields) > before
	})
	return fields, ok
}

func (d *decoder) array(depth int) ([]any, bool) {
	items := []any{}
	ok := d.items(func() bool {
		item, ok := d.value(depth + 1)
		items = append(items, item)
		return ok
	})
	return items, ok
}

func (d *decoder) string() (string, bool) {
	if d.peek() != '"' {
		return "", false
	}
	text, start := d.text, d.at
	escaped, bits := false, byte(0)
	for i := start + 1; i < len(text); i++ {
		switch c := text[i]; {
		case c > '\\':
			bits |= c
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			return "", false
		case c == '"':
			d.at = i + 1
			if content := text[start+1 : i]; !escaped && (bits < utf8.RuneSelf || utf8.ValidString(content)) {
				return content, true
			}
			return unquote(text[start:d.at])
		}
	}
	return "", false
}

// unquote does the escape that every key of a managed list has by itself.
func unquote(quoted string) (string, bool) {
	content := make([]byte, 0, 64)
	for i := 1; i < len(quoted)-1; i++ {
		c := quoted[i]
		if c >= utf8.RuneSelf || (c == '\\' && quoted[i+1] != '"') {
			var unquoted string
			err := json.Unmarshal([]byte(quoted), &unquoted)
			return unquoted, err == nil
		}
		if c != '\\' {
			content = append(content, c)
		}
	}
	return string(content), true
}
