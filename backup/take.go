package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/toolkit/remote"
	"github.com/coracle/coracle/registration"
)

// TakeOptions adjust [Take].
type TakeOptions struct {
	// Selection's namespaces do not narrow the cluster-scoped objects. A kind that it names needs no registration.
	Selection
	// Unregistered takes the custom kinds that have no registration too, other than those of
	// [registration.DefaultSkipGroups].
	Unregistered bool
	// Progress gets the number of objects read.
	Progress func(Progress)
}

// Take reads the registered kinds and the namespaced built-in ones, with their CRDs, registrations and namespaces.
// It leaves out Events, Leases, aggregated APIs, and what a built-in controller makes again.
//
// All is read at one resourceVersion. If that is compacted away, Take starts again, a few times. If the server
// cannot give one, each kind is read as it then is, and [Report.Inconsistent] says so.
func Take(ctx context.Context, config *rest.Config, options TakeOptions) (*Snapshot, error) {
	if _, err := options.check(); err != nil {
		return nil, err
	}
	server, err := remote.New(config)
	if err != nil {
		return nil, err
	}
	const attempts = 4
	var obstacle error
	for attempt := 1; attempt <= attempts && !errors.Is(obstacle, errNoConsistentList); attempt++ {
		version, err := currentVersion(ctx, server)
		if err != nil {
			return nil, err
		}
		snapshot, err := take(ctx, server, listExact(server, version), options)
		if err == nil {
			snapshot.report.ResourceVersion = version
		}
		obstacle = err
		if !errors.Is(err, errRetryNewerVersion) && !errors.Is(err, errNoConsistentList) {
			return snapshot, err
		}
	}
	snapshot, err := take(ctx, server, listLatest(server), options)
	if err == nil {
		snapshot.report.Inconsistent = obstacle.Error()
	}
	return snapshot, err
}

// snapshotter is one attempt at a snapshot.
type snapshotter struct {
	*Snapshot
	*inventory
	*selector
	options TakeOptions
	list    lister
}

