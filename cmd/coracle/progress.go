package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// progressLine is one line that is written over. It shows nothing unless standard error is a terminal.
type progressLine struct {
	// terminal is nil if there is none.
	terminal io.Writer
}

func newProgressLine(command *cobra.Command) progressLine {
	if out := command.ErrOrStderr(); isTerminal(out) {
		return progressLine{out}
	}
	return progressLine{}
}

func (p progressLine) show(format string, args ...any) {
	if p.terminal != nil {
		_, _ = fmt.Fprintf(p.terminal, "\r\x1b[K"+format, args...) // progress is not worth failing for
	}
}

func (p progressLine) clear() { p.show("") }

// percentage shows how far a pass over the revisions has come.
type percentage struct {
	line        progressLine
	label       string
	shown, last int64
}

func (p *percentage) show(reached, last int64) {
	p.last = last
	if percent := 100 * reached / last; percent > p.shown {
		p.shown = percent
		p.line.show("%s: %d%%", p.label, percent)
	}
}
