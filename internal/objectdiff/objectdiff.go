// Package objectdiff compares two states of an object, as lines of YAML.
package objectdiff

import (
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/coracle/coracle/internal/jsonyaml"
)

// contextLines is the number of unchanged lines on each side of a change.
const contextLines = 3

// Change is what has become of a line.
type Change string

// The changes. A Gap has no text, and stands for unchanged lines that are left out.
const (
	Kept    Change = "kept"
	Removed Change = "removed"
	Added   Change = "added"
	Gap     Change = "gap"
)

// Line is one line of a diff.
type Line struct {
	Change Change `json:"change"`
	Text   string `json:"text"`
}

// Compare takes two states as JSON, of which either may be empty. It returns no line if they read the same.
func Compare(before, after []byte) ([]Line, error) {
	old, err := Lines(before)
	if err != nil {
		return nil, err
	}
	now, err := Lines(after)
	if err != nil {
		return nil, err
	}
	var diff []Line
	add := func(change Change, texts []string) {
		for _, text := range texts {
			diff = append(diff, Line{Change: change, Text: text})
		}
	}
	for i, group := range difflib.NewMatcher(old, now).GetGroupedOpCodes(contextLines) {
		if i > 0 {
			diff = append(diff, Line{Change: Gap})
		}
		for _, run := range group {
			if run.Tag == 'e' {
				add(Kept, old[run.I1:run.I2])
			} else {
				add(Removed, old[run.I1:run.I2])
				add(Added, now[run.J1:run.J2])
			}
		}
	}
	return diff, nil
}

// Lines returns the YAML of a state, without the fields that move by themselves and would bury a change.
func Lines(state []byte) ([]string, error) {
	if len(state) == 0 {
		return nil, nil
	}
	var fields map[string]any
	if err := json.Unmarshal(state, &fields); err != nil {
		return nil, err
	}
	for _, name := range []string{"resourceVersion", "generation", "managedFields"} {
		unstructured.RemoveNestedField(fields, "metadata", name)
	}
	text, err := jsonyaml.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), nil
}
