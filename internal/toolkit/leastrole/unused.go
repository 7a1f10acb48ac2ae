package leastrole

import (
	"fmt"
	"maps"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/coracle/coracle/trace"
)

// Review compares roles with what a trace has needed.
type Review struct {
	Roles []RoleReview `json:"roles"`
	// Lacking has the rules that were needed and that none of the roles has, by namespace.
	Lacking map[string][]rbacv1.PolicyRule `json:"lacking"`
}

// RoleReview tells what one role has to spare.
type RoleReview struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Unused is what no request has needed.
	Unused []rbacv1.PolicyRule `json:"unused"`
	// Wildcards were used, and could be replaced by WildcardUse.
	Wildcards   []rbacv1.PolicyRule `json:"wildcards,omitempty"`
	WildcardUse []rbacv1.PolicyRule `json:"wildcardUse,omitempty"`
}

// Review holds roles against the rights. A ClusterRole is given as a Role of that kind, and counts in every namespace.
func (r Rights) Review(roles []rbacv1.Role) (Review, error) {
	var review Review
	lacking := maps.Clone(r)
	for _, role := range roles {
		permissions, err := breakDown(role)
		if err != nil {
			return Review{}, err
		}
		used := make([]bool, len(permissions))
		throughWildcards := Rights{}
		for right := range r {
			if !reaches(role, right) {
				continue
			}
			wanted := []rbacv1.PolicyRule{ruleFor(right)}
			if covered, _ := validation.Covers(role.Rules, wanted); !covered {
				continue
			}
			delete(lacking, right)
			for i, permission := range permissions {
				if covered, _ := validation.Covers([]rbacv1.PolicyRule{ruleFor(permission)}, wanted); covered {
					used[i] = true
					if isWildcard(permission) {
						throughWildcards[right] = true
					}
				}
			}
		}
		var unused, wildcards []trace.Action
		for i, permission := range permissions {
			if !used[i] {
				unused = append(unused, permission)
			} else if isWildcard(permission) {
				wildcards = append(wildcards, permission)
			}
		}
		review.Roles = append(review.Roles, RoleReview{
			Kind: role.Kind, Namespace: role.Namespace, Name: role.Name,
			Unused:    append([]rbacv1.PolicyRule{}, gather(unused)...),
			Wildcards: gather(wildcards), WildcardUse: throughWildcards.Rules(Options{Cluster: true})[""],
		})
	}
	review.Lacking = lacking.Rules(Options{})
	return review, nil
}

// reaches reports whether a role can grant a right at all. A Role with no namespace may be applied to any.
func reaches(role rbacv1.Role, right trace.Action) bool {
	return role.Kind == "ClusterRole" || (right.Namespace != "" && (role.Namespace == "" || role.Namespace == right.Namespace))
}

// breakDown returns each distinct permission of a role. Its subresource stays a part of the resource.
func breakDown(role rbacv1.Role) (permissions []trace.Action, err error) {
	const most = 100_000
	seen := Rights{}
	for _, rule := range role.Rules {
		// The product is a float, as it can overflow an integer.
		targets := float64(len(rule.APIGroups)) * float64(len(rule.Resources)) * float64(max(1, len(rule.ResourceNames)))
		if float64(len(seen))+float64(len(rule.Verbs))*(targets+float64(len(rule.NonResourceURLs))) > most {
			return nil, fmt.Errorf("the %s %q grants over %d permissions, which is too many to compare", role.Kind, role.Name, most)
		}
		for _, single := range validation.BreakdownRule(rule) {
			permission := trace.Action{
				Verb: first(single.Verbs), Group: first(single.APIGroups), Resource: first(single.Resources),
				Name: first(single.ResourceNames), URL: first(single.NonResourceURLs),
			}
			if !seen[permission] {
				seen[permission] = true
				permissions = append(permissions, permission)
			}
		}
	}
	return permissions, nil
}

func first(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[0]
}

func isWildcard(permission trace.Action) bool {
	return strings.Contains(permission.Verb+permission.Group+permission.Resource+permission.URL, "*")
}
