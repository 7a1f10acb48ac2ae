package verbs

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// overwrite stores a whole object in place of an unreadable one. It keeps the UID, so that a CRD keeps its objects
// and an owner its dependents. With no old state to compare, it is judged as a create, and needs the rights to delete and create.
func (w *write) overwrite(ctx context.Context, obj kind.Object) (Prepared, error) {
	current, err := w.view.Get(ctx, w.key())
	switch {
	case err != nil:
		return Prepared{}, err
	case current == nil || !Unreadable(ctx, w.Kind, &current.Record):
		return Prepared{}, store.ErrConflict
	case w.Subresource != "" || current.Terminating:
		return Prepared{}, unreadableError(w.Kind, current)
	}
	if err := w.mayOverwrite(ctx, obj, current); err != nil {
		return Prepared{}, err
	}
	if obj, err = w.admitOverwrite(ctx, obj, current); err != nil {
		return Prepared{}, err
	}
	saved, err := w.rules.Save(ctx, obj)
	if err != nil {
		return Prepared{}, err
	}
	if err := w.checkSize(saved, nil); err != nil {
		return Prepared{}, err
	}
	if w.dryRun {
		return ready(answerFrom(ctx, w.rules, w.endpoint, saved.JSON))
	}
	change, err := w.change(obj, saved, current)
	if err != nil {
		return Prepared{}, err
	}
	return w.storing(change), nil
}

func (w *write) mayOverwrite(ctx context.Context, obj kind.Object, current *storage.Object) error {
	if err := w.authorize(ctx, "delete", "", w.Name); err != nil {
		return err
	}
	if err := w.authorize(ctx, "create", "", w.Name); err != nil {
		return err
	}
	uid, version := string(obj.GetUID()), obj.GetResourceVersion()
	if (uid != "" && uid != current.UID) || (version != "" && version != formatRevision(current.Revision)) {
		return w.conflict(
			errors.New("the stored object is unreadable, and has another UID or resourceVersion; leave those out to replace it"),
		)
	}
	return nil
}

// admitOverwrite returns the object as it is to be stored.
func (w *write) admitOverwrite(ctx context.Context, obj kind.Object, current *storage.Object) (_ kind.Object, err error) {
	unstamp(obj)
	obj.SetResourceVersion("")
	if w.restoring == nil {
		if obj, err = w.trackFields(w.endpoint.Codec.New(), obj); err != nil {
			return nil, err
		}
	}
	if obj, err = w.mutate(ctx, admissionv1.Create, obj, nil); err != nil {
		return nil, err
	}
	if err := w.settleNamespace(obj); err != nil {
		return nil, err
	}
	stamp(obj)
	obj.SetName(current.Name)
	obj.SetUID(types.UID(current.UID))
	if err := w.prepareAndValidate(ctx, obj, nil); err != nil {
		return nil, err
	}
	if err := w.admit(ctx, admissionv1.Create, obj, nil); err != nil {
		return nil, err
	}
	if err := w.finish(ctx, obj, nil); err != nil {
		return nil, err
	}
	// The lost generation was less than its revision. One that came again would pass for a schema or a spec that has been seen.
	if obj.GetGeneration() > 0 {
		obj.SetGeneration(current.Revision)
	}
	obj.SetResourceVersion(formatRevision(current.Revision))
	return obj, nil
}
