package plainyaml

import (
	"strconv"
	"strings"
)

// style tells whether a value is inside a flow collection, where more characters end a plain scalar.
type style bool

const (
	inBlock style = false
	inFlow  style = true
)

// cutKey reads a string and its colon from the start of a line's text.
func cutKey(text string, within style) (key, rest string, ok bool) {
	value, rest, ok := cutScalar(text, within)
	key, isString := value.(string)
	if !ok || !isString || key == "<<" || len(text)-len(rest) > maxKeyBytes || (rest != ":" && !strings.HasPrefix(rest, ": ")) {
		return "", "", false
	}
	return key, rest[1:], true
}

// cutValue reads a scalar or a flow collection from the start of a line's text.
func cutValue(text string, within style, depth int) (value any, rest string, ok bool) {
	switch {
	case depth > maxDepth:
		return nil, "", false
	case strings.HasPrefix(text, "["):
		items := []any{}
		rest, ok = cutEntries(text, "]", func(text string) (string, bool) {
			item, rest, ok := cutValue(text, inFlow, depth+1)
			items = append(items, item)
			return rest, ok
		})
		return items, rest, ok
	case strings.HasPrefix(text, "{"):
		fields := map[string]any{}
		rest, ok = cutEntries(text, "}", func(text string) (string, bool) {
			key, rest, ok := cutKey(text, inFlow)
			if _, repeated := fields[key]; !ok || repeated {
				return "", false
			}
			fields[key], rest, ok = cutValue(strings.TrimLeft(rest, " "), inFlow, depth+1)
			return rest, ok
		})
		return fields, rest, ok
	}
	return cutScalar(text, within)
}

func cutEntries(text, closer string, cutEntry func(text string) (string, bool)) (rest string, ok bool) {
	text = strings.TrimLeft(text[1:], " ")
	if rest, isEmpty := strings.CutPrefix(text, closer); isEmpty {
		return rest, true
	}
	for {
		if text, ok = cutEntry(text); !ok {
			return "", false
		}
		text = strings.TrimLeft(text, " ")
		if !strings.HasPrefix(text, ",") {
			return strings.CutPrefix(text, closer)
		}
		text = strings.TrimLeft(text[1:], " ")
	}
}

func cutScalar(text string, within style) (value any, rest string, ok bool) {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		content, rest, closed := strings.Cut(text[1:], text[:1])
		// In single quotes an escape is a second quote, which then follows where no caller accepts it.
		return content, rest, closed && (text[0] == '\'' || !strings.Contains(content, `\`))
	}
	word := strings.TrimRight(text[:plainEnd(text, within)], " ")
	value, ok = resolve(word)
	return value, text[len(word):], ok
}

// plainEnd returns where a scalar without quotes ends, or where it gets a character that this package leaves alone.
func plainEnd(text string, within style) int {
	for i := range len(text) {
		switch text[i] {
		case ':':
			if within == inFlow || i+1 == len(text) || text[i+1] == ' ' {
				return i
			}
		case '#':
			if i > 0 && text[i-1] == ' ' {
				return i
			}
		case ',', '[', ']', '{', '}', '?':
			if within == inFlow {
				return i
			}
		}
	}
	return len(text)
}

// resolve gives a plain scalar its type. It returns false wherever YAML 1.1 could mean something that JSON does not.
func resolve(word string) (any, bool) {
	switch word {
	case "":
		return nil, false
	case "true", "false":
		return word == "true", true
	case "null":
		return nil, true
	}
	first := word[0]
	if first != '-' && (first < '0' || first > '9') {
		return word, (isLetter(first) || first == '/' || first == '_') && !isKeyword(word)
	}
	if first == '-' {
		if option := strings.TrimPrefix(word[1:], "-"); option != "" && isLetter(option[0]) {
			return word, true
		}
	} else if isNoNumber(word) {
		return word, true
	}
	number, err := strconv.ParseInt(word, 10, 64)
	return number, err == nil && strconv.FormatInt(number, 10) == word
}

func isLetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }

func isKeyword(word string) bool {
	if len(word) > len("false") {
		return false
	}
	switch strings.ToLower(word) {
	case "y", "yes", "on", "true", "n", "no", "off", "false", "null":
		return true
	}
	return false
}

// isNoNumber recognizes 64Mi, 30s and 1.4.2: by a letter that no number in any base and no time has, or by the dots.
func isNoNumber(word string) bool {
	return strings.ContainsAny(word, "ghijklmnpqrsuvwyGHIJKLMNPQRSUVWY") || (strings.Count(word, ".") > 1 && !strings.Contains(word, "-"))
}
