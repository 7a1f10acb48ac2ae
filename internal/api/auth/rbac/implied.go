package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"
)

// The verbs that Coracle adds to RBAC.
const (
	// HistoryVerb lets a user read the history of an object that they may get, and undo what they may write.
	HistoryVerb = "history"
	// protectVerb lets a user set or lift protection, on a server that restricts it.
	protectVerb = "protect"
)

// impliedRules returns what a grant gives beyond its role's rules. The ClusterRole admin has Coracle's verbs by its
// name, so the stored role and the reviews of rules stay as they are on Kubernetes, and existing stores need no change.
func (g Grant) impliedRules() []rbacv1.PolicyRule {
	if role := g.binding.RoleRef; !g.found || role.Kind != "ClusterRole" || role.Name != "admin" {
		return nil
	}
	return []rbacv1.PolicyRule{{Verbs: []string{HistoryVerb, protectVerb}, APIGroups: []string{"*"}, Resources: []string{"*"}}}
}

// Rules returns all that the grants allow: the rules of their roles, and those that they imply.
func (g Grants) Rules() []rbacv1.PolicyRule {
	rules := g.StatedRules()
	for _, grant := range g {
		rules = append(rules, grant.impliedRules()...)
	}
	return rules
}
