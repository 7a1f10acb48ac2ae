package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/validate"
)

// writeJUnit writes a suite for each file or build, and a case for each object or for a file that gave none.
// A failure is an invalid object. An error is whatever kept an object from a verdict.
func (r report) writeJUnit(out io.Writer) error {
	all := &junitReport{Name: "coracle validate"}
	suites := map[string]*junitSuite{}
	add := func(suite string, test junitCase) {
		test.Class, test.File, test.Name = printable.Text(suite), printable.Text(test.File), printable.Text(test.Name)
		if suites[suite] == nil {
			suites[suite] = all.addSuite(test.Class)
		}
		all.addCase(suites[suite], test)
	}
	for _, verdict := range r.verdicts {
		add(cmp.Or(verdict.Kustomization, verdict.File), junitCaseOf(verdict))
	}
	for _, err := range r.set.Errors {
		note := &junitNote{Message: err.Message(), Text: err.Error()}
		name := fmt.Sprintf("%s:%d", err.File, err.Line)
		add(err.File, junitCase{Name: name, File: err.File, Line: err.Line, Error: note})
	}
	for _, skipped := range r.set.Skipped {
		note := &junitNote{Message: string(skipped.Reason)}
		add(skipped.Path, junitCase{Name: skipped.Path, File: skipped.Path, Skipped: note})
	}
	return all.write(out)
}

func junitCaseOf(verdict validate.Verdict) junitCase {
	obj := verdict.Object
	name := path.Join(obj.GetNamespace(), cmp.Or(obj.GetName(), obj.GetGenerateName()))
	test := junitCase{Name: obj.GetKind() + " " + name, File: verdict.File, Line: verdict.Line}
	lines := map[string][]string{}
	for _, found := range findingsOf(verdict) {
		lines[found.Severity] = append(lines[found.Severity], found.text)
	}
	test.Warnings = strings.Join(lines[severityWarning], "\n")
	faults := lines[severityError]
	switch {
	case verdict.Outcome == validate.Invalid:
		test.Failure = &junitNote{Message: faults[0], Text: strings.Join(faults, "\n")}
	case len(faults) > 0:
		test.Error = &junitNote{Message: faults[0], Text: strings.Join(faults, "\n")}
	case verdict.Outcome == validate.NotChecked:
		test.Skipped = &junitNote{Message: printable.Text(verdict.Excuse)}
	}
	return test
}
