package backup

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
		former := ownersPending(object)
		var err error
		if waiting, err = ownerref.Relink(object, former, resolve); err != nil {
			return err
		}
		if len(waiting) < len(former) {
			rekeyOwners(object, former, object.GetOwnerReferences())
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
