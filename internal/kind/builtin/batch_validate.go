package builtin

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func validateJobPolicies(check *checker, spec *batchv1.JobSpec) {
	indexed := ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
	for name, set := range map[string]bool{
		"backoffLimitPerIndex": spec.BackoffLimitPerIndex != nil, "maxFailedIndexes": spec.MaxFailedIndexes != nil, "successPolicy": spec.SuccessPolicy != nil,
	} {
		if set && !indexed {
			check.at(name).invalid(field.OmitValueType{}, "requires indexed completion mode")
		}
	}
	if most := spec.MaxFailedIndexes; most != nil {
		if spec.BackoffLimitPerIndex == nil {
			check.at("backoffLimitPerIndex").required("when maxFailedIndexes is specified")
		}
		if indexed && *most > ptr.Deref(spec.Completions, *most) {
			check.at("maxFailedIndexes").invalid(*most, "must be less than or equal to completions")
		}
	}
	for i, rule := range ptr.Deref(spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules {
		switch at, count := check.at("successPolicy", "rules").index(i), rule.SucceededCount; {
		case len(chosen(rule)) == 0:
			at.required("at least one of succeededCount or succeededIndexes must be specified")
		case indexed && count != nil && *count > ptr.Deref(spec.Completions, *count):
			at.at("succeededCount").invalid(*count, "must be less than or equal to completions")
		}
	}
	if spec.ManagedBy != nil {
		check.add(validation.IsDomainPrefixedPath(check.at("managedBy").path, *spec.ManagedBy)...)
	}
	replacements := []batchv1.PodReplacementPolicy{batchv1.Failed, batchv1.TerminatingOrFailed}
	if spec.PodFailurePolicy != nil {
		replacements = replacements[:1]
		validateFailurePolicy(check, spec)
	}
	oneOf(check.at("podReplacementPolicy"), ptr.Deref(spec.PodReplacementPolicy, batchv1.Failed), replacements...)
}

func validateFailurePolicy(check *checker, spec *batchv1.JobSpec) {
	pod := &spec.Template.Spec
	if pod.RestartPolicy == corev1.RestartPolicyOnFailure {
		check.at("template", "spec", "restartPolicy").invalid(pod.RestartPolicy, `only "Never" is supported when podFailurePolicy is specified`)
	}
	containers := map[string]bool{}
	for container := range containersOf(pod) {
		containers[container.Name] = true
	}
	for i, rule := range spec.PodFailurePolicy.Rules {
		at := check.at("podFailurePolicy", "rules").index(i)
		if at.at("action").present(string(rule.Action)) {
			oneOf(at.at("action"), rule.Action,
				batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailIndex, batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionIgnore)
		}
		if rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil {
			at.at("action").invalid(rule.Action, "requires the backoffLimitPerIndex to be set")
		}
		if (rule.OnExitCodes == nil) == (len(rule.OnPodConditions) == 0) {
			at.invalid(field.OmitValueType{}, "exactly one of onExitCodes and onPodConditions must be specified")
		}
		if rule.OnExitCodes != nil {
			validateExitCodes(at.at("onExitCodes"), rule.OnExitCodes, containers)
		}
	}
}

func validateExitCodes(check *checker, codes *batchv1.PodFailurePolicyOnExitCodesRequirement, containers map[string]bool) {
	oneOf(check.at("operator"), codes.Operator, batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn)
	if name := codes.ContainerName; name != nil && !containers[*name] {
		check.at("containerName").invalid(*name, "must be one of the container or initContainer names in the pod template")
	}
	if len(codes.Values) == 0 {
		check.at("values").invalid(codes.Values, "at least one value is required")
	}
	if i := slices.Index(codes.Values, 0); i >= 0 && codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn {
		check.at("values").index(i).invalid(0, "must not be 0 for the In operator")
	}
}

func validateJobStatus(_ context.Context, check *checker, j, _ *batchv1.Job) {
	check, status := check.at("status"), &j.Status
	check.counts(map[string]int32{"active": status.Active, "succeeded": status.Succeeded, "failed": status.Failed})
	has := func(wanted batchv1.JobConditionType) bool {
		return slices.ContainsFunc(status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == wanted && c.Status == corev1.ConditionTrue })
	}
	complete, failed := has(batchv1.JobComplete), has(batchv1.JobFailed)
	switch conditions := check.at("conditions"); {
	case complete && (failed || has(batchv1.JobFailureTarget)):
		conditions.invalid(field.OmitValueType{}, "cannot set Complete=True with Failed=True or FailureTarget=True")
	case complete && !has(batchv1.JobSuccessCriteriaMet):
		conditions.invalid(field.OmitValueType{}, "cannot set Complete=True condition without the SuccessCriteriaMet=true condition")
	case failed && !has(batchv1.JobFailureTarget):
		conditions.invalid(field.OmitValueType{}, "cannot set Failed=True condition without the FailureTarget=true condition")
	}
	if complete && status.CompletionTime == nil {
		check.at("completionTime").required("completionTime is required for Complete jobs")
	} else if !complete && status.CompletionTime != nil {
		check.at("completionTime").invalid(status.CompletionTime, "cannot set completionTime when there is no Complete=True condition")
	}
	if (complete || failed) && status.StartTime == nil && !*j.Spec.Suspend {
		check.at("startTime").required("startTime is required for finished job")
	}
	if (complete || failed) && status.Active > 0 {
		check.at("active").invalid(status.Active, "active>0 is invalid for finished job")
	}
	if ptr.Deref(status.Ready, status.Active) > status.Active {
		check.at("ready").invalid(*status.Ready, "cannot set more ready pods than active")
	}
}
