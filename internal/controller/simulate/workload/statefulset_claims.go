package workload

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

const deleteClaims = appsv1.DeletePersistentVolumeClaimRetentionPolicyType

func claimName(template, pod string) string { return template + "-" + pod }

// feedClaims queues a StatefulSet when one of its claims goes or loses an owner, which a new Pod may be waiting for.
func (s *statefulSets) feedClaims(loop cluster.Loop) {
	s.Claims.OnChange(func(old, now *corev1.PersistentVolumeClaim) {
		if old == nil || (now != nil && len(now.OwnerReferences) >= len(old.OwnerReferences)) {
			return
		}
		for _, set := range s.StatefulSets.In(old.Namespace) {
			for i := range set.Spec.VolumeClaimTemplates {
				if ordinalIn(old.Name, claimName(set.Spec.VolumeClaimTemplates[i].Name, set.Name)) >= 0 {
					loop.Add(cluster.KeyOf(set))
				}
			}
		}
	})
}

// claimsOf returns a Pod's claim for each template, which is nil if it does not exist.
func (r *roster) claimsOf(pod string) []*corev1.PersistentVolumeClaim {
	templates := r.set.Spec.VolumeClaimTemplates
	claims := make([]*corev1.PersistentVolumeClaim, len(templates))
	for i := range templates {
		claims[i] = r.Claims.Get(cluster.Key{Namespace: r.set.Namespace, Name: claimName(templates[i].Name, pod)})
	}
	return claims
}

func (r *roster) lacksClaims(m member) bool {
	return r.wants(m.ordinal) && m.Status.Phase == corev1.PodPending && m.DeletionTimestamp == nil &&
		slices.Contains(r.claimsOf(m.Name), nil)
}

// hasStaleClaim reports whether a Pod that is yet to be created must wait for the claim of an earlier one to go.
func (r *roster) hasStaleClaim(pod string) bool {
	isPredecessor := func(ref metav1.OwnerReference) bool {
		return refersTo(ref, "Pod", pod) || (refersTo(ref, "StatefulSet", r.set.Name) && ref.UID != r.set.UID)
	}
	return slices.ContainsFunc(r.claimsOf(pod), func(claim *corev1.PersistentVolumeClaim) bool {
		isDoomed := claim != nil &&
			(claim.DeletionTimestamp != nil || slices.ContainsFunc(claim.OwnerReferences, isPredecessor))
		if isDoomed {
			r.writer.Events.Warning(r.set, "FailedCreate",
				"create Pod %s in StatefulSet %s failed error: pvc %s is being deleted", pod, r.set.Name, claim.Name)
		}
		return isDoomed
	})
}

func refersTo(ref metav1.OwnerReference, kind, name string) bool {
	return ref.Kind == kind && ref.Name == name
}

func (r *roster) createClaims(ctx context.Context, pod string) error {
	for i, existing := range r.claimsOf(pod) {
		if existing != nil {
			continue
		}
		claim := r.set.Spec.VolumeClaimTemplates[i].DeepCopy()
		claim.Namespace, claim.Name = r.set.Namespace, claimName(claim.Name, pod)
		claim.ResourceVersion = "" // a template may be a copy of a stored claim
		if claim.Labels == nil {
			claim.Labels = map[string]string{}
		}
		maps.Copy(claim.Labels, r.set.Spec.Selector.MatchLabels)
		if r.set.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted == deleteClaims && metav1.GetControllerOf(claim) == nil {
			claim.OwnerReferences = append(claim.OwnerReferences, r.StatefulSets.ControllerRef(r.set))
		}
		const subject = "create Claim %s Pod %s in StatefulSet %s"
		switch _, err := r.Claims.Create(ctx, claim); {
		case err == nil:
			r.writer.Events.Normal(r.set, "SuccessfulCreate", subject+" success", claim.Name, pod, r.set.Name)
		case owned.IsNamespaceTerminating(err):
			return err
		case !apierrors.IsAlreadyExists(err):
			r.writer.Events.Warning(r.set, "FailedCreate", subject+" failed error: %v", claim.Name, pod, r.set.Name, err)
			return err
		}
	}
	return nil
}

// ownersFor returns the owners by which the garbage collector carries out the retention policy: the Pod once it is
// scaled away, and otherwise the set. A claim with another controller gets neither, and one that is on its way out
// with an earlier Pod or set is left as it is.
func (r *roster) ownersFor(claim *corev1.PersistentVolumeClaim, m member) []metav1.OwnerReference {
	var others []metav1.OwnerReference
	for _, ref := range claim.OwnerReferences {
		switch {
		case ref.UID == m.UID || ref.UID == r.set.UID:
		case refersTo(ref, "Pod", m.Name) || refersTo(ref, "StatefulSet", r.set.Name):
			return claim.OwnerReferences
		default:
			others = append(others, ref)
		}
	}
	wanted, policy := others, r.set.Spec.PersistentVolumeClaimRetentionPolicy
	switch {
	case metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: others}) != nil:
	case policy.WhenScaled == deleteClaims && !r.wants(m.ordinal):
		wanted = append(wanted, r.Pods.ControllerRef(m.Pod))
	case policy.WhenDeleted == deleteClaims:
		wanted = append(wanted, r.StatefulSets.ControllerRef(r.set))
	}
	return wanted
}

func (r *roster) wronglyOwnedClaims(m member) []*corev1.PersistentVolumeClaim {
	return slices.DeleteFunc(r.claimsOf(m.Name), func(claim *corev1.PersistentVolumeClaim) bool {
		return claim == nil || equality.Semantic.DeepEqual(claim.OwnerReferences, r.ownersFor(claim, m))
	})
}

func (r *roster) setClaimOwners(ctx context.Context, m member) error {
	for _, claim := range r.wronglyOwnedClaims(m) {
		err := r.Claims.Update(ctx, claim, func(live *corev1.PersistentVolumeClaim) {
			live.OwnerReferences = r.ownersFor(live, m)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
