package batch

import (
	"context"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

// manage deletes the Pods that the Job must not have, or else creates those that it lacks.
func (r *run) manage(ctx context.Context) error {
	if r.job.DeletionTimestamp != nil {
		return nil
	}
	if r.verdict() != nil {
		return r.writer.Delete(ctx, r.job, r.active)
	}
	wanted := r.wantedActive()
	if surplus := owned.Batch(r.surplus(wanted)); len(surplus) > 0 {
		// Without its finalizer, a deleted Pod does not count as a failure.
		if err := untrack(ctx, r.Cluster, surplus); err != nil {
			return err
		}
		return r.writer.Delete(ctx, r.job, surplus)
	}
	lacking := wanted - len(r.active)
	if r.waitsForTermination() {
		lacking -= int(*r.status.Terminating)
	}
	if lacking <= 0 || r.isBackingOff() {
		return nil
	}
	count := min(lacking, r.writer.Room(r.job, r.pods, r.alarm))
	if r.isIndexed() {
		return owned.Create(ctx, r.writer, r.job, r.nextIndexes(count), r.newIndexedPod)
	}
	return r.writer.CreateCopies(ctx, r.job, r.newPod(), count)
}

func (r *run) wantedActive() int {
	parallelism := int(*r.spec.Parallelism)
	switch {
	case *r.spec.Suspend:
		return 0
	case r.spec.Completions != nil:
		return max(min(parallelism, int(*r.spec.Completions)-r.succeeded), 0)
	case r.succeeded > 0:
		return len(r.active) // the others are left to finish their work
	}
	return parallelism
}

// surplus returns the active Pods beyond the wanted number, after any whose index is not the Job's or has another Pod.
func (r *run) surplus(wanted int) (surplus []*corev1.Pod) {
	kept := slices.Clone(r.active)
	if !r.isIndexed() && len(kept) <= wanted {
		return nil
	}
	owned.SortForDeletion(kept, nil)
	if r.isIndexed() {
		taken := map[int]bool{}
		slices.Reverse(kept)
		kept = slices.DeleteFunc(kept, func(pod *corev1.Pod) bool {
			index, valid := r.indexOf(pod)
			if !valid || taken[index] {
				surplus = append(surplus, pod)
				return true
			}
			taken[index] = true
			return false
		})
		slices.Reverse(kept)
	}
	return append(surplus, kept[:max(len(kept)-wanted, 0)]...)
}

// nextIndexes returns the lowest indexes that need a Pod now.
func (r *run) nextIndexes(count int) []int {
	var busy []int
	for _, pod := range r.pods {
		index, valid := r.indexOf(pod)
		if valid && (owned.IsActive(pod) || (owned.IsTerminating(pod) && r.waitsForTermination())) {
			busy = append(busy, index)
		}
	}
	for index, last := range r.retries {
		if !r.hasWaited(last, earlierFailures(last).total()+1) {
			busy = append(busy, index)
		}
	}
	return merge(slices.Concat(r.completed, r.failedIndexes)).with(busy).gaps(int(*r.spec.Completions), count)
}

func (r *run) newPod() *corev1.Pod {
	pod := owned.NewPod(&r.spec.Template, r.job.Namespace, r.Jobs.ControllerRef(r.job))
	track(pod)
	return pod
}

// newIndexedPod returns a Pod that has its index in its name, its host name, its metadata and its environment.
func (r *run) newIndexedPod(index int) *corev1.Pod {
	pod, number := r.newPod(), strconv.Itoa(index)
	room := names.MaxGeneratedNameLength - len(number) - len("--")
	pod.GenerateName = strings.TrimRight(r.job.Name[:min(len(r.job.Name), room)], ".") + "-" + number + "-"
	pod.Spec.Hostname = r.job.Name + "-" + number
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, number)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, number)
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			addIndexVariable(&containers[i])
		}
	}
	if r.spec.BackoffLimitPerIndex != nil {
		r.failuresUpTo(r.retries[index]).annotate(pod)
	}
	return pod
}

func addIndexVariable(container *corev1.Container) {
	const name = "JOB_COMPLETION_INDEX"
	if slices.ContainsFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == name }) {
		return
	}
	label := &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']"}
	container.Env = append(container.Env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: label}})
}
