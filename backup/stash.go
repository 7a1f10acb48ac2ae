package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/toolkit/remote"
)

// A stash is a ConfigMap with this label. It has the manifest of one object, and the UID if that was deleted for it.
const (
	stashLabel    = "coracle.dev/stash"
	stashManifest = "object.json"
	stashUID      = "uid"
)

// unstashedAnnotation holds the UID of the stash that an object came from, until its activation ends.
const unstashedAnnotation = "coracle.dev/unstashed"

func configMaps() remote.Resource {
	return remote.Resource{
		APIResource: metav1.APIResource{Version: "v1", Name: "configmaps", Kind: "ConfigMap", Namespaced: true},
	}
}

// stashOf returns the ConfigMap for a portable object. That of a cluster-scoped one is in the default namespace.
func stashOf(object *unstructured.Unstructured, uid types.UID) (*unstructured.Unstructured, error) {
	// Its owners may have other UIDs by the time it is back.
	held := object.DeepCopy()
	setOwnersPending(held, append(ownersPending(held), held.GetOwnerReferences()...))
	held.SetOwnerReferences(nil)
	manifest, err := json.Marshal(held.Object)
	// An object that fits a ConfigMap only without its managers is held without them.
	const mostBytes = 1<<20 - 1<<10
	if len(manifest) > mostBytes {
		manifest, err = json.Marshal(withoutManagers(held).Object)
	}
	data := map[string]any{stashManifest: string(manifest)}
	if uid != "" {
		data[stashUID] = string(uid)
	}
	ref := refOf(held)
	sum := sha256.Sum256([]byte(ref.groupKind().String() + "/" + ref.Name))
	stash := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": data}}
	stash.SetName(fmt.Sprintf("coracle-stash-%s-%x", strings.ToLower(ref.Kind), sum[:8]))
	stash.SetNamespace(cmp.Or(ref.Namespace, metav1.NamespaceDefault))
	stash.SetLabels(map[string]string{stashLabel: "true"})
	return stash, err
}

// stashedObject returns the object in a stash. Whatever that says, a namespaced one belongs where the stash is.
func stashedObject(stash *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	held, err := decode([]byte(text(stash, "data", stashManifest)))
	if err != nil {
		return nil, objectErrorf("%s cannot be read: %v", stashManifest, err)
	}
	if held.GetNamespace() != "" {
		held.SetNamespace(stash.GetNamespace())
	}
	return held, nil
}

// stash moves an object into a ConfigMap. Its dependents stay, and its finalizers do not run, as an operator
// would take them for the end of the application.
func (t *target) stash(ctx context.Context, objects *collection, live *unstructured.Unstructured, keepStatus bool) error {
	orphan := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}
	trial := orphan
	trial.DryRun = []string{metav1.DryRunAll}
	if err := objects.Delete(ctx, live.GetName(), trial); err != nil {
		return err
	}
	bare, err := objects.change(ctx, live, func(object *unstructured.Unstructured) error {
		err := t.saveStash(ctx, object, keepStatus)
		object.SetFinalizers(nil)
		return err
	})
	if err != nil && !errors.Is(err, errManagersLost) {
		return err
	}
	orphan.Preconditions = &metav1.Preconditions{UID: new(bare.GetUID()), ResourceVersion: new(bare.GetResourceVersion())}
	if err := objects.Delete(ctx, live.GetName(), orphan); err != nil {
		return err
	}
	return objects.awaitGone(ctx, bare)
}

// saveStash keeps the finalizers that an earlier attempt took from the object.
func (t *target) saveStash(ctx context.Context, live *unstructured.Unstructured, keepStatus bool) error {
	held := portable(live, keepStatus)
	copyManagers(held, live)
	stash, err := stashOf(held, live.GetUID())
	if err != nil {
		return err
	}
	stashes := t.collection(configMaps(), stash.GetNamespace())
	earlier, err := stashes.find(ctx, stash.GetName())
	if earlier == nil {
		if err == nil {
			_, err = stashes.create(ctx, stash)
		}
		return err
	}
	if earlier.GetDeletionTimestamp() != nil {
		return objectErrorf("the ConfigMap %s, which would hold it, is being deleted", stash.GetName())
	}
	was, err := stashedObject(earlier)
	if err != nil || text(earlier, "data", stashUID) != string(live.GetUID()) {
		return objectErrorf("the ConfigMap %s holds another object of this name; delete one of the two", stash.GetName())
	}
	addFinalizers(held, was.GetFinalizers())
	if stash, err = stashOf(held, live.GetUID()); err != nil {
		return err
	}
	_, err = stashes.update(ctx, earlier, func(object *unstructured.Unstructured) error {
		// Somebody else may have made the ConfigMap. Without the label, or with an owner, it would lose the object.
		object.SetLabels(labels.Merge(object.GetLabels(), stash.GetLabels()))
		object.SetOwnerReferences(nil)
		object.Object["data"] = stash.Object["data"]
		return nil
	})
	return err
}

// unstash creates the object of a stash, and then deletes the stash.
func (t *target) unstash(ctx context.Context, outcome *Outcome, stash, held *unstructured.Unstructured) error {
	version := held.GroupVersionKind().Version
	objects, err := t.locate(ctx, refOf(held), version)
	if err != nil {
		return err
	} else if objects == nil || objects.Version != version {
		return objectErrorf("the server does not serve %s in %s", refOf(held).groupKind(), version)
	}
	if objects.Namespaced {
		held.SetNamespace(stash.GetNamespace())
		objects = t.collection(objects.Resource, stash.GetNamespace())
	}
	if !objects.Namespaced && stash.GetNamespace() != metav1.NamespaceDefault {
		return objectErrorf("it is cluster-scoped, and so its ConfigMap %s/%s must be in the default namespace",
			stash.GetNamespace(), stash.GetName())
	}
	live, err := objects.find(ctx, held.GetName())
	if live != nil && live.GetDeletionTimestamp() != nil {
		live, err = nil, objects.awaitGone(ctx, live)
	}
	switch origin := string(stash.GetUID()); {
	case err != nil:
	case live == nil:
		annotate(held, unstashedAnnotation, origin)
		live, err = objects.create(ctx, held)
	case string(live.GetUID()) == text(stash, "data", stashUID):
		live, err = objects.update(ctx, live, func(object *unstructured.Unstructured) error {
			addFinalizers(object, held.GetFinalizers())
			return nil
		})
	case live.GetAnnotations()[unstashedAnnotation] != origin:
		err = objectErrorf("it exists, and the ConfigMap %s holds another of this name; delete one of the two",
			stash.GetName())
	}
	if err == nil {
		_, err = objects.finish(ctx, live, held)
		err = outcome.tolerate(err)
	}
	if err != nil {
		return err
	}
	unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(stash.GetUID())}}
	stashes := t.collection(configMaps(), stash.GetNamespace())
	if err := stashes.Delete(ctx, stash.GetName(), unchanged); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
