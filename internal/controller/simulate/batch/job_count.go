package batch

import (
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/podstatus"
)

// A Pod is counted exactly once, wherever a crash falls, in three writes: its UID goes into the status's
// uncountedTerminatedPods, it loses its finalizer, and the UID gives way to a higher counter.

// maxUncounted bounds the UIDs in a status.
const maxUncounted = 500

// count finds what has become of the Pods.
func (r *run) count() {
	var ready, terminating int32
	for _, pod := range r.pods {
		if owned.IsTerminating(pod) {
			terminating++
		}
		if owned.IsActive(pod) {
			r.active = append(r.active, pod)
			if podstatus.IsReady(pod) {
				ready++
			}
		}
	}
	r.status.Active, r.status.Ready, r.status.Terminating = int32(len(r.active)), &ready, &terminating

	uncounted := r.settleUncounted()
	r.succeeded = int(r.status.Succeeded) + len(r.status.UncountedTerminatedPods.Succeeded)
	r.failed = int(r.status.Failed) + len(r.status.UncountedTerminatedPods.Failed)
	for _, pod := range r.pods {
		switch {
		case !isTracked(pod) || uncounted.Has(pod.UID):
		case pod.Status.Phase == corev1.PodSucceeded:
			r.succeeded++
		case r.hasFailed(pod) && r.countsAsFailure(pod):
			r.failed++
		}
	}
	if r.isIndexed() {
		r.countIndexes(uncounted)
	}
}

// settleUncounted counts the Pods that have lost their finalizer, and returns the UIDs that stay uncounted.
func (r *run) settleUncounted() sets.Set[types.UID] {
	if r.status.UncountedTerminatedPods == nil {
		r.status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	}
	lists, tracked := r.status.UncountedTerminatedPods, sets.New[types.UID]()
	for _, pod := range r.pods {
		if isTracked(pod) {
			tracked.Insert(pod.UID)
		}
	}
	settle := func(uids *[]types.UID, counter *int32) {
		before := len(*uids)
		*uids = slices.DeleteFunc(*uids, func(uid types.UID) bool { return !tracked.Has(uid) })
		*counter += int32(before - len(*uids))
	}
	settle(&lists.Succeeded, &r.status.Succeeded)
	settle(&lists.Failed, &r.status.Failed)
	return sets.New(lists.Succeeded...).Insert(lists.Failed...)
}

// waitsForTermination reports whether a deleted Pod has to stop before it is judged and replaced.
func (r *run) waitsForTermination() bool {
	return ptr.Deref(r.spec.PodReplacementPolicy, batchv1.TerminatingOrFailed) == batchv1.Failed
}

func (r *run) hasFailed(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || (owned.IsTerminating(pod) && !r.waitsForTermination())
}

// indexOf returns a Pod's completion index, and whether the Job has that index.
func (r *run) indexOf(pod *corev1.Pod) (int, bool) {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	return index, err == nil && index >= 0 && index < int(ptr.Deref(r.spec.Completions, 0))
}

// countIndexes needs no list of UIDs, since adding an index to a set twice does no harm.
func (r *run) countIndexes(uncounted sets.Set[types.UID]) {
	completions := int(*r.spec.Completions)
	r.failedIndexes = parseIndexes(ptr.Deref(r.status.FailedIndexes, ""), completions)
	var succeeded []int
	for _, pod := range r.pods {
		if pod.Status.Phase != corev1.PodSucceeded || !isTracked(pod) || uncounted.Has(pod.UID) {
			continue
		}
		if index, valid := r.indexOf(pod); valid && !r.failedIndexes.has(index) {
			succeeded = append(succeeded, index)
		}
	}
	r.completed = parseIndexes(r.status.CompletedIndexes, completions).with(succeeded)
	r.succeeded = r.completed.count()
	r.status.CompletedIndexes, r.status.Succeeded = r.completed.String(), int32(r.succeeded)
	if r.spec.BackoffLimitPerIndex != nil {
		r.countFailedIndexes()
	}
}

func (r *run) countFailedIndexes() {
	var exhausted []int
	r.retries = map[int]*corev1.Pod{}
	for _, pod := range r.pods {
		index, valid := r.indexOf(pod)
		if !valid || !isTracked(pod) || !r.hasFailed(pod) || r.completed.has(index) {
			continue
		}
		action, _ := r.matchFailurePolicy(pod)
		if action == batchv1.PodFailurePolicyActionFailIndex ||
			(r.countsAsFailure(pod) && earlierFailures(pod).counted >= int(*r.spec.BackoffLimitPerIndex)) {
			exhausted = append(exhausted, index)
		}
		if last := r.retries[index]; last == nil || earlierFailures(pod).total() > earlierFailures(last).total() {
			r.retries[index] = pod
		}
	}
	r.failedIndexes = r.failedIndexes.with(exhausted)
	r.status.FailedIndexes = new(r.failedIndexes.String())
	for index := range r.retries {
		if r.failedIndexes.has(index) {
			delete(r.retries, index)
		}
	}
	// An index has its replacement once any Pod, in whatever state, has taken over the count of its failures.
	for _, pod := range r.pods {
		index, valid := r.indexOf(pod)
		if last := r.retries[index]; valid && last != nil && isTracked(pod) &&
			(owned.IsActive(pod) || earlierFailures(pod).total() > earlierFailures(last).total()) {
			delete(r.retries, index)
		}
	}
}

// record puts the Pods that have ended into the status. With a verdict, so it does with those that are to be stopped.
func (r *run) record() {
	lists, verdict := r.status.UncountedTerminatedPods, r.verdict()
	uncounted := sets.New(lists.Succeeded...).Insert(lists.Failed...)
	isFailing := verdict != nil && verdict.Type == batchv1.JobFailureTarget
	isOver := verdict != nil || r.job.DeletionTimestamp != nil
	for _, pod := range r.pods {
		if !isTracked(pod) {
			continue
		}
		index, valid := r.indexOf(pod)
		var list *[]types.UID
		switch {
		case uncounted.Has(pod.UID):
		case pod.Status.Phase == corev1.PodSucceeded:
			if !r.isIndexed() {
				list = &lists.Succeeded
			}
		case !isOver && (!r.hasFailed(pod) || r.retries[index] == pod):
			continue // it runs, or holds its index's count of failures for the next Pod
		case (isFailing || r.hasFailed(pod)) && r.countsAsFailure(pod) && (valid || !r.isIndexed()):
			list = &lists.Failed
		}
		if list != nil {
			if len(lists.Succeeded)+len(lists.Failed) >= maxUncounted {
				continue
			}
			*list = append(*list, pod.UID)
		}
		r.recorded = append(r.recorded, pod)
	}
}
