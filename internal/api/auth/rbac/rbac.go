// Package rbac decides what a user may do, from the stored roles and bindings.
package rbac

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/storage/view"
)

// The resources of the group.
const (
	Roles               = "roles." + rbacv1.GroupName
	RoleBindings        = "rolebindings." + rbacv1.GroupName
	ClusterRoles        = "clusterroles." + rbacv1.GroupName
	ClusterRoleBindings = "clusterrolebindings." + rbacv1.GroupName
)

// Authorizer allows what a role grants, and nothing else.
type Authorizer struct {
	bindings        bindingIndex
	clusterBindings bindingIndex
}

// New returns an authorizer that goes by the objects in the cache.
func New(objects *view.Cache) *Authorizer {
	return &Authorizer{
		bindings:        newBindingIndex(objects, RoleBindings),
		clusterBindings: newBindingIndex(objects, ClusterRoleBindings),
	}
}

// Privileged reports whether a user may do everything, whatever the roles say.
func Privileged(u user.Info) bool { return slices.Contains(u.GetGroups(), user.SystemPrivilegedGroup) }

// At returns the authorizer for one view, in the form that Kubernetes' libraries take.
func (a *Authorizer) At(v view.View) authorizer.UnconditionalAuthorizer { return atView{a, v} }

type atView struct {
	roles *Authorizer
	view  view.View
}

func (a atView) Authorize(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
	decision, err := a.roles.Decide(ctx, a.view, request)
	if decision.Allowed {
		return authorizer.DecisionAllow, decision.Reason(), nil
	}
	return authorizer.DecisionNoOpinion, decision.Reason(), err
}

// Decision is the answer to a request.
type Decision struct {
	Allowed bool
	// grants has the one that allows the request, or else all that the user holds. It is empty for a privileged user.
	grants Grants
}

// Reason explains the decision in kube-apiserver's words. It is worked out on demand, as most requests never show it.
func (d Decision) Reason() string {
	if d.Allowed && len(d.grants) > 0 {
		return "RBAC: allowed by " + d.grants[0].describe()
	}
	if missing := d.grants.Missing(); missing != nil {
		return "RBAC: " + missing.Error()
	}
	return ""
}

// Decide answers a request by the roles in a view.
func (a *Authorizer) Decide(ctx context.Context, v view.View, request authorizer.Attributes) (Decision, error) {
	if Privileged(request.GetUser()) {
		return Decision{Allowed: true}, nil
	}
	held, err := a.Grants(ctx, v, request.GetUser(), request.GetNamespace())
	if err != nil {
		return Decision{}, err
	}
	for i, grant := range held {
		if anyAllows(grant.Rules, request) || anyAllows(grant.impliedRules(), request) {
			return Decision{Allowed: true, grants: held[i : i+1]}, nil
		}
	}
	return Decision{grants: held}, nil
}
