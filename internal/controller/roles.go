package controller

import (
	"context"
	"errors"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/view"
)

// roleAggregator gives each ClusterRole with an aggregation rule the rules that it selects.
type roleAggregator struct {
	job     job
	api     client
	changed roleChanges
	// known belongs to the job. It is nil until that has succeeded.
	known aggregations
}

func newRoleAggregator(r *runner, api client) *roleAggregator {
	a := &roleAggregator{api: api}
	a.job = newJob(r, "aggregate the cluster roles", func(ctx context.Context) (result, error) {
		return result{}, a.aggregate(ctx)
	})
	return a
}

func (a *roleAggregator) start() { a.job.trigger() }

func (a *roleAggregator) observe(change *storage.Object) {
	if isBuiltin(change.Key, rbac.ClusterRoles) {
		a.changed.add(change.Name)
		a.job.trigger()
	}
}

// roleChanges has the ClusterRoles that have changed since the aggregator last ran.
type roleChanges struct {
	mu    sync.Mutex
	names map[string]bool
	// all is set in place of too many names.
	all bool
}

func (r *roleChanges) add(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.names) == queueCapacity {
		r.all = true
		return
	}
	if r.names == nil {
		r.names = map[string]bool{}
	}
	r.names[name] = true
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

// aggregate updates the roles that a change concerns.
// Each write brings the job back, so a role of such roles follows in the next round.
func (a *roleAggregator) aggregate(ctx context.Context) error {
	// The aggregations are put back only after a success, so the run after a failure looks at every role.
	known := a.known
	a.known = nil
	changed, all := a.changed.take()
	outdated := all || known == nil
	if outdated {
		known, changed = aggregations{}, nil
	}
	for name := range changed {
		role, err := view.Get[rbacv1.ClusterRole](ctx, a.api.views.Latest(), rbac.ClusterRoles, "", name)
		if err != nil {
			return err
		}
		if known.invalidate(name, role) {
			outdated = true
		}
	}
	if outdated {
		roles, err := view.List[rbacv1.ClusterRole](ctx, a.api.views.Latest(), rbac.ClusterRoles, "")
		if err != nil {
			return err
		}
		if err := a.aggregateMissing(ctx, known, roles); err != nil {
			return err
		}
	}
	a.known = known
	return nil
}

// aggregateMissing aggregates the roles that are not among the known ones, and adds them.
func (a *roleAggregator) aggregateMissing(ctx context.Context, known aggregations, roles []*rbacv1.ClusterRole) error {
	var failed error
	for _, role := range roles {
		if _, upToDate := known[role.Name]; upToDate || role.AggregationRule == nil {
			continue
		}
		aggregation, err := rbac.NewAggregation(role, roles)
		if err == nil && !aggregation.Equals(role.Rules) {
			err = a.setRules(ctx, role, aggregation.Rules)
		}
		known[role.Name] = aggregation
		failed = errors.Join(failed, err)
	}
	return failed
}

// setRules leaves a role alone that has changed since it was read, as that change brings the job back.
func (a *roleAggregator) setRules(ctx context.Context, role *rbacv1.ClusterRole, rules []rbacv1.PolicyRule) error {
	r := a.api.builtinRequest(kind.BuiltinKey(rbac.ClusterRoles, "", role.Name), "")
	return a.api.modify(ctx, r, string(role.UID), func(obj kind.Object) {
		if live := obj.(*rbacv1.ClusterRole); live.ResourceVersion == role.ResourceVersion {
			live.Rules = rules
		}
	})
}
