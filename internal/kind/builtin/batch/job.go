package batch

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

const orphanedPods = "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background " +
	"to remove them " +
	"or set propagationPolicy=Orphan to suppress this warning"

func job(define.Environment) define.Behavior[batchv1.Job] {
	return define.Behavior[batchv1.Job]{
		Defaults:       defaultJob,
		Prepare:        generateSelector,
		Validate:       validateJob,
		ValidateStatus: validateJobStatus,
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
			define.TextColumn("Duration", func(j *batchv1.Job) string {
				if j.Status.StartTime == nil {
					return ""
				}
				return duration.HumanDuration(
					cmp.Or(j.Status.CompletionTime, new(metav1.Now())).Sub(j.Status.StartTime.Time))
			}),
		),
	}
}

func jobStatus(j *batchv1.Job) string {
	for _, of := range []batchv1.JobConditionType{
		batchv1.JobComplete, batchv1.JobFailed,
		batchv1.JobSuspended, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet,
	} {
		if slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == of && c.Status == corev1.ConditionTrue
		}) {
			if of == batchv1.JobComplete || of == batchv1.JobFailed {
				return string(of)
			}
			return define.PhaseOrTerminating(j, string(of))
		}
	}
	return define.PhaseOrTerminating(j, "Running")
}

func defaultJob(j *batchv1.Job) {
	spec := &j.Spec
	pods.DefaultSpec(&spec.Template.Spec)
	define.DefaultLabels(&j.Labels, spec.Template.Labels)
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
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i := range rule.OnPodConditions {
				define.OrDefault(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
			}
		}
	}
	define.OrNew(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
}

// generateSelector gives a new Job a selector that finds its own Pods and no others.
func generateSelector(_ context.Context, j, old *batchv1.Job, _ user.Info) error {
	if old != nil || *j.Spec.ManualSelector {
		return nil
	}
	// A Job that took its labels from its template takes these too.
	follows := define.Equal(j.Labels, j.Spec.Template.Labels)
	for label, value := range map[string]string{
		"job-name":                 j.Name,
		batchv1.JobNameLabel:       j.Name,
		"controller-uid":           string(j.UID),
		batchv1.ControllerUidLabel: string(j.UID),
	} {
		if _, set := j.Spec.Template.Labels[label]; !set {
			metav1.SetMetaDataLabel(&j.Spec.Template.ObjectMeta, label, value)
		}
	}
	if follows {
		j.Labels = nil
	}
	selector := define.OrNew(&j.Spec.Selector, metav1.LabelSelector{})
	if _, set := selector.MatchLabels[batchv1.ControllerUidLabel]; !set {
		metav1.AddLabelToSelector(selector, batchv1.ControllerUidLabel, string(j.UID))
	}
	return nil
}
