package controller

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// namespaceFinalizer deletes the objects of a terminating namespace, and lets it go once there are none.
// Until then, the namespace's conditions say what keeps it.
type namespaceFinalizer struct {
	runner     *runner
	namespaces *queue[store.Key]
	api        client
	store      collectionLister
}

func newNamespaceFinalizer(r *runner, api client, find finder, lister collectionLister) *namespaceFinalizer {
	f := &namespaceFinalizer{runner: r, api: api, store: lister}
	f.namespaces = newQueue(r, reconciler[store.Key]{
		purpose: "empty a namespace", workers: 32, reconcile: f.reconcile,
		scan: func(ctx context.Context, after int64) error {
			return find.queueTerminating(ctx, f.namespaces, after, kind.Namespaces)
		},
	})
	return f
}

func (f *namespaceFinalizer) start() { f.namespaces.resync() }

func (f *namespaceFinalizer) observe(change *storage.Object) {
	switch {
	case change.Namespace != "" && (change.Terminating || change.Op == store.Deleted):
		f.namespaces.nudge(kind.BuiltinKey(kind.Namespaces, "", change.Namespace))
	case !isBuiltin(change.Key, kind.Namespaces) || !isBeingDeleted(change):
	case change.User == user.APIServerUser && change.Verb == "update":
		// The server's own write of the conditions must not cut a back-off short.
	case !f.namespaces.nudge(change.Key):
		f.namespaces.add(change.Key, change.Revision)
	}
}

func (f *namespaceFinalizer) reconcile(ctx context.Context, key store.Key) (result, error) {
	namespace, err := f.api.get(ctx, key)
	if err != nil || namespace == nil || !namespace.Terminating {
		return result{}, err
	}
	collections, err := f.store.CollectionsIn(ctx, key.Name)
	if err != nil {
		return result{}, err
	}
	kinds, err := f.api.sync(ctx)
	if err != nil {
		return result{}, err
	}
	left := newRemainder()
	for _, collection := range collections {
		if err := f.empty(ctx, namespace, collection, kinds.ByCollection(collection), left); err != nil {
			return result{}, err
		}
	}

	// The counts in the conditions take a pass over all that is left. The time until the next grows with their number,
	// so the passes take a small share of the time however often something changes. That never delays the removal.
	const debouncePerObject = 200 * time.Microsecond
	next := result{debounce: time.Duration(left.objects.offered) * debouncePerObject}
	switch {
	case left.objects.offered == 0:
		return result{}, f.finalize(ctx, namespace)
	case len(left.failures) > 0:
		return next, firstFailure(left.failures[0], f.report(ctx, namespace, left))
	case left.changed:
		return result{again: true}, nil // to finish, or to count what is left
	default:
		next.removalOf = []*storage.Object{namespace, left.objects.items[0]}
		return next, f.report(ctx, namespace, left)
	}
}

// empty makes one pass over a collection's objects in a namespace, and adds what it finds to a remainder.
// The kind is nil if the collection's CRD has gone.
func (f *namespaceFinalizer) empty(
	ctx context.Context, namespace *storage.Object, collection store.Collection, k *kind.Kind, left *remainder,
) error {
	var failed error
	held := tally{}
	for batch, err := range contents(ctx, f.api.views, view.Query{Collection: collection, Namespace: namespace.Name}) {
		if err == nil {
			// If somebody has finalized the namespace meanwhile, these may be the objects of its successor.
			err = result{removalOf: []*storage.Object{namespace}}.stillPending(ctx, f.api.views.Latest())
		}
		if err != nil {
			return err
		}
		untouched := left.note(batch, &held)
		if k == nil {
			err = f.api.verbs.Purge(ctx, "", untouched...)
		} else {
			err = each(ctx, f.runner, untouched, func(ctx context.Context, obj *storage.Object) error {
				return f.api.remove(ctx, request(k, obj.Key, namespace.Cause), obj.UID, metav1.DeletePropagationBackground)
			})
		}
		failed = firstFailure(failed, err)
	}
	left.conclude(collection.Resource, held, failed)
	return ctx.Err()
}

func (f *namespaceFinalizer) report(ctx context.Context, namespace *storage.Object, left *remainder) error {
	return f.api.modify(ctx, f.api.builtinRequest(namespace.Key, "status"), namespace.UID, func(obj kind.Object) {
		status := &obj.(*corev1.Namespace).Status
		status.Conditions = mergeConditions(status.Conditions, left.conditions(), f.runner.clock.Now())
	})
}

// finalize takes the server's finalizer off a namespace that is empty.
func (f *namespaceFinalizer) finalize(ctx context.Context, namespace *storage.Object) error {
	var failed error
	if showsConditions(namespace) {
		failed = f.report(ctx, namespace, newRemainder())
	}
	err := f.api.modify(ctx, f.api.builtinRequest(namespace.Key, "finalize"), namespace.UID, func(obj kind.Object) {
		spec := &obj.(*corev1.Namespace).Spec
		spec.Finalizers = slices.DeleteFunc(spec.Finalizers, func(name corev1.FinalizerName) bool {
			return name == corev1.FinalizerKubernetes
		})
	})
	return firstFailure(err, failed)
}

// showsConditions reports whether the conditions of an empty namespace are worth a write:
// it has some that are now outdated, or another finalizer will keep it.
func showsConditions(namespace *storage.Object) bool {
	const foreignFinalizer = `spec.finalizers.#(!="` + string(corev1.FinalizerKubernetes) + `")`
	found := gjson.GetManyBytes(namespace.Value, "status.conditions.0", "metadata.finalizers.0", foreignFinalizer)
	return slices.ContainsFunc(found, gjson.Result.Exists)
}
