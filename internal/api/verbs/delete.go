package verbs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Delete removes an object, or marks it for removal if something still keeps it.
func (s *Service) Delete(ctx context.Context, r Request, options metav1.DeleteOptions) (Result, error) {
	rules, err := r.Kind.Rules.Get()
	if err != nil {
		return Result{}, err
	}
	if refusal := rules.Deletion.Refusal; refusal != nil {
		if cause := refusal(r.Name); cause != nil {
			return Result{}, apierrors.NewForbidden(r.Kind.GroupResource(), r.Name, cause)
		}
	}
	return s.deleteOne(ctx, r, options)
}

// deleteOne is what Delete and DeleteCollection do to an object.
func (s *Service) deleteOne(ctx context.Context, r Request, options metav1.DeleteOptions) (Result, error) {
	if err := invalidOptions("DeleteOptions", metav1validation.ValidateDeleteOptions(&options)); err != nil {
		return Result{}, err
	}
	if r.Cause == "" {
		r.Cause = string(uuid.NewUUID())
	}
	w, err := s.newWrite(r, "delete", options.DryRun, "", "")
	if err != nil {
		return Result{}, err
	}
	w.deleteOptions = &options
	if options.PropagationPolicy == nil && options.OrphanDependents == nil { //nolint:staticcheck // old clients still send it
		warning.AddWarning(ctx, "", w.rules.Deletion.OrphanWarning)
	}
	return w.commit(ctx, func(ctx context.Context) (Prepared, error) { return w.delete(ctx) })
}

func (w *write) delete(ctx context.Context) (Prepared, error) {
	current, err := w.view.Get(ctx, w.key())
	if err != nil {
		return Prepared{}, err
	}
	if current == nil {
		return Prepared{}, w.notFound()
	}
	if err := w.checkPreconditions(current); err != nil {
		return Prepared{}, err
	}
	old, loadErr := w.load(ctx, current)
	if loadErr != nil && Unreadable(ctx, w.Kind, &current.Record) {
		return w.deleteUnreadable(ctx, current)
	}
	if err := cmp.Or(w.checkProtection(ctx, current), loadErr); err != nil {
		return Prepared{}, err
	}
	if err := w.admitDelete(ctx, old); err != nil {
		return Prepared{}, err
	}
	obj := kind.Copy(old)
	stays := w.mark(obj)
	if !stays && w.rules.Deletion.Grace == nil {
		return w.remove(ctx, current)
	}
	marked, err := w.storeOver(ctx, obj, old, current)
	marked.Result.Pending = stays
	switch {
	case stays || w.dryRun || err != nil:
		return marked, err
	case len(marked.Changes) == 0:
		return w.remove(ctx, current)
	}
	// An object with a grace period is seen to terminate, even if it then goes in the same commit.
	removal := marked.Changes[0]
	removal.Op, removal.Expect = store.Deleted, store.Preceding
	prepared := w.answerRemoval(removal)
	prepared.Changes = store.Batch{marked.Changes[0], removal}
	return prepared, nil
}

// remove deletes the stored object as it is.
func (w *write) remove(ctx context.Context, current *storage.Object) (Prepared, error) {
	if w.dryRun && w.rules.Deletion.ReturnsObject {
		return ready(answer(ctx, w.Request, current))
	}
	change, err := w.removal(current)
	return w.unlessDryRun(w.answerRemoval(change)), err
}

func (w *write) answerRemoval(change store.Change) Prepared {
	if w.rules.Deletion.ReturnsObject {
		return w.storing(change)
	}
	return Prepared{Changes: store.Batch{change}, Result: w.deleted(types.UID(change.UID))}
}

// removal describes the delete of a stored object. Its record has the object's last state, at the revision of the delete.
func (w *write) removal(current *storage.Object) (change store.Change, err error) {
	change = w.blindRemoval(current)
	change.Value, err = templateOf(current.Value)
	return change, err
}

// blindRemoval describes a delete whose record has no value, for an object with no readable last state.
func (w *write) blindRemoval(current *storage.Object) store.Change {
	return store.Change{
		Key:        current.Key,
		Attributes: current.Attributes,
		Origin:     w.origin(current),
		Op:         store.Deleted,
		Expect:     current.Revision,
	}
}

// deleted is the answer to a completed delete that does not return the object.
func (w *write) deleted(uid types.UID) Result {
	return Result{Status: &metav1.Status{Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{
		Name: w.Name, Group: w.Kind.Group, Kind: w.Kind.Resource, UID: uid,
	}}}
}

