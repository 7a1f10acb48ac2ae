// Package owned is what the simulated workload controllers share: the adoption and release of dependents,
// and the Pods that they make from templates.
package owned

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// Relation ties the owners of one kind to the dependents that they select.
type Relation[O, D cluster.Object] struct {
	Cluster    *cluster.Cluster
	Owners     *cluster.Table[O]
	Dependents *cluster.Table[D]
	// Selects reports whether a dependent belongs to an owner, going by its labels and its name.
	Selects func(owner O, dependent D) bool
	// Inert, if set, tells the dependents that are neither adopted nor released.
	Inert func(dependent D) bool
	// OnAdopt, if set, edits a dependent in the write that adopts it.
	OnAdopt func(dependent D)
}

// Feed queues an owner whenever one of its dependents changes, or an orphan appears that it selects.
func (r Relation[O, D]) Feed(loop cluster.Loop) {
	var none D
	r.Dependents.OnChange(func(old, now D) {
		for _, dependent := range [...]D{old, now} {
			if dependent == none {
				continue
			}
			// The UID is not compared, since an owner may be waiting for a name that its predecessor's dependent holds.
			ref := metav1.GetControllerOfNoCopy(dependent)
			if ref != nil && ref.Kind == r.Owners.KindName() {
				loop.Add(cluster.Key{Namespace: dependent.GetNamespace(), Name: ref.Name})
			}
		}
		if now == none || !isOrphan(now) {
			return
		}
		if old != none && isOrphan(old) && maps.Equal(old.GetLabels(), now.GetLabels()) {
			return
		}
		for _, owner := range r.Owners.In(now.GetNamespace()) {
			if r.Selects(owner, now) {
				loop.Add(cluster.KeyOf(owner))
			}
		}
	})
}

// ControllerOf returns the object of a table that controls a dependent, or nil.
func ControllerOf[O cluster.Object](owners *cluster.Table[O], dependent metav1.Object) (none O) {
	ref := metav1.GetControllerOfNoCopy(dependent)
	if ref == nil {
		return none
	}
	owner := owners.Get(cluster.Key{Namespace: dependent.GetNamespace(), Name: ref.Name})
	if owner == none || owner.GetUID() != ref.UID {
		return none
	}
	return owner
}

func isOrphan(obj metav1.Object) bool { return metav1.GetControllerOfNoCopy(obj) == nil }

// Claim returns the dependents of an owner. If it has to adopt or release any, it does that and returns a conflict,
// so that the pass begins again with what was stored. An owner that is being deleted does neither.
func (r Relation[O, D]) Claim(ctx context.Context, owner O) ([]D, error) {
	dependents, orphans := r.Dependents.ControlledBy(owner), r.Dependents.Orphans(owner.GetNamespace())
	if owner.GetDeletionTimestamp() != nil {
		return dependents, nil
	}
	// The lists are newer than the owner. If it has been deleted since, they lack what the garbage collector has
	// taken from it, which must be neither replaced nor adopted again.
	var none O
	live := r.Owners.Get(cluster.KeyOf(owner))
	if live == none || live.GetUID() != owner.GetUID() || live.GetDeletionTimestamp() != nil {
		return nil, Outdated(owner)
	}
	misplaced := slices.DeleteFunc(orphans, func(orphan D) bool { return !r.canAdopt(owner, orphan) })
	for _, dependent := range dependents {
		if !r.Selects(owner, dependent) && !r.isInert(dependent) {
			misplaced = append(misplaced, dependent)
		}
	}
	if len(misplaced) == 0 {
		return dependents, nil
	}
	err := cluster.Each(ctx, r.Cluster, Batch(misplaced), func(ctx context.Context, dependent D) error {
		return r.Dependents.Update(ctx, dependent, func(live D) { r.settle(owner, live) })
	})
	if err != nil {
		return nil, err
	}
	return nil, Outdated(owner)
}

func (r Relation[O, D]) isInert(dependent D) bool { return r.Inert != nil && r.Inert(dependent) }

func (r Relation[O, D]) canAdopt(owner O, dependent D) bool {
	return isOrphan(dependent) && dependent.GetDeletionTimestamp() == nil &&
		r.Selects(owner, dependent) && !r.isInert(dependent)
}

// settle adopts or releases a dependent. It decides anew, as an owner with an overlapping selector may have come first.
func (r Relation[O, D]) settle(owner O, dependent D) {
	others := slices.DeleteFunc(slices.Clone(dependent.GetOwnerReferences()), func(ref metav1.OwnerReference) bool {
		return ref.UID == owner.GetUID()
	})
	switch {
	case r.canAdopt(owner, dependent):
		dependent.SetOwnerReferences(append(others, r.Owners.ControllerRef(owner)))
		if r.OnAdopt != nil {
			r.OnAdopt(dependent)
		}
	case metav1.IsControlledBy(dependent, owner) && !r.Selects(owner, dependent):
		dependent.SetOwnerReferences(others)
	}
}

// Outdated is the error that ends a pass whose reads no longer hold. The queue runs it again, and logs nothing.
func Outdated(obj metav1.Object) error {
	return apierrors.NewConflict(schema.GroupResource{}, obj.GetName(), errors.New("it has changed since it was read"))
}

// ReplaceStatus is UpdateStatus for a status that is worked out from the earlier one, which makes it wrong for any
// other version of the object. It returns a conflict if the object has changed or gone.
func ReplaceStatus[T cluster.Object](ctx context.Context, table *cluster.Table[T], read T, edit func(live T)) error {
	unchanged := false
	err := table.UpdateStatus(ctx, read, func(live T) {
		unchanged = live.GetResourceVersion() == read.GetResourceVersion()
		if unchanged {
			edit(live)
		}
	})
	if err == nil && !unchanged {
		return Outdated(read)
	}
	return err
}
