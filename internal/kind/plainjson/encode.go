package plainjson

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Append adds to out what json.Marshal makes of a value.
func Append(out []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case string:
		return appendString(out, value), nil
	case int64:
		return strconv.AppendInt(out, value, 10), nil
	case bool:
		return strconv.AppendBool(out, value), nil
	case nil:
		return append(out, "null"...), nil
	case unread:
		return append(out, value...), nil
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
	if len(fields) == 0 {
		return append(out, "{}"...), nil
	}
	type member struct {
		key   string
		value any
	}
	members := make([]member, 0, 12)
	for key, value := range fields {
		members = append(members, member{key, value})
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	separator := byte('{')
	for _, member := range members {
		out = appendString(append(out, separator), member.key)
		if out, err = Append(append(out, ':'), member.value); err != nil {
			return nil, err
		}
		separator = ','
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

// verbatim has the bytes that json.Marshal writes in a string as they are: printable ASCII, but for " & < > and \.
var verbatim = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = !strings.ContainsRune(`"&<>\`, c)
	}
	return table
}()

func appendString(out []byte, text string) []byte {
	before, copied := len(out), 0
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case verbatim[c]:
		case c == '"' || c == '\\':
			out, copied = append(append(out, text[copied:i]...), '\\'), i
		default:
			data, _ := json.Marshal(text) // which cannot fail for a string
			return append(out[:before], data...)
		}
	}
	return append(append(out, text[copied:]...), '"')
}
