package controller

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// ownerResolver finds out what has become of an object's owners.
type ownerResolver struct{ store ownership }

// lookup is the state in which owners are looked up.
type lookup struct {
	objects getter
	kinds   *catalog.Snapshot
	// gone, if set, is an owner that need not be looked up.
	gone store.Removal
}

// examine looks up an object's owners, and judges it by them.
func (r ownerResolver) examine(ctx context.Context, in lookup, obj *storage.Object) (verdict, error) {
	stated, err := kind.OwnersIn(obj.Value)
	if err != nil {
		return verdict{}, err
	}
	owners := make([]owner, len(stated))
	for i, reference := range stated {
		owners[i], err = r.resolve(ctx, in, obj, reference)
		if err != nil {
			return verdict{}, err
		}
	}
	return judge(owners), nil
}

func (r ownerResolver) resolve(
	ctx context.Context, in lookup, obj *storage.Object, reference metav1.OwnerReference,
) (owner, error) {
	ownerType := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
	k := in.kinds.ByType(ownerType)
	switch {
	case k != nil && (!k.Stored() || (k.Namespaced && obj.Namespace == "")):
		return owner{uid: reference.UID, standing: present}, nil
	case in.gone.UID != "" && string(reference.UID) == in.gone.UID:
		return owner{uid: reference.UID, standing: absent, cause: in.gone.Cause}, nil
	case k == nil:
		return r.resolveUnserved(ctx, reference.UID, ownerType)
	}
	o := owner{uid: reference.UID, standing: present, key: k.Key("", reference.Name)}
	if k.Namespaced {
		o.key.Namespace = obj.Namespace
	}
	found, err := in.objects.Get(ctx, o.key)
	switch {
	case err != nil:
		return owner{}, err
	case found == nil || found.UID != string(reference.UID):
		o.standing = absent
	case awaitsDependents(found):
		o.standing, o.cause = waiting, found.Cause
	}
	return o, nil
}

// resolveUnserved is for an owner that cannot be looked up. It is absent only if the store has recorded its deletion.
func (r ownerResolver) resolveUnserved(ctx context.Context, uid types.UID, of schema.GroupVersionKind) (owner, error) {
	unknown := owner{uid: uid, standing: unserved, kind: of}
	if !isUUID(string(uid)) {
		return unknown, nil
	}
	// The list starts after a given UID, so it is asked for the few that share all but the last digit.
	const hexDigits = 16
	near, err := r.store.Abandoned(ctx, string(uid[:len(uid)-1]), hexDigits)
	for _, gone := range near {
		if gone.UID == string(uid) {
			return owner{uid: uid, standing: absent, cause: gone.Cause}, nil
		}
	}
	return unknown, err
}

// isUUID reports whether a UID has the length and the characters of those that the server gives to objects.
func isUUID(uid string) bool {
	const length = 36
	return len(uid) == length && strings.Trim(uid, "0123456789abcdef-") == ""
}

// causeOf returns the delete that took the last of the lost owners for which that is still known at a revision.
func (r ownerResolver) causeOf(ctx context.Context, lost []owner, revision int64) (string, error) {
	const lookBack = 16
	for _, o := range slices.Backward(lost) {
		if o.cause != "" {
			return o.cause, nil
		}
		if o.standing != absent || o.key.Name == "" {
			continue
		}
		history, err := r.store.History(ctx, store.HistoryQuery{
			Resource: o.key.Resource, Namespace: o.key.Namespace, Name: o.key.Name, Through: revision, Limit: lookBack,
		})
		if err != nil {
			return "", err
		}
		for _, record := range history {
			if record.Op == store.Deleted && record.UID == string(o.uid) && record.Cause != "" {
				return record.Cause, nil
			}
		}
	}
	return "", nil
}
