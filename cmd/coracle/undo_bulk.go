package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/plural"
	"github.com/coracle/coracle/internal/printable"
)

// selection returns the changes that the flags name.
func (u *undoRun) selection(ctx context.Context) (selection history.Selection, err error) {
	selection = history.Selection{
		Since: history.Moment(cmp.Or(u.since.String(), u.to.String())), Until: history.Moment(u.until.String()),
		By: u.by, Status: u.status, Transaction: u.transaction,
	}
	hasFiles, hasType := len(u.paths) > 0, u.ref.Resource != ""
	switch {
	case hasType && (u.ref.Name == "" || hasFiles):
		return selection, errors.New("name one object as TYPE/NAME, such as deployment/web, or give each path with -f")
	case u.transaction != 0 && (hasType || hasFiles || u.selectsChanges() || !u.to.IsZero()):
		return selection, errors.New("--transaction takes back the whole of one, so nothing else can select changes")
	case u.transaction != 0:
	case hasFiles && u.allNamespaces:
		return selection, errors.New("the manifests say which namespaces; leave out --all-namespaces")
	case slices.Contains(u.paths, manifest.Stdin) && !u.yes && !u.dryRun:
		return selection, errors.New("with manifests on standard input it cannot ask; pass --dry-run, and then --yes")
	case hasFiles:
		selection.Objects, selection.Ordered, err = u.objectsInFiles(ctx)
	case selection.Since == "":
		return selection, errors.New("say what to undo: one object as TYPE/NAME, an apply with -f, or changes with --since")
	case hasType:
		selection.Objects = []history.Ref{u.ref}
	default:
		selection.Namespace = u.ref.Namespace
	}
	return selection, err
}

// objectsInFiles returns the objects of the manifests, and reports whether kubectl would apply them in that order.
func (u *undoRun) objectsInFiles(ctx context.Context) (objects []history.Ref, ordered bool, err error) {
	documents, err := readManifests(u.command, u.paths)
	if err != nil {
		return nil, false, err
	}
	if len(documents) == 0 {
		return nil, false, errors.New("the paths hold no objects")
	}
	slices.SortFunc(documents, func(a, b manifest.Document) int { return cmp.Compare(a.Sequence, b.Sequence) })
	// A kind's Ref has a namespace if the kind is namespaced. The files' own CRDs count, as they may have been deleted.
	kinds := definedKinds(documents, u.ref.Namespace)
	ordered = true
	for _, document := range documents {
		object, of := document.Object, document.Object.GroupVersionKind().GroupKind()
		if object.GetName() == "" {
			return nil, false, fmt.Errorf("%s has no name to look for; undo it by the name that it was given", document)
		}
		ref, known := kinds[of]
		if !known {
			ref, err = u.client.Find(ctx, of.Kind+"."+of.Group, u.ref.Namespace, "")
			if err != nil {
				return nil, false, err
			}
			if err := u.checkServed(ctx, ref, of); err != nil {
				return nil, false, fmt.Errorf("%s: %w", document, err)
			}
			kinds[of] = ref
		}
		if ref.Namespace != "" {
			ref.Namespace = cmp.Or(object.GetNamespace(), ref.Namespace)
		}
		ref.Name = object.GetName()
		objects = append(objects, ref)
		ordered = ordered && document.Kustomization == ""
	}
	return objects, ordered, nil
}

// checkServed refuses a kind for which Find has only passed on the name that it was given.
func (u *undoRun) checkServed(ctx context.Context, found history.Ref, of schema.GroupKind) error {
	if found.Resource != strings.ToLower(of.Kind+"."+of.Group) {
		return nil
	}
	// The plural of a kind may be its own name.
	if other, err := u.client.Find(ctx, of.Kind, u.ref.Namespace, ""); err == nil && other == found {
		return nil
	}
	return fmt.Errorf("the server has no kind %s; if its CRD has been deleted, undo that first", of)
}

func definedKinds(documents []manifest.Document, namespace string) map[schema.GroupKind]history.Ref {
	kinds := map[schema.GroupKind]history.Ref{}
	for _, document := range documents {
		if !document.IsDefinition() {
			continue
		}
		spec := func(path ...string) string {
			text, _, _ := unstructured.NestedString(document.Object.Object, append([]string{"spec"}, path...)...)
			return text
		}
		ref := history.Ref{Resource: document.Object.GetName()}
		if spec("scope") != string(apiextensionsv1.ClusterScoped) {
			ref.Namespace = namespace
		}
		kinds[schema.GroupKind{Group: spec("group"), Kind: spec("names", "kind")}] = ref
	}
	return kinds
}

