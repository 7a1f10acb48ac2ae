package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/moment"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

// undoRun is a run of undo.
type undoRun struct {
	*pastRun
	paths                        []string
	to                           moment.Moment
	transaction                  int64
	yes, dryRun, alone, stepwise bool
}

func undoCommand() *cobra.Command {
	u := &undoRun{}
	command := withPast(&cobra.Command{
		Use:   "undo TYPE/NAME | -f PATH | --since T [--by USER] | --transaction REVISION",
		Short: "Take back an object's last change, an apply, or all changes since a time",
		Long: "Take back an object's last change, the last apply of some files, or all changes since a time. It shows " +
			"its plan, and asks.\n" +
			"Undoing a deletion also brings back everything that was deleted with it: a CRD's objects, a namespace's content, an " +
			"owner's dependents.\n" +
			"Undoing a create deletes the object. After an interruption, the same command finishes the job.",
		Example: "  coracle undo boat/teifi\n  coracle undo deployment/web --to 2h\n  coracle undo -f manifests/\n" +
			"  coracle undo --since 30m --by ann -A --dry-run",
	}, func(ctx context.Context, r *pastRun) error {
		u.pastRun = r
		if r.ref.Name != "" && !r.selectsChanges() && len(u.paths) == 0 && u.transaction == 0 {
			return u.undoObject(ctx)
		}
		selection, err := u.selection(ctx)
		if err != nil {
			return err
		}
		return u.undoSelection(ctx, selection)
	})
	flags := command.Flags()
	flags.StringArrayVarP(&u.paths, "filename", "f", nil,
		"take back the last apply of the manifests at `path`: a file, a folder, or - for standard input; repeatable")
	flags.Var(&u.to, "to", "go back to the state as of T: a revision, an age such as 10m or 2d, or a time")
	flags.Int64Var(&u.transaction, "transaction", 0, "take back the transaction that has the change with this `revision`")
	flags.BoolVar(&u.alone, "alone", false, "take back only the named object's part of a transaction")
	flags.BoolVar(&u.stepwise, "stepwise", false, "write each object by itself, so that a refusal does not stop the others")
	flags.BoolVar(&u.dryRun, "dry-run", false, "show the plan, and change nothing")
	flags.BoolVarP(&u.yes, "yes", "y", false, "do not ask")
	command.MarkFlagsMutuallyExclusive("to", "since")
	return command
}

func (u *undoRun) undoObject(ctx context.Context) error {
	plan, err := u.client.Plan(ctx, u.ref, history.PlanOptions{
		AsOf: history.Moment(u.to.String()), SkipStatus: !u.status, Resume: true, ShowSecrets: u.showSecrets,
	})
	if err != nil {
		return err
	}
	// After a part has been undone, the object's last change is that undo, so its name no longer leads to the rest.
	switch {
	case u.stepwise && plan.Transaction != 0:
		return fmt.Errorf("--stepwise does not go with one object's name; run %s", stepwiseCommand(plan.Transaction))
	case u.stepwise:
		return errors.New("--stepwise does not go with one object's name; for a transaction, give --transaction")
	}
	if plan.Transaction != 0 && !u.alone {
		u.command.PrintErrf("The last change to %s is part of a transaction. To take back only that part, add --alone.\n",
			describe(u.ref))
		return u.undoSelection(ctx, history.Selection{Transaction: plan.Transaction, Status: u.status})
	}
	steps := len(plan.Steps)
	if plan.Steps[0].Action == history.Keep {
		steps--
	}
	agreed, err := u.propose(ctx, plan, steps, func(out *diffWriter) { printPlan(out, plan) })
	if !agreed {
		return errors.Join(err, u.printIdle(err, nil))
	}
	taken, err := u.withProgress(steps, func(progress func(history.Step)) ([]history.Step, error) {
		return u.client.Undo(ctx, plan, progress)
	})
	if err != nil && (len(taken) > 0 || ctx.Err() != nil) && steps > 1 {
		err = fmt.Errorf("%w; to take up the rest, run the same undo again", err)
	}
	return u.printOutcome(taken, nil, err)
}

