package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/coracle/coracle/internal/jsonyaml"
	"github.com/coracle/coracle/internal/printable"
)

// The parameters of a terminal's styles.
const (
	plain = ""
	bold  = "1"
	faint = "2"
	red   = "31"
	green = "32"
)

// diffWriter shows the changes between objects as YAML, in colour on a terminal. It keeps its first error for flush.
type diffWriter struct {
	out      *bufio.Writer
	coloured bool
	err      error
}

func newDiffWriter(out io.Writer) *diffWriter {
	file, isFile := out.(*os.File)
	return &diffWriter{
		out:      bufio.NewWriter(out),
		coloured: isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "",
	}
}

func (w *diffWriter) line(style, text string) {
	text = printable.Lines(text)
	if w.coloured && style != plain {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	_, _ = w.out.WriteString(text + "\n") // flush reports it
}

func (w *diffWriter) heading(format string, args ...any) { w.line(bold, fmt.Sprintf(format, args...)) }
func (w *diffWriter) note(format string, args ...any)    { w.line(faint, fmt.Sprintf(format, args...)) }
func (w *diffWriter) flush() error                       { return cmp.Or(w.err, w.out.Flush()) }

// diff takes two states as JSON, of which either may be empty.
func (w *diffWriter) diff(before, after []byte) {
	const context = 3
	old, now := w.lines(before), w.lines(after)
	write := func(style, mark string, lines []string) {
		for _, text := range lines {
			w.line(style, mark+printable.Text(text))
		}
	}
	for i, group := range difflib.NewMatcher(old, now).GetGroupedOpCodes(context) {
		if i > 0 {
			w.line(faint, "  ...")
		}
		for _, change := range group {
			if change.Tag == 'e' {
				write(plain, "  ", old[change.I1:change.I2])
			} else {
				write(red, "- ", old[change.I1:change.I2])
				write(green, "+ ", now[change.J1:change.J2])
			}
		}
	}
	w.line(plain, "")
}

// excerpt shows the start of a new object, as a CRD can run to thousands of lines.
func (w *diffWriter) excerpt(state []byte) {
	const most = 30
	lines := w.lines(state)
	for _, text := range lines[:min(most, len(lines))] {
		w.line(green, "+ "+printable.Text(text))
	}
	if len(lines) > most {
		w.note("  ... and %d more lines", len(lines)-most)
	}
	w.line(plain, "")
}

func (w *diffWriter) lines(state []byte) []string {
	if len(state) == 0 {
		return nil
	}
	var fields map[string]any
	w.err = cmp.Or(w.err, json.Unmarshal(state, &fields))
	// These move by themselves, and would bury the change.
	unstructured.RemoveNestedField(fields, "metadata", "resourceVersion")
	unstructured.RemoveNestedField(fields, "metadata", "generation")
	text, err := jsonyaml.Marshal(fields)
	w.err = cmp.Or(w.err, err)
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}
