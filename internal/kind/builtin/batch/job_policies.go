package batch

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
)

const (
	maxPolicyRules           = 20
	maxConditionPatterns     = 20
	maxExitCodes             = 255
	maxSucceededIndexesBytes = 64 << 10
)

func validateJobPolicies(check *define.Checker, spec *batchv1.JobSpec) {
	replacements := []batchv1.PodReplacementPolicy{batchv1.Failed, batchv1.TerminatingOrFailed}
	if spec.PodFailurePolicy != nil {
		replacements = replacements[:1]
		validateFailureRules(check.At("podFailurePolicy", "rules"), spec)
	}
	define.OneOf(check.At("podReplacementPolicy"), ptr.Deref(spec.PodReplacementPolicy, batchv1.Failed), replacements...)
	switch {
	case spec.SuccessPolicy == nil:
	case isIndexed(spec):
		validateSuccessRules(check.At("successPolicy", "rules"), spec.SuccessPolicy.Rules, ptr.Deref(spec.Completions, 0))
	default:
		check.At("successPolicy").Invalid(spec.SuccessPolicy, requiresIndexed)
	}
}

func validateFailureRules(check *define.Checker, spec *batchv1.JobSpec) {
	containers := map[string]bool{}
	for container := range pods.Containers(&spec.Template.Spec) {
		containers[container.Name] = true
	}
	check.MaxItems(len(spec.PodFailurePolicy.Rules), maxPolicyRules)
	for i, rule := range spec.PodFailurePolicy.Rules {
		at := check.Index(i)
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
		validateConditionPatterns(at.At("onPodConditions"), rule.OnPodConditions)
	}
}

func validateExitCodes(
	check *define.Checker, codes *batchv1.PodFailurePolicyOnExitCodesRequirement, containers map[string]bool,
) {
	if check.At("operator").NotEmpty(string(codes.Operator)) {
		define.OneOf(check.At("operator"), codes.Operator,
			batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn)
	}
	if name := codes.ContainerName; name != nil && !containers[*name] {
		check.At("containerName").Invalid(*name,
			"must be one of the container or initContainer names in the pod template")
	}
	at := check.At("values")
	if len(codes.Values) == 0 {
		at.Invalid(codes.Values, "at least one value is required")
	}
	at.MaxItems(len(codes.Values), maxExitCodes)
	seen := map[int32]bool{}
	for i, code := range codes.Values {
		if code == 0 && codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn {
			at.Index(i).Invalid(code, "must not be 0 for the In operator")
		}
		define.Unique(at.Index(i), seen, code)
	}
	if !slices.IsSorted(codes.Values) {
		at.Invalid(codes.Values, "must be ordered")
	}
}

func validateConditionPatterns(check *define.Checker, patterns []batchv1.PodFailurePolicyOnPodConditionsPattern) {
	check.MaxItems(len(patterns), maxConditionPatterns)
	for i, pattern := range patterns {
		at := check.Index(i)
		at.At("type").QualifiedName(string(pattern.Type))
		define.OneOf(at.At("status"), pattern.Status, corev1.ConditionFalse, corev1.ConditionTrue, corev1.ConditionUnknown)
	}
}

func validateSuccessRules(check *define.Checker, rules []batchv1.SuccessPolicyRule, completions int32) {
	if len(rules) == 0 {
		check.Required("a successPolicy needs at least one rule")
	}
	check.MaxItems(len(rules), maxPolicyRules)
	for i, rule := range rules {
		validateSuccessRule(check.Index(i), rule, completions)
	}
}

func validateSuccessRule(check *define.Checker, rule batchv1.SuccessPolicyRule, completions int32) {
	if rule.SucceededCount == nil && rule.SucceededIndexes == nil {
		check.Required("at least one of succeededCount or succeededIndexes must be specified")
	}
	var listed indexes
	if text := rule.SucceededIndexes; text != nil {
		at := check.At("succeededIndexes")
		at.MaxBytes(*text, maxSucceededIndexesBytes)
		listed = validateIndexes(at, *text, completions)
	}
	at, count := check.At("succeededCount"), rule.SucceededCount
	define.NonNegative(at, count)
	switch {
	case count == nil:
	case *count > completions:
		at.Invalid(*count, "must be less than or equal to completions")
	case rule.SucceededIndexes != nil && int(*count) > listed.count():
		at.Invalid(*count, "must be less than or equal to the number of succeededIndexes")
	}
}
