// Package plainyaml reads the YAML that people and tools usually write, with the results of sigs.k8s.io/yaml and in a
// fraction of its time. It knows one document in ASCII, of block collections, literal blocks, and scalars and flow
// collections that fit on their line. It leaves anything else, and every error, to the library.
package plainyaml

import "strings"

const (
	maxDepth = 100
	// maxKeyBytes is below the 1,024 characters within which the library wants a key's colon.
	maxKeyBytes = 1000
	// noLine is the indentation after the last line.
	noLine = -1
)

// Decode reads a mapping with distinct keys, as the values that its JSON would decode to. It returns false for anything else.
func Decode(data []byte) (map[string]any, bool) {
	for _, c := range data {
		if (c < ' ' || c > '~') && c != '\n' {
			return nil, false
		}
	}
	p := parser{rest: string(data)}
	p.nextLine()
	if p.indent == 0 && p.line == "---" {
		p.nextLine()
	}
	if p.indent == noLine {
		return nil, false
	}
	fields, ok := p.mapping(0)
	// A line whose indentation fits no collection has ended them all.
	if !ok || p.indent != noLine || len(fields) == 0 {
		return nil, false
	}
	return fields, true
}

type parser struct {
	// line is what is left of the line in hand, which starts at the column indent. rest is the text after that line.
	line, rest string
	indent     int
}

// nextLine passes over blank lines and comments.
func (p *parser) nextLine() {
	for p.rest != "" {
		var line string
		line, p.rest, _ = strings.Cut(p.rest, "\n")
		p.line = strings.TrimLeft(line, " ")
		p.indent = len(line) - len(p.line)
		if p.line != "" && p.line[0] != '#' {
			return
		}
	}
	p.line, p.indent = "", noLine
}

func isItem(line string) bool { return line == "-" || strings.HasPrefix(line, "- ") }

// endsLine reports whether the text after a token has nothing but a comment.
func endsLine(text string) bool {
	trimmed := strings.TrimLeft(text, " ")
	return trimmed == "" || (trimmed[0] == '#' && len(trimmed) < len(text))
}

// collection reads the one that starts with the line in hand.
func (p *parser) collection(depth int) (any, bool) {
	if depth > maxDepth {
		return nil, false
	}
	if isItem(p.line) {
		return p.sequence(depth)
	}
	return p.mapping(depth)
}

func (p *parser) mapping(depth int) (map[string]any, bool) {
	fields := map[string]any{}
	for indent := p.indent; p.indent == indent && !isItem(p.line); {
		key, rest, ok := cutKey(p.line, inBlock)
		if _, repeated := fields[key]; !ok || repeated {
			return nil, false
		}
		if fields[key], ok = p.value(rest, true, depth); !ok {
			return nil, false
		}
	}
	return fields, true
}

func (p *parser) sequence(depth int) ([]any, bool) {
	var items []any
	for indent := p.indent; p.indent == indent && isItem(p.line); {
		var item any
		content := strings.TrimLeft(p.line[1:], " ")
		_, _, ok := cutKey(content, inBlock)
		if ok || isItem(content) {
			p.indent += len(p.line) - len(content)
			p.line = content
			item, ok = p.collection(depth + 1)
		} else {
			item, ok = p.value(p.line[1:], false, depth)
		}
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

// value reads what follows a key's colon or an item's dash, of which text is the part on the line in hand.
func (p *parser) value(text string, afterKey bool, depth int) (any, bool) {
	if endsLine(text) {
		indent := p.indent
		p.nextLine()
		if p.indent > indent || (afterKey && p.indent == indent && isItem(p.line)) {
			return p.collection(depth + 1)
		}
		return nil, true
	}
	text = strings.TrimLeft(text, " ")
	if text == "|" || text == "|-" {
		return p.literal(text == "|")
	}
	value, rest, ok := cutValue(text, inBlock, depth)
	p.nextLine()
	return value, ok && endsLine(rest)
}

// literal reads the lines of a literal block, the first of which sets their indentation.
func (p *parser) literal(endsInNewline bool) (string, bool) {
	margin := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, " "))]
	if len(margin) <= p.indent {
		return "", false
	}
	var text strings.Builder
	for p.rest != "" {
		line, rest, complete := strings.Cut(p.rest, "\n")
		if !complete || (line != "" && strings.TrimLeft(line, " ") == "") {
			return "", false
		}
		content, within := strings.CutPrefix(line, margin)
		if !within && line != "" {
			break
		}
		text.WriteString(content)
		text.WriteByte('\n')
		p.rest = rest
	}
	p.nextLine()
	content := strings.TrimRight(text.String(), "\n")
	if endsInNewline {
		content += "\n"
	}
	return content, true
}
