// Package batch simulates the controllers of Jobs and CronJobs, and the one that deletes finished Jobs.
package batch

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// Register adds the controllers to a cluster that has yet to start, but for those of some resources.
func Register(c *cluster.Cluster, without []string) {
	if !slices.Contains(without, "jobs") {
		registerJobs(c)
		registerFinalizerRemover(c)
	}
	registerExpiry(c)
	if !slices.Contains(without, "cronjobs") {
		registerCronJobs(c)
	}
}

// trueCondition returns the first condition that is true and has one of the types, or nil.
func trueCondition(status *batchv1.JobStatus, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for _, wanted := range types {
		for i := range status.Conditions {
			if c := &status.Conditions[i]; c.Type == wanted && c.Status == corev1.ConditionTrue {
				return c
			}
		}
	}
	return nil
}

// ending returns the condition with which a Job has finished, or nil.
func ending(job *batchv1.Job) *batchv1.JobCondition {
	return trueCondition(&job.Status, batchv1.JobComplete, batchv1.JobFailed)
}

// isManagedElsewhere reports whether a Job is left to another controller, such as Kueue's.
func isManagedElsewhere(job *batchv1.Job) bool {
	return job.Spec.ManagedBy != nil && *job.Spec.ManagedBy != batchv1.JobControllerName
}
