package builtin

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

func rbacKinds() []row {
	named := func(resource string, namespaced bool) names {
		return names{version: rbacv1.SchemeGroupVersion, resource: resource, namespaced: namespaced}
	}
	return []row{
		define(named("roles", true), func(Environment) behavior[rbacv1.Role] {
			return behavior[rbacv1.Role]{name: pathName, createOnUpdate: true, columns: dated[rbacv1.Role](),
				validate: func(_ context.Context, check *checker, role, _ *rbacv1.Role) { validateRules(check, role.Rules, true) },
			}
		}),
		define(named("clusterroles", false), func(Environment) behavior[rbacv1.ClusterRole] {
			return behavior[rbacv1.ClusterRole]{name: pathName, createOnUpdate: true, columns: dated[rbacv1.ClusterRole](), validate: validateClusterRole}
		}),
		define(named("rolebindings", true), func(Environment) behavior[rbacv1.RoleBinding] {
			return binding(func(b *rbacv1.RoleBinding) (*rbacv1.RoleRef, []rbacv1.Subject) { return &b.RoleRef, b.Subjects }, "Role", "ClusterRole")
		}),
		define(named("clusterrolebindings", false), func(Environment) behavior[rbacv1.ClusterRoleBinding] {
			return binding(func(b *rbacv1.ClusterRoleBinding) (*rbacv1.RoleRef, []rbacv1.Subject) { return &b.RoleRef, b.Subjects }, "ClusterRole")
		}),
	}
}

func validateClusterRole(_ context.Context, check *checker, role, _ *rbacv1.ClusterRole) {
	if validateRules(check, role.Rules, false); role.AggregationRule == nil {
		return
	}
	at := check.at("aggregationRule", "clusterRoleSelectors")
	if len(role.AggregationRule.ClusterRoleSelectors) == 0 {
		at.required("at least one clusterRoleSelector required if aggregationRule is non-nil")
	}
	for i := range role.AggregationRule.ClusterRoleSelectors {
		at.index(i).selector(&role.AggregationRule.ClusterRoleSelectors[i])
	}
}

func validateRules(check *checker, rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		at := check.at("rules").index(i)
		if len(rule.Verbs) == 0 {
			at.at("verbs").required("verbs must contain at least one value")
		}
		if len(rule.NonResourceURLs) > 0 {
			if namespaced {
				at.at("nonResourceURLs").invalid(rule.NonResourceURLs, "namespaced rules cannot apply to non-resource URLs")
			}
			if len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0 {
				at.at("nonResourceURLs").invalid(rule.NonResourceURLs, "rules cannot apply to both regular resources and non-resource URLs")
			}
			continue
		}
		if len(rule.APIGroups) == 0 {
			at.at("apiGroups").required("resource rules must supply at least one api group")
		}
		if len(rule.Resources) == 0 {
			at.at("resources").required("resource rules must supply at least one resource")
		}
	}
}

// binding describes both kinds of binding. roles are the kinds that it can refer to.
func binding[T any](parts func(*T) (*rbacv1.RoleRef, []rbacv1.Subject), roles ...string) behavior[T] {
	subjectsColumn := func(name, of string) column[T] {
		return text(name, func(obj *T) string {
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
		}).wide()
	}
	return behavior[T]{
		name: pathName, createOnUpdate: true,
		defaults: func(obj *T) {
			role, subjects := parts(obj)
			orDefault(&role.APIGroup, rbacv1.GroupName)
			for i := range subjects {
				if subjects[i].Kind == rbacv1.UserKind || subjects[i].Kind == rbacv1.GroupKind {
					orDefault(&subjects[i].APIGroup, rbacv1.GroupName)
				}
			}
		},
		validate: func(_ context.Context, check *checker, obj, old *T) {
			role, subjects := parts(obj)
			oneOf(check.at("roleRef", "apiGroup"), role.APIGroup, rbacv1.GroupName)
			oneOf(check.at("roleRef", "kind"), role.Kind, roles...)
			check.at("roleRef", "name").present(role.Name)
			check.at("roleRef", "name").invalid(role.Name, pathName(role.Name, false)...)
			for i, subject := range subjects {
				validateSubject(check.at("subjects").index(i), subject, slices.Contains(roles, "Role"))
			}
			if old != nil {
				if was, _ := parts(old); *was != *role {
					check.at("roleRef").invalid(*role, "cannot change roleRef")
				}
			}
		},
		columns: aged(
			text("Role", func(obj *T) string { role, _ := parts(obj); return role.Kind + "/" + role.Name }),
			subjectsColumn("Users", rbacv1.UserKind), subjectsColumn("Groups", rbacv1.GroupKind), subjectsColumn("ServiceAccounts", rbacv1.ServiceAccountKind)),
	}
}

func validateSubject(check *checker, subject rbacv1.Subject, namespaced bool) {
	check.at("name").present(subject.Name)
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		check.at("name").subdomain(subject.Name)
		if oneOf(check.at("apiGroup"), subject.APIGroup, ""); !namespaced {
			check.at("namespace").present(subject.Namespace)
		}
	case rbacv1.UserKind, rbacv1.GroupKind:
		oneOf(check.at("apiGroup"), subject.APIGroup, rbacv1.GroupName)
	default:
		oneOf(check.at("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
	}
}
