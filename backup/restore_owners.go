package backup

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/ownerref"
)

// unassignedUID stands, in a dry run, for the UID of an owner that would be created.
const unassignedUID = "assigned-on-restore"

// ownerStep returns the step that writes an owner, or nil if there is none.
func (r *restorer) ownerStep(uid types.UID) *step {
	if owner := r.byUID[uid]; owner != nil && owner.skipReason == "" {
		return owner
	}
	return nil
}

// linkReady links each object whose pending owners have all had their turn. It counts those to try again.
func (r *restorer) linkReady(ctx context.Context) (left int, err error) {
	var ready []*step
	for _, s := range r.steps {
		if s.hasPendingOwners && !s.waiting && !r.DryRun && !slices.ContainsFunc(s.owners, func(uid types.UID) bool {
			owner := r.ownerStep(uid)
			return owner != nil && (owner.waiting || owner.outcome.Action == "")
		}) {
			ready = append(ready, s)
		}
	}
	// The outcomes change only afterwards, as each step reads those of its owners.
	err = concurrently(ctx, len(ready), func(ctx context.Context, i int) error {
		ready[i].linkError = r.linkLate(ctx, ready[i])
		if isObjectFault(ready[i].linkError) {
			return nil
		}
		return ready[i].linkError
	})
	for _, s := range ready {
		s.hasPendingOwners = s.linkError != nil && isTransient(s.linkError.Error())
		if s.hasPendingOwners {
			left++
		}
	}
	return left, err
}

func (r *restorer) linkLate(ctx context.Context, s *step) error {
	objects, err := r.locate(ctx, s.outcome.Ref, s.forms[0].version)
	if objects == nil {
		return err
	}
	waiting, err := r.link(ctx, objects, s.outcome.Name)
	if err := s.outcome.tolerate(err); err != nil {
		return err
	}
	for _, owner := range waiting {
		if o := r.ownerStep(owner.UID); o != nil && o.outcome.Action == Failed {
			return objectErrorf("its owner %s %s, so it is there without that owner", o.outcome.Ref, notRestored)
		}
		s.outcome.note("it waits for its owner %s, which is stashed or is not there", ownerRef(owner, ""))
	}
	return nil
}

// relink points an object at its owners on the target. Those that are not there yet become pending.
func (r *restorer) relink(ctx context.Context, s *step, wanted *unstructured.Unstructured) error {
	pending := ownersPending(wanted)
	err := ownerref.Repoint(wanted, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		o := r.ownerStep(owner.UID)
		if o != nil && (o.level >= s.level || o.held || o.waiting) {
			pending = append(pending, owner)
			return nil, nil
		}
		return r.resolveOwner(ctx, s, owner, wanted.GetNamespace())
	})
	if err != nil {
		return err
	}
	setOwnersPending(wanted, pending)
	return nil
}

// resolveOwner returns the reference to an owner that has been restored or was on the target, or else nil.
func (r *restorer) resolveOwner(
	ctx context.Context, s *step, owner metav1.OwnerReference, namespace string,
) (*metav1.OwnerReference, error) {
	o := r.ownerStep(owner.UID)
	if o != nil && o.outcome.Action == Failed {
		return nil, objectErrorf("its owner %s %s", o.outcome.Ref, notRestored)
	}
	restored := o != nil && (o.newUID != "" || r.DryRun && o.outcome.Action == Created)
	if !restored {
		found, err := r.findOwner(ctx, owner, namespace)
		if found == nil && err == nil {
			s.outcome.note("dropped the reference to %s, an owner that is not there", ownerRef(owner, ""))
		}
		return found, err
	}
	// The garbage collector cannot look up an owner in a version that is not served.
	objects, err := r.locate(ctx, o.outcome.Ref, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Version)
	if err != nil {
		return nil, err
	}
	if objects != nil {
		owner.APIVersion = objects.GroupVersionResource().GroupVersion().String()
	}
	owner.UID = cmp.Or(o.newUID, unassignedUID)
	return &owner, nil
}

// adoptLinkedOwners gives wanted those of its pending owners that the live object is linked to.
func adoptLinkedOwners(wanted, live *unstructured.Unstructured) error {
	theirs := live.GetOwnerReferences()
	former := ownersPending(wanted)
	pending, err := ownerref.Relink(wanted, former, func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		i := indexOfOwner(theirs, owner)
		if i < 0 {
			return nil, nil
		}
		linked := theirs[i]
		keepOneController(wanted, &linked)
		return &linked, nil
	})
	setOwnersPending(wanted, pending)
	rekeyOwners(wanted, former, theirs)
	// The references take the order that they have in the live object, so that the two objects compare equal.
	if ours := wanted.GetOwnerReferences(); len(ours) > 1 {
		slices.SortStableFunc(ours, func(a, b metav1.OwnerReference) int {
			return cmp.Compare(indexOfOwner(theirs, a), indexOfOwner(theirs, b))
		})
		wanted.SetOwnerReferences(ours)
	}
	return err
}
