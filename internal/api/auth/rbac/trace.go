package rbac

import (
	"context"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/audit"
)

// traceGrant notes the least rights with which a user may write a role or a binding. It does so for
// an administrator too, who is not checked, because roles are derived from the traces of administrators.
func traceGrant(ctx context.Context, review *admission.Review) {
	record := audit.From(ctx)
	if !record.Traced() {
		return
	}
	var needed []authorizer.AttributesRecord
	switch obj := review.Object.(type) {
	case *rbacv1.Role:
		needed = rightsToDefine(review, obj.Rules, false)
	case *rbacv1.ClusterRole:
		old, _ := review.Old.(*rbacv1.ClusterRole)
		needed = rightsToDefine(review, obj.Rules, obj.AggregationRule != nil || (old != nil && old.AggregationRule != nil))
	case *rbacv1.RoleBinding:
		needed = rightToBind(obj.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		needed = rightToBind(obj.RoleRef)
	}
	for _, right := range needed {
		right.Namespace = review.Namespace
		record.Decided(right, true, "")
	}
}

func rightToBind(role rbacv1.RoleRef) []authorizer.AttributesRecord {
	return []authorizer.AttributesRecord{{
		ResourceRequest: true, Verb: "bind", APIGroup: rbacv1.GroupName, Resource: strings.ToLower(role.Kind) + "s", Name: role.Name,
	}}
}

// rightsToDefine returns what the rules grant, which their author must hold, or the right to escalate if that is too much to list.
func rightsToDefine(review *admission.Review, rules []rbacv1.PolicyRule, aggregates bool) (rights []authorizer.AttributesRecord) {
	const mostListed = 1000
	if aggregates || countPermissions(rules) > mostListed {
		return []authorizer.AttributesRecord{{
			ResourceRequest: true, Verb: "escalate", APIGroup: rbacv1.GroupName, Resource: review.Kind.Resource,
		}}
	}
	for _, rule := range rules {
		for _, single := range validation.BreakdownRule(rule) {
			right := authorizer.AttributesRecord{Verb: single.Verbs[0], Path: strings.Join(single.NonResourceURLs, "")}
			if len(single.Resources) > 0 {
				right.ResourceRequest, right.APIGroup, right.Name = true, single.APIGroups[0], strings.Join(single.ResourceNames, "")
				right.Resource, right.Subresource, _ = strings.Cut(single.Resources[0], "/")
			}
			rights = append(rights, right)
		}
	}
	return rights
}
