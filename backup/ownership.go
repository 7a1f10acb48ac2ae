package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/coracle/coracle/internal/ownerref"
	"github.com/coracle/coracle/internal/toolkit/managers"
)

// fieldManager makes this package's writes. After each, the fields that it took go back to their managers.
const fieldManager = "coracle-backup"

// unownedMarker is the key of an annotation that never exists. fieldManager owns it in an object whose managers are
// not known. With no entry at all, a server would give every field to "before-first-apply", and the next apply would
// conflict with that.
const unownedMarker = "coracle.dev/unowned"

// errManagersLost means that an object is whole, other than its managedFields.
var errManagersLost = errors.New("its field managers could not be put back")

func annotationPath(key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", key)
}

func isOurAnnotation(key string) bool {
	return slices.Contains([]string{
		pendingStatus, pendingOwners, suspendedAnnotation, unstashedAnnotation, replacedNodePorts, unownedMarker,
	}, key)
}

// staysOurs tells the fields that fieldManager keeps if nobody else has them. An apply could prune its annotations if
// they had no owner, and only an owner shows that a node port was chosen.
func staysOurs(field fieldpath.Path) bool {
	last := field[len(field)-1].FieldName
	return last != nil && (*last == "nodePort" || *last == "healthCheckNodePort" ||
		isOurAnnotation(*last) && field.Equals(annotationPath(*last)))
}

// copyManagers gives a portable object the managedFields of the stored one, less those of a status that it lacks.
func copyManagers(object, stored *unstructured.Unstructured) {
	object.SetManagedFields(nil)
	entries := slices.DeleteFunc(stored.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "status" && object.Object["status"] == nil
	})
	if len(entries) > 0 {
		object.SetManagedFields(entries)
	}
}

// relabel moves the entries of versions that are not usable to an object's own version. kube-apiserver would drop
// such an entry, or fail every later apply.
func relabel(object *unstructured.Unstructured, usable func(version string) bool) {
	entries := object.GetManagedFields()
	for i, entry := range entries {
		if entry.APIVersion != object.GetAPIVersion() && !usable(path.Base(entry.APIVersion)) {
			entries[i].APIVersion = object.GetAPIVersion()
			object.SetManagedFields(entries)
		}
	}
}

// withoutManagers returns a copy of an object that shares all but its top level and its metadata.
func withoutManagers(object *unstructured.Unstructured) *unstructured.Unstructured {
	bare := &unstructured.Unstructured{Object: maps.Clone(object.Object)}
	if metadata, isMap := bare.Object["metadata"].(map[string]any); isMap {
		metadata = maps.Clone(metadata)
		delete(metadata, "managedFields")
		bare.Object["metadata"] = metadata
	}
	return bare
}

// creator returns the manager to create an object as. If one manager's updates wrote all of it, a create in that
// name gives the right managedFields by itself, which saves the second request.
func creator(object *unstructured.Unstructured) string {
	entries := object.GetManagedFields()
	for key := range object.GetAnnotations() {
		if isOurAnnotation(key) {
			return fieldManager
		}
	}
	if len(entries) != 1 || entries[0].Operation != metav1.ManagedFieldsOperationUpdate ||
		entries[0].Subresource != "" || entries[0].Manager == "" {
		return fieldManager
	}
	return entries[0].Manager
}

// othersIn returns the entries of all managers but fieldManager.
func othersIn(entries []metav1.ManagedFieldsEntry) managers.Table {
	return slices.DeleteFunc(managers.Parse(entries), func(e managers.Entry) bool { return e.UpdatedBy(fieldManager) })
}

