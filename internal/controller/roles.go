package controller

import (
	"context"
	"errors"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/coracle/coracle/internal/auth/rbac"
	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/kind"
)

// aggregateRoles gives each role with an aggregation rule the rules that it selects.
// Each write brings the task back, so a role of such roles follows in the next round.
func (c *Controller) aggregateRoles(ctx context.Context) error {
	roles, err := cache.NewReader[rbacv1.ClusterRole](c.Cache, rbac.ClusterRoles).List(ctx, "")
	if err != nil {
		return err
	}
	var failed error
	for _, role := range roles {
		if role.AggregationRule == nil {
			continue
		}
		rules, err := rbac.Aggregate(role, roles)
		if err == nil && !sameRules(rules, role.Rules) {
			r := request(c.Catalog.Builtin(rbac.ClusterRoles), kind.BuiltinKey(rbac.ClusterRoles, "", role.Name), "")
			err = c.modify(ctx, r, string(role.UID), func(obj kind.Object) {
				if live := obj.(*rbacv1.ClusterRole); live.ResourceVersion == role.ResourceVersion {
					live.Rules = rules
				}
			})
		}
		failed = errors.Join(failed, err)
	}
	return failed
}

// sameRules ignores order, or two roles that select each other could swap theirs for ever.
func sameRules(gathered, stored []rbacv1.PolicyRule) bool {
	return len(gathered) == len(stored) && !slices.ContainsFunc(gathered, func(rule rbacv1.PolicyRule) bool {
		return !slices.ContainsFunc(stored, func(other rbacv1.PolicyRule) bool { return rbac.SameRule(rule, other) })
	})
}