// propose shows a plan of so many steps, and reports whether to carry it out.
func (u *undoRun) propose(ctx context.Context, plan any, steps int, show func(*diffWriter)) (bool, error) {
	if u.dryRun && bool(u.json) {
		return false, writeIndented(u.command.OutOrStdout(), plan)
	}
	shown := u.command.OutOrStdout()
	if u.json {
		shown = u.command.ErrOrStderr()
	}
	out := newDiffWriter(shown)
	show(out)
	if u.dryRun {
		out.line(plain, "This was a dry run: nothing was changed, and neither validation nor admission was asked.")
	}
	if err := out.flush(); err != nil || u.dryRun || steps == 0 {
		return false, err
	}
	if !u.yes && !confirm(ctx, u.command) {
		return false, errors.New("nothing was changed; answer y, or pass --yes")
	}
	return true, nil
}

// printIdle gives a script its answer where there was no step to take. refusal is the error of propose.
func (u *undoRun) printIdle(refusal error, conflicts []history.Conflict) error {
	if refusal == nil && !u.dryRun && bool(u.json) {
		return u.printOutcome(nil, conflicts, nil)
	}
	return nil
}

func printPlan(out *diffWriter, plan *history.Plan) {
	object, others := describe(plan.Ref), "It will also %s."
	switch action := plan.Steps[0].Action; {
	case plan.Resumed && len(plan.Steps) == 1:
		out.heading("There is nothing to undo: an earlier undo has brought back %s, and all that went with it.", object)
	case plan.Resumed:
		out.heading("An earlier undo has brought back %s. This will finish it.", object)
		others = "It will %s."
	case action == history.Keep:
		out.heading("There is nothing to undo: %s did not exist then, and does not now.", object)
	case action == history.Delete && plan.Options.AsOf != "":
		out.heading("This will delete %s, which did not exist then.", object)
	case action == history.Delete:
		out.heading("This will delete %s, as its last change was its creation.", object)
	case action == history.Restore:
		out.heading("This will bring back %s, as it was at revision %d:", object, plan.To)
		out.excerpt(plan.Wanted)
	default:
		out.heading("This will take %s back to revision %d:", object, plan.To)
		out.diff(plan.Current, plan.Wanted)
	}
	for _, line := range tally(plan.Steps[1:]) {
		out.heading(others, line)
	}
	printConsequences(out, plan.Consequences)
}

func printConsequences(out *diffWriter, consequences history.Consequences) {
	if consequences.DependentCount > 0 {
		out.heading("%s will go too:", plural.Count(consequences.DependentCount, "dependent"))
	}
	for _, dependent := range consequences.Dependents {
		out.line(red, "  "+describe(dependent))
	}
	if unnamed := consequences.DependentCount - len(consequences.Dependents); unnamed > 0 {
		out.line(red, fmt.Sprintf("  and %d more", unnamed))
	}
	for _, warning := range consequences.Warnings {
		out.heading("%s", printable.Text(warning))
	}
}

// tally counts steps by what they do, and to which resource.
func tally(steps []history.Step) (lines []string) {
	counts := map[[2]string]int{}
	for _, step := range steps {
		counts[[2]string{string(step.Action), step.Resource}]++
	}
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		lines = append(lines, fmt.Sprintf("%s %s of %s", key[0], plural.Count(counts[key], "object"), printable.Text(key[1])))
	}
	return lines
}

func (u *undoRun) withProgress(
	planned int, run func(progress func(history.Step)) ([]history.Step, error),
) ([]history.Step, error) {
	progress, done := newProgressLine(u.command), 0
	defer progress.clear()
	steps, err := run(func(history.Step) {
		done++
		progress.show("undoing: %d of %d", done, max(done, planned))
	})
	if errors.Is(err, context.Canceled) {
		err = errors.New("the undo was interrupted, and the server may have come further than is shown")
	}
	return steps, err
}

// printOutcome prints the steps that an undo has taken, and passes on its error. A person has seen the conflicts
// in the plan. For a script, each is a step that has kept its object, with an error.
func (u *undoRun) printOutcome(steps []history.Step, conflicts []history.Conflict, err error) error {
	if u.json {
		steps = append([]history.Step{}, steps...)
		for _, left := range conflicts {
			steps = append(steps, history.Step{Ref: left.Ref, Action: history.Keep, Error: left.Reason})
		}
		return errors.Join(err, writeIndented(u.command.OutOrStdout(), steps))
	}
	out := newDiffWriter(u.command.OutOrStdout())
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
		out.line(plain, "Undone: "+plural.Count(len(steps), "step")+".")
	} else if done := countDone(steps); done > 0 {
		out.line(plain, "Undone in part: "+plural.Count(done, "step")+".")
	}
	return errors.Join(err, out.flush())
}

func countDone(steps []history.Step) (done int) {
	for _, step := range steps {
		if step.Error == "" {
			done++
		}
	}
	return done
}
