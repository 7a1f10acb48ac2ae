package batch

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/workloads"
)

func validateJob(_ context.Context, check *define.Checker, j, old *batchv1.Job) {
	check, spec := check.At("spec"), &j.Spec
	validateJobSpec(check, spec)
	generated := &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: string(j.UID)}}
	if spec.Selector == nil {
		check.At("selector").Required("")
	} else if old == nil && !*spec.ManualSelector && !define.Equal(spec.Selector, generated) {
		check.At("selector").Invalid(spec.Selector, "`selector` not auto-generated")
	}
	workloads.ValidateSelected(check, spec.Selector, &spec.Template)
	if old == nil {
		return
	}
	template := spec.Template.DeepCopy()
	if *old.Spec.Suspend && old.Status.StartTime == nil {
		was := &old.Spec.Template
		// A suspended Job that has never started may change its template's metadata and scheduling constraints.
		template.ObjectMeta = was.ObjectMeta
		template.Spec.NodeSelector = was.Spec.NodeSelector
		template.Spec.Affinity = was.Spec.Affinity
		template.Spec.Tolerations, template.Spec.SchedulingGates = was.Spec.Tolerations, was.Spec.SchedulingGates
	}
	check.At("template").Immutable(*template, old.Spec.Template)
	check.At("selector").Immutable(spec.Selector, old.Spec.Selector)
	check.At("completionMode").Immutable(spec.CompletionMode, old.Spec.CompletionMode)
	check.At("podFailurePolicy").Immutable(spec.PodFailurePolicy, old.Spec.PodFailurePolicy)
	if *spec.CompletionMode != batchv1.IndexedCompletion || !define.Equal(spec.Completions, spec.Parallelism) {
		check.At("completions").Immutable(spec.Completions, old.Spec.Completions)
	}
}

