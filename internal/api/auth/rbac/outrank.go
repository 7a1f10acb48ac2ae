package rbac

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// HoldsAllOf reports whether a user holds, in every namespace, all that the bindings which name another user give.
// It passes over the binding with the key except.
func (a *Authorizer) HoldsAllOf(ctx context.Context, v view.View, holder user.Info, name string, except store.Key) (bool, error) {
	if Privileged(holder) || holder.GetName() == name {
		return true, nil
	}
	other := &user.DefaultInfo{Name: name}
	for _, resource := range []string{ClusterRoleBindings, RoleBindings} {
		for stored, err := range v.Range(ctx, view.Query{Collection: store.Collection{Resource: resource}}) {
			if err != nil {
				return false, err
			}
			binding, err := storage.Parse[rbacv1.RoleBinding](stored)
			if err != nil || stored.Key == except || !binds(binding, other) || binds(binding, holder) {
				continue // a damaged binding grants nothing
			}
			if held, err := a.holdsBinding(ctx, v, holder, binding); !held {
				return false, err
			}
		}
	}
	return true, nil
}

func binds(binding *rbacv1.RoleBinding, u user.Info) bool {
	return slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return names(subject, binding, u) })
}

// holdsBinding is false for a role that does not exist, as that may come to grant anything.
func (a *Authorizer) holdsBinding(ctx context.Context, v view.View, holder user.Info, binding *rbacv1.RoleBinding) (bool, error) {
	rules, found, err := rulesOf(ctx, v, binding.RoleRef, binding.Namespace)
	if !found {
		return false, err
	}
	held, err := a.Grants(ctx, v, holder, binding.Namespace)
	if err != nil {
		return false, err
	}
	wanted := Grants{{Rules: rules, binding: binding, found: true}}
	lacking, err := notHeld(ctx, held.Rules(), wanted.Rules())
	return err == nil && len(lacking) == 0, err
}
