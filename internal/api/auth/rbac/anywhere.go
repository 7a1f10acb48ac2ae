package rbac

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage/view"
)

// HoldsAnywhere reports whether a user has a verb on any resource, in any namespace.
// Unless a ClusterRoleBinding grants it, that takes a pass over the RoleBindings, which are in memory.
func (a *Authorizer) HoldsAnywhere(ctx context.Context, v view.View, u user.Info, verb string) (bool, error) {
	if Privileged(u) {
		return true, nil
	}
	grantsVerb := func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) > 0 && includes(rule.Verbs, verb) }
	everywhere, err := a.Grants(ctx, v, u, "")
	if err != nil || slices.ContainsFunc(everywhere.Rules(), grantsVerb) {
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
		if err != nil || slices.ContainsFunc(held.Rules(), grantsVerb) {
			return err == nil, err
		}
	}
	return false, nil
}