func (w *write) admitDelete(ctx context.Context, old kind.Object) error {
	if _, err := w.mutate(ctx, admissionv1.Delete, nil, old); err != nil {
		return err
	}
	return w.admit(ctx, admissionv1.Delete, nil, old)
}

func (w *write) checkPreconditions(current *storage.Object) error {
	wanted := w.deleteOptions.Preconditions
	var what, expected, found, guess string
	switch {
	case wanted != nil && wanted.UID != nil && string(*wanted.UID) != current.UID:
		what, expected, found, guess = "UID", string(*wanted.UID), current.UID, "deleted and then recreated"
	case wanted != nil && wanted.ResourceVersion != nil && *wanted.ResourceVersion != formatRevision(current.Revision):
		what, expected, found, guess = "ResourceVersion", *wanted.ResourceVersion, formatRevision(current.Revision), "modified"
	default:
		return nil
	}
	if w.rules.Deletion.Begin != nil {
		return w.conflict(
			//nolint:staticcheck // the API's wording
			fmt.Errorf("Precondition failed: %[1]s in precondition: %[2]s, %[1]s in object meta: %[3]s", what, expected, found),
		)
	}
	return apierrors.NewConflict(
		schema.GroupResource{Group: w.Kind.Group, Resource: w.Kind.Kind},
		w.Name,
		fmt.Errorf(
			"the %[1]s in the precondition (%[2]s) does not match the %[1]s in record (%[3]s). The object might have been %[4]s",
			what,
			expected,
			found,
			guess,
		),
	)
}

// mark records the delete in the object, and reports whether the object stays for now.
func (w *write) mark(obj kind.Object) bool {
	deletion, now := w.rules.Deletion, metav1.Now()
	w.applyPolicy(obj)
	if deletion.Begin != nil {
		if obj.GetDeletionTimestamp() != nil {
			return w.held(obj)
		}
		obj.SetDeletionTimestamp(&now)
		deletion.Begin(obj)
		return true
	}
	var grace int64
	if deletion.Grace != nil {
		grace = deletion.Grace(obj, w.deleteOptions.GracePeriodSeconds)
	}
	began := now.Time
	if due := obj.GetDeletionTimestamp(); due != nil {
		// A further delete can only shorten the wait.
		var granted int64
		if seconds := obj.GetDeletionGracePeriodSeconds(); seconds != nil {
			granted = *seconds
		}
		began = due.Add(-time.Duration(granted) * time.Second)
		if w.deleteOptions.GracePeriodSeconds == nil || grace > granted {
			grace = granted
		}
	} else if obj.GetGeneration() > 0 {
		obj.SetGeneration(obj.GetGeneration() + 1)
	}
	obj.SetDeletionTimestamp(&metav1.Time{Time: began.Add(time.Duration(grace) * time.Second)})
	obj.SetDeletionGracePeriodSeconds(&grace)
	return grace > 0 || w.held(obj)
}

// applyPolicy leaves on the object the finalizer that tells the collector what becomes of its dependents.
func (w *write) applyPolicy(obj kind.Object) {
	options, finalizers := w.deleteOptions, obj.GetFinalizers()
	policy := metav1.DeletePropagationBackground
	switch {
	case options.OrphanDependents != nil: //nolint:staticcheck // old clients still send it
		if *options.OrphanDependents { //nolint:staticcheck // as above
			policy = metav1.DeletePropagationOrphan
		}
	case options.PropagationPolicy != nil:
		policy = *options.PropagationPolicy
	case slices.Contains(finalizers, metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents), w.rules.Deletion.OrphansByDefault:
		policy = metav1.DeletePropagationOrphan
	}
	if w.Kind.Collection.Resource == kind.Definitions && obj.GetDeletionTimestamp() == nil {
		return // the first delete of a CRD takes no policy
	}
	for name, wanted := range map[string]bool{
		metav1.FinalizerOrphanDependents: policy == metav1.DeletePropagationOrphan,
		metav1.FinalizerDeleteDependents: policy == metav1.DeletePropagationForeground,
	} {
		if i := slices.Index(finalizers, name); wanted && i < 0 {
			finalizers = append(finalizers, name)
		} else if !wanted && i >= 0 {
			finalizers = slices.Delete(finalizers, i, i+1)
		}
	}
	obj.SetFinalizers(finalizers)
}
