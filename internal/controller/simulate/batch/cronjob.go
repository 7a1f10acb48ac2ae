package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/owned"
)

// cronJobs creates the Jobs of each CronJob on its schedule. It adopts none, as a CronJob has no selector.
type cronJobs struct {
	*cluster.Cluster
	events cluster.Reporter
}

func registerCronJobs(c *cluster.Cluster) {
	controller := &cronJobs{Cluster: c, events: c.Reporter("cronjob-controller")}
	loop := c.Loop("simulate a CronJob", controller.reconcile)
	c.CronJobs.Feed(loop)
	c.Jobs.OnChange(func(old, now *batchv1.Job) {
		for _, job := range [...]*batchv1.Job{old, now} {
			if job == nil {
				continue
			}
			if owner := owned.ControllerOf(c.CronJobs, job); owner != nil {
				loop.Add(cluster.KeyOf(owner))
			}
		}
	})
}

// tick is one pass over a CronJob.
type tick struct {
	*cronJobs
	cronJob *batchv1.CronJob
	alarm   *owned.Alarm
	jobs    []*batchv1.Job
	// status is the one to be written.
	status *batchv1.CronJobStatus
}

func (c *cronJobs) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	cronJob := c.CronJobs.Get(key)
	if cronJob == nil {
		return 0, nil
	}
	t := &tick{
		cronJobs: c, cronJob: cronJob, alarm: owned.NewAlarm(),
		jobs: c.Jobs.ControlledBy(cronJob), status: cronJob.Status.DeepCopy(),
	}
	t.review()
	failure := t.startIfDue(ctx)
	if !equality.Semantic.DeepEqual(t.status, &cronJob.Status) {
		if err := c.CronJobs.UpdateStatus(ctx, cronJob, func(live *batchv1.CronJob) { live.Status = *t.status }); err != nil {
			return 0, err
		}
	}
	return t.alarm.Wait, cmp.Or(failure,
		t.pruneHistory(ctx, batchv1.JobComplete, cronJob.Spec.SuccessfulJobsHistoryLimit),
		t.pruneHistory(ctx, batchv1.JobFailed, cronJob.Spec.FailedJobsHistoryLimit))
}

// review takes the Jobs that have finished or gone off the active list, and notes the last success.
func (t *tick) review() {
	for _, job := range t.jobs {
		t.noteSuccess(job)
	}
	t.status.Active = slices.DeleteFunc(t.status.Active, func(ref corev1.ObjectReference) bool {
		switch job := t.jobOf(ref); {
		case job == nil:
			t.events.Normal(t.cronJob, "MissingJob", "Active job went missing: %s", ref.Name)
		case ending(job) != nil:
			t.events.Normal(t.cronJob, "SawCompletedJob", "Saw completed job: %s, condition: %s", job.Name, ending(job).Type)
			t.noteSuccess(job) // it may have completed since the Jobs were listed
		default:
			return false
		}
		return true
	})
}

func (t *tick) noteSuccess(job *batchv1.Job) {
	at, last := job.Status.CompletionTime, t.status.LastSuccessfulTime
	if at != nil && (last == nil || last.Before(at)) {
		t.status.LastSuccessfulTime = at
	}
}

func (t *tick) jobOf(ref corev1.ObjectReference) *batchv1.Job {
	job := t.Jobs.Get(cluster.Key{Namespace: t.cronJob.Namespace, Name: ref.Name})
	if job == nil || job.UID != ref.UID {
		return nil
	}
	return job
}

// startIfDue starts the Job for the latest time that has come. Earlier ones that were missed are not made up for.
func (t *tick) startIfDue(ctx context.Context) error {
	spec := &t.cronJob.Spec
	if *spec.Suspend || t.cronJob.DeletionTimestamp != nil {
		return nil
	}
	schedule, zone, invalid := scheduleOf(spec)
	if invalid != nil {
		t.events.Warning(t.cronJob, "UnparseableSchedule", "unparseable schedule %q: %v", spec.Schedule, invalid)
		return nil //nolint:nilerr // only an edit can help, and that queues it again
	}
	due, next := around(schedule, cmp.Or(t.status.LastScheduleTime, &t.cronJob.CreationTimestamp).Time, t.alarm.Now)
	if !next.IsZero() {
		t.alarm.Reached(next)
	}
	switch deadline := spec.StartingDeadlineSeconds; {
	case due.IsZero():
		return nil
	case deadline != nil && t.alarm.Now.Sub(due) > owned.Seconds(*deadline):
		t.events.Warning(t.cronJob, "MissSchedule", "Missed scheduled time to start a job: %s", due.UTC().Format(time.RFC1123Z))
		return nil
	}
	return t.start(ctx, due.In(zone))
}

