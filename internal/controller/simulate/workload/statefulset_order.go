package workload

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/podstatus"
)

// steps is what a pass does to a StatefulSet's Pods.
type steps struct {
	create []int64
	remove []member
}

func (r *roster) advance(ctx context.Context) error {
	if err := r.repair(ctx); err != nil {
		return err
	}
	var next steps
	recreates := r.set.Spec.UpdateStrategy.Type == appsv1.RecreateStatefulSetStrategyType
	switch {
	case recreates && slices.ContainsFunc(r.members, r.isOutdated):
		next.remove = slices.Concat(slices.DeleteFunc(slices.Clone(r.members), r.isUpdated), r.condemned)
	case r.set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement:
		next = r.planInParallel()
	default:
		next = r.planInOrder()
	}
	return cmp.Or(r.createPods(ctx, next.create), r.deletePods(ctx, next.remove))
}

func (r *roster) isUpdated(m member) bool  { return revisionNameOf(m.Pod) == r.latest.Name }
func (r *roster) isOutdated(m member) bool { return !r.isUpdated(m) }

// planInOrder takes one step at a time: it creates upwards, deletes downwards, and only then updates.
// Each step waits for the Pods before it to be available.
func (r *roster) planInOrder() steps {
	for i, m := range r.members {
		switch {
		case m.ordinal != r.start+int64(i):
			return steps{create: r.missing(1)}
		case r.needsReplacing(m):
			return steps{remove: []member{m}}
		case !r.isHealthy(m):
			return steps{}
		}
	}
	if r.isShort() {
		return steps{create: r.missing(1)}
	}
	if len(r.condemned) == 0 {
		return steps{remove: r.nextToUpdate()}
	}
	// An unhealthy Pod goes only if it is the lowest such, since a lower one may be the cause of its trouble.
	last := len(r.condemned) - 1
	firstUnhealthy := slices.IndexFunc(r.condemned, func(m member) bool { return !r.isHealthy(m) })
	if r.isHealthy(r.condemned[last]) || firstUnhealthy == last {
		return steps{remove: r.condemned[last:]}
	}
	return steps{}
}

// reached tells which Pods a pass comes to. In order, it stops at the first ordinal that has no healthy Pod, so a
// new retention policy takes no effect from there on, as on a cluster.
func (r *roster) reached() func(member) bool {
	stop := r.start
	for _, m := range r.members {
		if m.ordinal == stop && r.isHealthy(m) {
			stop++
		}
	}
	all := stop == r.end || r.set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement ||
		r.set.Spec.UpdateStrategy.Type == appsv1.RecreateStatefulSetStrategyType
	return func(m member) bool { return all || (r.wants(m.ordinal) && m.ordinal < stop) }
}

func (r *roster) planInParallel() steps {
	next := steps{remove: slices.Concat(r.condemned, r.nextToUpdate())}
	if r.isShort() {
		next.create = r.missing(owned.MaxWrites)
	}
	for _, m := range r.members {
		if r.needsReplacing(m) {
			next.remove = append(next.remove, m)
		}
	}
	return next
}

func (r *roster) isShort() bool { return int64(len(r.members)) < r.end-r.start }

// needsReplacing reports whether a Pod has ended. One that ends at once is replaced only once a second.
func (r *roster) needsReplacing(m member) bool {
	return podstatus.HasEnded(m.Pod) && r.alarm.Elapsed(m.CreationTimestamp, 1)
}

// missing returns the lowest ordinals that have no Pod, as many of them as there is room for.
func (r *roster) missing(count int) (ordinals []int64) {
	count = min(count, r.writer.Room(r.set, r.pods, r.alarm))
	present := r.members
	for ordinal := r.start; ordinal < r.end && len(ordinals) < count; ordinal++ {
		if len(present) > 0 && present[0].ordinal == ordinal {
			present = present[1:]
		} else {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals
}

// partition returns the lowest ordinal that a rolling update reaches.
func (r *roster) partition() int64 {
	if rolling := r.set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return r.start + int64(ptr.Deref(rolling.Partition, 0))
	}
	return r.start
}

// nextToUpdate returns the outdated Pods that a rolling update may delete now, from the highest ordinal down.
func (r *roster) nextToUpdate() (outdated []member) {
	strategy := r.set.Spec.UpdateStrategy
	if strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return nil
	}
	allowed := int64(1)
	if strategy.RollingUpdate != nil {
		allowed = max(share(strategy.RollingUpdate.MaxUnavailable, r.end-r.start, roundDown), 1)
	}
	if allowed == 1 {
		return r.nextInTurn()
	}
	allowed -= r.end - r.start
	for _, m := range r.members {
		if r.isHealthy(m) {
			allowed++
		}
	}
	for _, m := range slices.Backward(r.members) {
		switch {
		case m.ordinal < r.partition() || r.isUpdated(m):
		case !r.isHealthy(m):
			outdated = append(outdated, m) // it is unavailable already
		case allowed > 0:
			outdated = append(outdated, m)
			allowed--
		}
	}
	return outdated
}

// nextInTurn returns the highest outdated Pod, if all above it are there and healthy.
func (r *roster) nextInTurn() []member {
	expected := r.end - 1
	for _, m := range slices.Backward(r.members) {
		switch {
		case m.ordinal != expected || m.ordinal < r.partition():
			return nil
		case r.isOutdated(m):
			return []member{m}
		case !r.isHealthy(m):
			return nil
		}
		expected--
	}
	return nil
}
