package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/internal/printable"
	"github.com/coracle/coracle/internal/shakepage"
	"github.com/coracle/coracle/shake"
)

// shakeFormat writes a report. failure is why the shake was not finished, or nil.
type shakeFormat func(out io.Writer, report *shake.Report, failure error) error

type shakeOutput struct {
	out    io.Writer
	format shakeFormat
	// file is set if out is one that has been opened for the report.
	file *os.File
}

type shakeOutputs []shakeOutput

// openOutputs opens the files before the shake, so that a wrong path does not cost its whole time.
func (o *shakeOptions) openOutputs(stdout io.Writer) (shakeOutputs, error) {
	formats := map[string]shakeFormat{"text": writeShakeText, "json": writeShakeJSON, "junit": writeShakeJUnit}
	if formats[o.output] == nil {
		return nil, fmt.Errorf("there is no output format %q; use text, json or junit", o.output)
	}
	outputs := shakeOutputs{{out: stdout, format: formats[o.output]}}
	formats["html"] = shakepage.Write
	for format, path := range map[string]string{"json": o.jsonReportFile, "junit": o.junitFile, "html": o.htmlFile} {
		if path == "" {
			continue
		}
		file, err := os.Create(path)
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, shakeOutput{out: file, format: formats[format], file: file})
	}
	return outputs, nil
}

func (all shakeOutputs) write(report *shake.Report, failure error) (err error) {
	for _, output := range all {
		err = errors.Join(err, output.format(output.out, report, failure))
	}
	return err
}

func (all shakeOutputs) close() (err error) {
	for _, output := range all {
		if output.file != nil {
			err = errors.Join(err, output.file.Close())
		}
	}
	return err
}

func writeShakeText(out io.Writer, report *shake.Report, failure error) error {
	if failure == nil || report.Possible > 0 {
		_, err := io.WriteString(out, report.String())
		return err
	}
	// A summary with no findings would read as a success.
	for _, note := range report.Notes {
		if _, err := fmt.Fprintln(out, "Note:", printable.Lines(note)); err != nil {
			return err
		}
	}
	return nil
}

func writeShakeJSON(out io.Writer, report *shake.Report, failure error) error {
	whole := struct {
		*shake.Report
		Error string `json:"error,omitempty"`
	}{Report: report}
	if failure != nil {
		whole.Error = failure.Error()
	}
	return writeIndented(out, whole)
}

// writeShakeJUnit writes a case for each fault. A finding fails the case of each of its faults.
func writeShakeJUnit(out io.Writer, report *shake.Report, failure error) error {
	all := &junitReport{Name: "coracle shake"}
	suite := all.addSuite(all.Name)
	add := func(test junitCase) { all.addCase(suite, test) }
	failures := map[string]*junitNote{}
	for _, finding := range report.Findings {
		summary := printable.Text(finding.Summary)
		failures[finding.Fault.ID] = &junitNote{Message: summary, Text: finding.String()}
		for _, other := range finding.Also {
			failures[other.ID] = &junitNote{Message: summary, Text: "The same finding as " + finding.Fault.ID}
		}
	}
	if note := failures[""]; note != nil {
		add(junitCase{Name: "undisturbed", Class: "shake", Failure: note})
	}
	for _, attempt := range report.Attempts {
		fault := attempt.Fault
		test := junitCase{Name: printable.Lines(fault.ID + ": " + fault.Description), Class: "shake." + string(fault.Kind)}
		test.Failure = failures[fault.ID]
		switch attempt.Result {
		case shake.NotTried:
			test.Skipped = &junitNote{Message: printable.Text(attempt.Reason)}
		case shake.Unconfirmed:
			test.Warnings = "not confirmed: " + printable.Text(attempt.Reason)
		}
		add(test)
	}
	if failure != nil {
		add(junitCase{Name: "the shake", Class: "shake", Error: &junitNote{Message: printable.Lines(failure.Error())}})
	}
	return all.write(out)
}

// shakeProgress returns the function that keeps a line up to date. A shake takes minutes, so without a
// terminal, as in CI, it prints a line every ten seconds.
func shakeProgress(command *cobra.Command, line progressLine) func(shake.Progress) {
	var printed time.Time
	return func(now shake.Progress) {
		text := fmt.Sprintf("Shaking: %d of %d faults done; findings: %d", now.Done, now.Possible, now.Findings)
		if now.Possible == 0 {
			text = fmt.Sprintf("Learning: undisturbed runs done: %d", now.Runs)
		}
		line.show("%s", text)
		if line.terminal == nil && time.Since(printed) > 10*time.Second {
			printed = time.Now()
			command.PrintErrln(text)
		}
	}
}
