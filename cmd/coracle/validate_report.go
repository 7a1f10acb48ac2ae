package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/validate"
)

// report is the result of coracle validate.
type report struct {
	set      *manifest.Set
	verdicts []validate.Verdict
}

// The severities of findings.
const (
	severityError      = "error"
	severityWarning    = "warning"
	severityNotChecked = "not-checked"
	severitySkipped    = "skipped"
)

// finding is one thing to report, as -o json shows it.
type finding struct {
	Severity      string `json:"severity"`
	File          string `json:"file"`
	Line          int    `json:"line"`
	Kind          string `json:"kind"`
	Name          string `json:"name"`
	Kustomization string `json:"kustomization,omitempty"`
	Field         string `json:"field,omitempty"`
	Message       string `json:"message"`
	// text is the finding as a line for a terminal.
	text string
}

func findingsOf(v validate.Verdict) []finding {
	var findings []finding
	add := func(severity, prefix string, fault manifest.Fault) {
		found := finding{
			Severity: severity, File: fault.File, Line: fault.Line, Kind: v.Object.GetKind(), Name: v.Object.GetName(),
			Kustomization: v.Kustomization, Field: fault.Field, Message: fault.Message,
		}
		fault.Message = prefix + fault.Message
		found.text = v.Describe(fault)
		findings = append(findings, found)
	}
	for _, fault := range v.Faults {
		add(severityError, "", fault)
	}
	for _, warning := range v.Warnings {
		add(severityWarning, "warning: ", manifest.Fault{Source: v.Source, Message: warning})
	}
	if v.Excuse != "" {
		add(severityNotChecked, "not checked: ", manifest.Fault{Source: v.Source, Message: v.Excuse})
	}
	return findings
}

// findings returns those of the objects, and then the files that could not be read.
func (r report) findings() []finding {
	findings := []finding{}
	for _, verdict := range r.verdicts {
		findings = append(findings, findingsOf(verdict)...)
	}
	for _, err := range r.set.Errors {
		findings = append(findings, finding{
			Severity: severityError, File: err.File, Line: err.Line, Message: err.Message(),
		})
	}
	return findings
}

func (r report) count(outcome validate.Outcome) int {
	count := 0
	for _, verdict := range r.verdicts {
		if verdict.Outcome == outcome {
			count++
		}
	}
	return count
}

// failure returns an error if an object is invalid, or has no schema and should have.
func (r report) failure() error {
	var errs []error
	if invalid := r.count(validate.Invalid); invalid > 0 {
		errs = append(errs, fmt.Errorf("%d of %d objects are invalid", invalid, len(r.verdicts)))
	}
	missing := slices.DeleteFunc(slices.Clone(r.verdicts), func(v validate.Verdict) bool {
		return v.Outcome != validate.NotChecked || len(v.Faults) == 0
	})
	if len(missing) > 0 {
		errs = append(errs, fmt.Errorf("%d of %d objects have no schema; "+
			"pass --schemas, --schemas-from-cluster or --ignore-missing-schemas", len(missing), len(r.verdicts)))
	}
	return errors.Join(errs...)
}

// summary says why objects were not checked and files skipped, and ends with the counts.
func (r report) summary() []string {
	excuses := map[string]int{}
	for _, verdict := range r.verdicts {
		if verdict.Excuse != "" {
			excuses[verdict.Excuse]++
		}
	}
	var lines []string
	for _, excuse := range slices.Sorted(maps.Keys(excuses)) {
		lines = append(lines, fmt.Sprintf("%s not checked: %s", plural.Count(excuses[excuse], "object"), printable.Text(excuse)))
	}
	lines = append(lines, r.set.SkipNotes()...)

	valid := r.count(validate.Valid)
	counts := fmt.Sprintf("%d of %d objects are valid", valid, len(r.verdicts))
	if valid < len(r.verdicts) {
		counts += fmt.Sprintf(", %d invalid, %d not checked", r.count(validate.Invalid), r.count(validate.NotChecked))
	}
	if len(r.set.Skipped) > 0 {
		counts += fmt.Sprintf("; %s skipped", manifest.CountSkipped(r.set.Skipped))
	}
	unreadable := map[string]bool{}
	for _, err := range r.set.Errors {
		unreadable[err.File] = true
	}
	if len(unreadable) > 0 {
		counts += fmt.Sprintf("; %s could not be read or built", plural.Count(len(unreadable), "file"))
	}
	return append(lines, counts)
}

// writeText leaves the files that could not be read to the command's error.
func (r report) writeText(out io.Writer) error {
	var lines []string
	for _, verdict := range r.verdicts {
		for _, found := range findingsOf(verdict) {
			if found.Severity != severityNotChecked {
				lines = append(lines, found.text)
			}
		}
	}
	return writeLines(out, append(lines, r.summary()...))
}

func writeLines(out io.Writer, lines []string) error {
	_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return err
}

func (r report) writeJSON(out io.Writer) error {
	findings := r.findings()
	for _, skipped := range r.set.Skipped {
		findings = append(findings, finding{Severity: severitySkipped, File: skipped.Path, Message: string(skipped.Reason)})
	}
	return json.NewEncoder(jsonWriter{out}).Encode(findings)
}
