package workload

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/podstatus"
)

// placements is what a pass does to a DaemonSet's Pods.
type placements struct {
	// create has the Nodes that get a Pod.
	create []string
	remove []*corev1.Pod
}

// advance gives each Node the Pod that it should have. Only when all have it does it take a step of an update.
func (f *fleet) advance(ctx context.Context, desired int64) error {
	strategy := f.set.Spec.UpdateStrategy
	rolling := strategy.RollingUpdate != nil && strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType
	var surge int64
	if rolling {
		surge = share(strategy.RollingUpdate.MaxSurge, max(desired, 1), roundUp)
	}
	next := placements{remove: f.strays}
	for _, p := range f.posts {
		f.place(p, surge > 0, &next)
	}
	switch {
	case !rolling || len(next.remove) > 0:
	case surge > 0:
		next.create = append(next.create, f.nextToSurge(surge)...)
	default:
		next.remove = f.nextToReplace(max(share(strategy.RollingUpdate.MaxUnavailable, desired, roundUp), 1))
	}
	if len(next.create) > 0 {
		next.create = next.create[:min(len(next.create), f.writer.Room(f.set, f.pods, f.alarm))]
	}
	return cmp.Or(owned.Create(ctx, f.writer, f.set, next.create, f.newPod), f.writer.Delete(ctx, f.set, next.remove))
}

// place leaves a Node with one Pod or none. During a surge it may have two, until the new one is available.
func (f *fleet) place(p post, surges bool, next *placements) {
	var running []*corev1.Pod
	for _, pod := range p.pods {
		switch {
		case pod.DeletionTimestamp != nil:
		case !p.tolerated:
			next.remove = append(next.remove, pod)
		case !podstatus.HasEnded(pod):
			running = append(running, pod)
		case f.alarm.Elapsed(pod.CreationTimestamp, 1): // one that ends at once is replaced only once a second
			f.reportEnded(pod, p.node)
			next.remove = append(next.remove, pod)
		}
	}
	// Without a surge, a Node never has two Pods, so the new one waits for the old one to stop.
	awaitsDeletion := slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return !surges || pod.DeletionTimestamp == nil })
	if p.wanted && !awaitsDeletion {
		next.create = append(next.create, p.node)
	}
	if len(running) < 2 {
		return
	}
	kept := []*corev1.Pod{running[0]}
	if old, updated := f.pair(running); surges && old != nil && updated != nil {
		kept = []*corev1.Pod{updated}
		if podstatus.IsReady(old) && !f.isAvailable(updated) {
			kept = append(kept, old)
		}
	}
	isKept := func(pod *corev1.Pod) bool { return slices.Contains(kept, pod) }
	next.remove = append(next.remove, slices.DeleteFunc(running, isKept)...)
}

func (f *fleet) reportEnded(pod *corev1.Pod, node string) {
	if pod.Status.Phase == corev1.PodFailed {
		f.writer.Events.Warning(f.set, "FailedDaemonPod",
			"Found failed daemon pod %s on node %s, will try to kill it", cluster.KeyOf(pod), node)
	} else {
		f.writer.Events.Normal(f.set, "SucceededDaemonPod",
			"Found succeeded daemon pod %s on node %s, will try to delete it", cluster.KeyOf(pod), node)
	}
}

// pair returns the first outdated and the first updated of the Pods that have not been deleted.
func (f *fleet) pair(pods []*corev1.Pod) (old, updated *corev1.Pod) {
	for _, pod := range pods {
		switch {
		case pod.DeletionTimestamp != nil:
		case f.isUpdated(pod):
			updated = cmp.Or(updated, pod)
		default:
			old = cmp.Or(old, pod)
		}
	}
	return old, updated
}

// nextToReplace returns the outdated Pods that may go: those that are unavailable, and as many more as the limit allows.
func (f *fleet) nextToReplace(maxUnavailable int64) (broken []*corev1.Pod) {
	var working []*corev1.Pod
	for _, p := range f.posts {
		old, updated := f.pair(p.pods)
		switch {
		case old == nil && updated == nil && !p.wanted:
		case old == nil:
			if updated == nil || !f.isAvailable(updated) {
				maxUnavailable--
			}
		case f.isAvailable(old):
			working = append(working, old)
		default:
			broken = append(broken, old)
			maxUnavailable--
		}
	}
	return append(broken, working[:min(max(maxUnavailable, 0), int64(len(working)))]...)
}

// nextToSurge returns the Nodes that get a new Pod beside their outdated one. Where that is unavailable, no limit applies.
func (f *fleet) nextToSurge(maxSurge int64) (broken []string) {
	var working []string
	for _, p := range f.posts {
		switch old, updated := f.pair(p.pods); {
		case old == nil:
		case updated != nil:
			maxSurge--
		case !p.wanted:
		case f.isAvailable(old):
			working = append(working, p.node)
		default:
			broken = append(broken, p.node)
		}
	}
	return append(broken, working[:min(max(maxSurge, 0), int64(len(working)))]...)
}
