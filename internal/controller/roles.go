package controller

import (
	"context"
	"errors"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// roleChanges has the ClusterRoles that have changed since aggregateRoles last ran.
type roleChanges struct {
	mu    sync.Mutex
	names map[string]bool
	// all is set if any role may have changed.
	all bool
}

func (r *roleChanges) add(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names == nil {
		r.names = map[string]bool{}
	}
	r.names[name] = true
}

func (r *roleChanges) addAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = true
}

func (r *roleChanges) take() (names map[string]bool, all bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	names, all = r.names, r.all
	r.names, r.all = nil, false
	return names, all
}

// aggregations has the roles with an aggregation rule whose stored rules are known to be right, by name.
type aggregations map[string]rbac.Aggregation

// invalidate forgets the aggregations that a change to a role may have outdated. The role is nil if it has been
// deleted. It reports whether there is now a role to aggregate.
func (a aggregations) invalidate(name string, role *rbacv1.ClusterRole) bool {
	delete(a, name)
	outdated := role != nil && role.AggregationRule != nil
	for other, aggregation := range a {
		if aggregation.DependsOn(name, role) {
			delete(a, other)
			outdated = true
		}
	}
	return outdated
}

// aggregateRoles gives each role with an aggregation rule the rules that it selects, if a change concerns it.
// Each write brings the task back, so a role of such roles follows in the next round.
func (c *Controller) aggregateRoles(ctx context.Context) error {
	// The aggregations are put back only after a success, so the run after a failure looks at every role.
	known := c.aggregations
	c.aggregations = nil
	changed, all := c.changedRoles.take()
	outdated := all || known == nil
	if outdated {
		known, changed = aggregations{}, nil
	}
	for name := range changed {
		role, err := view.Get[rbacv1.ClusterRole](ctx, c.Cache.Latest(), rbac.ClusterRoles, "", name)
		if err != nil {
			return err
		}
		if known.invalidate(name, role) {
			outdated = true
		}
	}
	if outdated {
		roles, err := view.List[rbacv1.ClusterRole](ctx, c.Cache.Latest(), rbac.ClusterRoles, "")
		if err != nil {
			return err
		}
		if err := c.aggregateMissing(ctx, known, roles); err != nil {
			return err
		}
	}
	c.aggregations = known
	return nil
}

// aggregateMissing aggregates the roles that are not among the known ones, and adds them.
func (c *Controller) aggregateMissing(ctx context.Context, known aggregations, roles []*rbacv1.ClusterRole) error {
	var failed error
	for _, role := range roles {
		if _, upToDate := known[role.Name]; upToDate || role.AggregationRule == nil {
			continue
		}
		aggregation, err := rbac.NewAggregation(role, roles)
		if err == nil && !aggregation.Equals(role.Rules) {
			err = c.setRules(ctx, role, aggregation.Rules)
		}
		known[role.Name] = aggregation
		failed = errors.Join(failed, err)
	}
	return failed
}

// setRules leaves a role alone that has changed since it was read, as that change brings the task back.
func (c *Controller) setRules(ctx context.Context, role *rbacv1.ClusterRole, rules []rbacv1.PolicyRule) error {
	r := request(c.Catalog.Builtin(rbac.ClusterRoles), kind.BuiltinKey(rbac.ClusterRoles, "", role.Name), "")
	return c.modify(ctx, r, string(role.UID), func(obj kind.Object) {
		if live := obj.(*rbacv1.ClusterRole); live.ResourceVersion == role.ResourceVersion {
			live.Rules = rules
		}
	})
}
