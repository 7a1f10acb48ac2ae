package controller

import (
	"context"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// crdFinalizer deletes the objects of a terminating CRD, and lets it go once there are none.
// No more can appear: the store refuses a create under a CRD whose deletion has begun.
type crdFinalizer struct {
	runner *runner
	crds   *queue[store.Key]
	api    client
	// garbage is nil if garbage is kept.
	garbage kindCollector
}

// kindCollector has the garbage collector deal with what the objects of a kind owned.
type kindCollector interface {
	collectBefore(ctx context.Context, k *kind.Kind) error
}

func newCRDFinalizer(r *runner, api client, find finder, garbage kindCollector) *crdFinalizer {
	f := &crdFinalizer{runner: r, api: api, garbage: garbage}
	f.crds = newQueue(r, reconciler[store.Key]{
		purpose: "empty a CRD", workers: 16, reconcile: f.reconcile,
		scan: func(ctx context.Context, after int64) error {
			return find.queueTerminating(ctx, f.crds, after, kind.Definitions)
		},
	})
	return f
}

func (f *crdFinalizer) start() { f.crds.resync() }

func (f *crdFinalizer) observe(change *storage.Object) {
	if isBuiltin(change.Key, kind.Definitions) && isBeingDeleted(change) {
		f.crds.add(change.Key, change.Revision)
	}
}

func (f *crdFinalizer) reconcile(ctx context.Context, key store.Key) (result, error) {
	crd, err := f.api.get(ctx, key)
	if err != nil || crd == nil || !crd.Terminating {
		return result{}, err
	}
	kinds, err := f.api.sync(ctx)
	if err != nil {
		return result{}, err
	}
	collection := store.Collection{Resource: crd.Name, Definition: crd.UID}
	k := kinds.ByCollection(collection)
	if k != nil {
		witness, err := f.empty(ctx, crd, k)
		if err != nil {
			return result{}, err
		}
		if witness != nil {
			return result{removalOf: []*storage.Object{crd, witness}}, nil
		}
	}
	if k != nil && f.garbage != nil {
		if err := f.garbage.collectBefore(ctx, k); err != nil {
			return result{}, err
		}
	}
	return result{}, f.api.editCRD(ctx, collection, func(d *apiextensionsv1.CustomResourceDefinition) {
		builtin.SetCondition(d, apiextensionsv1.Terminating, false, "InstanceDeletionCompleted", "removed all instances")
		apihelpers.CRDRemoveFinalizer(d, apiextensionsv1.CustomResourceCleanupFinalizer)
	})
}

// empty makes one pass over the objects of a CRD. It returns one of them at random, or nil if it has found none.
func (f *crdFinalizer) empty(ctx context.Context, crd *storage.Object, k *kind.Kind) (*storage.Object, error) {
	seen := sample[*storage.Object]{size: 1}
	var failed error
	// Each purge is waited for only once the next has begun, so that the store has a batch to commit while another is prepared.
	awaitPurge := func() error { return nil }
	for batch, err := range contents(ctx, f.api.views, view.Query{Collection: k.Collection}) {
		if err == nil && seen.offered == 0 {
			err = f.reportProgress(ctx, crd, k.Collection)
		}
		if err != nil {
			return nil, firstFailure(err, awaitPurge())
		}
		for _, obj := range batch {
			seen.offer(obj)
		}
		toDelete, toPurge := sortInstances(batch)
		err = each(ctx, f.runner, toDelete, func(ctx context.Context, obj *storage.Object) error {
			r := request(k, obj.Key, crd.Cause)
			r.Trusted = true
			return f.api.remove(ctx, r, obj.UID, "")
		})
		awaitEarlier := awaitPurge
		awaitPurge = f.startPurge(ctx, crd.Cause, toPurge)
		failed = firstFailure(failed, err, awaitEarlier())
	}
	if seen.offered == 0 {
		return nil, nil
	}
	return seen.items[0], firstFailure(failed, awaitPurge())
}

func (f *crdFinalizer) startPurge(ctx context.Context, cause string, objects []*storage.Object) (wait func() error) {
	var purge errgroup.Group
	purge.Go(func() error {
		return panics.Catch(func() error { return f.api.verbs.Purge(ctx, cause, objects...) })
	})
	return purge.Wait
}

func (f *crdFinalizer) reportProgress(ctx context.Context, crd *storage.Object, collection store.Collection) error {
	const reason, message = "InstanceDeletionInProgress", "CustomResource deletion is in progress"
	if gjson.GetBytes(crd.Value, `status.conditions.#(type=="Terminating").reason`).Str == reason {
		return nil
	}
	return f.api.editCRD(ctx, collection, func(d *apiextensionsv1.CustomResourceDefinition) {
		builtin.SetCondition(d, apiextensionsv1.Terminating, true, reason, message)
	})
}

// sortInstances returns the objects that need a full delete, which honors finalizers and protection,
// and those that can be purged in bulk. It leaves out those whose deletion has begun.
func sortInstances(objects []*storage.Object) (toDelete, toPurge []*storage.Object) {
	for _, obj := range objects {
		switch {
		case obj.Terminating:
		case gjson.GetBytes(obj.Value, "metadata.finalizers").Exists() || verbs.Protected(obj):
			toDelete = append(toDelete, obj)
		default:
			toPurge = append(toPurge, obj)
		}
	}
	return toDelete, toPurge
}

// editCRD edits the CRD of a collection without admission, unless it is gone already.
func (c client) editCRD(
	ctx context.Context, collection store.Collection, edit func(*apiextensionsv1.CustomResourceDefinition),
) error {
	r := c.builtinRequest(kind.BuiltinKey(kind.Definitions, "", collection.Resource), "status")
	r.Trusted = true
	return c.modify(ctx, r, collection.Definition, func(obj kind.Object) {
		edit(obj.(*apiextensionsv1.CustomResourceDefinition))
	})
}
