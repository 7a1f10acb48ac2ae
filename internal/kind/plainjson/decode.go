// Package plainjson reads and writes untyped JSON with the results of the Kubernetes libraries, in a
// fraction of their time. It does the plain cases itself, and leaves whatever is unusual to them.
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
	d.skipSpace()
	return fields, ok && isObject && d.at == len(d.text)
}

type decoder struct {
	text string
	at   int
}

func (d *decoder) skipSpace() {
	for d.at < len(d.text) && (d.text[d.at] == ' ' || d.text[d.at] == '\n' || d.text[d.at] == '\t' ||
		d.text[d.at] == '\r') {
		d.at++
	}
}

// take moves past a token, if that is what comes next.
func (d *decoder) take(token string) bool {
	d.skipSpace()
	if end := d.at + len(token); end <= len(d.text) && d.text[d.at:end] == token {
		d.at = end
		return true
	}
	return false
}

func (d *decoder) value(depth int) (any, bool) {
	const maxDepth = 200
	d.skipSpace()
	if d.at == len(d.text) || depth > maxDepth {
		return nil, false
	}
	switch d.text[d.at] {
	case '{':
		return d.object(depth)
	case '[':
		return d.array(depth)
	case '"':
		return d.string()
	case 't':
		return true, d.take("true")
	case 'f':
		return false, d.take("false")
	case 'n':
		return nil, d.take("null")
	}
	return d.number()
}

func (d *decoder) object(depth int) (any, bool) {
	d.at++
	fields := map[string]any{}
	for count := 1; !d.take("}"); count++ {
		if count > 1 && !d.take(",") {
			return nil, false
		}
		d.skipSpace()
		key, ok := d.string()
		if !ok || !d.take(":") {
			return nil, false
		}
		if fields[key], ok = d.value(depth + 1); !ok || len(fields) != count {
			return nil, false
		}
	}
	return fields, true
}

func (d *decoder) array(depth int) (any, bool) {
	d.at++
	items := []any{}
	for !d.take("]") {
		if len(items) > 0 && !d.take(",") {
			return nil, false
		}
		item, ok := d.value(depth + 1)
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

func (d *decoder) string() (string, bool) {
	text, start := d.text, d.at
	if start == len(text) || text[start] != '"' {
		return "", false
	}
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
	content := make([]byte, 0, len(quoted))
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

func (d *decoder) number() (any, bool) {
	start := d.at
	for d.at < len(d.text) && isInNumber(d.text[d.at]) {
		d.at++
	}
	text := d.text[start:d.at]
	whole, err := strconv.ParseInt(text, 10, 64)
	if err == nil && (text == "0" || text[0] > '0') {
		return whole, true
	}
	if !json.Valid([]byte(text)) {
		return nil, false
	}
	if err == nil {
		return whole, true
	}
	fraction, err := strconv.ParseFloat(text, 64)
	return fraction, err == nil
}

func isInNumber(c byte) bool {
	return ('0' <= c && c <= '9') || c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E'
}
