package core

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateQuota(_ context.Context, check *define.Checker, quota, old *corev1.ResourceQuota) {
	check, spec := check.At("spec"), &quota.Spec
	validateQuotaAmounts(check.At("hard"), spec.Hard)
	scopes := sets.New(spec.Scopes...)
	for _, scope := range sets.List(scopes) {
		validateScopeName(check.At("scopes"), scope)
	}
	validateScopesFit(check.At("scopes"), scopes, spec.Hard)
	if old != nil && !scopes.Equal(sets.New(old.Spec.Scopes...)) {
		check.At("scopes").Invalid(spec.Scopes, "field is immutable")
	}
	if spec.ScopeSelector == nil {
		return
	}
	// kube-apiserver's paths have no index here.
	at, selected := check.At("scopeSelector", "matchExpressions"), sets.New[corev1.ResourceQuotaScope]()
	for _, requirement := range spec.ScopeSelector.MatchExpressions {
		selected.Insert(requirement.ScopeName)
		validateScopeRequirement(at, requirement)
	}
	validateScopesFit(at, selected, spec.Hard)
}

// validateQuotaStatus passes over what the status takes from the spec. A fault in that is one that an earlier
// release let in, and it must not keep the quota's usage from being counted.
func validateQuotaStatus(_ context.Context, check *define.Checker, quota, _ *corev1.ResourceQuota) {
	hard := maps.Clone(quota.Status.Hard)
	maps.DeleteFunc(hard, func(name corev1.ResourceName, amount resource.Quantity) bool {
		stated, inSpec := quota.Spec.Hard[name]
		return inSpec && stated.Equal(amount)
	})
	validateQuotaAmounts(check.At("status", "hard"), hard)
	for _, name := range sortedNames(quota.Status.Used) {
		at := check.At("status", "used").Key(string(name))
		if _, inSpec := quota.Spec.Hard[name]; !inSpec {
			validateQuotaName(at, name)
		}
		at.ResourceQuantity(name, quota.Status.Used[name])
	}
}

func validateQuotaAmounts(check *define.Checker, amounts corev1.ResourceList) {
	for _, name := range sortedNames(amounts) {
		at := check.Key(string(name))
		validateQuotaName(at, name)
		at.ResourceQuantity(name, amounts[name])
	}
}

func validateQuotaName(check *define.Checker, name corev1.ResourceName) {
	check.QualifiedName(string(name))
	if !strings.Contains(string(name), "/") && !isStandardQuotaName(name) {
		check.Invalid(name, "must be a standard resource type or fully qualified")
	}
}

func isComputeQuotaName(name corev1.ResourceName) bool {
	return slices.Contains([]corev1.ResourceName{
		corev1.ResourceCPU, corev1.ResourceRequestsCPU, corev1.ResourceLimitsCPU,
		corev1.ResourceMemory, corev1.ResourceRequestsMemory, corev1.ResourceLimitsMemory,
	}, name)
}

func isStandardQuotaName(name corev1.ResourceName) bool {
	switch name {
	case corev1.ResourceEphemeralStorage, corev1.ResourceRequestsEphemeralStorage, corev1.ResourceLimitsEphemeralStorage,
		corev1.ResourceRequestsStorage, corev1.ResourcePods, corev1.ResourceQuotas, corev1.ResourceReplicationControllers,
		corev1.ResourceSecrets, corev1.ResourceConfigMaps, corev1.ResourcePersistentVolumeClaims,
		corev1.ResourceServices, corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers:
		return true
	}
	return isComputeQuotaName(name) || define.IsHugePages(name) ||
		strings.HasPrefix(string(name), corev1.ResourceRequestsHugePagesPrefix)
}

// isFlagScope reports whether a scope is a property that a Pod has or lacks, and so takes no values.
func isFlagScope(scope corev1.ResourceQuotaScope) bool {
	return slices.Contains([]corev1.ResourceQuotaScope{
		corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating,
		corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort,
		corev1.ResourceQuotaScopeCrossNamespacePodAffinity,
	}, scope)
}

func isScope(scope corev1.ResourceQuotaScope) bool {
	return isFlagScope(scope) ||
		scope == corev1.ResourceQuotaScopePriorityClass || scope == corev1.ResourceQuotaScopeVolumeAttributesClass
}

func validateScopeName(check *define.Checker, scope corev1.ResourceQuotaScope) {
	if !isScope(scope) {
		check.Invalid(scope, "unsupported scope")
	}
}

// scopeTracks reports whether a known scope can narrow the quota of a standard resource.
func scopeTracks(scope corev1.ResourceQuotaScope, name corev1.ResourceName) bool {
	switch scope {
	case corev1.ResourceQuotaScopeVolumeAttributesClass:
		return name == corev1.ResourcePersistentVolumeClaims || name == corev1.ResourceRequestsStorage
	case corev1.ResourceQuotaScopeBestEffort:
		return name == corev1.ResourcePods
	}
	return name == corev1.ResourcePods || isComputeQuotaName(name)
}

// validateScopesFit requires scopes to suit each standard resource of a quota, and one another.
func validateScopesFit(check *define.Checker, scopes sets.Set[corev1.ResourceQuotaScope], hard corev1.ResourceList) {
	names := sortedNames(hard)
	for _, scope := range sets.List(scopes) {
		if !isScope(scope) {
			continue
		}
		for _, name := range names {
			if isStandardQuotaName(name) && !scopeTracks(scope, name) {
				check.Invalid(scope, "unsupported scope applied to resource "+string(name))
			}
		}
		if opposite := "Not" + scope; scopes.Has(opposite) {
			check.Invalid([]corev1.ResourceQuotaScope{scope, opposite}, "conflicting scopes")
		}
	}
}

func validateScopeRequirement(check *define.Checker, requirement corev1.ScopedResourceSelectorRequirement) {
	validateScopeName(check.At("scopeName"), requirement.ScopeName)
	if isFlagScope(requirement.ScopeName) && requirement.Operator != corev1.ScopeSelectorOpExists {
		check.At("operator").Invalid(requirement.Operator, "must be 'Exists' for the scope "+string(requirement.ScopeName))
	}
	switch requirement.Operator {
	case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
		if len(requirement.Values) == 0 {
			check.At("values").Required("the operators In and NotIn need at least one value")
		}
	case corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist:
		if len(requirement.Values) > 0 {
			check.At("values").Invalid(requirement.Values, "the operators Exists and DoesNotExist take no values")
		}
	default:
		check.At("operator").Invalid(requirement.Operator, "not a valid selector operator")
	}
}
