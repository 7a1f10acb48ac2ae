package plainjson

import (
	"encoding/json"
	"slices"
	"strconv"
)

// Append adds to out what json.Marshal makes of a value.
func Append(out []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case string:
		return appendString(out, value)
	case int64:
		return strconv.AppendInt(out, value, 10), nil
	case bool:
		return strconv.AppendBool(out, value), nil
	case map[string]any:
		if value != nil {
			return appendObject(out, value)
		}
	case []any:
		if value != nil {
			return appendArray(out, value)
		}
	}
	data, err := json.Marshal(value)
	return append(out, data...), err
}

func appendObject(out []byte, fields map[string]any) (_ []byte, err error) {
	keys := make([]string, 0, 16)
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	out = append(out, '{')
	for i, key := range keys {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = appendString(out, key); err == nil {
			out, err = Append(append(out, ':'), fields[key])
		}
		if err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func appendArray(out []byte, items []any) (_ []byte, err error) {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = Append(out, item); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func appendString(out []byte, text string) ([]byte, error) {
	before, copied := len(out), 0
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c > '\\' && c <= '~':
		case c == '"' || c == '\\':
			out, copied = append(append(out, text[copied:i]...), '\\'), i
		case c < ' ' || c > '~' || c == '<' || c == '>' || c == '&':
			data, err := json.Marshal(text)
			return append(out[:before], data...), err
		}
	}
	return append(append(out, text[copied:]...), '"'), nil
}
