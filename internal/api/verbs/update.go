package verbs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Update replaces an object.
func (s *Service) Update(ctx context.Context, r Request, body Body, options metav1.UpdateOptions) (Result, error) {
	if err := invalidOptions("UpdateOptions", metav1validation.ValidateUpdateOptions(&options)); err != nil {
		return Result{}, err
	}
	w, err := s.newWrite(r, "update", options.DryRun, options.FieldManager, options.FieldValidation)
	if err != nil {
		return Result{}, err
	}
	return w.commit(ctx, func(ctx context.Context) (Prepared, error) {
		obj, err := w.decode(ctx, body)
		if err != nil {
			return Prepared{}, err
		}
		if err := w.checkName(obj); err != nil {
			return Prepared{}, err
		}
		result, err := w.replace(ctx, w.rules.CreateOnUpdate, func(live kind.Object) (kind.Object, error) {
			if uid := obj.GetUID(); uid != "" && uid != live.GetUID() {
				return nil, w.conflict(
					//nolint:staticcheck // the API's wording
					fmt.Errorf("Precondition failed: UID in precondition: %v, UID in object meta: %v", uid, live.GetUID()),
				)
			}
			if live.GetUID() == "" {
				obj.SetResourceVersion("")
			}
			return w.trackFields(live, obj)
		})
		if isUnreadable(err) {
			return w.overwrite(ctx, obj)
		}
		return result, err
	})
}

// Modify changes an object on behalf of the server, through the request's path
// or subresource. It calls edit again whenever another write gets in between.
func (s *Service) Modify(ctx context.Context, r Request, dryRun bool, edit func(obj kind.Object) error) (Result, error) {
	w, err := s.newWrite(r, "update", nil, "", "")
	if err != nil {
		return Result{}, err
	}
	w.dryRun = dryRun
	return w.commit(ctx, func(ctx context.Context) (Prepared, error) {
		return w.replace(ctx, false, func(live kind.Object) (kind.Object, error) {
			obj := kind.Copy(live)
			if err := edit(obj); err != nil {
				return nil, err
			}
			return w.trackFields(live, obj)
		})
	})
}

func (w *write) conflict(cause error) error {
	return apierrors.NewConflict(w.Kind.GroupResource(), w.Name, cause)
}

// replace is one attempt at every write to an existing object. build returns the
// wanted object, given the live one as the path shows it, which it must not modify.
func (w *write) replace(ctx context.Context, orCreate bool, build func(live kind.Object) (kind.Object, error)) (Prepared, error) {
	current, err := w.view.Get(ctx, w.key())
	if err != nil {
		return Prepared{}, err
	}
	w.outdated = current != nil && current.Schema != w.Kind.Schema
	if current == nil {
		if !orCreate || w.Subresource != "" {
			return Prepared{}, w.notFound()
		}
		obj, err := build(w.endpoint.Codec.New())
		if err != nil {
			return Prepared{}, err
		}
		if err := w.authorize(ctx, "create", "", w.Name); err != nil {
			return Prepared{}, err
		}
		return w.insert(ctx, obj, nil)
	}
	w.inputBytes = max(w.inputBytes, len(current.Value))
	old, err := w.load(ctx, current)
	if err != nil {
		return Prepared{}, blame(ctx, w.Kind, current, err)
	}
	live, projection := old, w.endpoint.Projection
	if projection != nil {
		if live, err = projection.Project(old); err != nil {
			return Prepared{}, err
		}
	}
	wanted, err := build(live)
	if err != nil {
		return Prepared{}, err
	}
	if wanted, err = w.mutate(ctx, admissionv1.Update, wanted, live); err != nil {
		return Prepared{}, err
	}
	obj := wanted
	if projection != nil {
		if obj, err = projection.Merge(wanted, old); err != nil {
			return Prepared{}, err
		}
	}
	if err := w.inherit(obj, old); err != nil {
		return Prepared{}, err
	}
	if err := w.prepareAndValidate(ctx, obj, old); err != nil {
		return Prepared{}, err
	}
	if err := w.admit(ctx, admissionv1.Update, wanted, live); err != nil {
		return Prepared{}, err
	}
	if err := w.finish(ctx, obj, old); err != nil {
		return Prepared{}, err
	}
	if w.released(obj, old) {
		return w.removeReleased(obj, current)
	}
	usage, err := w.admitUsage(ctx, obj, old)
	if err != nil {
		return Prepared{}, err
	}
	prepared, err := w.storeOver(ctx, obj, old, current)
	prepared.usage = usage
	return prepared, err
}

