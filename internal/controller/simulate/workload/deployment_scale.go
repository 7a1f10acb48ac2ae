package workload

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/podstatus"
)

// roll takes one step of a rolling update: it grows the current ReplicaSet if the surge allows, or else shrinks the old.
func (r *rollout) roll(ctx context.Context) error {
	// The Pods that a ReplicaSet has yet to delete still count against the surge.
	occupied := sum(r.sets, func(set *appsv1.ReplicaSet) int64 { return max(sizeOf(set), int64(set.Status.Replicas)) })
	room := max(r.replicas+r.surge-occupied, 0)
	if r.current == nil {
		if err := r.createCurrent(ctx, min(room, r.replicas)); err != nil || r.current == nil {
			return err
		}
	} else if size := min(sizeOf(r.current)+room, r.replicas); size != sizeOf(r.current) {
		return r.resize(ctx, r.current, size)
	}
	return r.shrinkOld(ctx)
}

// shrinkOld takes Pods from the old ReplicaSets, oldest first. The unavailable go first, as they cost no availability.
func (r *rollout) shrinkOld(ctx context.Context) error {
	needed, old := r.replicas-r.unavailable, r.old()
	// The new Pods that are not available yet may never be, so they do not stand in for old ones.
	removable := sum(old, sizeOf) + availableIn(r.current) - needed
	if removable <= 0 {
		return nil
	}
	spare := max(sum(r.sets, availableIn)-needed, 0)
	for _, set := range old {
		unhealthy := min(sizeOf(set)-availableIn(set), removable)
		healthy := min(sizeOf(set)-unhealthy, spare)
		removable, spare = removable-unhealthy, spare-healthy
		if unhealthy+healthy == 0 {
			continue
		}
		if err := r.resize(ctx, set, sizeOf(set)-unhealthy-healthy); err != nil {
			return err
		}
	}
	return nil
}

// recreate takes one step of the Recreate strategy, which starts no new Pod while an old one runs.
func (r *rollout) recreate(ctx context.Context) error {
	old := r.old()
	if sum(old, sizeOf) > 0 {
		return r.emptyOld(ctx)
	}
	runs := func(pod *corev1.Pod) bool { return !podstatus.HasEnded(pod) }
	for _, set := range old {
		if !isEmpty(set) || slices.ContainsFunc(r.Pods.ControlledBy(set), runs) {
			return nil
		}
	}
	switch {
	case r.current == nil:
		return r.createCurrent(ctx, r.replicas)
	case sizeOf(r.current) != r.replicas:
		return r.resize(ctx, r.current, r.replicas)
	}
	return nil
}

func (r *rollout) emptyOld(ctx context.Context) error {
	for _, set := range r.active() {
		if set == r.current {
			continue
		}
		if err := r.resize(ctx, set, 0); err != nil {
			return err
		}
	}
	return nil
}

// wasRescaled reports whether the Deployment's replicas have changed since its ReplicaSets were given their sizes.
func (r *rollout) wasRescaled() bool {
	active := r.active()
	if len(active) > 1 && !rolls(r.deployment) {
		return false // the old ones are to be emptied in any case
	}
	return slices.ContainsFunc(active, func(set *appsv1.ReplicaSet) bool {
		desired, known := numberIn(set, desiredReplicasAnnotation)
		return known && desired != r.replicas
	})
}

// rescale follows a change of replicas without advancing the rollout.
func (r *rollout) rescale(ctx context.Context) error {
	active := r.active()
	switch {
	case len(r.sets) == 0:
		return nil
	case len(active) == 1:
		return r.resizeAlone(ctx, active[0])
	case len(active) == 0:
		return r.resizeAlone(ctx, cmp.Or(r.current, r.sets[len(r.sets)-1]))
	case r.isSaturated():
		return r.emptyOld(ctx)
	case rolls(r.deployment):
		return r.resizeInProportion(ctx, active)
	}
	return nil
}

func (r *rollout) resizeAlone(ctx context.Context, set *appsv1.ReplicaSet) error {
	if sizeOf(set) == r.replicas && !r.wasRescaled() {
		return nil
	}
	return r.resize(ctx, set, r.replicas)
}

// isSaturated reports whether the current ReplicaSet has all the Pods that are wanted, and they are available.
func (r *rollout) isSaturated() bool {
	if r.current == nil {
		return false
	}
	desired, _ := numberIn(r.current, desiredReplicasAnnotation)
	return desired == r.replicas && sizeOf(r.current) == r.replicas && availableIn(r.current) == r.replicas
}

// resizeInProportion spreads a change of replicas over the ReplicaSets of a rollout, so that each keeps its share.
// The largest gets what rounding leaves. Among equals, the newest grows first and the oldest shrinks first.
func (r *rollout) resizeInProportion(ctx context.Context, active []*appsv1.ReplicaSet) error {
	var total int64
	if r.replicas > 0 {
		total = r.replicas + r.surge
	}
	left := total - sum(active, sizeOf)
	grows := left > 0
	if grows {
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(sizeOf(b), sizeOf(a)) })
	sizes := make([]int64, len(active))
	for i, set := range active {
		var change int64
		switch wanted := r.proportionalSize(set, total) - sizeOf(set); {
		case left == 0:
		case grows:
			change = min(wanted, left)
		default:
			change = max(wanted, left)
		}
		sizes[i], left = sizeOf(set)+change, left-change
	}
	sizes[0] += left
	for i, set := range active {
		if err := r.resize(ctx, set, sizes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) proportionalSize(set *appsv1.ReplicaSet, total int64) int64 {
	if total == 0 {
		return 0
	}
	earlier, _ := numberIn(set, maxReplicasAnnotation)
	earlier = cmp.Or(earlier, int64(r.deployment.Status.Replicas))
	if earlier == 0 {
		return sizeOf(set)
	}
	return int64(min(math.Round(float64(sizeOf(set))*float64(total)/float64(earlier)), math.MaxInt32))
}

// setSize also notes the Deployment's size, by which a later pass tells that it has changed, and by how much.
func (r *rollout) setSize(set *appsv1.ReplicaSet, size int64) {
	set.Spec.Replicas = new(clamp(size))
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, desiredReplicasAnnotation, strconv.FormatInt(r.replicas, 10))
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, maxReplicasAnnotation, strconv.FormatInt(r.replicas+r.surge, 10))
}

func (r *rollout) resize(ctx context.Context, set *appsv1.ReplicaSet, size int64) error {
	wanted := *set
	wanted.Annotations = maps.Clone(set.Annotations)
	r.setSize(&wanted, size)
	if sizeOf(&wanted) == sizeOf(set) && maps.Equal(wanted.Annotations, set.Annotations) {
		return nil
	}
	if err := r.ReplicaSets.Update(ctx, set, func(live *appsv1.ReplicaSet) { r.setSize(live, size) }); err != nil {
		return err
	}
	if sizeOf(&wanted) != sizeOf(set) {
		wanted.Generation++
	}
	r.reportScaling(set.Name, sizeOf(set), sizeOf(&wanted))
	*set = wanted
	return nil
}

func (r *rollout) reportScaling(set string, from, to int64) {
	if from == to {
		return
	}
	direction := "up"
	if to < from {
		direction = "down"
	}
	r.events.Normal(r.deployment, "ScalingReplicaSet", "Scaled %s replica set %s from %d to %d", direction, set, from, to)
}
