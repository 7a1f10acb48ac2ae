package users

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// requireIdentity refuses to hand the caller a certificate for a name and groups that would give them a right they lack.
// It passes over the binding with the key except, which RBAC has already let the caller make.
func (r *Registry) requireIdentity(
	ctx context.Context, v view.View, by Request, name string, groups []string, except store.Key,
) error {
	for _, group := range groups {
		if err := r.requireGroup(ctx, v, by, name, group); err != nil {
			return err
		}
	}
	if may, err := r.mayImpersonate(ctx, v, by, "users", name); may || err != nil {
		return err
	}
	// Such a name is a service account's or a component's, and has powers that no binding shows.
	if !isReserved(name) {
		if holds, err := r.Guard.Roles.HoldsAllOf(ctx, v, by.User, name, except); holds || err != nil {
			audit.From(ctx).Excused()
			return err
		}
	}
	return apierrors.NewForbidden(userResource(), name,
		fmt.Errorf("that name has rights which user %q lacks, and the user may not impersonate it", by.User.GetName()))
}

// requireGroup goes by membership and not by today's bindings, as a group is often bound after it has members.
func (r *Registry) requireGroup(ctx context.Context, v view.View, by Request, name, group string) error {
	if group == user.AllAuthenticated || slices.Contains(by.User.GetGroups(), group) {
		return nil
	}
	if may, err := r.mayImpersonate(ctx, v, by, "groups", group); may || err != nil {
		return err
	}
	return apierrors.NewForbidden(userResource(), name,
		fmt.Errorf("user %q is not in the group %q, and may not impersonate it", by.User.GetName(), group))
}

// ownPrefix starts the names of the server's own clients, such as the controller of serve --register.
const ownPrefix = "system:coracle:"

// requireMayEnd keeps those who manage users from locking out those who are known to be in system:masters.
func (r *Registry) requireMayEnd(ctx context.Context, v view.View, by Request, d *draft) error {
	privileged := func(c auth.Certificate) bool { return slices.Contains(c.Groups, user.SystemPrivilegedGroup) }
	if !slices.ContainsFunc(d.Certificates, privileged) && !r.Guard.HasPrivilegedToken(d.name) && !strings.HasPrefix(d.name, ownPrefix) {
		return nil
	}
	return r.requireGroup(ctx, v, by, d.name, user.SystemPrivilegedGroup)
}

func (r *Registry) mayImpersonate(ctx context.Context, v view.View, by Request, resource, name string) (bool, error) {
	err := r.Guard.Require(ctx, view.Fixed(v), authorizer.AttributesRecord{
		User: by.User, Verb: "impersonate", ResourceRequest: true, Resource: resource, Name: name,
	})
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return err == nil, err
}