func validateJobSpec(check *define.Checker, spec *batchv1.JobSpec) {
	for name, value := range map[string]*int32{
		"parallelism":             spec.Parallelism,
		"completions":             spec.Completions,
		"backoffLimit":            spec.BackoffLimit,
		"ttlSecondsAfterFinished": spec.TTLSecondsAfterFinished,
	} {
		define.NonNegative(check.At(name), value)
	}
	define.NonNegative(check.At("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds)
	validateJobPolicies(check, spec)
	if mode := spec.CompletionMode; mode != nil {
		define.OneOf(check.At("completionMode"), *mode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
		if *mode == batchv1.IndexedCompletion && spec.Completions == nil {
			check.At("completions").Required("when completion mode is Indexed")
		}
	}
	if spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		check.At("template", "spec", "restartPolicy").Required(`valid values: "OnFailure", "Never"`)
	}
}

func validateJobPolicies(check *define.Checker, spec *batchv1.JobSpec) {
	indexed := ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
	for name, set := range map[string]bool{
		"backoffLimitPerIndex": spec.BackoffLimitPerIndex != nil,
		"maxFailedIndexes":     spec.MaxFailedIndexes != nil,
		"successPolicy":        spec.SuccessPolicy != nil,
	} {
		if set && !indexed {
			check.At(name).Invalid(field.OmitValueType{}, "requires indexed completion mode")
		}
	}
	if most := spec.MaxFailedIndexes; most != nil {
		if spec.BackoffLimitPerIndex == nil {
			check.At("backoffLimitPerIndex").Required("when maxFailedIndexes is specified")
		}
		if indexed && *most > ptr.Deref(spec.Completions, *most) {
			check.At("maxFailedIndexes").Invalid(*most, "must be less than or equal to completions")
		}
	}
	for i, rule := range ptr.Deref(spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules {
		switch at, count := check.At("successPolicy", "rules").Index(i), rule.SucceededCount; {
		case len(define.SetMembers(rule)) == 0:
			at.Required("at least one of succeededCount or succeededIndexes must be specified")
		case indexed && count != nil && *count > ptr.Deref(spec.Completions, *count):
			at.At("succeededCount").Invalid(*count, "must be less than or equal to completions")
		}
	}
	if spec.ManagedBy != nil {
		check.Add(validation.IsDomainPrefixedPath(check.At("managedBy").Path, *spec.ManagedBy)...)
	}
	replacements := []batchv1.PodReplacementPolicy{batchv1.Failed, batchv1.TerminatingOrFailed}
	if spec.PodFailurePolicy != nil {
		replacements = replacements[:1]
		validateFailurePolicy(check, spec)
	}
	define.OneOf(check.At("podReplacementPolicy"), ptr.Deref(spec.PodReplacementPolicy, batchv1.Failed), replacements...)
}

func validateFailurePolicy(check *define.Checker, spec *batchv1.JobSpec) {
	pod := &spec.Template.Spec
	if pod.RestartPolicy == corev1.RestartPolicyOnFailure {
		check.At("template", "spec", "restartPolicy").Invalid(pod.RestartPolicy,
			`only "Never" is supported when podFailurePolicy is specified`)
	}
	containers := map[string]bool{}
	for container := range pods.Containers(pod) {
		containers[container.Name] = true
	}
	for i, rule := range spec.PodFailurePolicy.Rules {
		at := check.At("podFailurePolicy", "rules").Index(i)
		if at.At("action").NotEmpty(string(rule.Action)) {
			define.OneOf(at.At("action"), rule.Action,
				batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailIndex,
				batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionIgnore)
		}
		if rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil {
			at.At("action").Invalid(rule.Action, "requires the backoffLimitPerIndex to be set")
		}
		if (rule.OnExitCodes == nil) == (len(rule.OnPodConditions) == 0) {
			at.Invalid(field.OmitValueType{}, "exactly one of onExitCodes and onPodConditions must be specified")
		}
		if rule.OnExitCodes != nil {
			validateExitCodes(at.At("onExitCodes"), rule.OnExitCodes, containers)
		}
	}
}

func validateExitCodes(
	check *define.Checker, codes *batchv1.PodFailurePolicyOnExitCodesRequirement, containers map[string]bool,
) {
	define.OneOf(check.At("operator"), codes.Operator,
		batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn)
	if name := codes.ContainerName; name != nil && !containers[*name] {
		check.At("containerName").Invalid(*name,
			"must be one of the container or initContainer names in the pod template")
	}
	if len(codes.Values) == 0 {
		check.At("values").Invalid(codes.Values, "at least one value is required")
	}
	if i := slices.Index(codes.Values, 0); i >= 0 && codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn {
		check.At("values").Index(i).Invalid(0, "must not be 0 for the In operator")
	}
}

func validateJobStatus(_ context.Context, check *define.Checker, j, _ *batchv1.Job) {
	check, status := check.At("status"), &j.Status
	check.NonNegativeCounts(map[string]int32{
		"active":    status.Active,
		"succeeded": status.Succeeded,
		"failed":    status.Failed,
	})
	has := func(wanted batchv1.JobConditionType) bool {
		return slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == wanted && c.Status == corev1.ConditionTrue
		})
	}
	complete, failed := has(batchv1.JobComplete), has(batchv1.JobFailed)
	switch conditions := check.At("conditions"); {
	case complete && (failed || has(batchv1.JobFailureTarget)):
		conditions.Invalid(field.OmitValueType{}, "cannot set Complete=True with Failed=True or FailureTarget=True")
	case complete && !has(batchv1.JobSuccessCriteriaMet):
		conditions.Invalid(field.OmitValueType{},
			"cannot set Complete=True condition without the SuccessCriteriaMet=true condition")
	case failed && !has(batchv1.JobFailureTarget):
		conditions.Invalid(field.OmitValueType{},
			"cannot set Failed=True condition without the FailureTarget=true condition")
	}
	if complete && status.CompletionTime == nil {
		check.At("completionTime").Required("completionTime is required for Complete jobs")
	} else if !complete && status.CompletionTime != nil {
		check.At("completionTime").Invalid(status.CompletionTime,
			"cannot set completionTime when there is no Complete=True condition")
	}
	if (complete || failed) && status.StartTime == nil && !*j.Spec.Suspend {
		check.At("startTime").Required("startTime is required for finished job")
	}
	if (complete || failed) && status.Active > 0 {
		check.At("active").Invalid(status.Active, "active>0 is invalid for finished job")
	}
	if ptr.Deref(status.Ready, status.Active) > status.Active {
		check.At("ready").Invalid(*status.Ready, "cannot set more ready pods than active")
	}
}
