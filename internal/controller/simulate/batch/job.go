package batch

import (
	"cmp"
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
	"github.com/coracle/coracle/internal/labelmatch"
)

// jobs runs the Pods of each Job until enough have succeeded, or too many have failed.
type jobs struct {
	*cluster.Cluster
	relation owned.Relation[*batchv1.Job, *corev1.Pod]
	writer   owned.Pods
	// clearsStartTime is set from the release in which a suspended Job loses its start time.
	clearsStartTime bool
}

func registerJobs(c *cluster.Cluster) {
	j := &jobs{
		Cluster: c, writer: owned.NewPods(c, "job-controller"),
		relation: owned.Relation[*batchv1.Job, *corev1.Pod]{
			Cluster: c, Owners: c.Jobs, Dependents: c.Pods, OnAdopt: track,
			Selects: func(job *batchv1.Job, pod *corev1.Pod) bool { return labelmatch.Selects(job.Spec.Selector, pod.Labels) },
		},
		clearsStartTime: c.Catalog.API().Enabled("MutableSchedulingDirectivesForSuspendedJobs"),
	}
	loop := c.Loop("simulate a Job", j.reconcile)
	c.Jobs.Feed(loop)
	j.relation.Feed(loop)
}

// run is one pass over a Job.
type run struct {
	*jobs
	job   *batchv1.Job
	spec  *batchv1.JobSpec
	alarm *owned.Alarm
	// status is the one to be written.
	status *batchv1.JobStatus

	pods, active []*corev1.Pod
	// succeeded and failed count Pods, also those that the status has yet to count.
	succeeded, failed int
	// completed and failedIndexes are the indexes that need no further Pod.
	completed, failedIndexes indexSet
	// retries has the Pod that failed last, for each index that has its own back-off limit and is to be tried again.
	retries map[int]*corev1.Pod
	// recorded are the Pods that may lose their finalizer once the status is stored.
	recorded []*corev1.Pod
}

func (j *jobs) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	job := j.Jobs.Get(key)
	if job == nil || isManagedElsewhere(job) || ending(job) != nil {
		return 0, nil
	}
	pods, err := j.relation.Claim(ctx, job)
	if err != nil {
		return 0, err
	}
	r := &run{jobs: j, job: job, spec: &job.Spec, alarm: owned.NewAlarm(), status: job.Status.DeepCopy(), pods: pods}
	r.noteSuspension()
	r.count()
	r.judge()
	r.record()
	r.finishIfIdle()
	// The status comes first, so that what it has decided and counted outlasts the Pods that are deleted for it.
	if err := r.writeStatus(ctx); err != nil {
		return 0, err
	}
	failure := r.manage(ctx)
	return r.alarm.Wait, cmp.Or(untrack(ctx, j.Cluster, owned.Batch(r.recorded)), failure)
}

func (r *run) isIndexed() bool {
	return ptr.Deref(r.spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.IndexedCompletion
}

// verdict returns the condition that says how the Job will end, or nil while that is open.
func (r *run) verdict() *batchv1.JobCondition {
	return trueCondition(r.status, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget)
}

// noteSuspension keeps the Suspended condition and the start time, which begins anew when the Job is resumed.
func (r *run) noteSuspension() {
	suspended, wasSuspended := *r.spec.Suspend, trueCondition(r.status, batchv1.JobSuspended) != nil
	if !suspended && r.status.StartTime == nil {
		r.status.StartTime = new(r.alarm.Timestamp())
	}
	if suspended == wasSuspended || r.verdict() != nil || r.job.DeletionTimestamp != nil {
		return
	}
	switch {
	case !suspended:
		r.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		r.status.StartTime = new(r.alarm.Timestamp())
	case r.hasWorkLeft(): // with nothing to do, it completes instead
		r.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		if r.clearsStartTime {
			r.status.StartTime = nil
		}
	}
}

// hasWorkLeft is false for a Job that needs no completion, and for one whose Pods share a queue and have emptied it.
func (r *run) hasWorkLeft() bool {
	if r.spec.Completions == nil {
		return r.status.Succeeded == 0
	}
	return *r.spec.Completions > 0
}

func (r *run) setCondition(of batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	now := r.alarm.Timestamp()
	next := batchv1.JobCondition{
		Type: of, Status: status, Reason: reason, Message: message, LastProbeTime: now, LastTransitionTime: now,
	}
	if i := slices.IndexFunc(r.status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == of }); i >= 0 {
		r.status.Conditions[i] = next
	} else {
		r.status.Conditions = append(r.status.Conditions, next)
	}
}

// finishIfIdle makes the verdict final, once every Pod has stopped and been counted.
func (r *run) finishIfIdle() {
	verdict, uncounted := r.verdict(), r.status.UncountedTerminatedPods
	if verdict == nil || len(r.active) > 0 || *r.status.Terminating > 0 ||
		len(uncounted.Succeeded)+len(uncounted.Failed) > 0 || slices.ContainsFunc(r.pods, isTracked) {
		return
	}
	now := r.alarm.Timestamp()
	if r.status.StartTime == nil && ptr.Deref(r.spec.Completions, 1) > 0 {
		r.status.StartTime = &now // it was suspended as its last Pod ended, and a finished Job must have started
	}
	if verdict.Type == batchv1.JobFailureTarget {
		r.setCondition(batchv1.JobFailed, corev1.ConditionTrue, verdict.Reason, verdict.Message)
		return
	}
	r.setCondition(batchv1.JobComplete, corev1.ConditionTrue, verdict.Reason, verdict.Message)
	r.status.CompletionTime = &now
	if now.Before(r.status.StartTime) {
		r.status.CompletionTime = r.status.StartTime // an earlier leader's clock was ahead
	}
}

func (r *run) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(r.status, &r.job.Status) {
		return nil
	}
	err := owned.ReplaceStatus(ctx, r.Jobs, r.job, func(live *batchv1.Job) { live.Status = *r.status })
	if err != nil {
		return err
	}
	events := r.writer.Events
	was, is := trueCondition(&r.job.Status, batchv1.JobSuspended), trueCondition(r.status, batchv1.JobSuspended)
	if was == nil && is != nil {
		events.Normal(r.job, "Suspended", "Job suspended")
	} else if was != nil && is == nil {
		events.Normal(r.job, "Resumed", "Job resumed")
	}
	if failed := trueCondition(r.status, batchv1.JobFailed); failed != nil {
		events.Warning(r.job, failed.Reason, "%s", failed.Message)
	} else if trueCondition(r.status, batchv1.JobComplete) != nil {
		events.Normal(r.job, "Completed", "Job completed")
	}
	return nil
}
