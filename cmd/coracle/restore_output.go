package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

// outcomePrinter prints a line for each object, and in a dry run its change.
type outcomePrinter struct {
	*backupRun
	out    *diffWriter
	dryRun bool
	// changes are those of a dry run. In text they are printed at once, and only their names are kept.
	changes map[backup.Ref]objectChange
	// next is advice for after a success.
	next string
}

type objectChange struct {
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

func (r *backupRun) newOutcomePrinter(dryRun bool) *outcomePrinter {
	return &outcomePrinter{
		backupRun: r,
		out:       newDiffWriter(r.command.OutOrStdout()),
		dryRun:    dryRun,
		changes:   map[backup.Ref]objectChange{},
	}
}

func (p *outcomePrinter) diff(outcome backup.Outcome, before, after []byte) {
	if p.json {
		p.changes[outcome.Ref] = objectChange{before, after}
		return
	}
	p.progress.clear()
	p.changes[outcome.Ref] = objectChange{}
	p.outcome(bold, outcome)
	if outcome.Group == "" && outcome.Kind == "Secret" && !p.showSecrets {
		masks := secretMasks{}
		before, after = masks.apply(before), masks.apply(after)
	}
	p.out.diff(before, after)
	_ = p.out.flush() // the last flush reports it
}

func (p *outcomePrinter) phrase(action backup.Action) string {
	switch {
	case !p.dryRun || action == backup.Unchanged:
		return string(action)
	case action == backup.Failed:
		return "would fail"
	}
	return "would be " + string(action)
}

func (p *outcomePrinter) outcome(style string, outcome backup.Outcome) {
	p.out.line(style, printable.Text(outcome.String())+" "+p.phrase(outcome.Action))
	for _, line := range slices.Concat(outcome.Notes, slices.Collect(strings.Lines(outcome.Error))) {
		p.out.line(plain, "  "+printable.Text(strings.TrimSpace(line)))
	}
}

// print takes the results of a call, and returns its error.
func (p *outcomePrinter) print(outcomes []backup.Outcome, err error) error {
	p.progress.clear()
	if p.json {
		type row struct {
			backup.Outcome
			objectChange
		}
		rows := make([]row, len(outcomes))
		for i, outcome := range outcomes {
			rows[i] = row{outcome, p.changes[outcome.Ref]}
		}
		return errors.Join(err, writeIndented(p.command.OutOrStdout(), rows))
	}
	counts := map[backup.Action]int{}
	for _, outcome := range outcomes {
		if _, shown := p.changes[outcome.Ref]; !shown {
			p.outcome(plain, outcome)
		}
		counts[outcome.Action]++
	}
	var parts []string
	for _, action := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[action], " ", p.phrase(action)))
	}
	if len(parts) > 0 {
		p.out.line(plain, plural.Count(len(outcomes), "object")+": "+strings.Join(parts, ", ")+".")
	} else if err == nil {
		p.out.line(plain, "There is nothing to do.")
	}
	if err == nil && p.next != "" {
		p.out.line(plain, p.next)
	}
	return errors.Join(err, p.out.flush())
}
