package backup

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/registration"
)

func (t *snapshotter) readNamespaces(ctx context.Context) ([]*unstructured.Unstructured, error) {
	var namespaces []*unstructured.Unstructured
	for _, scope := range t.scopes {
		options, before := metav1.ListOptions{}, len(namespaces)
		if scope != metav1.NamespaceAll {
			options.FieldSelector = "metadata.name=" + scope
		}
		for namespace, err := range t.list(ctx, namespacesAddress(), "", options) {
			if err != nil {
				return nil, fmt.Errorf("read the namespaces: %w", err)
			}
			namespaces = append(namespaces, namespace)
		}
		if scope != metav1.NamespaceAll && len(namespaces) == before {
			return nil, fmt.Errorf("there is no namespace %q", scope)
		}
	}
	return namespaces, nil
}

func namespacesAddress() schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
}

// takeNamespaces leaves out those in which a choice by label or kind has found nothing.
func (t *snapshotter) takeNamespaces(namespaces []*unstructured.Unstructured) error {
	used := map[string]bool{}
	for _, it := range t.items {
		used[it.Namespace] = true
	}
	all := !t.everywhere() || t.labels.Empty() && t.takesKind(t.find(namespaceKind))
	for _, namespace := range namespaces {
		if name := namespace.GetName(); used[name] || all && t.takesNamespace(name) {
			if err := t.keep(namespace); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeDefinitions takes the registrations and the CRDs of the kinds. It takes the others too if the selection is the
// whole cluster, or names them as a kind.
func (t *snapshotter) takeDefinitions(ctx context.Context, kinds []*kind) error {
	if k := t.find(registrationKind); k != nil && !t.excluded[k] {
		needed := map[string]bool{}
		for _, r := range t.registrations {
			needed[r.Name] = slices.ContainsFunc(r.Resources, func(entry registration.Resource) bool {
				return slices.ContainsFunc(kinds, func(k *kind) bool {
					return k.Group == entry.Group && k.Kind == entry.Kind
				})
			})
		}
		if err := t.takeNamed(ctx, k, objectsPage, needed); err != nil {
			return err
		}
		if t.report.Kinds[registrationKind] > 0 {
			kinds = append(kinds, k)
		}
	}
	definitions := t.find(definitionKind)
	if definitions == nil || t.excluded[definitions] {
		return nil
	}
	needed := map[string]bool{}
	for _, k := range kinds {
		if k.definition != nil {
			needed[k.definition.Name] = true
		}
	}
	return t.takeNamed(ctx, definitions, definitionsPage, needed)
}

// takeNamed takes the objects of a cluster-scoped kind that are needed, by name, and those that the selection chooses.
func (t *snapshotter) takeNamed(ctx context.Context, k *kind, page int64, needed map[string]bool) error {
	err := t.each(ctx, t.list, k, metav1.ListOptions{Limit: page}, func(object *unstructured.Unstructured) (bool, error) {
		switch {
		case t.definesExcluded(object) && !t.named[k]:
		case needed[object.GetName()], t.named[k], t.takesKind(k) && t.choosesClusterScoped(object):
			return true, t.keep(object)
		case t.takesKind(k):
			t.omit(k, unreferenced)
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", k, err)
	}
	return nil
}

// definesExcluded tells whether an object is the CRD of a kind that the selection excludes.
func (t *snapshotter) definesExcluded(object *unstructured.Unstructured) bool {
	for k := range t.excluded {
		if k.definition != nil && refOf(object) == definitionRef(k.definition.Name) {
			return true
		}
	}
	return false
}
