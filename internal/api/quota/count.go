package quota

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Status returns the status that a quota should have, given the objects in a view.
func (l *Ledger) Status(
	ctx context.Context, v view.View, quota *corev1.ResourceQuota,
) (*corev1.ResourceQuotaStatus, error) {
	return l.count(ctx, v, quota, quota.Spec.Hard)
}

// count measures the usage of each hard limit. One that no served kind uses keeps the usage that it has, if any,
// as that may be kept by someone's own controller.
func (l *Ledger) count(
	ctx context.Context, v view.View, quota *corev1.ResourceQuota, hard corev1.ResourceList,
) (*corev1.ResourceQuotaStatus, error) {
	kinds, err := l.Catalog.Current(ctx, view.Fixed(v))
	if err != nil {
		return nil, err
	}
	byResource := map[string][]corev1.ResourceName{}
	status := &corev1.ResourceQuotaStatus{Hard: hard.DeepCopy(), Used: corev1.ResourceList{}}
	for name := range hard {
		resource := resourceCharged(name)
		byResource[resource] = append(byResource[resource], name)
		if used, has := quota.Status.Used[name]; has {
			status.Used[name] = used.DeepCopy()
		}
	}
	delete(byResource, "")
	for resource, names := range byResource {
		k, err := storedKind(ctx, v, kinds, resource)
		if err != nil {
			return nil, err
		}
		if m := meterOf(k); m != nil {
			if err := m.count(ctx, v, quota, names, status.Used); err != nil {
				return nil, err
			}
		}
	}
	return status, ctx.Err()
}

// storedKind returns the built-in or custom kind of a resource, or nil.
func storedKind(ctx context.Context, v view.View, kinds *catalog.Snapshot, resource string) (*kind.Kind, error) {
	if builtin := kinds.ByCollection(store.Collection{Resource: resource}); builtin != nil {
		return builtin, nil
	}
	crd, err := v.Get(ctx, kind.BuiltinKey(kind.Definitions, "", resource))
	if crd == nil {
		return nil, err
	}
	return kinds.ByCollection(store.Collection{Resource: resource, Definition: crd.UID}), nil
}

// count sets the usage of the names to the sum over the objects in the quota's namespace and scope.
func (m *meter) count(
	ctx context.Context, v view.View, quota *corev1.ResourceQuota, names []corev1.ResourceName, used corev1.ResourceList,
) error {
	for _, name := range names {
		used[name] = units(0)
	}
	scoped := len(scopesOf(quota)) > 0
	if resource := m.kind.Collection.Resource; scoped && resource != pods && resource != volumeClaims {
		return nil // no other kind is in any scope
	}
	query := view.Query{Collection: m.kind.Collection, Namespace: quota.Namespace}
	if !scoped && !m.needsObjects(names) {
		count, err := v.Count(ctx, query)
		for _, name := range names {
			used[name] = units(count)
		}
		return err
	}
	for stored, err := range v.Range(ctx, query) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if obj := parse(stored); inScope(quota, obj) {
			add(used, positivePart(m.usage(obj), names))
		}
	}
	return nil
}