// inherit checks the resourceVersion, and carries over the metadata that the server owns.
func (w *write) inherit(obj, old kind.Object) error {
	revision, err := parseRevision(obj.GetResourceVersion())
	switch {
	case err != nil:
		return err
	case revision == 0 && !w.rules.UnconditionalUpdate:
		return apierrors.NewInvalid(schema.GroupKind{Group: w.Kind.Group, Kind: w.Kind.Resource}, w.Name, field.ErrorList{
			field.Invalid(field.NewPath("metadata", "resourceVersion"), uint64(0), "must be specified for an update"),
		})
	case revision != 0 && formatRevision(revision) != old.GetResourceVersion():
		return w.conflict(errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	obj.SetSelfLink("")
	if obj.GetUID() == "" {
		obj.SetUID(old.GetUID())
	}
	if old.GetDeletionTimestamp() != nil {
		obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
	}
	if obj.GetDeletionGracePeriodSeconds() == nil {
		obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
	return w.settleNamespace(obj)
}

// released reports whether an update takes away the last thing that kept a deleted object.
func (w *write) released(obj, old kind.Object) bool {
	grace := old.GetDeletionGracePeriodSeconds()
	return old.GetDeletionTimestamp() != nil && (grace == nil || *grace == 0) && !w.held(obj)
}

func (w *write) held(obj kind.Object) bool {
	return len(obj.GetFinalizers()) > 0 || (w.rules.Deletion.Held != nil && w.rules.Deletion.Held(obj))
}

func (w *write) removeReleased(obj kind.Object, current *storage.Object) (Prepared, error) {
	data, err := json.Marshal(obj)
	if err != nil {
		return Prepared{}, err
	}
	change, err := w.removal(current)
	return w.unlessDryRun(Prepared{Changes: store.Batch{change}, Result: Result{JSON: data}}), err
}

// unlessDryRun takes the changes out of a dry run whose result does not depend on them.
func (w *write) unlessDryRun(prepared Prepared) Prepared {
	if w.dryRun {
		prepared.Changes = nil
	}
	return prepared
}

// storeOver stores obj in place of current, unless that would change nothing.
func (w *write) storeOver(ctx context.Context, obj, old kind.Object, current *storage.Object) (Prepared, error) {
	saved, err := w.rules.Save(ctx, obj)
	if err != nil {
		return Prepared{}, err
	}
	if bytes.Equal(saved.JSON, current.Value) || onlyTimesMoved(obj, old, saved.JSON, current.Value) {
		return ready(answer(ctx, w.Request, current))
	}
	// However large an object is, its deletion must be able to go on.
	if obj.GetDeletionTimestamp() == nil || (w.deleteOptions == nil && !w.Trusted) {
		if err := w.checkSize(saved, current); err != nil {
			return Prepared{}, err
		}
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

// sameButManagedFields reports whether two objects have the same JSON around their managedFields.
func sameButManagedFields(a, b []byte) bool {
	const path = "metadata.managedFields"
	// The lengths of the managedFields may differ, so the first bytes of the two must match, and the last.
	first := gjson.GetBytes(a, path)
	if !first.Exists() || !bytes.HasPrefix(b, a[:first.Index]) || !bytes.HasSuffix(b, a[first.Index+len(first.Raw):]) {
		return false
	}
	return len(b)-len(gjson.GetBytes(b, path).Raw) == len(a)-len(first.Raw)
}

// onlyTimesMoved reports whether two objects, given also as they are stored, differ only in the times of their managedFields.
func onlyTimesMoved(obj, old kind.Object, saved, stored []byte) bool {
	// All times are as long, but an entry may have gained one. These two tests spare most writes the others.
	const timeBytes = len(`"time":"2006-01-02T15:04:05Z",`)
	if obj.GetGeneration() != old.GetGeneration() || (len(saved)-len(stored))%timeBytes != 0 || !sameButManagedFields(saved, stored) {
		return false
	}
	now, before := obj.GetManagedFields(), old.GetManagedFields()
	if len(now) != len(before) {
		return false
	}
	earlier := make(map[fieldOwner]*metav1.ManagedFieldsEntry, len(before))
	for i := range before {
		earlier[fieldOwnerOf(before[i])] = &before[i]
	}
	moved := false
	for _, entry := range now {
		was := earlier[fieldOwnerOf(entry)]
		if was == nil || was.FieldsV1.GetRawString() != entry.FieldsV1.GetRawString() {
			return false
		}
		moved = moved || !entry.Time.Equal(was.Time)
	}
	return moved
}

// fieldOwner identifies an entry of managedFields.
type fieldOwner struct {
	manager, apiVersion, subresource string
	operation                        metav1.ManagedFieldsOperationType
}

func fieldOwnerOf(entry metav1.ManagedFieldsEntry) fieldOwner {
	return fieldOwner{
		manager: entry.Manager, apiVersion: entry.APIVersion, subresource: entry.Subresource, operation: entry.Operation,
	}
}
