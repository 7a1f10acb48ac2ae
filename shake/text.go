package shake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

// Summary says in a line how much was tried and found.
func (r *Report) Summary() string {
	return fmt.Sprintf("%s. Tried %d of %d possible faults, in %s and %v.", plural.Count(len(r.Findings), "finding"),
		r.Tried, r.Possible, plural.Count(r.Runs, "run"), r.Elapsed.Round(100*time.Millisecond))
}

// String returns the findings, the notes, what was not tried and the summary, in a form that is safe for a terminal.
func (r *Report) String() string {
	var out strings.Builder
	for i, finding := range r.Findings {
		fmt.Fprintf(&out, "Finding %d: %s\n", i+1, finding)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "Note: %s\n", printable.Lines(note))
	}
	var reasons []string
	untried := map[string]int{}
	for _, attempt := range r.Attempts {
		if attempt.Result == Unconfirmed {
			fmt.Fprintf(&out, "Not confirmed: %s: %s\n", attempt.Fault.ID, printable.Text(attempt.Reason))
		}
		if attempt.Result != NotTried {
			continue
		}
		if untried[attempt.Reason] == 0 {
			reasons = append(reasons, attempt.Reason)
		}
		untried[attempt.Reason]++
	}
	for _, reason := range reasons {
		fmt.Fprintf(&out, "Not tried: %s, as %s\n", plural.Count(untried[reason], "fault"), printable.Text(reason))
	}
	return out.String() + r.Summary() + "\n"
}

// String returns the finding in a few paragraphs, in a form that is safe for a terminal.
func (f Finding) String() string {
	const mostDifferences, mostFaults, logLines = 12, 5, 15
	var out strings.Builder
	section := func(title string, lines []string, most int) {
		if len(lines) == 0 {
			return
		}
		fmt.Fprintf(&out, "  %s\n", title)
		for _, line := range lines[:min(len(lines), most)] {
			fmt.Fprintf(&out, "    %s\n", strings.ReplaceAll(printable.Shorten(line, 400), "\n", `\n`))
		}
		if len(lines) > most {
			fmt.Fprintf(&out, "    and %d more\n", len(lines)-most)
		}
	}
	fmt.Fprintf(&out, "%s\n", printable.Text(f.Summary))
	section("Fault:", []string{f.Fault.Description}, 1)
	var differences, others []string
	for _, d := range f.Differences {
		differences = append(differences, d.String())
	}
	section(fmt.Sprintf("Differences after %q:", f.Step), differences, mostDifferences)
	writes := f.writesAroundFault()
	section("Writes:", writes, len(writes))
	section("End of the operator's log:", lastLines(f.Log, logLines), logLines)
	for _, other := range f.Also {
		others = append(others, other.ID+": "+other.Description)
	}
	section("The same came of:", others, mostFaults)
	if f.Fault.ID != "" {
		fmt.Fprintf(&out, "  To see it again: --replay %s\n", f.Fault.ID)
	}
	return printable.Lines(out.String())
}

func lastLines(text string, count int) []string {
	lines := strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' })
	return lines[max(0, len(lines)-count):]
}

func (f Finding) writesAroundFault() (lines []string) {
	const before, after = 4, 8
	at := slices.IndexFunc(f.Writes, func(w Write) bool { return w.Disturbed })
	if at < 0 {
		at = len(f.Writes) - before
	}
	step := ""
	for _, w := range f.Writes[max(0, at-before):min(len(f.Writes), max(0, at+after))] {
		if w.Step != step {
			step = w.Step
			lines = append(lines, fmt.Sprintf("in %q:", step))
		}
		mark, effect := " ", ""
		if w.Disturbed {
			mark = ">"
		}
		if !w.Changed {
			effect = ", no change"
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %s (%d%s)", mark, w.Verb, w.Resource, w.Object, w.Code, effect))
	}
	return lines
}

// String returns the difference in a line.
func (d Difference) String() string {
	subject := d.Resource + " " + d.Object
	switch d.Change {
	case "different":
		return fmt.Sprintf("%s has %s = %s, not %s", subject, d.Field, cmp.Or(d.Got, "nothing"), cmp.Or(d.Want, "nothing"))
	case "stuck":
		return fmt.Sprintf("%s is stuck in deletion, with the finalizers [%s]", subject, d.Got)
	case "destroyed":
		return subject + " was destroyed, and should have lived"
	case "doubled":
		return fmt.Sprintf("%s is doubled: there are %s, not %s", subject, d.Got, d.Want)
	}
	if d.Change == "missing" && d.Got != "0" {
		return fmt.Sprintf("%s is missing: there are %s, not %s", subject, d.Got, d.Want)
	}
	return subject + " is " + d.Change
}
