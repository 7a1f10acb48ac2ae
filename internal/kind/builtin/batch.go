package builtin

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that a CronJob's time zone gets one verdict on every machine

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
)

func batchKinds() []row {
	return []row{
		define(names{
			version: batchv1.SchemeGroupVersion, resource: "jobs", categories: inAll(), namespaced: true, status: true,
			fields: map[string]string{"status.successful": "status.succeeded 0"},
		}, job),
		define(names{version: batchv1.SchemeGroupVersion, resource: "cronjobs", short: []string{"cj"}, categories: inAll(), namespaced: true, status: true}, cronJob),
	}
}

const orphanedPods = "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them " +
	"or set propagationPolicy=Orphan to suppress this warning"

func job(Environment) behavior[batchv1.Job] {
	return behavior[batchv1.Job]{
		defaults: defaultJob, prepare: labelJob, validate: validateJob, validateStatus: validateJobStatus,
		generation: true, deletion: kind.Deletion{OrphansByDefault: true, OrphanWarning: orphanedPods},
		columns: workloadColumns(func(j *batchv1.Job) workload { return workload{selector: j.Spec.Selector, template: &j.Spec.Template} },
			text("Status", jobStatus),
			text("Completions", func(j *batchv1.Job) string {
				if j.Spec.Completions == nil && *j.Spec.Parallelism > 1 {
					return fmt.Sprintf("%d/1 of %d", j.Status.Succeeded, *j.Spec.Parallelism)
				}
				return fmt.Sprintf("%d/%s", j.Status.Succeeded, valueOr(j.Spec.Completions, "1"))
			}),
			text("Duration", func(j *batchv1.Job) string {
				if j.Status.StartTime == nil {
					return ""
				}
				return duration.HumanDuration(cmp.Or(j.Status.CompletionTime, new(metav1.Now())).Sub(j.Status.StartTime.Time))
			})),
	}
}

func jobStatus(j *batchv1.Job) string {
	for _, of := range []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobSuspended, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet} {
		if slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == of && c.Status == corev1.ConditionTrue }) {
			if of == batchv1.JobComplete || of == batchv1.JobFailed {
				return string(of)
			}
			return phaseOf(j, string(of))
		}
	}
	return phaseOf(j, "Running")
}

