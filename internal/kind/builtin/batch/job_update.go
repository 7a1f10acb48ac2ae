package batch

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/release"
)

func validateJobUpdate(check *define.Checker, spec *batchv1.JobSpec, old *batchv1.Job) {
	was := &old.Spec
	switch at := check.At("completions"); {
	case !isIndexed(spec):
		at.Immutable(spec.Completions, was.Completions)
	case spec.Completions == nil || ptr.Equal(spec.Completions, was.Completions):
	case *spec.Completions != *spec.Parallelism:
		at.Invalid(spec.Completions, "can only be modified in tandem with spec.parallelism")
	}
	check.At("selector").Immutable(spec.Selector, was.Selector)
	if !define.Equal(fixedPart(&spec.Template, old, check.API), fixedPart(&was.Template, old, check.API)) {
		check.At("template").Invalid(spec.Template, "field is immutable")
	}
	check.At("completionMode").Immutable(spec.CompletionMode, was.CompletionMode)
	check.At("podFailurePolicy").Immutable(spec.PodFailurePolicy, was.PodFailurePolicy)
	check.At("backoffLimitPerIndex").Immutable(spec.BackoffLimitPerIndex, was.BackoffLimitPerIndex)
	check.At("managedBy").Immutable(spec.ManagedBy, was.ManagedBy)
	check.At("successPolicy").Immutable(spec.SuccessPolicy, was.SuccessPolicy)
	validateSchedulingUpdate(check.At("scheduling"), spec.Scheduling, was.Scheduling)
}

// validateSchedulingUpdate keeps a Job's choice between basic and gang scheduling. The declared rules cover the rest.
func validateSchedulingUpdate(check *define.Checker, now, was *batchv1.JobSchedulingConfiguration) {
	if now == nil || was == nil || now.SchedulingPolicy == nil || was.SchedulingPolicy == nil {
		return
	}
	if (now.SchedulingPolicy.Gang == nil) != (was.SchedulingPolicy.Gang == nil) {
		check.At("schedulingPolicy").Invalid(now.SchedulingPolicy, "field is immutable, but for gang.minCount")
	}
}

// fixedPart returns a template without what may change in the Job's present state. That is nothing, unless the Job
// is suspended and has no Pods: a queue may then still choose where they will run.
func fixedPart(template *corev1.PodTemplateSpec, j *batchv1.Job, api release.API) *corev1.PodTemplateSpec {
	if !*j.Spec.Suspend {
		return template
	}
	template = template.DeepCopy()
	neverStarted := j.Status.StartTime == nil
	idle := j.Status.Active == 0 && (neverStarted || hasCondition(j, batchv1.JobSuspended))
	if neverStarted || (idle && api.Enabled("MutableSchedulingDirectivesForSuspendedJobs")) {
		clearPlacement(template)
	}
	if idle && api.Enabled("MutablePodResourcesForSuspendedJobs") {
		for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
			for i := range containers {
				containers[i].Resources = corev1.ResourceRequirements{}
			}
		}
	}
	return template
}

func clearPlacement(template *corev1.PodTemplateSpec) {
	template.Labels, template.Annotations = nil, nil
	spec := &template.Spec
	spec.NodeSelector, spec.Tolerations, spec.SchedulingGates = nil, nil, nil
	define.OrNew(&spec.Affinity, corev1.Affinity{}).NodeAffinity = nil
}
