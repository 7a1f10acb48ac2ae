package admissionregistration

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func defaultMatching(match **registrationv1.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	define.OrNew(match, registrationv1.Equivalent)
	define.OrNew(namespaces, metav1.LabelSelector{})
	define.OrNew(objects, metav1.LabelSelector{})
}

func defaultMatch(match *registrationv1.MatchResources) {
	if match == nil {
		return
	}
	defaultMatching(&match.MatchPolicy, &match.NamespaceSelector, &match.ObjectSelector)
	for _, rules := range [][]registrationv1.NamedRuleWithOperations{match.ResourceRules, match.ExcludeResourceRules} {
		for i := range rules {
			define.OrNew(&rules[i].Scope, registrationv1.AllScopes)
		}
	}
}

func validateFailurePolicy(parent *define.Checker, policy *registrationv1.FailurePolicyType) {
	define.OneOf(parent.At("failurePolicy"), *policy, registrationv1.Fail, registrationv1.Ignore)
}

func validateMatchPolicy(parent *define.Checker, policy *registrationv1.MatchPolicyType) {
	define.OneOf(parent.At("matchPolicy"), *policy, registrationv1.Equivalent, registrationv1.Exact)
}

func validateReinvocationPolicy(parent *define.Checker, policy registrationv1.ReinvocationPolicyType) {
	define.OneOf(parent.At("reinvocationPolicy"), policy,
		registrationv1.IfNeededReinvocationPolicy, registrationv1.NeverReinvocationPolicy)
}

// validateMatchConstraints checks what a policy matches. Unlike a binding, a policy has to name some resources.
func validateMatchConstraints(check *define.Checker, match *registrationv1.MatchResources) {
	if match == nil {
		check.Required("")
		return
	}
	validateMatch(check, match)
	if len(match.ResourceRules) == 0 {
		check.At("resourceRules").Required("")
	}
}

func validateMatch(check *define.Checker, match *registrationv1.MatchResources) {
	if match == nil {
		return
	}
	validateMatchPolicy(check, match.MatchPolicy)
	check.At("namespaceSelector").LabelSelector(match.NamespaceSelector)
	check.At("objectSelector").LabelSelector(match.ObjectSelector)
	validateNamedRules(check.At("resourceRules"), match.ResourceRules)
	validateNamedRules(check.At("excludeResourceRules"), match.ExcludeResourceRules)
}

func validateNamedRules(check *define.Checker, rules []registrationv1.NamedRuleWithOperations) {
	for i, rule := range rules {
		names := map[string]bool{}
		for j, name := range rule.ResourceNames {
			at := check.Index(i).At("resourceNames").Index(j)
			at.Invalid(name, define.PathSegmentName(name, false)...)
			define.Unique(at, names, name)
		}
		validateRule(check.Index(i), rule.RuleWithOperations)
	}
}

func validateRule(check *define.Checker, rule registrationv1.RuleWithOperations) {
	validateWildcardList(check.At("operations"), rule.Operations)
	for i, operation := range rule.Operations {
		define.OneOf(check.At("operations").Index(i), operation,
			registrationv1.OperationAll, registrationv1.Connect,
			registrationv1.Create, registrationv1.Delete, registrationv1.Update)
	}
	validateWildcardList(check.At("apiGroups"), rule.APIGroups)
	validateWildcardList(check.At("apiVersions"), rule.APIVersions)
	for i, version := range rule.APIVersions {
		check.At("apiVersions").Index(i).NotEmpty(version)
	}
	validateResources(check.At("resources"), rule.Resources)
	define.OneOf(check.At("scope"), *rule.Scope,
		registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope)
}

// validateWildcardList requires either some values or the wildcard alone.
func validateWildcardList[T ~string](check *define.Checker, values []T) {
	if len(values) == 0 {
		check.Required("")
	}
	if len(values) > 1 && slices.Contains(values, "*") {
		check.Invalid(values, "if '*' is present, it must be the only entry")
	}
}

// validateResources refuses entries that a wildcard already covers. As in Kubernetes, the order matters:
// an entry may come before the wildcard that covers it, unless that is */*.
func validateResources(check *define.Checker, resources []string) {
	if len(resources) == 0 {
		check.Required("")
	}
	earlier := map[string]bool{}
	// lastWhole is the last entry that names no subresource.
	lastWhole := "*"
	for i, entry := range resources {
		if !check.Index(i).NotEmpty(entry) {
			continue
		}
		resource, subresource, hasSubresource := strings.Cut(entry, "/")
		if !hasSubresource {
			lastWhole = entry
		}
		for _, wildcard := range []string{resource + "/*", "*/" + subresource} {
			if hasSubresource && earlier[wildcard] {
				check.Index(i).Invalid(entry, fmt.Sprintf("is already covered by '%s'", wildcard))
			}
		}
		earlier[entry] = true
	}
	if earlier["*/*"] && len(resources) > 1 {
		check.Invalid(resources, "if '*/*' is present, it must be the only entry")
	}
	if earlier["*"] && lastWhole != "*" {
		check.Invalid(resources, "if '*' is present, the other entries must be subresources")
	}
}
