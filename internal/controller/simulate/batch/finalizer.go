package batch

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

// isTracked reports whether a Pod has the finalizer that keeps it until its Job has counted it.
func isTracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func track(pod *corev1.Pod) {
	if !isTracked(pod) {
		pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
	}
}

func removeFinalizer(pod *corev1.Pod) {
	pod.Finalizers = slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == batchv1.JobTrackingFinalizer })
}

func untrack(ctx context.Context, c *cluster.Cluster, pods []*corev1.Pod) error {
	return cluster.Each(ctx, c, pods, func(ctx context.Context, pod *corev1.Pod) error {
		return c.Pods.Update(ctx, pod, removeFinalizer)
	})
}

// registerFinalizerRemover frees the Pods that no Job will count: theirs has gone, has finished or has released them.
func registerFinalizerRemover(c *cluster.Cluster) {
	isAbandoned := func(pod *corev1.Pod) bool {
		if pod == nil || !isTracked(pod) {
			return false
		}
		job := owned.ControllerOf(c.Jobs, pod)
		return job == nil || (ending(job) != nil && !isManagedElsewhere(job))
	}
	loop := c.Loop("remove a Job's finalizer from a Pod", func(ctx context.Context, key cluster.Key) (time.Duration, error) {
		pod := c.Pods.Get(key)
		if !isAbandoned(pod) {
			return 0, nil
		}
		return 0, c.Pods.Update(ctx, pod, func(live *corev1.Pod) {
			if isAbandoned(live) {
				removeFinalizer(live)
			}
		})
	})
	consider := func(pod *corev1.Pod) {
		if isAbandoned(pod) {
			loop.Add(cluster.KeyOf(pod))
		}
	}
	c.Pods.OnChange(func(_, now *corev1.Pod) { consider(now) })
	c.Jobs.OnChange(func(old, now *batchv1.Job) {
		if now == nil || ending(now) != nil {
			for _, pod := range c.Pods.ControlledBy(cluster.Either(old, now)) {
				consider(pod)
			}
		}
	})
}
