package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"
)

const templateAdvice = "render it first, as in: helm template CHART | coracle validate -"

// explainSyntax replaces the parser's message with the cause, if that is one of the usual mistakes.
func (s Source) explainSyntax(message string) error {
	reported := lineInMessage(message)
	helm := regexp.MustCompile(
		`\{\{[^}]*\.(Values|Release|Chart|Capabilities|Files)\b|\{\{-?\s*(include|toYaml|tpl)\s`)
	number := s.Line - 1
	for line := range strings.Lines(string(s.text)) {
		number++
		// The parser names the line of the mistake, or one beside it. It names none for the first line of a file.
		near := number >= reported-1 && number <= reported+1
		content := strings.TrimLeft(line, " \t-")
		indent := line[:len(line)-len(content)]
		isComment := strings.HasPrefix(content, "#")
		switch {
		case strings.HasPrefix(line, "```"), near && strings.HasPrefix(content, "```"):
			return fmt.Errorf("line %d is a Markdown code fence; remove it", number)
		case near && strings.Contains(indent, "\t"):
			return fmt.Errorf("line %d is indented with a tab; YAML allows only spaces", number)
		case !isComment && helm.MatchString(line):
			return fmt.Errorf("line %d is an unrendered Helm template; %s", number, templateAdvice)
		case !isComment && strings.Contains(line, "{{") && (near || strings.Contains(message, "map key")):
			return fmt.Errorf("line %d looks like an unrendered template (%s); %s", number, message, templateAdvice)
		}
	}
	return errors.New(message)
}

// lineInMessage returns the line that a message of the YAML parser, or of this file, starts by naming. It is 0 for none.
func lineInMessage(message string) int {
	message = strings.TrimPrefix(strings.TrimPrefix(message, "yaml: "), "unmarshal errors: ")
	rest, named := strings.CutPrefix(message, "line ")
	end := strings.IndexAny(rest, ": ")
	if !named || end < 0 {
		return 0
	}
	line, _ := strconv.Atoi(rest[:end]) // anything else is 0
	return line
}

// findJSONComment refuses a document that is JSON but for comments in the style of JavaScript.
func (s Source) findJSONComment() error {
	start := bytes.TrimSpace(s.text)
	if len(start) == 0 || !strings.ContainsAny(string(start[:1]), "{[/") {
		return nil
	}
	first := -1
	stripped := bytes.Clone(s.text)
	stringOrComment := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//.*|/\*(?s:.*?)\*/`)
	for _, span := range stringOrComment.FindAllIndex(s.text, -1) {
		if s.text[span[0]] == '"' {
			continue
		}
		if first < 0 {
			first = span[0]
		}
		copy(stripped[span[0]:span[1]], bytes.Repeat([]byte(" "), span[1]-span[0]))
	}
	if first < 0 {
		return nil
	}
	// Editors that allow comments also allow a comma after the last item.
	stripped = bytes.TrimSpace(regexp.MustCompile(`,(\s*[}\]])`).ReplaceAll(stripped, []byte("$1")))
	if len(stripped) > 0 && !json.Valid(stripped) {
		return nil
	}
	line := s.Line + bytes.Count(s.text[:first], []byte("\n"))
	return fmt.Errorf("line %d has a comment, which JSON does not allow; remove it", line)
}

// isOddSpace tells whether a character looks like a space, or like nothing, and is a letter to YAML.
func isOddSpace(r rune) bool {
	return r > unicode.MaxASCII && (unicode.Is(unicode.Zs, r) || r == '\u200b')
}

// findOddSpace refuses a no-break space, or one like it, that stands where YAML needs a space: in the indentation,
// or after the dash of an item or the colon of a key. Text that is copied from a web page has them.
func (s Source) findOddSpace() error {
	if !bytes.ContainsFunc(s.text, isOddSpace) {
		return nil
	}
	// The inner lines of a block or a quoted string are the user's text, so only lines on which a plain scalar starts
	// count. If the document does not parse, they are found in a copy with ordinary spaces.
	var root yaml.Node
	parsed := yaml.Unmarshal(s.text, &root) == nil || yaml.Unmarshal(bytes.Map(toPlainSpace, s.text), &root) == nil
	starts := map[int]bool{}
	markPlainScalars(&root, starts)
	structural := regexp.MustCompile(`^[ -]*(?:[\w./-]+:)?([^\x00-\x7f])`)
	number := 0
	for line := range strings.Lines(string(s.text)) {
		number++
		match := structural.FindStringSubmatch(line)
		if match == nil || (parsed && !starts[number]) {
			continue
		}
		if odd, _ := utf8.DecodeRuneInString(match[1]); isOddSpace(odd) {
			name := "an unusual space"
			if odd == '\u00a0' || odd == '\u202f' {
				name = "a no-break space"
			}
			return fmt.Errorf("line %d has %s (%U) where YAML needs an ordinary one", s.Line-1+number, name, odd)
		}
	}
	return nil
}

func toPlainSpace(r rune) rune {
	if isOddSpace(r) {
		return ' '
	}
	return r
}

func markPlainScalars(node *yaml.Node, lines map[int]bool) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		lines[node.Line] = true
	}
	for _, child := range node.Content {
		markPlainScalars(child, lines)
	}
}
