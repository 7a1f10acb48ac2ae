package batch

import (
	"math"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// isBackingOff reports whether the Job has to wait after the Pods that have failed since its last success.
func (r *run) isBackingOff() bool {
	if r.spec.BackoffLimitPerIndex != nil {
		return false // each index waits by itself
	}
	var lastSuccess time.Time
	for _, pod := range r.pods {
		if pod.Status.Phase == corev1.PodSucceeded && endOf(pod).After(lastSuccess) {
			lastSuccess = endOf(pod)
		}
	}
	var last *corev1.Pod
	failures := 0
	for _, pod := range r.pods {
		if pod.Status.Phase != corev1.PodFailed || endOf(pod).Before(lastSuccess) {
			continue
		}
		failures++
		if last == nil || endOf(pod).After(endOf(last)) {
			last = pod
		}
	}
	// Pods that run side by side fail at the same instant here, so the wait doubles once for each round of them.
	width := max(r.wantedActive(), 1)
	return last != nil && !r.hasWaited(last, (failures+width-1)/width)
}

// hasWaited reports whether the back-off after a Pod is over, which was the last of so many failures in a row.
func (r *run) hasWaited(last *corev1.Pod, failures int) bool {
	return r.alarm.Reached(endOf(last).Add(cluster.Backoff(int32(min(failures, math.MaxInt32)))))
}

// endOf returns when a Pod's last container ended, or else the latest time at which it is known to have existed.
func endOf(pod *corev1.Pod) time.Time {
	end := pod.CreationTimestamp.Time
	for status := range containerStatuses(pod) {
		if ended := status.State.Terminated; ended != nil && ended.FinishedAt.After(end) {
			end = ended.FinishedAt.Time
		}
	}
	return end
}

// failures is how often an index has failed. Each of its Pods has in its annotations the failures before it.
type failures struct{ counted, ignored int }

func (f failures) total() int { return f.counted + f.ignored }

func earlierFailures(pod *corev1.Pod) failures {
	read := func(annotation string) int {
		count, err := strconv.ParseUint(pod.Annotations[annotation], 10, 30)
		if err != nil {
			return 0
		}
		return int(count)
	}
	return failures{read(batchv1.JobIndexFailureCountAnnotation), read(batchv1.JobIndexIgnoredFailureCountAnnotation)}
}

// failuresUpTo returns the failures of an index with that of its last Pod, which is nil if it has had none.
func (r *run) failuresUpTo(last *corev1.Pod) failures {
	if last == nil {
		return failures{}
	}
	all := earlierFailures(last)
	if r.countsAsFailure(last) {
		all.counted++
	} else {
		all.ignored++
	}
	return all
}

func (f failures) annotate(pod *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobIndexFailureCountAnnotation, strconv.Itoa(f.counted))
	if f.ignored > 0 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobIndexIgnoredFailureCountAnnotation, strconv.Itoa(f.ignored))
	}
}
