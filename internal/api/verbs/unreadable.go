package verbs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Unreadable reports whether a stored object is damaged, or cannot be decoded. A failing conversion webhook does not count.
// The kind may be nil for a custom object.
func Unreadable(ctx context.Context, k *kind.Kind, stored *store.Record) bool {
	if stored.Lost() {
		return true
	}
	if k == nil || k.Definition != nil {
		var content map[string]any
		_, err := kind.UnmarshalJSON(stored.Value, &content, false)
		return err != nil
	}
	rules, err := k.Rules.Get()
	if err != nil {
		return false
	}
	_, err = rules.Load(ctx, stored.Value)
	return err != nil && ctx.Err() == nil
}

// unreadableError has the reason that Kubernetes gives for a corrupt object.
func unreadableError(k *kind.Kind, stored *storage.Object) error {
	state := "is stored in a form that cannot be decoded"
	if stored.Lost() {
		state = "is damaged in the store"
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusInternalServerError,
		Reason:  metav1.StatusReasonStoreReadError,
		Details: &metav1.StatusDetails{Group: k.Group, Kind: k.Resource, Name: stored.Name, UID: types.UID(stored.UID)},
		Message: fmt.Sprintf(
			"%s %q %s; it can be replaced or deleted, and coracle store check tells more",
			k.GroupResource(),
			stored.Name,
			state,
		),
	}}
}

// blame returns unreadableError if the object itself is why a read of it has failed, and otherwise the read's error.
func blame(ctx context.Context, k *kind.Kind, stored *storage.Object, err error) error {
	if err != nil && Unreadable(ctx, k, &stored.Record) {
		return unreadableError(k, stored)
	}
	return err
}

func isUnreadable(err error) bool {
	return err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonStoreReadError
}

// nameFilter is the part of a list or a watch that judges by namespace and name, which is all that a damaged object has.
type nameFilter struct {
	request Request
	options *internalversion.ListOptions
}

func (f nameFilter) terms() fields.Requirements {
	if f.options.FieldSelector == nil {
		return nil
	}
	return f.options.FieldSelector.Requirements()
}

func (f nameFilter) mayMatch(obj *storage.Object) bool {
	r := f.request
	if (r.Namespace != "" && obj.Namespace != r.Namespace) || (r.Name != "" && obj.Name != r.Name) {
		return false
	}
	known := map[string]string{nameField: obj.Name, namespaceField: obj.Namespace}
	return !slices.ContainsFunc(f.terms(), func(term fields.Requirement) bool {
		value, isKnown := known[term.Field]
		return isKnown && (value == term.Value) == (term.Operator == selection.NotEquals)
	})
}

// isExact reports whether whatever may match does, as no selector asks for more than names.
func (f nameFilter) isExact() bool {
	if f.request.Where != nil || (f.options.LabelSelector != nil && !f.options.LabelSelector.Empty()) {
		return false
	}
	return !slices.ContainsFunc(f.terms(), func(term fields.Requirement) bool {
		return term.Field != nameField && term.Field != namespaceField
	})
}

// standIn returns an object with only what is known of an unreadable one.
func standIn(k *kind.Kind, stored *storage.Object) (kind.Object, error) {
	rules, err := k.Rules.Get()
	if err != nil {
		return nil, err
	}
	codec := rules.Endpoints[""].Codec
	obj := codec.New()
	obj.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	obj.SetNamespace(stored.Namespace)
	obj.SetName(stored.Name)
	obj.SetUID(types.UID(stored.UID))
	obj.SetResourceVersion(formatRevision(stored.Revision))
	obj.SetLabels(maps.Clone(stored.Labels()))
	codec.Default(obj)
	return obj, nil
}

// deleteUnreadable deletes an object whatever its finalizers and its protection, as no write could take those off.
func (w *write) deleteUnreadable(ctx context.Context, current *storage.Object) (Prepared, error) {
	if err := w.checkProtectedContent(ctx, current); err != nil {
		return Prepared{}, err
	}
	old, err := standIn(w.Kind, current)
	if err != nil {
		return Prepared{}, err
	}
	namespace, isNamespace := old.(*corev1.Namespace)
	// Webhooks and policies may refuse a stand-in, or be damaged themselves, so an administrator's delete skips them.
	if isNamespace || !slices.Contains(w.User.GetGroups(), user.SystemPrivilegedGroup) {
		if err := w.admitDelete(ctx, old); err != nil {
			return Prepared{}, err
		}
	}
	if isNamespace {
		// It has to be emptied first, or the next namespace of its name would inherit its objects.
		namespace.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
		obj := kind.Copy(old)
		w.mark(obj)
		marked, err := w.storeOver(ctx, obj, old, current)
		marked.Result.Pending = true
		return marked, err
	}
	if err := w.refuseToOrphan(ctx, old); err != nil {
		return Prepared{}, err
	}
	return w.unlessDryRun(Prepared{Changes: store.Batch{w.blindRemoval(current)}, Result: w.deleted(old.GetUID())}), nil
}

// refuseToOrphan refuses a delete that asks to keep the dependents. The object would have to stay while they are released.
func (w *write) refuseToOrphan(ctx context.Context, old kind.Object) error {
	probe := kind.Copy(old)
	w.applyPolicy(probe)
	if !slices.Contains(probe.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return nil
	}
	owners, err := w.service.Owners(ctx, []string{string(old.GetUID())})
	if err != nil || len(owners) == 0 {
		return err
	}
	return w.conflict(errors.New("it cannot be read, and so cannot orphan its dependents; " +
		"take it out of their ownerReferences first"))
}
