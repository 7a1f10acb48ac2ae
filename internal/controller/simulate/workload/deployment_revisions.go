package workload

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

// The annotations that a Deployment's controller keeps, and kubectl rollout reads.
const (
	revisionAnnotation        = "deployment.kubernetes.io/revision"
	revisionHistoryAnnotation = "deployment.kubernetes.io/revision-history"
	desiredReplicasAnnotation = "deployment.kubernetes.io/desired-replicas"
	maxReplicasAnnotation     = "deployment.kubernetes.io/max-replicas"
)

// numberIn returns the number in an annotation, and whether there is one.
func numberIn(set *appsv1.ReplicaSet, annotation string) (int64, bool) {
	number, err := strconv.ParseUint(set.Annotations[annotation], 10, 62)
	if err != nil {
		return 0, false
	}
	return int64(number), true
}

func revisionOf(set *appsv1.ReplicaSet) int64 {
	revision, _ := numberIn(set, revisionAnnotation)
	return revision
}

// firstRevisionOf returns the revision as which a ReplicaSet was created. It orders those of the same second.
func firstRevisionOf(set *appsv1.ReplicaSet) int64 {
	first, _, _ := strings.Cut(set.Annotations[revisionHistoryAnnotation], ",")
	if revision, err := strconv.ParseInt(first, 10, 64); err == nil {
		return revision
	}
	return revisionOf(set)
}

func hasTemplate(set *appsv1.ReplicaSet, d *appsv1.Deployment) bool {
	actual, wanted := set.Spec.Template, d.Spec.Template
	actual.Labels = withLabel(actual.Labels, appsv1.DefaultDeploymentUniqueLabelKey, "")
	wanted.Labels = withLabel(wanted.Labels, appsv1.DefaultDeploymentUniqueLabelKey, "")
	return equality.Semantic.DeepEqual(&actual, &wanted)
}

// annotateCurrent gives a ReplicaSet the Deployment's annotations, and a revision after those of all the others.
func (r *rollout) annotateCurrent(set *appsv1.ReplicaSet) {
	for key, value := range r.deployment.Annotations {
		switch key {
		case corev1.LastAppliedConfigAnnotation, appsv1.DeprecatedRollbackTo,
			revisionAnnotation, revisionHistoryAnnotation, desiredReplicasAnnotation, maxReplicasAnnotation:
		default:
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, key, value)
		}
	}
	next := int64(1)
	for _, old := range r.old() {
		next = max(next, revisionOf(old)+1)
	}
	if revisionOf(set) >= next {
		return
	}
	if earlier, had := set.Annotations[revisionAnnotation]; had {
		history := appendRevision(set.Annotations[revisionHistoryAnnotation], earlier)
		set.Annotations[revisionHistoryAnnotation] = history
	}
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, revisionAnnotation, strconv.FormatInt(next, 10))
}

// appendRevision adds to a list of revisions, and drops the oldest when it grows too long.
func appendRevision(history, revision string) string {
	const maxBytes = 2000
	history = strings.TrimPrefix(history+","+revision, ",")
	for len(history) > maxBytes {
		_, history, _ = strings.Cut(history, ",")
	}
	return history
}

// refreshCurrent passes on to the current ReplicaSet what can change without a rollout.
// After a rollback, that makes it the latest revision.
func (r *rollout) refreshCurrent(ctx context.Context) error {
	if r.current == nil {
		return nil
	}
	refresh := func(set *appsv1.ReplicaSet) {
		r.annotateCurrent(set)
		set.Spec.MinReadySeconds = r.deployment.Spec.MinReadySeconds
	}
	wanted := *r.current
	wanted.Annotations = maps.Clone(wanted.Annotations)
	refresh(&wanted)
	if !maps.Equal(wanted.Annotations, r.current.Annotations) || wanted.Spec.MinReadySeconds != r.current.Spec.MinReadySeconds {
		if err := r.ReplicaSets.Update(ctx, r.current, refresh); err != nil {
			return err
		}
		*r.current = wanted
	}
	if r.condition(appsv1.DeploymentProgressing) == nil {
		r.setProgressing(corev1.ConditionTrue, "FoundNewReplicaSet", fmt.Sprintf("Found new replica set %q", wanted.Name))
	}
	return nil
}

// createCurrent creates the ReplicaSet for the Deployment's template. If its name is taken, it counts a collision
// in the status, whose write brings about another attempt.
func (r *rollout) createCurrent(ctx context.Context, size int64) error {
	set := r.newReplicaSet(size)
	if taken := r.ReplicaSets.Get(cluster.KeyOf(set)); taken != nil {
		r.countCollision(taken)
		return nil
	}
	created, err := r.ReplicaSets.Create(ctx, set)
	switch {
	case owned.IsNamespaceTerminating(err):
		return nil
	case apierrors.IsAlreadyExists(err):
		return err
	case err != nil:
		message := fmt.Sprintf("Failed to create new replica set %q: %v", set.Name, err)
		r.setProgressing(corev1.ConditionFalse, "ReplicaSetCreateError", message)
		r.events.Warning(r.deployment, "ReplicaSetCreateError", "%s", message)
		return err
	}
	r.current, r.sets = created, append(r.sets, created)
	r.setProgressing(corev1.ConditionTrue, "NewReplicaSetCreated", fmt.Sprintf("Created new replica set %q", set.Name))
	r.reportScaling(set.Name, 0, size)
	return nil
}

func (r *rollout) countCollision(taken *appsv1.ReplicaSet) {
	// If admission rewrites the template or the labels of each ReplicaSet, each collides with the next attempt.
	const unhurried = 3
	collisions := ptr.Deref(r.status.CollisionCount, 0)
	if collisions >= unhurried && r.alarm.IsNew(taken) {
		r.alarm.After(time.Second)
		return
	}
	r.status.CollisionCount = new(clamp(int64(collisions) + 1))
}

func (r *rollout) newReplicaSet(size int64) *appsv1.ReplicaSet {
	d := r.deployment
	hash := templateHash(&d.Spec.Template, d.Status.CollisionCount)
	template, selector := d.Spec.Template, *d.Spec.Selector
	template.Labels = withLabel(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	selector.MatchLabels = withLabel(selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: d.Namespace, Name: hashedName(d.Name, hash), Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{r.Deployments.ControllerRef(d)},
		},
		Spec: appsv1.ReplicaSetSpec{MinReadySeconds: d.Spec.MinReadySeconds, Selector: &selector, Template: template},
	}
	r.annotateCurrent(set)
	r.setSize(set, size)
	return set
}

// pruneHistory deletes the ReplicaSets beyond the history limit, once they have no Pods.
func (r *rollout) pruneHistory(ctx context.Context) error {
	old := slices.DeleteFunc(r.old(), func(set *appsv1.ReplicaSet) bool { return set.DeletionTimestamp != nil })
	excess := len(old) - int(*r.deployment.Spec.RevisionHistoryLimit)
	if excess <= 0 {
		return nil
	}
	slices.SortStableFunc(old, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
	empty := slices.DeleteFunc(old[:excess], func(set *appsv1.ReplicaSet) bool { return !isEmpty(set) })
	return cluster.Each(ctx, r.Cluster, owned.Batch(empty), r.ReplicaSets.Delete)
}

// isEmpty reports whether a ReplicaSet has no active Pods, and is not about to create any.
func isEmpty(set *appsv1.ReplicaSet) bool {
	return sizeOf(set) == 0 && set.Status.Replicas == 0 && set.Status.ObservedGeneration >= set.Generation
}
