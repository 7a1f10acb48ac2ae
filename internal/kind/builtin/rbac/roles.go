package rbac

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateClusterRole(_ context.Context, check *define.Checker, role, _ *rbacv1.ClusterRole) {
	validateRules(check, role.Rules, false)
	if role.AggregationRule == nil {
		return
	}
	at := check.At("aggregationRule", "clusterRoleSelectors")
	if len(role.AggregationRule.ClusterRoleSelectors) == 0 {
		at.Required("at least one clusterRoleSelector required if aggregationRule is non-nil")
	}
	for i := range role.AggregationRule.ClusterRoleSelectors {
		selector := &role.AggregationRule.ClusterRoleSelectors[i]
		at.Index(i).LabelSelector(selector)
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			at.Index(i).Invalid(selector, "invalid label selector")
		}
	}
}

func validateRules(check *define.Checker, rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		at := check.At("rules").Index(i)
		if len(rule.Verbs) == 0 {
			at.At("verbs").Required("verbs must contain at least one value")
		}
		if len(rule.NonResourceURLs) > 0 {
			if namespaced {
				at.At("nonResourceURLs").Invalid(rule.NonResourceURLs,
					"namespaced rules cannot apply to non-resource URLs")
			}
			if len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0 {
				at.At("nonResourceURLs").Invalid(rule.NonResourceURLs,
					"rules cannot apply to both regular resources and non-resource URLs")
			}
			continue
		}
		if len(rule.APIGroups) == 0 {
			at.At("apiGroups").Required("resource rules must supply at least one api group")
		}
		if len(rule.Resources) == 0 {
			at.At("resources").Required("resource rules must supply at least one resource")
		}
	}
}
