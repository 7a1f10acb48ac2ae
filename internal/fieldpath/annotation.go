package fieldpath

import (
	"fmt"
	"slices"
)

const (
	// IndexAnnotation lists the fields of a CRD's objects that are to be indexed.
	IndexAnnotation = "coracle.dev/index"
	// maxIndexed bounds the entries that one write causes.
	maxIndexed = 8
)

// ParseIndexed reads the value of IndexAnnotation: paths, parted by commas or white space. It returns the
// paths that are to be indexed, and the first few reasons why others are not.
func ParseIndexed(annotation string) (paths []Path, problems []string) {
	const mostProblems = 4
	for _, text := range splitPaths(annotation) {
		path, err := Parse(text)
		switch {
		case err == nil && slices.Contains(paths, path):
		case err == nil && len(paths) < maxIndexed:
			paths = append(paths, path)
		case len(problems) == mostProblems:
		case err == nil:
			problems = append(problems, fmt.Sprintf("%s is not indexed, as the limit is %d fields", path, maxIndexed))
		default:
			problems = append(problems, err.Error())
		}
	}
	return paths, problems
}

// splitPaths cuts a text at the commas and the white space that are outside quotes.
func splitPaths(text string) (parts []string) {
	var quote byte
	start := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'', c == '"':
			quote = c
		case c == ',', c <= ' ':
			parts = append(parts, text[start:i])
			start = i + 1
		}
	}
	return slices.DeleteFunc(append(parts, text[start:]), func(part string) bool { return part == "" })
}
