package kustomize

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/resource"
)

// Error is the reason why a kustomization cannot be built.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

func newError(file string, line int, cause string) *Error {
	return &Error{File: file, Line: line, Message: "cannot be built: " + cause}
}

// refuse records a mistake at the line of a kustomization that has the given words.
func (p *Plan) refuse(in *folder, words string, cause error) {
	p.errs = append(p.errs, newError(p.nameOf(in.file), in.lineOf(words), fmt.Sprintf("%q: %v", words, cause)))
}

// malformedError places a kustomization's unknown field, or one of the wrong type, at its line.
func (p *Plan) malformedError(in *folder, cause error) *Error {
	line := 1
	field := regexp.MustCompile(`unknown field "(\w+)"|struct field [\w.]*\.(\w+) of type`)
	if match := field.FindStringSubmatch(cause.Error()); match != nil {
		line = in.lineOf(match[1] + match[2])
	}
	return newError(p.nameOf(in.file), line, strings.Replace(cause.Error(), "json: ", "", 1))
}

// buildError places an error of the library in the patch or the base that it speaks of.
func (p *Plan) buildError(cause error) *Error {
	file, message := p.name, strings.Join(strings.Fields(cause.Error()), " ")
	// The library wraps the error once for each base that leads to it.
	wrapping := regexp.MustCompile(`^.*recursed (?:accumulation|merging) (?:of|from) (?:component )?path '([^']*)': `)
	if match := wrapping.FindStringSubmatch(message); match != nil && p.folders[match[1]] != nil {
		file, message = p.nameOf(p.folders[match[1]].file), message[len(match[0]):]
	}
	for _, patch := range p.Patches {
		objects, _ := newResourceFactory().SliceFromBytes(patch.Text) // a JSON patch holds none
		isUnmatched := slices.ContainsFunc(objects, func(object *resource.Resource) bool {
			return strings.Contains(message, fmt.Sprintf("strategic merge patch %q", object.OrgId()))
		})
		if isUnmatched && isBelow(file, patch.Name) {
			return newError(patch.Name, 1, message)
		}
	}
	return newError(file, 1, message)
}

// isBelow tells whether a file is in the folder of a kustomization, or below it.
func isBelow(kustomization, file string) bool {
	relative, err := filepath.Rel(filepath.Dir(kustomization), file)
	return err == nil && filepath.IsLocal(relative)
}

// lineOf returns the first line that has the words, other than in a comment or inside a longer name, or else 1.
func (f *folder) lineOf(words string) int {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./", r) }
	number := 0
	for row := range strings.Lines(string(f.text)) {
		number++
		before, after, found := strings.Cut(row, words)
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(after)
		if found && !strings.Contains(before, "#") && !inName(last) && !inName(next) {
			return number
		}
	}
	return 1
}

// generatorLine returns the line that names a generated object. A build adds prefixes and suffixes to that name.
func (f *folder) generatorLine(made *resource.Resource) int {
	var names []string
	for _, generator := range f.ConfigMapGenerator {
		names = append(names, generator.Name)
	}
	for _, generator := range f.SecretGenerator {
		names = append(names, generator.Name)
	}
	longest := ""
	for _, name := range names {
		if strings.Contains(made.GetName(), name) && len(name) > len(longest) {
			longest = name
		}
	}
	return f.lineOf("name: " + longest)
}