func defaultJob(j *batchv1.Job) {
	spec := &j.Spec
	defaultPodSpec(&spec.Template.Spec)
	labelsOr(&j.Labels, spec.Template.Labels)
	if spec.Parallelism == nil {
		orNew(&spec.Completions, 1)
	}
	orNew(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		orNew(&spec.BackoffLimit, math.MaxInt32)
	}
	orNew(&spec.BackoffLimit, 6)
	orNew(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	orNew(&spec.Suspend, false)
	orNew(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		orNew(&spec.PodReplacementPolicy, batchv1.Failed)
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				orDefault(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
	orNew(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
}

// labelJob gives a new Job a selector that finds its own Pods and no others.
func labelJob(_ context.Context, j, old *batchv1.Job, _ user.Info) error {
	if old != nil || *j.Spec.ManualSelector {
		return nil
	}
	// A Job that took its labels from its template takes these too.
	follows := same(j.Labels, j.Spec.Template.Labels)
	for label, value := range map[string]string{
		"job-name": j.Name, batchv1.JobNameLabel: j.Name, "controller-uid": string(j.UID), batchv1.ControllerUidLabel: string(j.UID),
	} {
		if _, set := j.Spec.Template.Labels[label]; !set {
			metav1.SetMetaDataLabel(&j.Spec.Template.ObjectMeta, label, value)
		}
	}
	if follows {
		j.Labels = nil
	}
	selector := orNew(&j.Spec.Selector, metav1.LabelSelector{})
	if _, set := selector.MatchLabels[batchv1.ControllerUidLabel]; !set {
		metav1.AddLabelToSelector(selector, batchv1.ControllerUidLabel, string(j.UID))
	}
	return nil
}

func validateJob(_ context.Context, check *checker, j, old *batchv1.Job) {
	check, spec := check.at("spec"), &j.Spec
	validateJobSpec(check, spec)
	if spec.Selector == nil {
		check.at("selector").required("")
	} else if old == nil && !*spec.ManualSelector && !same(spec.Selector, &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: string(j.UID)}}) {
		check.at("selector").invalid(spec.Selector, "`selector` not auto-generated")
	}
	validateSelected(check, spec.Selector, &spec.Template)
	if old == nil {
		return
	}
	template := spec.Template.DeepCopy()
	if was := &old.Spec.Template; *old.Spec.Suspend && old.Status.StartTime == nil {
		// A Job that has never run can still be steered to other nodes.
		template.ObjectMeta, template.Spec.NodeSelector, template.Spec.Affinity = was.ObjectMeta, was.Spec.NodeSelector, was.Spec.Affinity
		template.Spec.Tolerations, template.Spec.SchedulingGates = was.Spec.Tolerations, was.Spec.SchedulingGates
	}
	check.at("template").immutable(*template, old.Spec.Template)
	check.at("selector").immutable(spec.Selector, old.Spec.Selector)
	check.at("completionMode").immutable(spec.CompletionMode, old.Spec.CompletionMode)
	check.at("podFailurePolicy").immutable(spec.PodFailurePolicy, old.Spec.PodFailurePolicy)
	if *spec.CompletionMode != batchv1.IndexedCompletion || !same(spec.Completions, spec.Parallelism) {
		check.at("completions").immutable(spec.Completions, old.Spec.Completions)
	}
}

func validateJobSpec(check *checker, spec *batchv1.JobSpec) {
	for name, value := range map[string]*int32{
		"parallelism": spec.Parallelism, "completions": spec.Completions, "backoffLimit": spec.BackoffLimit, "ttlSecondsAfterFinished": spec.TTLSecondsAfterFinished,
	} {
		nonNegative(check.at(name), value)
	}
	nonNegative(check.at("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds)
	validateJobPolicies(check, spec)
	if mode := spec.CompletionMode; mode != nil {
		if oneOf(check.at("completionMode"), *mode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion); *mode == batchv1.IndexedCompletion && spec.Completions == nil {
			check.at("completions").required("when completion mode is Indexed")
		}
	}
	if spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		check.at("template", "spec", "restartPolicy").required(`valid values: "OnFailure", "Never"`)
	}
}

func cronJob(Environment) behavior[batchv1.CronJob] {
	type scheduled = batchv1.CronJob
	return behavior[scheduled]{
		generation: true, validate: validateCronJob,
		defaults: func(c *scheduled) {
			defaultPodSpec(&c.Spec.JobTemplate.Spec.Template.Spec)
			orDefault(&c.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
			orNew(&c.Spec.Suspend, false)
			orNew(&c.Spec.SuccessfulJobsHistoryLimit, 3)
			orNew(&c.Spec.FailedJobsHistoryLimit, 1)
		},
		columns: workloadColumns(func(c *scheduled) workload {
			return workload{selector: c.Spec.JobTemplate.Spec.Selector, template: &c.Spec.JobTemplate.Spec.Template}
		},
			text("Schedule", func(c *scheduled) string { return c.Spec.Schedule }),
			text("Timezone", func(c *scheduled) string { return valueOr(c.Spec.TimeZone, none) }),
			text("Suspend", func(c *scheduled) string { return map[bool]string{true: "True", false: "False"}[*c.Spec.Suspend] }).typed("boolean"),
			count("Active", func(c *scheduled) int { return len(c.Status.Active) }),
			text("Last Schedule", func(c *scheduled) string {
				if c.Status.LastScheduleTime == nil {
					return none
				}
				return since(*c.Status.LastScheduleTime)
			})),
	}
}

func validateCronJob(_ context.Context, check *checker, c, old *batchv1.CronJob) {
	// Its Jobs get 11 more, and must fit in a label.
	const maxName = 52
	if old == nil && len(c.Name) > maxName {
		check.at("metadata", "name").invalid(c.Name, fmt.Sprintf("must be no more than %d characters", maxName))
	}
	check, spec := check.at("spec"), &c.Spec
	if strings.Contains(spec.Schedule, "TZ") {
		check.at("schedule").invalid(spec.Schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
	} else if _, err := cron.ParseStandard(spec.Schedule); check.at("schedule").present(spec.Schedule) && err != nil {
		check.at("schedule").invalid(spec.Schedule, err.Error())
	}
	if zone := spec.TimeZone; zone != nil {
		if _, err := time.LoadLocation(*zone); err != nil || *zone == "" || strings.EqualFold(*zone, "local") {
			check.at("timeZone").invalid(*zone, "unknown time zone "+*zone)
		}
	}
	oneOf(check.at("concurrencyPolicy"), spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	nonNegative(check.at("startingDeadlineSeconds"), spec.StartingDeadlineSeconds)
	nonNegative(check.at("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit)
	nonNegative(check.at("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit)
	at, template := check.at("jobTemplate", "spec"), &spec.JobTemplate.Spec
	validateJobSpec(at, template)
	validateTemplate(at.at("template"), &template.Template)
	if template.Selector != nil {
		at.at("selector").invalid(template.Selector, "`selector` will be auto-generated")
	}
}
