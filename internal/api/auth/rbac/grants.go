package rbac

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage/view"
)

// Grant is what one binding gives to a user.
type Grant struct {
	Rules   []rbacv1.PolicyRule
	binding *rbacv1.RoleBinding
	subject rbacv1.Subject
	// found is false if the binding's role does not exist.
	found bool
}

// Grants are all that a user holds in one place.
type Grants []Grant

// StatedRules returns the rules of the grants' roles, for a review to show. A decision goes by Rules.
func (g Grants) StatedRules() (rules []rbacv1.PolicyRule) {
	for _, grant := range g {
		rules = append(rules, grant.Rules...)
	}
	return rules
}

// Missing names the roles that are bound but do not exist, or is nil.
func (g Grants) Missing() utilerrors.Aggregate {
	var missing []error
	for _, grant := range g {
		if role := grant.binding.RoleRef; !grant.found {
			missing = append(missing, fmt.Errorf("%s.%s %q not found", strings.ToLower(role.Kind), rbacv1.GroupName, role.Name))
		}
	}
	return utilerrors.NewAggregate(missing)
}

func (g Grant) describe() string {
	binding, subject := g.binding.Name, g.subject.Name
	if g.binding.Namespace != "" {
		binding += "/" + g.binding.Namespace
	}
	if g.subject.Kind == rbacv1.ServiceAccountKind {
		subject += "/" + accountNamespace(g.subject, g.binding)
	}
	role := g.binding.RoleRef
	return fmt.Sprintf("%s %q of %s %q to %s %q", g.binding.Kind, binding, role.Kind, role.Name, g.subject.Kind, subject)
}

// Grants returns what a user holds everywhere, and in a namespace if one is given.
func (a *Authorizer) Grants(ctx context.Context, v view.View, u user.Info, namespace string) (Grants, error) {
	bindings, err := a.clusterBindings.of(ctx, v, u, "")
	if err == nil && namespace != "" {
		var local []*rbacv1.RoleBinding
		local, err = a.bindings.of(ctx, v, u, namespace)
		bindings = append(bindings, local...)
	}
	if err != nil {
		return nil, err
	}
	held := make(Grants, 0, len(bindings))
	for _, binding := range bindings {
		i := slices.IndexFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return names(subject, binding, u) })
		if i < 0 {
			continue
		}
		grant := Grant{binding: binding, subject: binding.Subjects[i]}
		if grant.Rules, grant.found, err = rulesOf(ctx, v, binding.RoleRef, binding.Namespace); err != nil {
			return nil, err
		}
		held = append(held, grant)
	}
	return held, nil
}

func rulesOf(
	ctx context.Context,
	v view.View,
	reference rbacv1.RoleRef,
	namespace string,
) (rules []rbacv1.PolicyRule, found bool, err error) {
	if reference.Kind == "Role" {
		role, err := view.Get[rbacv1.Role](ctx, v, Roles, namespace, reference.Name)
		if role == nil {
			return nil, false, err
		}
		return role.Rules, true, nil
	}
	role, err := view.Get[rbacv1.ClusterRole](ctx, v, ClusterRoles, "", reference.Name)
	if role == nil {
		return nil, false, err
	}
	return role.Rules, true, nil
}
