package undo

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/storage/store"
)

// An apply that is not a transaction is many requests. Unless they name a session, nothing says that they belong
// together, and the apply is known by its shape: one user and tool write each object at most once, with no long pause.
const (
	longestPause = 5 * time.Second
	// pausePerObject allows for the objects between two writes, which the tool has read and found unchanged.
	pausePerObject = 100 * time.Millisecond
)

// writer is who has made an edit, and with what.
type writer struct{ user, impersonator, manager, session string }

// edit is a change to the content of one of the selection's objects. It is small, as a plan may hold a million.
type edit struct {
	revision int64
	time     time.Time
	by       unique.Handle[writer]
	// place is that of the object in the selection.
	place int
	// applied is set if the change came from a manifest, or was a delete.
	applied bool
}

// findLastApply narrows the selection to the latest apply of its objects.
func (b *bulk) findLastApply(ctx context.Context) error {
	until, err := b.resolveEnd(ctx, b.selection.Until, b.view.Revision())
	if err != nil {
		return err
	}
	var edits []edit
	for place, ref := range b.queue {
		latest, err := b.latestEdits(ctx, ref, place, until)
		if err != nil {
			return err
		}
		edits = append(edits, latest...)
	}
	if len(edits) == 0 {
		return b.noEdits(ctx)
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(b.revision, a.revision) })
	// A later edit by hand or by a controller is not the apply. Without any apply, the latest edits will do.
	edits = edits[max(0, slices.IndexFunc(edits, func(e edit) bool { return e.applied })):]
	last, err := b.latest(ctx, b.queue[edits[0].place], edits[0].revision, anyRecord)
	if err != nil {
		return err
	}
	if last == nil || last.Revision != edits[0].revision {
		return b.noEdits(ctx) // compaction has overtaken the plan
	}
	members, err := b.members(ctx, last)
	if err != nil {
		return err
	}
	first, manager := last.Transaction, last.Manager
	if !hasCompany(last, members) {
		edits = lastRun(edits, b.selection.Ordered)
		first = edits[len(edits)-1].revision
		// A forced replace deletes under one manager and creates under another. Without the delete, the object would go.
		if slices.ContainsFunc(edits, func(e edit) bool { return e.by != edits[0].by }) {
			manager = ""
		}
	}
	b.act = actOf(last)
	b.selection.Since, b.selection.Until = history.AtRevision(first-1), history.AtRevision(last.Revision)
	b.selection.By, b.selection.Manager = last.User, manager
	return nil
}

// lastRun returns those of some edits, which have the latest first, that one run of a tool has made with the first.
func lastRun(edits []edit, ordered bool) []edit {
	last := edits[0].by.Value()
	edits = slices.DeleteFunc(edits, func(e edit) bool {
		other := e.by.Value()
		if last.session != "" {
			other.manager = last.manager
		}
		return other != last
	})
	if last.session != "" {
		return edits
	}
	return edits[:lengthOfApply(edits, ordered)]
}

func (b *bulk) noEdits(ctx context.Context) error {
	reach, err := b.Log.Reach(ctx)
	if err != nil {
		return err
	}
	refusal := apierrors.NewNotFound(schema.GroupResource{}, "")
	refusal.ErrStatus.Message = "history has no such change to any of these objects; " + describeReach(reach)
	return refusal
}

// latestEdits returns enough of an object's latest edits to tell its last apply from the one before.
// Those of an undo do not count, so that the same apply is found again after one.
func (b *bulk) latestEdits(ctx context.Context, ref history.Ref, place int, until int64) (edits []edit, err error) {
	const mostEdits, mostApplies = 16, 2
	applies, session := 0, ""
	err = b.eachTransition(ctx, ref, 0, func(t transition) (bool, error) {
		change, asked := t.change, b.selection
		if change.Revision > until || t.isStatusOnly() || t.isUpkeep() || change.Manager == agent ||
			!isBy(change, asked.By) || (asked.Manager != "" && asked.Manager != change.Manager) {
			return true, nil
		}
		// Without its previous state, an update may have been anything, and is too old to undo.
		origin, err := b.origin(ctx, change)
		if err != nil || origin == nil || origin.Revision != change.Revision || (change.Op == store.Updated && t.previous == nil) {
			return true, err
		}
		by := writer{change.User, change.Impersonator, change.Manager, audit.SessionOf(change.AuditID)}
		applied := isApply(change) && (change.Cause != "" || !t.isFinalizersOnly())
		edits = append(edits, edit{revision: change.Revision, time: change.Time, by: unique.Make(by), place: place, applied: applied})
		if applied && (by.session == "" || by.session != session) {
			applies, session = applies+1, by.session
		}
		return applies < mostApplies && len(edits) < mostEdits, nil
	})
	return edits, err
}

// isApply reports whether a change is a delete, a server-side apply, or the write of a tool that applies manifests.
func isApply(change *store.Record) bool {
	switch change.Manager {
	case "kubectl-client-side-apply", "kubectl-create", "kubectl-replace", "helm":
		return true
	}
	appliers := gjson.GetBytes(change.Value, `metadata.managedFields.#(operation=="Apply")#.manager`).Array()
	return change.Verb == "delete" ||
		slices.ContainsFunc(appliers, func(manager gjson.Result) bool { return manager.Str == change.Manager })
}

// lengthOfApply returns how many of one tool's edits, which have the latest first, belong to its last run.
// Where it is in doubt it takes the fewer, since an object of the run before could be deleted by mistake.
func lengthOfApply(edits []edit, ordered bool) int {
	longest := withoutRepeat(edits)
	inOrder := 1
	for ordered && inOrder < longest && edits[inOrder].place < edits[inOrder-1].place {
		inOrder++
	}
	if ordered && strings.HasPrefix(edits[0].by.Value().manager, "kubectl") {
		return inOrder
	}
	if longest == len(edits) || isPause(edits[longest-1], edits[longest]) {
		return longest
	}
	// Another run came just before, and its end may be among the edits so far.
	// An edit is surely of the last run if that other one has written the same object.
	earlier := map[int]bool{}
	for _, each := range edits[longest:][:withoutRepeat(edits[longest:])] {
		earlier[each.place] = true
	}
	for longest > inOrder && !earlier[edits[longest-1].place] {
		longest--
	}
	return longest
}

// withoutRepeat returns how many of the first edits follow each other with no pause, and with no object twice.
func withoutRepeat(edits []edit) int {
	seen := map[int]bool{}
	for i, each := range edits {
		if seen[each.place] || (i > 0 && isPause(edits[i-1], each)) {
			return i
		}
		seen[each.place] = true
	}
	return len(edits)
}

func isPause(later, earlier edit) bool {
	between := max(later.place-earlier.place, earlier.place-later.place)
	return later.time.Sub(earlier.time) > longestPause+time.Duration(between)*pausePerObject
}
