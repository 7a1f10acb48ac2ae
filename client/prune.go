package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/toolkit/follow"
)

// prune deletes the former members of the set, in the reverse of the order in which they would be applied.
// It looks in every kind, so that no record of the set has to be kept, and none can be wrong.
func (a *applier) prune(ctx context.Context) error {
	a.client.cache.invalidate()
	lists, err := a.client.cache.client().ServerPreferredResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return fmt.Errorf("prune: %w", err)
	}
	config := a.client.RESTConfig()
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if a.quiet, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	kinds := listable(lists)
	members, err := a.members(ctx, kinds)
	for _, e := range a.entries {
		delete(members, e.Object.GetUID())
	}
	documents := make([]manifest.Document, 0, len(members))
	for uid, e := range members {
		documents = append(documents, manifest.Document{Object: e.Object, UID: uid})
	}
	slices.SortFunc(documents, func(x, y manifest.Document) int {
		return strings.Compare(describe(x.Object), describe(y.Object))
	})
	manifest.Order(documents)
	for _, document := range slices.Backward(documents) {
		e := members[document.UID]
		e.Note, e.Err = a.collateralObject(ctx, document, kinds, members)
		if e.Note != "" {
			e.Action = Kept
		} else if e.Err == nil {
			e.Action = Pruned
			e.Err = a.delete(ctx, e)
		}
		if e.Err != nil {
			e.Action = Failed
		}
		a.entries = append(a.entries, e)
	}
	return err
}

type servedKind struct {
	resource   schema.GroupVersionResource
	namespaced bool
}

func listable(lists []*metav1.APIResourceList) []servedKind {
	var kinds []servedKind
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		version := schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
		for _, listed := range list.APIResources {
			kinds = append(kinds, servedKind{version.WithResource(listed.Name), listed.Namespaced})
		}
	}
	return kinds
}

// members finds the objects of the set, as far as the caller may list them.
func (a *applier) members(ctx context.Context, kinds []servedKind) (map[types.UID]*entry, error) {
	namespaces := map[string]bool{a.Namespace: true}
	for _, e := range a.entries {
		namespaces[e.Object.GetNamespace()] = true
	}
	delete(namespaces, "")
	members := map[types.UID]*entry{}
	var mu sync.Mutex
	search := func(kind servedKind, namespace string) error {
		objects := a.quiet.Resource(kind.resource)
		inSet := metav1.ListOptions{LabelSelector: SetLabel + "=" + a.Set}
		for object, err := range follow.Each(ctx, objects.Namespace(namespace), inSet) {
			if err != nil {
				return err
			}
			if a.owns(object) {
				mu.Lock()
				members[object.GetUID()] = &entry{
					Outcome:  Outcome{Object: object},
					resource: objects.Namespace(object.GetNamespace()),
				}
				mu.Unlock()
			}
		}
		return nil
	}
	var searching errgroup.Group
	searching.SetLimit(8)
	for _, kind := range kinds {
		searching.Go(func() error {
			errs := []error{search(kind, metav1.NamespaceAll)}
			if apierrors.IsForbidden(errs[0]) && kind.namespaced {
				for namespace := range maps.Keys(namespaces) {
					errs = append(errs, search(kind, namespace))
				}
			}
			unlistable := func(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }
			if err := errors.Join(slices.DeleteFunc(errs, unlistable)...); err != nil {
				return fmt.Errorf("look for %s to prune: %w", kind.resource.GroupResource(), err)
			}
			return nil
		})
	}
	return members, searching.Wait()
}

// owns looks beyond the label, which controllers copy to the objects that they make.
func (a *applier) owns(object *unstructured.Unstructured) bool {
	return object.GetLabels()[SetLabel] == a.Set &&
		slices.ContainsFunc(object.GetManagedFields(), func(managed metav1.ManagedFieldsEntry) bool {
			return managed.Manager == a.FieldManager && managed.Operation == metav1.ManagedFieldsOperationApply &&
				managed.FieldsV1 != nil && strings.Contains(managed.FieldsV1.GetRawString(), `"f:`+SetLabel+`"`)
		})
}

// collateralObject names an object that is not being pruned, but that would go with a namespace or a CRD.
func (a *applier) collateralObject(
	ctx context.Context, container manifest.Document, kinds []servedKind, pruned map[types.UID]*entry,
) (string, error) {
	if container.Stage() != manifest.Containers {
		return "", nil
	}
	// In a dry run these may not be stored.
	for _, e := range a.entries {
		if e.Action != Pruned && !container.IsDefinition() && e.Object.GetNamespace() == container.Object.GetName() {
			return "it still holds " + describe(e.Object), nil
		}
	}
	for _, kind := range kinds {
		namespace := container.Object.GetName()
		if container.IsDefinition() {
			namespace = metav1.NamespaceAll
			if kind.resource.GroupResource().String() != container.Object.GetName() {
				continue
			}
		} else if !kind.namespaced {
			continue
		}
		for object, err := range follow.Each(ctx, a.quiet.Resource(kind.resource).Namespace(namespace), metav1.ListOptions{}) {
			if apierrors.IsNotFound(err) {
				break
			} else if err != nil {
				return "", err
			}
			if pruned[object.GetUID()] == nil && object.GetDeletionTimestamp() == nil &&
				(container.IsDefinition() || !isByproduct(object)) {
				return "it still holds " + describe(object), nil
			}
		}
	}
	return "", nil
}

// isByproduct tells the objects that a cluster makes in a namespace by itself, or for an owner.
func isByproduct(object *unstructured.Unstructured) bool {
	id := identityOf(object)
	switch id.kind.String() {
	case "Event", "Event.events.k8s.io", "Endpoints":
		return true
	case "ServiceAccount":
		return id.name == "default"
	case "ConfigMap":
		if id.name == "kube-root-ca.crt" {
			return true
		}
	}
	return len(object.GetOwnerReferences()) > 0
}

// delete uses preconditions, so that it removes an object only in a state that was seen to belong to the set.
func (a *applier) delete(ctx context.Context, e *entry) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := e.resource.Get(ctx, e.Object.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if current.GetUID() != e.Object.GetUID() || !a.owns(current) {
			e.Action, e.Note = Kept, "it has just left the set"
			return nil
		}
		return e.resource.Delete(ctx, current.GetName(), metav1.DeleteOptions{
			DryRun: a.dryRun, PropagationPolicy: new(metav1.DeletePropagationBackground),
			Preconditions: &metav1.Preconditions{
				UID:             new(current.GetUID()),
				ResourceVersion: new(current.GetResourceVersion()),
			},
		})
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
