package workload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

// historian keeps the templates that a StatefulSet or a DaemonSet has had, as ControllerRevisions.
type historian[T cluster.Object] struct {
	owned.Relation[T, *appsv1.ControllerRevision]
	// hashLabel is the label in which a revision has its template's hash.
	hashLabel string
}

// history is the revisions of one owner.
type history struct {
	// latest has the owner's template.
	latest *appsv1.ControllerRevision
	// earlier are the others, oldest first.
	earlier []*appsv1.ControllerRevision
	// collisions is the count for the owner's status.
	collisions *int32
}

// record returns an owner's history, after making its template the latest revision.
// That revision is not stored if the owner is being deleted, or while a predecessor's has its name.
func (h historian[T]) record(
	ctx context.Context, owner T, template *corev1.PodTemplateSpec, collisions *int32,
) (history, error) {
	revisions, err := h.Claim(ctx, owner)
	if err != nil {
		return history{}, err
	}
	slices.SortFunc(revisions, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Name, b.Name))
	})
	next := int64(1)
	if len(revisions) > 0 {
		next = max(revisions[len(revisions)-1].Revision+1, next)
	}
	for i, revision := range slices.Backward(revisions) {
		if stored, err := templateIn(revision); err != nil || !equality.Semantic.DeepEqual(stored, template) {
			continue
		}
		if i < len(revisions)-1 { // a rollback
			err = h.Dependents.Update(ctx, revision, func(live *appsv1.ControllerRevision) { live.Revision = next })
		}
		return history{revision, slices.Delete(revisions, i, i+1), collisions}, err
	}
	latest, collisions, err := h.newRevision(owner, template, collisions)
	if err != nil {
		return history{}, err
	}
	latest.Revision = next
	if owner.GetDeletionTimestamp() == nil && h.Dependents.Get(cluster.KeyOf(latest)) == nil {
		_, err = h.Dependents.Create(ctx, latest)
	}
	return history{latest, revisions, collisions}, err
}

// newRevision returns a revision with a name that is free, and the collisions that it took to find that.
func (h historian[T]) newRevision(
	owner T, template *corev1.PodTemplateSpec, collisions *int32,
) (*appsv1.ControllerRevision, *int32, error) {
	patch, err := patchFor(template)
	if err != nil {
		return nil, nil, err
	}
	// If admission rewrites each revision, each collides with the next attempt. That must not go on for ever.
	const maxCollisions = 100
	for ; ptr.Deref(collisions, 0) <= maxCollisions; collisions = new(ptr.Deref(collisions, 0) + 1) {
		hash := templateHash(template, collisions)
		revision := &appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: owner.GetNamespace(), Name: hashedName(owner.GetName(), hash),
				Labels: withLabel(template.Labels, h.hashLabel, hash), Annotations: owner.GetAnnotations(),
				OwnerReferences: []metav1.OwnerReference{h.Owners.ControllerRef(owner)},
			},
			Data: runtime.RawExtension{Raw: patch},
		}
		taken := h.Dependents.Get(cluster.KeyOf(revision))
		if taken == nil || h.isLeftOver(taken, owner) {
			return revision, collisions, nil
		}
	}
	return nil, nil, fmt.Errorf("%s has had more than %d collisions of revisions' names", owner.GetName(), maxCollisions)
}

// isLeftOver reports whether a revision belongs to a deleted owner of the same name. That is no collision:
// the garbage collector is about to free the name, which queues the new owner.
func (h historian[T]) isLeftOver(revision *appsv1.ControllerRevision, owner T) bool {
	was, is := metav1.GetControllerOfNoCopy(revision), h.Owners.ControllerRef(owner)
	return was != nil && was.Kind == is.Kind && was.Name == is.Name && was.UID != is.UID
}

// patchFor returns the strategic merge patch that restores a template. Its keys are sorted, because kubectl rollout undo
// compares its bytes with a patch of its own.
func patchFor(template *corev1.PodTemplateSpec) ([]byte, error) {
	data, err := json.Marshal(template)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	fields := map[string]any{"$patch": "replace"}
	if err := decoder.Decode(&fields); err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{"spec": map[string]any{"template": fields}})
}

func templateIn(revision *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, error) {
	var patch struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(revision.Data.Raw, &patch); err != nil {
		return nil, fmt.Errorf("the ControllerRevision %s holds no template: %w", revision.Name, err)
	}
	return &patch.Spec.Template, nil
}

// prune deletes revisions.
func (h historian[T]) prune(ctx context.Context, revisions []*appsv1.ControllerRevision) error {
	return cluster.Each(ctx, h.Cluster, owned.Batch(revisions), h.Dependents.Delete)
}