func (t *tick) start(ctx context.Context, due time.Time) error {
	job := t.newJob(due)
	// The name stands for the minute, so a Job that was created just before a crash is not created twice.
	if existing := t.Jobs.Get(cluster.KeyOf(job)); existing != nil {
		if metav1.IsControlledBy(existing, t.cronJob) {
			t.noteStarted(existing, due)
		}
		return nil
	}
	if t.cronJob.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(t.status.Active) > 0 {
		t.events.Normal(t.cronJob, "JobAlreadyActive",
			"Not starting job because prior execution is running and concurrency policy is Forbid")
		return nil
	}
	for t.cronJob.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent && len(t.status.Active) > 0 {
		if running := t.jobOf(t.status.Active[0]); running != nil {
			if err := t.deleteJob(ctx, running); err != nil {
				return err
			}
		}
		t.status.Active = t.status.Active[1:]
	}
	created, err := t.Jobs.Create(ctx, job)
	if owned.IsNamespaceTerminating(err) {
		return nil
	}
	if err != nil {
		t.events.Warning(t.cronJob, "FailedCreate", "Error creating job: %v", err)
		return err
	}
	t.events.Normal(t.cronJob, "SuccessfulCreate", "Created job %s", created.Name)
	t.noteStarted(created, due)
	return nil
}

func (t *tick) newJob(due time.Time) *batchv1.Job {
	template := t.cronJob.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.cronJob.Namespace, Name: fmt.Sprintf("%s-%d", t.cronJob.Name, due.Unix()/60),
			Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{t.CronJobs.ControllerRef(t.cronJob)},
		},
		Spec: template.Spec,
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339))
	return job
}

func (t *tick) noteStarted(job *batchv1.Job, due time.Time) {
	t.status.LastScheduleTime = new(metav1.NewTime(due))
	listed := slices.ContainsFunc(t.status.Active, func(ref corev1.ObjectReference) bool { return ref.UID == job.UID })
	if listed || ending(job) != nil {
		return
	}
	t.status.Active = append(t.status.Active, corev1.ObjectReference{
		APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job",
		Namespace: job.Namespace, Name: job.Name, UID: job.UID, ResourceVersion: job.ResourceVersion,
	})
}

// pruneHistory deletes the oldest of the Jobs that have ended in one way, down to a limit.
func (t *tick) pruneHistory(ctx context.Context, way batchv1.JobConditionType, limit *int32) error {
	ended := slices.DeleteFunc(slices.Clone(t.jobs), func(job *batchv1.Job) bool {
		return job.DeletionTimestamp != nil || trueCondition(&job.Status, way) == nil
	})
	if limit == nil || len(ended) <= int(*limit) {
		return nil
	}
	startOf := func(job *batchv1.Job) int64 { return cmp.Or(job.Status.StartTime, &job.CreationTimestamp).Unix() }
	slices.SortFunc(ended, func(a, b *batchv1.Job) int {
		return cmp.Or(cmp.Compare(startOf(a), startOf(b)), cmp.Compare(a.Name, b.Name))
	})
	return cluster.Each(ctx, t.Cluster, owned.Batch(ended[:len(ended)-int(*limit)]), t.deleteJob)
}

func (t *tick) deleteJob(ctx context.Context, job *batchv1.Job) error {
	if err := t.Jobs.Delete(ctx, job); err != nil {
		t.events.Warning(t.cronJob, "FailedDelete", "Error deleting job %s: %v", job.Name, err)
		return err
	}
	t.events.Normal(t.cronJob, "SuccessfulDelete", "Deleted job %s", job.Name)
	return nil
}
