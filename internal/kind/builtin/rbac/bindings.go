package rbac

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// binding describes both kinds of binding. roles are the kinds that it can refer to.
func binding[T any](parts func(*T) (*rbacv1.RoleRef, []rbacv1.Subject), roles ...string) define.Behavior[T] {
	subjectsColumn := func(name, of string) define.Column[T] {
		return define.TextColumn(name, func(obj *T) string {
			_, subjects := parts(obj)
			var names []string
			for _, subject := range subjects {
				if subject.Kind == of && of == rbacv1.ServiceAccountKind {
					names = append(names, subject.Namespace+"/"+subject.Name)
				} else if subject.Kind == of {
					names = append(names, subject.Name)
				}
			}
			return strings.Join(names, ", ")
		}).Wide()
	}
	return define.Behavior[T]{
		ValidateName:   define.PathSegmentName,
		CreateOnUpdate: true,
		Defaults: func(obj *T) {
			role, subjects := parts(obj)
			define.OrDefault(&role.APIGroup, rbacv1.GroupName)
			for i := range subjects {
				if subjects[i].Kind == rbacv1.UserKind || subjects[i].Kind == rbacv1.GroupKind {
					define.OrDefault(&subjects[i].APIGroup, rbacv1.GroupName)
				}
			}
		},
		Validate: func(_ context.Context, check *define.Checker, obj, old *T) {
			role, subjects := parts(obj)
			define.OneOf(check.At("roleRef", "apiGroup"), role.APIGroup, rbacv1.GroupName)
			define.OneOf(check.At("roleRef", "kind"), role.Kind, roles...)
			check.At("roleRef", "name").PathSegment(role.Name)
			for i, subject := range subjects {
				validateSubject(check.At("subjects").Index(i), subject, slices.Contains(roles, "Role"))
			}
			if old != nil {
				if was, _ := parts(old); *was != *role {
					check.At("roleRef").Invalid(*role, "cannot change roleRef")
				}
			}
		},
		Columns: define.WithNameAndAge(
			define.TextColumn("Role", func(obj *T) string { role, _ := parts(obj); return role.Kind + "/" + role.Name }),
			subjectsColumn("Users", rbacv1.UserKind),
			subjectsColumn("Groups", rbacv1.GroupKind),
			subjectsColumn("ServiceAccounts", rbacv1.ServiceAccountKind),
		),
	}
}

func validateSubject(check *define.Checker, subject rbacv1.Subject, namespaced bool) {
	check.At("name").NotEmpty(subject.Name)
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		check.At("name").DNSSubdomain(subject.Name)
		define.OneOf(check.At("apiGroup"), subject.APIGroup, "")
		if !namespaced {
			check.At("namespace").NotEmpty(subject.Namespace)
		}
	case rbacv1.UserKind, rbacv1.GroupKind:
		define.OneOf(check.At("apiGroup"), subject.APIGroup, rbacv1.GroupName)
	default:
		define.OneOf(check.At("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
	}
}
