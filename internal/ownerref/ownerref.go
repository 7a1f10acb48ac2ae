// Package ownerref points owner references at owners that were created again, and so have new UIDs.
// With the old UID, the garbage collector would delete the dependent at once.
package ownerref

import (
	"bytes"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Resolver returns the reference to an owner as it exists now, or nil if there is no such owner.
type Resolver func(owner metav1.OwnerReference) (*metav1.OwnerReference, error)

// Repoint replaces each of an object's owner references by the one that resolve returns, and removes those
// for which it returns nil. Each reference keeps its field managers. After an error, the object is unchanged.
func Repoint(obj metav1.Object, resolve Resolver) error {
	before := obj.GetOwnerReferences()
	var after []metav1.OwnerReference
	newUIDs := map[types.UID]types.UID{}
	for _, owner := range before {
		current, err := resolve(owner)
		if err != nil {
			return err
		}
		if current == nil {
			continue
		}
		after = append(after, *current)
		if current.UID != owner.UID {
			newUIDs[owner.UID] = current.UID
		}
	}
	if len(before) > 0 && !reflect.DeepEqual(before, after) {
		obj.SetOwnerReferences(after)
		rekeyManagedFields(obj, newUIDs)
	}
	return nil
}

// Relink gives an object back the owners that it had before, and returns those for which resolve returns nil.
// A reference that still has the old UID is replaced in place, and one that has the new UID stays as it is.
// Any other is appended. Each call of resolve sees the object with the references that were added before it.
func Relink(obj metav1.Object, former []metav1.OwnerReference, resolve Resolver) ([]metav1.OwnerReference, error) {
	var missing []metav1.OwnerReference
	for _, owner := range former {
		current, err := resolve(owner)
		if err != nil {
			return nil, err
		}
		if current == nil {
			missing = append(missing, owner)
		} else {
			link(obj, owner.UID, *current)
		}
	}
	return missing, nil
}

func link(obj metav1.Object, oldUID types.UID, current metav1.OwnerReference) {
	owners := slices.Clone(obj.GetOwnerReferences())
	indexOf := func(uid types.UID) int {
		return slices.IndexFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
	}
	stale, linked := indexOf(oldUID), indexOf(current.UID)
	switch {
	case stale < 0 && linked < 0:
		obj.SetOwnerReferences(append(owners, current))
	case linked < 0:
		owners[stale] = current
		obj.SetOwnerReferences(owners)
		rekeyManagedFields(obj, map[types.UID]types.UID{oldUID: current.UID})
	case stale >= 0 && stale != linked:
		obj.SetOwnerReferences(slices.Delete(owners, stale, stale+1))
	}
}

// rekeyManagedFields follows a change of UIDs in managedFields, where the UID is the key of an owner reference.
func rekeyManagedFields(obj metav1.Object, newUIDs map[types.UID]types.UID) {
	if len(newUIDs) == 0 {
		return
	}
	entries := slices.Clone(obj.GetManagedFields())
	changed := false
	for i, entry := range entries {
		if rekeyed := rekey(entry.FieldsV1, newUIDs); rekeyed != nil {
			entries[i].FieldsV1 = rekeyed
			changed = true
		}
	}
	if changed {
		obj.SetManagedFields(entries)
	}
}

// rekey returns one manager's fields with the new UIDs. It returns nil if they have none of the old ones,
// or cannot be parsed, in which case the server's field manager cannot use them either.
func rekey(fields *metav1.FieldsV1, newUIDs map[types.UID]types.UID) *metav1.FieldsV1 {
	var before, after fieldpath.Set
	if fields == nil || before.FromJSON(bytes.NewReader(fields.GetRawBytes())) != nil {
		return nil
	}
	changed := false
	before.Iterate(func(path fieldpath.Path) {
		oldUID, isOwner := ownerIn(path)
		if uid, moved := newUIDs[oldUID]; isOwner && moved {
			path = path.Copy()
			path[2].Key = &value.FieldList{{Name: "uid", Value: value.NewValueInterface(string(uid))}}
			changed = true
		}
		after.Insert(path)
	})
	if !changed {
		return nil
	}
	encoded, err := after.ToJSON()
	if err != nil {
		return nil
	}
	rekeyed := &metav1.FieldsV1{}
	rekeyed.SetRawBytes(encoded)
	return rekeyed
}

// ownerIn returns the UID in a path that starts with metadata.ownerReferences[uid=UID], and whether it does.
func ownerIn(path fieldpath.Path) (types.UID, bool) {
	isField := func(i int, name string) bool { return path[i].FieldName != nil && *path[i].FieldName == name }
	if len(path) < 3 || !isField(0, "metadata") || !isField(1, "ownerReferences") || path[2].Key == nil {
		return "", false
	}
	key := *path[2].Key
	if len(key) != 1 || key[0].Name != "uid" || !key[0].Value.IsString() {
		return "", false
	}
	return types.UID(key[0].Value.AsString()), true
}
