// Package rbac defines the kinds of the API group rbac.authorization.k8s.io.
package rbac

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func validateClusterRole(_ context.Context, check *define.Checker, role, _ *rbacv1.ClusterRole) {
	validateRules(check, role.Rules, false)
	if role.AggregationRule == nil {
		return
	}
	at := check.At("aggregationRule", "clusterRoleSelectors")
	if len(role.AggregationRule.ClusterRoleSelectors) == 0 {
		at.Required("at least one clusterRoleSelector required if aggregationRule is non-nil")
	}
	for i := range role.AggregationRule.ClusterRoleSelectors {
		selector := &role.AggregationRule.ClusterRoleSelectors[i]
		at.Index(i).LabelSelector(selector)
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			at.Index(i).Invalid(selector, "invalid label selector")
		}
	}
}

func validateRules(check *define.Checker, rules []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range rules {
		at := check.At("rules").Index(i)
		if len(rule.Verbs) == 0 {
			at.At("verbs").Required("verbs must contain at least one value")
		}
		if len(rule.NonResourceURLs) > 0 {
			if namespaced {
				at.At("nonResourceURLs").Invalid(rule.NonResourceURLs,
					"namespaced rules cannot apply to non-resource URLs")
			}
			if len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0 {
				at.At("nonResourceURLs").Invalid(rule.NonResourceURLs,
					"rules cannot apply to both regular resources and non-resource URLs")
			}
			continue
		}
		if len(rule.APIGroups) == 0 {
			at.At("apiGroups").Required("resource rules must supply at least one api group")
		}
		if len(rule.Resources) == 0 {
			at.At("resources").Required("resource rules must supply at least one resource")
		}
	}
}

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
			check.At("roleRef", "name").NotEmpty(role.Name)
			check.At("roleRef", "name").Invalid(role.Name, define.PathSegmentName(role.Name, false)...)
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
