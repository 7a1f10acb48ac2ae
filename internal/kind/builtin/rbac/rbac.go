// Package rbac defines the kinds of the API group rbac.authorization.k8s.io.
package rbac

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	named := func(resource string, namespaced bool) define.Names {
		return define.Names{Version: rbacv1.SchemeGroupVersion, Resource: resource, Namespaced: namespaced}
	}
	return []define.Row{
		define.Kind(named("roles", true), func(define.Environment) define.Behavior[rbacv1.Role] {
			return define.Behavior[rbacv1.Role]{
				ValidateName:   define.PathSegmentName,
				CreateOnUpdate: true,
				Columns:        define.NameAndCreation[rbacv1.Role](),
				Validate: func(_ context.Context, check *define.Checker, role, _ *rbacv1.Role) {
					validateRules(check, role.Rules, true)
				},
			}
		}),
		define.Kind(named("clusterroles", false), func(define.Environment) define.Behavior[rbacv1.ClusterRole] {
			return define.Behavior[rbacv1.ClusterRole]{
				ValidateName:   define.PathSegmentName,
				CreateOnUpdate: true,
				Columns:        define.NameAndCreation[rbacv1.ClusterRole](),
				Validate:       validateClusterRole,
			}
		}),
		define.Kind(named("rolebindings", true), func(define.Environment) define.Behavior[rbacv1.RoleBinding] {
			return binding(func(b *rbacv1.RoleBinding) (*rbacv1.RoleRef, []rbacv1.Subject) {
				return &b.RoleRef, b.Subjects
			}, "Role", "ClusterRole")
		}),
		define.Kind(named("clusterrolebindings", false),
			func(define.Environment) define.Behavior[rbacv1.ClusterRoleBinding] {
				return binding(func(b *rbacv1.ClusterRoleBinding) (*rbacv1.RoleRef, []rbacv1.Subject) {
					return &b.RoleRef, b.Subjects
				}, "ClusterRole")
			}),
	}
}