func take(ctx context.Context, server *remote.Server, list lister, options TakeOptions) (_ *Snapshot, err error) {
	t := &snapshotter{Snapshot: newSnapshot(), options: options, list: list}
	t.report = Report{Taken: time.Now().UTC().Truncate(time.Second), Kinds: map[string]int{}}
	if t.inventory, err = takeInventory(ctx, server, list); err != nil {
		return nil, err
	}
	if t.selector, err = options.resolve(t.kinds); err != nil {
		return nil, err
	}
	if err := t.takeAll(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	for _, it := range t.items {
		t.report.Kinds[it.groupKind().String()]++
	}
	t.report.Objects, t.report.Notes = len(t.items), t.notes
	return t.Snapshot, nil
}

func (t *snapshotter) takeAll(ctx context.Context) error {
	namespaces, err := t.readNamespaces(ctx)
	if err != nil {
		return err
	}
	var taken []*kind
	for _, k := range t.kinds {
		switch {
		case !t.takesKind(k), isEphemeral(k), k.ref().is(namespaceKind, definitionKind, registrationKind):
		case k.registered, t.named[k], k.definition == nil && k.Namespaced,
			k.definition != nil && t.options.Unregistered && !slices.Contains(registration.DefaultSkipGroups(), k.Group):
			taken, err = append(taken, k), t.takeKind(ctx, k)
		case k.definition != nil:
			err = t.noteUnregistered(ctx, k)
		}
		if apierrors.IsForbidden(err) {
			err = fmt.Errorf("%w; get that right, or exclude the kind", err)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", k, err)
		}
	}
	if err := t.takeNamespaces(namespaces); err != nil {
		return err
	}
	return t.takeDefinitions(ctx, taken)
}

// keep adds an object to the snapshot. Only a Service keeps its managed fields, which tell the ports that a user chose.
func (t *snapshotter) keep(object *unstructured.Unstructured) error {
	if !refOf(object).is("Service") {
		object.SetManagedFields(nil)
	}
	if t.options.Progress != nil {
		t.options.Progress(Progress{Step: "reading", Done: len(t.items)})
	}
	return t.add(object)
}

// each visits the selected objects of a kind, for as long as visit says so.
func (t *snapshotter) each(
	ctx context.Context, k *kind, options metav1.ListOptions,
	visit func(*unstructured.Unstructured) (more bool, err error),
) error {
	for _, scope := range t.scopesOf(k) {
		for object, err := range t.list(ctx, k.address(), scope, options) {
			if err != nil {
				return err
			}
			if !t.takesNamespace(object.GetNamespace()) {
				continue
			}
			if more, err := visit(object); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *snapshotter) takeKind(ctx context.Context, k *kind) error {
	// A Service with a selector gets its Endpoints from the cluster.
	selecting := map[Ref]bool{}
	if services := t.find("Service"); k.ref().is("Endpoints") && services != nil {
		if err := t.each(ctx, services, metav1.ListOptions{}, func(service *unstructured.Unstructured) (bool, error) {
			selector, _, _ := unstructured.NestedMap(service.Object, "spec", "selector")
			selecting[Ref{Kind: k.Kind, Namespace: service.GetNamespace(), Name: service.GetName()}] = len(selector) > 0
			return true, nil
		}); err != nil {
			return err
		}
	}
	options, before := metav1.ListOptions{LabelSelector: t.labels.String(), Limit: objectsPage}, len(t.items)
	if err := t.each(ctx, k, options, func(object *unstructured.Unstructured) (bool, error) {
		if ref := refOf(object); isDerived(ref, object) || selecting[ref] {
			return true, nil
		}
		return true, t.keep(object)
	}); err != nil || len(t.items) == before {
		return err
	}
	for _, version := range k.others {
		other := *k
		other.Version = version
		err := t.each(ctx, &other, options, func(object *unstructured.Unstructured) (bool, error) {
			if it := t.byRef[refOf(object)]; it == nil || it.uid != object.GetUID() {
				return true, nil
			}
			return true, t.keep(object)
		})
		// A conversion webhook that is down must not stand in the way of a backup.
		if apierrors.IsInternalError(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) {
			t.notes = append(t.notes, fmt.Sprintf("%s was read in %s, but could not be in %s: %v",
				k, k.Version, version, err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *snapshotter) noteUnregistered(ctx context.Context, k *kind) error {
	err := t.each(ctx, k, metav1.ListOptions{
		LabelSelector: t.labels.String(),
		Limit:         definitionsPage,
	}, func(*unstructured.Unstructured) (bool, error) {
		t.report.Unregistered = append(t.report.Unregistered, k.String())
		return false, nil
	})
	if apierrors.IsForbidden(err) || apierrors.IsInternalError(err) {
		t.notes = append(t.notes, fmt.Sprintf("%s has no registration, and may have objects: %v", k, err))
		return nil
	}
	return err
}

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

// takeDefinitions takes the registrations and the CRDs of the kinds, or all if they were asked for by name.
func (t *snapshotter) takeDefinitions(ctx context.Context, kinds []*kind) error {
	if k := t.find(registrationKind); k != nil && !t.excluded[k] {
		wanted := map[string]bool{}
		for _, r := range t.registrations {
			wanted[r.Name] = t.named[k] || slices.ContainsFunc(r.Resources, func(entry registration.Resource) bool {
				return slices.ContainsFunc(kinds, func(k *kind) bool {
					return k.Group == entry.Group && k.Kind == entry.Kind
				})
			})
		}
		before := len(t.items)
		if err := t.takeNamed(ctx, k.address(), objectsPage, wanted); err != nil {
			return err
		}
		if len(t.items) > before {
			kinds = append(kinds, k)
		}
	}
	definitions := t.find(definitionKind)
	if t.named[definitions] {
		kinds = t.kinds
	}
	wanted := map[string]bool{}
	for _, k := range kinds {
		if k.definition != nil && !t.excluded[definitions] {
			wanted[k.definition.Name] = true
		}
	}
	return t.takeNamed(ctx, t.definitions, definitionsPage, wanted)
}

func (t *snapshotter) takeNamed(
	ctx context.Context, address schema.GroupVersionResource, page int64, wanted map[string]bool,
) error {
	for object, err := range t.list(ctx, address, "", metav1.ListOptions{Limit: page}) {
		if err == nil && wanted[object.GetName()] {
			err = t.keep(object)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", address.GroupResource(), err)
		}
	}
	return nil
}
