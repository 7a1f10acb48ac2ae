package controller

import (
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// standing is what has become of an owner.
type standing int

const (
	// present is also the standing of an owner that the object is not allowed to have.
	present standing = iota
	// unserved owners are of a kind that is not served. They count as present until it is.
	unserved
	absent
	// waiting owners are being deleted in the foreground.
	waiting
)

// owner is an owner reference that has been looked up.
type owner struct {
	uid      types.UID
	standing standing
	// key is where the owner is or was stored, if its kind is served. Otherwise kind is set.
	key  store.Key
	kind schema.GroupVersionKind
	// cause is the delete that took the owner, or that it waits in, where that is known without reading history.
	cause string
}

// action is what the collector does to an object.
type action int

const (
	keep action = iota
	// disown takes the lost owners off an object that has others.
	disown
	// collect deletes an object that has lost all its owners.
	collect
)

// verdict is what follows from the standings of an object's owners.
type verdict struct {
	action action
	// lost are the owners that are absent or waiting.
	lost []owner
	// present are the keys of the owners that keep the object, and unserved the kinds of those that may.
	present  []store.Key
	unserved []schema.GroupVersionKind
	// awaited is set if an owner is being deleted in the foreground.
	awaited bool
}

// collectable reports whether an object, which may be nil, is one that the collector may delete or change.
func collectable(obj *storage.Object) bool {
	return obj != nil && !obj.Terminating && !verbs.Protected(obj)
}

func judge(owners []owner) verdict {
	var v verdict
	for _, o := range owners {
		switch o.standing {
		case present:
			v.present = append(v.present, o.key)
		case unserved:
			v.unserved = append(v.unserved, o.kind)
		case absent, waiting:
			v.lost = append(v.lost, o)
			v.awaited = v.awaited || o.standing == waiting
		}
	}
	switch len(v.lost) {
	case 0:
		v.action = keep
	case len(owners):
		v.action = collect
	default:
		v.action = disown
	}
	return v
}

// propagation returns the policy with which an object is collected. Its own finalizers come first.
// Otherwise a deletion in the foreground is handed down, if there is a dependent to hand it to.
func propagation(obj *storage.Object, handDown bool) metav1.DeletionPropagation {
	switch {
	case hasFinalizer(obj, metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	case handDown || hasFinalizer(obj, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	default:
		return metav1.DeletePropagationBackground
	}
}

// blocks reports whether an owner that is being deleted in the foreground has to wait for an object.
// A reference from outside a namespace to an owner in it has no force, nor has that of an object that will not go.
func blocks(dependent, owner *storage.Object) bool {
	if (owner.Namespace != "" && owner.Namespace != dependent.Namespace) || verbs.Protected(dependent) {
		return false
	}
	return slices.ContainsFunc(references(dependent), func(reference gjson.Result) bool {
		return reference.Get("uid").Str == owner.UID && reference.Get("blockOwnerDeletion").Bool()
	})
}

func references(obj *storage.Object) []gjson.Result {
	return gjson.GetBytes(obj.Value, "metadata.ownerReferences").Array()
}

func hasFinalizer(obj *storage.Object, name string) bool {
	finalizers := gjson.GetBytes(obj.Value, "metadata.finalizers").Array()
	return slices.ContainsFunc(finalizers, func(finalizer gjson.Result) bool { return finalizer.Str == name })
}

func orphansDependents(obj *storage.Object) bool {
	return obj.Terminating && hasFinalizer(obj, metav1.FinalizerOrphanDependents)
}

func awaitsDependents(obj *storage.Object) bool {
	return obj.Terminating && hasFinalizer(obj, metav1.FinalizerDeleteDependents)
}
