package rbac

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage/view"
)

// HasVerb reports whether the grants give a verb on any resource, by a rule or by implication.
func (g Grants) HasVerb(verb string) bool {
	return slices.ContainsFunc(g.Rules(), func(rule rbacv1.PolicyRule) bool {
		return len(rule.Resources) > 0 && includes(rule.Verbs, verb)
	})
}

// HoldsAnywhere reports whether a user has a verb on any resource, in any namespace.
// Unless a ClusterRoleBinding grants it, that takes a pass over the RoleBindings, which are in memory.
func (a *Authorizer) HoldsAnywhere(ctx context.Context, v view.View, u user.Info, verb string) (bool, error) {
	if Privileged(u) {
		return true, nil
	}
	everywhere, err := a.Grants(ctx, v, u, "")
	if err != nil || everywhere.HasVerb(verb) {
		return err == nil, err
	}
	bindings, err := view.List[rbacv1.RoleBinding](ctx, v, RoleBindings, "")
	if err != nil {
		return false, err
	}
	for _, binding := range bindings {
		if !binds(binding, u) {
			continue
		}
		rules, found, err := rulesOf(ctx, v, binding.RoleRef, binding.Namespace)
		held := Grants{{Rules: rules, binding: binding, found: found}}
		if err != nil || held.HasVerb(verb) {
			return err == nil, err
		}
	}
	return false, nil
}