// giveFields edits an object's managedFields, so that the owners have their fields and the writer has none. What
// third parties have written in the meantime stays theirs.
func giveFields(object *unstructured.Unstructured, owners managers.Table, writer string) {
	now := managers.Parse(object.GetManagedFields())
	var table managers.Table
	written := fieldpath.NewSet()
	for _, entry := range now {
		if entry.UpdatedBy(fieldManager) || entry.UpdatedBy(writer) && entry.Subresource == "" {
			written = written.Union(entry.Fields)
		} else {
			table.Add(entry.ManagedFieldsEntry, entry.Fields)
		}
	}
	for _, owner := range owners {
		table.Add(owner.ManagedFieldsEntry, owner.Fields)
	}
	kept := fieldpath.NewSet()
	written.Iterate(func(field fieldpath.Path) {
		if staysOurs(field) && !slices.ContainsFunc(table, func(e managers.Entry) bool { return e.Fields.Has(field) }) {
			kept.Insert(field.Copy())
		}
	})
	marker := fieldpath.NewSet(annotationPath(unownedMarker))
	if len(owners) > 0 {
		kept = kept.Difference(marker)
	} else if !written.Empty() {
		kept = kept.Union(marker)
	}
	table.Add(metav1.ManagedFieldsEntry{
		Manager: fieldManager, Operation: metav1.ManagedFieldsOperationUpdate,
		APIVersion: object.GetAPIVersion(), Time: new(metav1.Now()), FieldsType: "FieldsV1",
	}, kept)
	if !now.Covers(table) || !table.Covers(now) {
		object.SetManagedFields(table.Encode())
	}
}

// awaitsManagers tells whether an earlier run has written an object, and has not given its fields to their managers.
func awaitsManagers(live *unstructured.Unstructured) bool {
	entries := managers.Parse(live.GetManagedFields())
	awaits := len(entries) == 0
	for _, entry := range entries {
		if entry.UpdatedBy(fieldManager) {
			entry.Fields.Iterate(func(field fieldpath.Path) {
				awaits = awaits || !staysOurs(field) || field.Equals(annotationPath(unownedMarker))
			})
		}
	}
	return awaits
}

// handBack gives the fields of an object that a manager has just written to their owners. If they have them already,
// it returns live itself. With [errManagersLost] it returns the object too.
func (c *collection) handBack(
	ctx context.Context, live *unstructured.Unstructured, owners []metav1.ManagedFieldsEntry, writer string,
) (*unstructured.Unstructured, error) {
	if c.dryRun != nil {
		return live, nil
	}
	ctx, cancel := managers.FollowUp(ctx)
	defer cancel()
	table := othersIn(owners)
	updated, err := c.update(ctx, live, func(object *unstructured.Unstructured) error {
		giveFields(object, table, writer)
		return nil
	})
	_, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case refused && !isTransient(err.Error()):
		return live, fmt.Errorf("%w: %w", errManagersLost, err)
	case err != nil:
		return nil, err
	case updated == live, managers.Parse(updated.GetManagedFields()).Covers(table):
		return updated, nil
	}
	// A server ignores stated managers if one has a version that it cannot convert to, as when the webhook is down.
	owners = slices.Clone(owners)
	moved := false
	for i := range owners {
		moved = moved || owners[i].APIVersion != live.GetAPIVersion()
		owners[i].APIVersion = live.GetAPIVersion()
	}
	if !moved {
		return updated, fmt.Errorf("%w: the server did not keep them", errManagersLost)
	}
	return c.handBack(ctx, updated, owners, writer)
}

// rekeyOwners follows former owners to their new UIDs in managedFields, where the UID is the key of a reference.
func rekeyOwners(object *unstructured.Unstructured, former, current []metav1.OwnerReference) {
	scratch := &metav1.ObjectMeta{OwnerReferences: former, ManagedFields: object.GetManagedFields()}
	if len(former) == 0 || len(scratch.ManagedFields) == 0 {
		return
	}
	// The resolver cannot fail.
	_ = ownerref.Repoint(scratch, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		if i := indexOfOwner(current, owner); i >= 0 {
			return &current[i], nil
		}
		return &owner, nil
	})
	object.SetManagedFields(scratch.ManagedFields)
}

// indexOfOwner finds an owner by its kind and name.
func indexOfOwner(owners []metav1.OwnerReference, wanted metav1.OwnerReference) int {
	return slices.IndexFunc(owners, func(owner metav1.OwnerReference) bool {
		return ownerRef(owner, "") == ownerRef(wanted, "")
	})
}
