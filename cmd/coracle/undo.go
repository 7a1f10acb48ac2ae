package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/printable"
)

func undoCommand() *cobra.Command {
	var to int64
	var yes bool
	command := withObject(&cobra.Command{
		Use: "undo TYPE/NAME", Short: "Take an object back one change, or bring back a deleted one",
		Long: "Take an object back one change, or to a given revision. Undoing a deletion also brings back all that " +
			"it took along:\n" +
			"a CRD's objects, a namespace's content, an owner's dependents. Undoing a create deletes the object. It " +
			"asks first.",
		Example: "  coracle undo boat/teifi\n  coracle undo deployment/web --to 1042\n" +
			"  coracle undo crd/boats.example.coracle.dev --yes",
	}, func(ctx context.Context, r *pastRun) error {
		plan, err := r.client.Plan(ctx, r.ref, history.PlanOptions{To: to, ShowSecrets: r.showSecrets})
		if err != nil {
			return err
		}
		shown := r.command.OutOrStdout()
		if r.json {
			shown = r.command.ErrOrStderr()
		}
		if err := printPlan(shown, plan); err != nil {
			return err
		}
		if !yes && confirm(ctx, r.command) != nil {
			return errors.New("nothing was changed; answer y, or pass --yes")
		}
		return r.undo(ctx, plan)
	})
	command.Flags().Int64Var(&to, "to", 0, "go back to this `revision`, as coracle history shows it")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return command
}

func printPlan(to io.Writer, plan *history.Plan) error {
	out := newDiffWriter(to)
	switch plan.Steps[0].Action {
	case history.Delete:
		out.heading("This will delete %s, as its last change was its creation.", describe(plan.Ref))
	case history.Restore:
		out.heading("This will bring back %s, as it was at revision %d:", describe(plan.Ref), plan.To)
		out.excerpt(plan.Wanted)
	default:
		out.heading("This will take %s back to revision %d:", describe(plan.Ref), plan.To)
		out.diff(plan.Current, plan.Wanted)
	}
	for _, line := range tally(plan.Steps[1:]) {
		out.heading("It will also %s.", line)
	}
	return out.flush()
}

// tally counts steps by what they do, and to which resource.
func tally(steps []history.Step) (lines []string) {
	counts := map[[2]string]int{}
	for _, step := range steps {
		counts[[2]string{string(step.Action), step.Resource}]++
	}
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		lines = append(lines, fmt.Sprintf("%s %s of %s", key[0], counted(counts[key], "object"), printable.Text(key[1])))
	}
	return lines
}

func (r *pastRun) undo(ctx context.Context, plan *history.Plan) error {
	progress, done := newProgressLine(r.command), 0
	steps, err := r.client.Undo(ctx, plan, func(history.Step) {
		done++
		progress.show("undoing: %d of %d", done, max(done, len(plan.Steps)))
	})
	progress.clear()
	if err != nil && len(steps) > 0 && plan.To != 0 {
		err = fmt.Errorf("%w; to take up the rest, run the undo again with --to %d", err, plan.To)
	}
	if r.json {
		return errors.Join(err, writeIndented(r.command.OutOrStdout(), append([]history.Step{}, steps...)))
	}
	out := newDiffWriter(r.command.OutOrStdout())
	for _, step := range steps {
		if step.Action == history.Keep {
			out.note("%s: kept the one that exists", describe(step.Ref))
		}
		for _, note := range step.Notes {
			out.note("%s: %s", describe(step.Ref), printable.Text(note))
		}
		if step.Error != "" {
			out.line(red, describe(step.Ref)+": "+printable.Text(step.Error))
		}
	}
	if err == nil {
		out.line(plain, "Undone: "+counted(len(steps), "step")+".")
	}
	return errors.Join(err, out.flush())
}
