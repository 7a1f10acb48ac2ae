package main

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/validate"
)

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

// junitSuite is a file, or the build of a kustomization.
type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

// junitCase is an object, or a file that gave none. A failure is an invalid object; an error kept one from a verdict.
type junitCase struct {
	Name     string     `xml:"name,attr"`
	Class    string     `xml:"classname,attr"`
	File     string     `xml:"file,attr"`
	Line     int        `xml:"line,attr,omitempty"`
	Failure  *junitNote `xml:"failure"`
	Error    *junitNote `xml:"error"`
	Skipped  *junitNote `xml:"skipped"`
	Warnings string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c *junitCounts) add(test junitCase) {
	c.Tests++
	switch {
	case test.Failure != nil:
		c.Failures++
	case test.Error != nil:
		c.Errors++
	case test.Skipped != nil:
		c.Skipped++
	}
}

func (r report) writeJUnit(out io.Writer) error {
	all := junitReport{Name: "coracle validate"}
	suites := map[string]*junitSuite{}
	add := func(suite string, test junitCase) {
		test.Class, test.File, test.Name = printable.Text(suite), printable.Text(test.File), printable.Text(test.Name)
		if suites[suite] == nil {
			suites[suite] = &junitSuite{Name: test.Class}
			all.Suites = append(all.Suites, suites[suite])
		}
		suites[suite].Cases = append(suites[suite].Cases, test)
		suites[suite].add(test)
		all.add(test)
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
	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	return err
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
