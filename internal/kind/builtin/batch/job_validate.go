package batch

import (
	"context"
	"fmt"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
	"github.com/coracle/coracle/internal/labelmatch"
)

const (
	// manyIndexes bounds an Indexed Job's parallelism and failed indexes, so that its status can list them.
	manyIndexes = 100_000
	// maxWithManyIndexes is the tighter bound for a Job with more completions than that.
	maxWithManyIndexes = 10_000
	maxManagedByLength = 63
)

func isIndexed(spec *batchv1.JobSpec) bool {
	return ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func hasManyIndexes(spec *batchv1.JobSpec) bool {
	return isIndexed(spec) && ptr.Deref(spec.Completions, 0) > manyIndexes
}

func validateJob(_ context.Context, check *define.Checker, j, old *batchv1.Job) {
	at, spec := check.At("spec"), &j.Spec
	validateJobSpec(at, spec)
	if spec.Selector == nil {
		at.At("selector").Required("")
	}
	wellFormed := workloads.ValidateSelector(at, spec.Selector, &spec.Template)
	if spec.Selector != nil && !*spec.ManualSelector {
		generated := generatedLabels(j)
		if old != nil && old.Spec.Template.Labels[batchv1.ControllerUidLabel] == "" {
			// Only a Job that has had the labels with a prefix must keep them.
			delete(generated, batchv1.ControllerUidLabel)
			delete(generated, batchv1.JobNameLabel)
		}
		requireLabels(at.At("template", "metadata", "labels"), spec.Template.Labels, generated)
		if wellFormed && !labelmatch.Selects(spec.Selector, generated) {
			at.At("selector").Invalid(spec.Selector, "`selector` not auto-generated")
		}
	}
	if completions := ptr.Deref(spec.Completions, 0); isIndexed(spec) && completions > 0 {
		hostname := fmt.Sprintf("%s-%d", j.Name, completions-1)
		if len(validation.IsDNS1123Label(hostname)) > 0 {
			check.At("metadata", "name").Invalid(j.Name, "gives a Pod the hostname "+hostname+", which is not a DNS label")
		}
	}
	if old != nil {
		validateJobUpdate(at, spec, old)
	}
}

func requireLabels(check *define.Checker, labels, wanted map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		switch value, has := labels[key]; {
		case !has:
			check.Key(key).Required("must be '" + wanted[key] + "'")
		case value != wanted[key]:
			check.Key(key).Invalid(labels, "must be '"+wanted[key]+"'")
		}
	}
}

// validateJobSpec has the rules that hold in a CronJob too, where most fields have no defaults.
func validateJobSpec(check *define.Checker, spec *batchv1.JobSpec) {
	define.NonNegative(check.At("parallelism"), spec.Parallelism)
	define.NonNegative(check.At("completions"), spec.Completions)
	define.NonNegative(check.At("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds)
	define.NonNegative(check.At("backoffLimit"), spec.BackoffLimit)
	define.NonNegative(check.At("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished)
	define.NonNegative(check.At("backoffLimitPerIndex"), spec.BackoffLimitPerIndex)
	define.NonNegative(check.At("maxFailedIndexes"), spec.MaxFailedIndexes)
	if spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil {
		check.At("backoffLimitPerIndex").Required("when maxFailedIndexes is specified")
	}
	if manager := spec.ManagedBy; manager != nil {
		at := check.At("managedBy")
		at.Add(validation.IsDomainPrefixedPath(at.Path, *manager)...)
		at.MaxBytes(*manager, maxManagedByLength)
	}
	validateCompletionMode(check, spec)
	validateJobPolicies(check, spec)
	pods.ValidateTemplate(check.At("template"), &spec.Template)
	switch at, policy := check.At("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy; {
	case policy == corev1.RestartPolicyAlways:
		at.Required(`valid values: "OnFailure", "Never"`)
	case policy == corev1.RestartPolicyOnFailure && spec.PodFailurePolicy != nil:
		at.Invalid(policy, `only "Never" is supported when podFailurePolicy is specified`)
	default:
		define.OneOf(at, policy, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	}
}

func validateCompletionMode(check *define.Checker, spec *batchv1.JobSpec) {
	switch mode := ptr.Deref(spec.CompletionMode, batchv1.NonIndexedCompletion); mode {
	case batchv1.IndexedCompletion:
		validateIndexLimits(check, spec)
	case batchv1.NonIndexedCompletion:
		if limit := spec.BackoffLimitPerIndex; limit != nil {
			check.At("backoffLimitPerIndex").Invalid(*limit, requiresIndexed)
		}
		if most := spec.MaxFailedIndexes; most != nil {
			check.At("maxFailedIndexes").Invalid(*most, requiresIndexed)
		}
	default:
		define.OneOf(check.At("completionMode"), mode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	}
}

const requiresIndexed = "requires indexed completion mode"

func validateIndexLimits(check *define.Checker, spec *batchv1.JobSpec) {
	if spec.Completions == nil {
		check.At("completions").Required("when completion mode is Indexed")
	} else if most := spec.MaxFailedIndexes; most != nil && *most > *spec.Completions {
		check.At("maxFailedIndexes").Invalid(*most, "must be less than or equal to completions")
	}
	limit, when := int32(manyIndexes), "completion mode is Indexed"
	if hasManyIndexes(spec) && spec.BackoffLimitPerIndex != nil {
		limit, when = maxWithManyIndexes, fmt.Sprintf("completions are above %d with backoffLimitPerIndex", manyIndexes)
		if spec.MaxFailedIndexes == nil {
			check.At("maxFailedIndexes").Required("when " + when)
		}
	}
	atMostLimit := func(name string, value *int32) {
		if ptr.Deref(value, 0) > limit {
			check.At(name).Invalid(*value, fmt.Sprintf("must be less than or equal to %d when %s", limit, when))
		}
	}
	atMostLimit("parallelism", spec.Parallelism)
	atMostLimit("maxFailedIndexes", spec.MaxFailedIndexes)
}