func (u *undoRun) undoSelection(ctx context.Context, selection history.Selection) error {
	plan, err := u.client.PlanBulk(ctx, selection, history.BulkOptions{Stepwise: u.stepwise, ShowSecrets: u.showSecrets})
	if err != nil {
		return err
	}
	agreed, err := u.propose(ctx, plan, len(plan.Steps), func(out *diffWriter) { u.printBulkPlan(out, plan) })
	if !agreed {
		err = errors.Join(err, u.printIdle(err, plan.Conflicts))
		if err == nil && !u.dryRun && len(plan.Conflicts) > 0 {
			err = errors.New("nothing was changed, as all that is left to undo has a conflict")
			if selection.Transaction != 0 && !u.stepwise {
				err = fmt.Errorf("nothing was changed, as a part of the transaction has a conflict; to undo the rest, run %s",
					stepwiseCommand(selection.Transaction))
			}
		}
		return err
	}
	taken, err := u.withProgress(len(plan.Steps), func(progress func(history.Step)) ([]history.Step, error) {
		return u.client.UndoBulk(ctx, plan, progress)
	})
	refused := apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
	switch {
	case err == nil || countDone(taken) >= len(plan.Steps):
	case selection.Transaction != 0 && (refused || !plan.Atomic):
		err = fmt.Errorf("%w; to undo the rest, run %s", err, stepwiseCommand(selection.Transaction))
	case !plan.Atomic:
		// An age would name a later span by then, which may have lost the first changes.
		err = fmt.Errorf("%w; to take up the rest, run the undo again%s", err, pinnedStart(selection, plan))
	case refused:
		err = fmt.Errorf("%w; to undo the rest without it, add --stepwise", err)
	}
	return u.printOutcome(taken, plan.Conflicts, err)
}

func stepwiseCommand(transaction int64) string {
	return fmt.Sprintf("coracle undo --transaction %d --stepwise", transaction)
}

func pinnedStart(asked history.Selection, plan *history.BulkPlan) string {
	if asked.Since == "" || asked.Since == plan.Selection.Since {
		return ""
	}
	return " with --since " + printable.Text(string(plan.Selection.Since))
}

// printBulkPlan shows the summary first, then each step, and the conflicts last, where the question follows.
func (u *undoRun) printBulkPlan(out *diffWriter, plan *history.BulkPlan) {
	if act := plan.Act; act != nil {
		out.heading("To undo: the changes by %s%s up to revision %d, at %s.",
			describeAuthor(act.Author), describeTool(act.Manager), act.Revision, localTime(act.Time))
	} else if plan.Selection.Namespace != "" {
		out.heading("To undo: changes in the namespace %s. For all namespaces, add -A.", printable.Text(plan.Selection.Namespace))
	}
	steps := make([]history.Step, len(plan.Steps))
	for i, step := range plan.Steps {
		steps[i] = step.Step
	}
	switch {
	case len(steps) == 0 && len(plan.Conflicts) == 0:
		out.heading("There is nothing to undo.")
	case len(steps) == 0:
	case plan.Atomic:
		out.heading("This will, in one transaction:")
	case u.stepwise:
		out.heading("This will, in steps that can be resumed:")
	default:
		out.heading("This is too large for one transaction. It will, in steps that can be resumed:")
	}
	for _, line := range tally(steps) {
		out.heading("  %s", line)
	}
	if plan.Unchanged > 0 {
		out.line(plain, "Left alone, with nothing to take back: "+plural.Count(plan.Unchanged, "object")+".")
	}
	if len(plan.Conflicts) > 0 {
		out.line(red, "Left alone, with a conflict: "+plural.Count(len(plan.Conflicts), "object")+".")
	}
	if plan.Restricted {
		out.note("Only the changes that you may read are in this plan.")
	}
	out.line(plain, "")
	printPlannedSteps(out, plan.Steps)
	printConsequences(out, plan.Consequences)
	for _, left := range plan.Conflicts {
		text := fmt.Sprintf("conflict: %s: %s", describe(left.Ref), printable.Text(left.Reason))
		if act := left.Change; act != nil {
			text += fmt.Sprintf(", by %s%s at %s (revision %d)",
				describeAuthor(act.Author), describeTool(act.Manager), localTime(act.Time), act.Revision)
		}
		out.line(red, text)
	}
}

func printPlannedSteps(out *diffWriter, steps []history.PlannedStep) {
	for _, step := range steps {
		text := fmt.Sprintf("%s %s", step.Action, describe(step.Ref))
		if step.To != 0 {
			text += fmt.Sprintf(", as at revision %d", step.To)
		}
		switch {
		case step.Wanted != nil:
			out.heading("%s:", text)
			out.diff(step.Current, step.Wanted)
		case len(step.Fields) > 0:
			out.line(plain, text+": "+printable.Text(strings.Join(step.Fields, ", ")))
		default:
			out.line(plain, text)
		}
	}
}
