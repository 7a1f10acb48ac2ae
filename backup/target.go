package backup

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/ownerref"
	"github.com/coracle/coracle/internal/toolkit/remote"
)

// The annotations of an object that is not whole yet. They let a later run finish it.
const (
	// pendingStatus marks one whose status is still to be written.
	pendingStatus = "coracle.dev/pending-status"
	// pendingOwners holds the references to owners that were not there yet.
	pendingOwners = "coracle.dev/pending-owners"
)

// target is a server that objects are written to. It is safe for concurrent use.
type target struct {
	*remote.Server
	dryRun []string

	mu       sync.Mutex
	groups   []metav1.APIGroup
	versions map[schema.GroupVersion][]remote.Resource
}

func newTarget(config *rest.Config) (*target, error) {
	server, err := remote.New(config)
	return &target{Server: server, versions: map[schema.GroupVersion][]remote.Resource{}}, err
}

// rediscover drops the cached discovery, which a change to the CRDs makes stale.
func (t *target) rediscover() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.groups = nil
	clear(t.versions)
}

// served returns each version in which the server has a kind, the best first.
func (t *target) served(ctx context.Context, kind schema.GroupKind) (found []remote.Resource, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.groups == nil {
		if t.groups, err = t.Groups(ctx); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(t.groups, func(group metav1.APIGroup) bool { return group.Name == kind.Group })
	if i < 0 {
		return nil, nil
	}
	for _, listed := range t.groups[i].Versions {
		of := schema.GroupVersion{Group: kind.Group, Version: listed.Version}
		resources, known := t.versions[of]
		if !known {
			if resources, err = t.Resources(ctx, of); err != nil {
				return nil, err
			}
			t.versions[of] = resources
		}
		if i := slices.IndexFunc(resources, func(r remote.Resource) bool { return r.Kind == kind.Kind }); i >= 0 {
			found = append(found, resources[i])
		}
	}
	return found, nil
}

// collection is the objects of one version of a kind, in one namespace.
type collection struct {
	dynamic.ResourceInterface
	remote.Resource
	dryRun []string
	// custom is true if the kind is known to have a CRD.
	custom bool
}

func (t *target) collection(resource remote.Resource, namespace string) *collection {
	if !resource.Namespaced {
		namespace = ""
	}
	return &collection{
		t.Dynamic.Resource(resource.GroupVersionResource()).Namespace(namespace),
		resource, t.dryRun, !isKubernetesGroup(resource.Group),
	}
}

// locate returns where an object would be: in the given version, or else the best. It is nil if the kind is not served.
func (t *target) locate(ctx context.Context, ref Ref, version string) (*collection, error) {
	served, err := t.served(ctx, ref.groupKind())
	if len(served) == 0 {
		return nil, err
	}
	i := slices.IndexFunc(served, func(r remote.Resource) bool { return r.Version == version })
	return t.collection(served[max(i, 0)], ref.Namespace), nil
}

// findOwner returns a reference to the object that has an owner's kind and name, or nil if there is none.
func (t *target) findOwner(
	ctx context.Context, owner metav1.OwnerReference, namespace string,
) (*metav1.OwnerReference, error) {
	ref := ownerRef(owner, namespace)
	objects, err := t.locate(ctx, ref, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Version)
	if objects == nil || objects.Namespaced && namespace == "" {
		return nil, err
	}
	// Any user can write such a reference, and the client's refusal to send it would stop the work on all objects.
	if ref.Name == "" || len(rest.IsValidPathSegmentName(ref.Name)) > 0 {
		return nil, nil
	}
	live, err := objects.find(ctx, ref.Name)
	if live == nil || live.GetDeletionTimestamp() != nil {
		return nil, err
	}
	owner.APIVersion, owner.UID = live.GetAPIVersion(), live.GetUID()
	return &owner, nil
}

// find returns nil if there is no such object.
func (c *collection) find(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	live, err := c.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// validation returns the fieldValidation option: Strict for a custom object, so that no field is pruned unnoticed.
// A built-in one gets Warn, as it can have a newer release's defaults.
func (c *collection) validation() string {
	if c.custom {
		return metav1.FieldValidationStrict
	}
	return metav1.FieldValidationWarn
}

// create leaves a status that it cannot write to [collection.finish].
func (c *collection) create(ctx context.Context, wanted *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if wanted.Object["status"] != nil && c.HasStatus && c.dryRun == nil {
		wanted = wanted.DeepCopy()
		annotate(wanted, pendingStatus, "true")
	}
	return c.Create(ctx, wanted, metav1.CreateOptions{
		FieldManager:    fieldManager,
		FieldValidation: c.validation(),
		DryRun:          c.dryRun,
	})
}

// finish writes the status of an object that is waiting for it.
func (c *collection) finish(
	ctx context.Context, live, wanted *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if live.GetAnnotations()[pendingStatus] == "" {
		return live, nil
	}
	live, err := c.setStatus(ctx, live, wanted)
	if err != nil {
		return nil, err
	}
	return c.change(ctx, live, func(object *unstructured.Unstructured) error {
		annotate(object, pendingStatus, "")
		return nil
	})
}

func (c *collection) setStatus(
	ctx context.Context, live, wanted *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if wanted.Object["status"] == nil || !c.HasStatus {
		return live, nil
	}
	return c.change(ctx, live, func(object *unstructured.Unstructured) error {
		object.Object["status"] = wanted.Object["status"]
		return nil
	}, "status")
}

// change edits an object, and retries on a conflict. If nothing differs, it returns live itself.
func (c *collection) change(
	ctx context.Context, live *unstructured.Unstructured,
	edit func(*unstructured.Unstructured) error, subresource ...string,
) (*unstructured.Unstructured, error) {
	const attempts = 20
	for attempt := 1; ; attempt++ {
		next := live.DeepCopy()
		if err := edit(next); err != nil || reflect.DeepEqual(next, live) {
			return live, err
		}
		options := metav1.UpdateOptions{FieldManager: fieldManager, FieldValidation: c.validation(), DryRun: c.dryRun}
		updated, err := c.Update(ctx, next, options, subresource...)
		if !apierrors.IsConflict(err) || attempt == attempts {
			return updated, err
		}
		if live, err = c.Get(ctx, live.GetName(), metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
}

// link gives an object those of its pending owners that are there now. It returns the ones that it still waits for.
func (t *target) link(
	ctx context.Context, objects *collection, name string,
) (waiting []metav1.OwnerReference, err error) {
	live, err := objects.find(ctx, name)
	if live == nil {
		return nil, err
	}
	_, err = objects.change(ctx, live, func(object *unstructured.Unstructured) error {
		resolve := func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
			found, err := t.findOwner(ctx, owner, object.GetNamespace())
			if found != nil {
				keepOneController(object, found)
			}
			return found, err
		}
		var err error
		if waiting, err = ownerref.Relink(object, ownersPending(object), resolve); err != nil {
			return err
		}
		setOwnersPending(object, waiting)
		return nil
	})
	return waiting, err
}

// keepOneController clears the controller flag of an owner that is about to be added to an object that has a controller.
func keepOneController(object metav1.Object, owner *metav1.OwnerReference) {
	if metav1.GetControllerOf(object) != nil && owner.Controller != nil && *owner.Controller {
		owner.Controller = nil
	}
}

func ownersPending(object metav1.Object) (owners []metav1.OwnerReference) {
	_ = json.Unmarshal([]byte(object.GetAnnotations()[pendingOwners]), &owners) // without the annotation there are none
	return owners
}

func setOwnersPending(object metav1.Object, owners []metav1.OwnerReference) {
	var data []byte
	if len(owners) > 0 {
		data, _ = json.Marshal(owners) // strings and booleans cannot fail
	}
	annotate(object, pendingOwners, string(data))
}

// annotate removes the annotation if the value is empty.
func annotate(object metav1.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations[key] == value {
		return
	}
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	if value == "" {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}
