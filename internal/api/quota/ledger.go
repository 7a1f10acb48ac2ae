// Package quota works out how much of a ResourceQuota objects use, and whether a write fits. It only reads:
// the verbs commit a write's charges together with the write, and a controller stores its recounts.
package quota

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Resource is that of the quotas themselves.
const Resource = "resourcequotas"

// Ledger holds writes to the quotas of their namespaces.
type Ledger struct {
	Catalog *catalog.Catalog
	// Maintained is set if this server keeps the status of quotas. If not, as under envtest, a quota is
	// enforced by whatever status a client has written, and one with no status is not enforced.
	Maintained bool
}

// Write is a create or an update of a namespaced object, as it is to be stored.
type Write struct {
	Kind        *kind.Kind
	Subresource string
	// Old is nil for a create.
	Object, Old kind.Object
	// Undo is set if the write brings back an earlier state, which a status that nobody maintains may still count.
	Undo bool
}

// Charge is the status that a quota has once a write has been made.
type Charge struct {
	Name   string
	Status corev1.ResourceQuotaStatus
}

// Limits reports whether any quota in a view may limit a write. It is cheap, and reads only the quotas.
func (l *Ledger) Limits(ctx context.Context, v view.View, w Write) (bool, error) {
	m := meterOf(w.Kind)
	if m == nil || !m.charges(w) {
		return false, nil
	}
	if count, err := v.Count(ctx, quotasIn("")); count == 0 {
		return false, err
	}
	quotas, err := view.List[corev1.ResourceQuota](ctx, v, Resource, w.Object.GetNamespace())
	return slices.ContainsFunc(quotas, func(quota *corev1.ResourceQuota) bool {
		return len(m.tracked(l.hardLimits(quota))) > 0
	}), err
}

func quotasIn(namespace string) view.Query {
	return view.Query{Collection: store.Collection{Resource: Resource}, Namespace: namespace}
}

// hardLimits returns the limits in force. Where the status is maintained, those of the spec need not wait to be copied.
func (l *Ledger) hardLimits(quota *corev1.ResourceQuota) corev1.ResourceList {
	if l.Maintained {
		return quota.Spec.Hard
	}
	return quota.Status.Hard
}

// Charges returns what a write that passes Limits adds to the quotas in a view, or a 403 if it does not fit.
// They are exact if they are committed with the write, on condition that each quota is still as in the view.
func (l *Ledger) Charges(ctx context.Context, v view.View, w Write) (charges []Charge, err error) {
	for stored, err := range v.Range(ctx, quotasIn(w.Object.GetNamespace())) {
		if err != nil {
			return nil, err
		}
		status, err := l.charge(ctx, v, w, stored)
		if err != nil {
			return nil, err
		}
		if status != nil {
			charges = append(charges, Charge{Name: stored.Name, Status: *status})
		}
	}
	return charges, nil
}

// charge returns the new status of one quota, or nil if the write adds nothing to it.
func (l *Ledger) charge(
	ctx context.Context, v view.View, w Write, stored *storage.Object,
) (*corev1.ResourceQuotaStatus, error) {
	quota, err := storage.Parse[corev1.ResourceQuota](stored)
	if err != nil {
		return nil, err
	}
	m, hard := meterOf(w.Kind), l.hardLimits(quota)
	names := m.tracked(hard)
	if len(names) == 0 || !inScope(quota, w.Object) {
		return nil, nil
	}
	if missing := unspecified(names, w.Object); missing != "" {
		return nil, w.forbid(fmt.Errorf("failed quota: %s: must specify %s", quota.Name, missing))
	}
	requested := m.usage(w.Object)
	if w.Old != nil && inScope(quota, w.Old) {
		subtract(requested, m.usage(w.Old))
	}
	requested = positivePart(requested, names)

	// The stored usage lags behind deletes, so a server that maintains it counts again before it refuses a write.
	status := quota.Status.DeepCopy()
	doubtful := l.Maintained && (!isOwnCount(stored, quota) || shortfall(quota.Name, status, names, requested) != nil)
	if doubtful || (w.Undo && !l.Maintained) {
		if len(requested) == 0 {
			return nil, nil
		}
		if status, err = l.count(ctx, v, quota, hard); err != nil {
			return nil, err
		}
	}
	// What a claim's status reports has been allocated already, so it is charged even beyond the limit.
	if reason := shortfall(quota.Name, status, names, requested); reason != nil && w.Subresource != "status" {
		return nil, w.forbid(reason)
	}
	if len(requested) == 0 || status.Used == nil {
		return nil, nil
	}
	add(status.Used, requested)
	return status, nil
}

// isOwnCount reports whether a quota's status is as the server last left it, for today's limits. Any other writer may
// have stored an outdated usage, as an undo or a restore does.
func isOwnCount(stored *storage.Object, quota *corev1.ResourceQuota) bool {
	return stored.User == user.APIServerUser && stored.Verb == "update" &&
		equality.Semantic.DeepEqual(quota.Spec.Hard, quota.Status.Hard)
}

// shortfall tells why a status has no room for a request, or returns nil. The names are those that the write may use.
func shortfall(
	quota string, status *corev1.ResourceQuotaStatus, names []corev1.ResourceName, requested corev1.ResourceList,
) error {
	var all []string
	var exceeded []corev1.ResourceName
	known := true
	for _, name := range names {
		used, counted := status.Used[name]
		all, known = append(all, string(name)), known && counted
		if more, wanted := requested[name]; wanted {
			total := used.DeepCopy()
			total.Add(more)
			if total.Cmp(status.Hard[name]) > 0 {
				exceeded = append(exceeded, name)
			}
		}
	}
	switch {
	case !known:
		return fmt.Errorf("status unknown for quota: %s, resources: %s", quota, strings.Join(all, ","))
	case len(exceeded) > 0:
		return fmt.Errorf("exceeded quota: %s, requested: %s, used: %s, limited: %s",
			quota, describe(requested, exceeded), describe(status.Used, exceeded), describe(status.Hard, exceeded))
	}
	return nil
}

func (w Write) forbid(reason error) error {
	return apierrors.NewForbidden(w.Kind.GroupResource(), w.Object.GetName(), reason)
}

// tracked returns those of a quota's names that the meter measures, in order.
func (m *meter) tracked(hard corev1.ResourceList) []corev1.ResourceName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(hard)), func(name corev1.ResourceName) bool { return !m.tracks(name) })
}
