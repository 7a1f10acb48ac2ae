package batch

import (
	"context"
	"fmt"
	"math"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

const orphanedPods = "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background " +
	"to remove them or set propagationPolicy=Orphan to suppress this warning"

func job(define.Environment) define.Behavior[batchv1.Job] {
	return define.Behavior[batchv1.Job]{
		Defaults:       defaultJob,
		Prepare:        generateSelector,
		Validate:       validateJob,
		ValidateStatus: validateJobStatus,
		Warnings:       jobWarnings(field.NewPath("spec"), func(j *batchv1.Job) *batchv1.JobSpec { return &j.Spec }),
		Generation:     true,
		Deletion:       kind.Deletion{OrphansByDefault: true, OrphanWarning: orphanedPods},
		Columns: workloads.Columns(
			func(j *batchv1.Job) workloads.Workload {
				return workloads.Workload{Selector: j.Spec.Selector, Template: &j.Spec.Template}
			},
			define.TextColumn("Status", jobStatus),
			define.TextColumn("Completions", func(j *batchv1.Job) string {
				if j.Spec.Completions == nil && *j.Spec.Parallelism > 1 {
					return fmt.Sprintf("%d/1 of %d", j.Status.Succeeded, *j.Spec.Parallelism)
				}
				return fmt.Sprintf("%d/%s", j.Status.Succeeded, define.ValueOr(j.Spec.Completions, "1"))
			}),
			define.TimedColumn("Duration", func(j *batchv1.Job) any {
				switch {
				case j.Status.StartTime == nil:
					return ""
				case j.Status.CompletionTime == nil:
					return define.Age(*j.Status.StartTime)
				}
				return duration.HumanDuration(j.Status.CompletionTime.Sub(j.Status.StartTime.Time))
			}),
		),
	}
}

func jobStatus(j *batchv1.Job) string {
	for _, of := range []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed} {
		if hasCondition(j, of) {
			return string(of)
		}
	}
	for _, of := range []batchv1.JobConditionType{
		batchv1.JobSuspended, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet,
	} {
		if hasCondition(j, of) {
			return define.PhaseOrTerminating(j, string(of))
		}
	}
	return define.PhaseOrTerminating(j, "Running")
}

// jobWarnings returns the Warnings of a kind that has a Job's spec at the path.
func jobWarnings[T any](path *field.Path, specOf func(*T) *batchv1.JobSpec) func(obj, old *T) []string {
	return workloads.WithNameWarning(workloads.OnSpecChange(func(obj *T) (warnings []string) {
		spec := specOf(obj)
		if hasManyIndexes(spec) && ptr.Deref(spec.Parallelism, 0) > maxWithManyIndexes {
			warnings = append(warnings, path.String()+": In Indexed Jobs with a number of completions higher than 10^5 "+
				"and a parallelism higher than 10^4, Kubernetes might not be able to track completedIndexes "+
				"when a big number of indexes fail")
		}
		return append(warnings, pods.TemplateWarnings(path.Child("template"), &spec.Template)...)
	}))
}

func defaultJob(j *batchv1.Job) {
	spec := &j.Spec
	defaultJobTemplate(spec)
	if len(j.Labels) == 0 && hasValidNameLabel(spec) {
		// The map is shared, so a Job that takes its template's labels also gets those that generateSelector adds.
		j.Labels = spec.Template.Labels
	}
	if spec.Parallelism == nil {
		define.OrNew(&spec.Completions, 1)
	}
	define.OrNew(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		define.OrNew(&spec.BackoffLimit, math.MaxInt32)
	}
	define.OrNew(&spec.BackoffLimit, 6)
	define.OrNew(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	define.OrNew(&spec.Suspend, false)
	define.OrNew(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		define.OrNew(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	define.OrNew(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
}

// hasValidNameLabel is false for a Job whose name is no label value. That is reported for its template alone.
func hasValidNameLabel(spec *batchv1.JobSpec) bool {
	return len(validation.IsValidLabelValue(spec.Template.Labels[batchv1.JobNameLabel])) == 0
}

// defaultJobTemplate sets the defaults that a Job's spec gets even inside a CronJob.
func defaultJobTemplate(spec *batchv1.JobSpec) {
	pods.DefaultSpec(&spec.Template.Spec)
	for _, rule := range ptr.Deref(spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		for i := range rule.OnPodConditions {
			define.OrDefault(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
		}
	}
}

// generatedLabels returns the labels that tie a Job's Pods to it.
func generatedLabels(j *batchv1.Job) map[string]string {
	return map[string]string{
		"job-name":                 j.Name,
		batchv1.JobNameLabel:       j.Name,
		"controller-uid":           string(j.UID),
		batchv1.ControllerUidLabel: string(j.UID),
	}
}

// generateSelector gives a new Job a selector that finds its own Pods and no others.
func generateSelector(_ context.Context, j, old *batchv1.Job, _ user.Info) error {
	if old != nil || *j.Spec.ManualSelector {
		return nil
	}
	for label, value := range generatedLabels(j) {
		if _, set := j.Spec.Template.Labels[label]; !set {
			metav1.SetMetaDataLabel(&j.Spec.Template.ObjectMeta, label, value)
		}
	}
	selector := define.OrNew(&j.Spec.Selector, metav1.LabelSelector{})
	if _, set := selector.MatchLabels[batchv1.ControllerUidLabel]; !set {
		metav1.AddLabelToSelector(selector, batchv1.ControllerUidLabel, string(j.UID))
	}
	return nil
}
