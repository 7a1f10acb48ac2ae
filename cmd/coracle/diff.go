package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/coracle/coracle/internal/objectdiff"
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
	return &diffWriter{
		out:      bufio.NewWriter(out),
		coloured: isTerminal(out) && os.Getenv("NO_COLOR") == "",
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
	lines, err := objectdiff.Compare(before, after)
	w.err = cmp.Or(w.err, err)
	for _, line := range lines {
		switch text := printable.Text(line.Text); line.Change {
		case objectdiff.Gap:
			w.line(faint, "  ...")
		case objectdiff.Kept:
			w.line(plain, "  "+text)
		case objectdiff.Removed:
			w.line(red, "- "+text)
		case objectdiff.Added:
			w.line(green, "+ "+text)
		}
	}
	w.line(plain, "")
}

// excerpt shows the start of a new object, as a CRD can run to thousands of lines.
func (w *diffWriter) excerpt(state []byte) {
	const most = 30
	lines, err := objectdiff.Lines(state)
	w.err = cmp.Or(w.err, err)
	for _, text := range lines[:min(most, len(lines))] {
		w.line(green, "+ "+printable.Text(text))
	}
	if len(lines) > most {
		w.note("  ... and %d more lines", len(lines)-most)
	}
	w.line(plain, "")
}
