package rbac

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// names reports whether a subject of a binding stands for a user.
func names(subject rbacv1.Subject, binding *rbacv1.RoleBinding, u user.Info) bool {
	switch subject.Kind {
	case rbacv1.UserKind:
		return subject.Name == u.GetName()
	case rbacv1.GroupKind:
		return slices.Contains(u.GetGroups(), subject.Name)
	case rbacv1.ServiceAccountKind:
		namespace := accountNamespace(subject, binding)
		return namespace != "" && serviceaccount.MatchesUsername(namespace, subject.Name, u.GetName())
	}
	return false
}

func accountNamespace(subject rbacv1.Subject, binding *rbacv1.RoleBinding) string {
	return cmp.Or(subject.Namespace, binding.Namespace)
}

func anyAllows(rules []rbacv1.PolicyRule, request authorizer.Attributes) bool {
	for i := range rules {
		if allows(&rules[i], request) {
			return true
		}
	}
	return false
}

func allows(rule *rbacv1.PolicyRule, request authorizer.Attributes) bool {
	if !includes(rule.Verbs, request.GetVerb()) {
		return false
	}
	if !request.IsResourceRequest() {
		return slices.ContainsFunc(rule.NonResourceURLs, func(pattern string) bool {
			return pattern == request.GetPath() ||
				(strings.HasSuffix(pattern, "*") && strings.HasPrefix(request.GetPath(), strings.TrimRight(pattern, "*")))
		})
	}
	covered := false
	if sub := request.GetSubresource(); sub == "" {
		covered = includes(rule.Resources, request.GetResource())
	} else {
		covered = includes(rule.Resources, request.GetResource()+"/"+sub) || slices.Contains(rule.Resources, "*/"+sub)
	}
	return covered && includes(rule.APIGroups, request.GetAPIGroup()) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, request.GetName()))
}

func includes(list []string, value string) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}
