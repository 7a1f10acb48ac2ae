package rbac

import (
	"encoding/binary"
	"maps"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Aggregation is what the aggregation rule of one ClusterRole gathers.
type Aggregation struct {
	// Rules are those of the selected roles, each once.
	Rules     []rbacv1.PolicyRule
	selectors []labels.Selector
	// members are the names of the selected roles.
	members map[string]bool
}

// NewAggregation gathers the rules of the roles that a role selects, given all the roles in order of name.
func NewAggregation(role *rbacv1.ClusterRole, all []*rbacv1.ClusterRole) (Aggregation, error) {
	a := Aggregation{members: map[string]bool{}}
	gathered := map[string]bool{}
	for i := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&role.AggregationRule.ClusterRoleSelectors[i])
		if err != nil {
			return Aggregation{}, err
		}
		a.selectors = append(a.selectors, selector)
		for _, other := range all {
			if !selector.Matches(labels.Set(other.Labels)) || other.Name == role.Name || a.members[other.Name] {
				continue
			}
			a.members[other.Name] = true
			for _, rule := range other.Rules {
				if key := ruleKey(rule); !gathered[key] {
					gathered[key] = true
					a.Rules = append(a.Rules, rule)
				}
			}
		}
	}
	return a, nil
}

// DependsOn reports whether a change to the named role can change the rules. The role is nil if it has been deleted.
func (a Aggregation) DependsOn(name string, role *rbacv1.ClusterRole) bool {
	if a.members[name] || role == nil {
		return a.members[name]
	}
	for _, selector := range a.selectors {
		if selector.Matches(labels.Set(role.Labels)) {
			return true
		}
	}
	return false
}

// Equals reports whether a role has just the gathered rules. It ignores their order,
// or two roles that select each other could swap theirs for ever.
func (a Aggregation) Equals(rules []rbacv1.PolicyRule) bool {
	return len(rules) == len(a.Rules) && maps.Equal(ruleSet(rules), ruleSet(a.Rules))
}

func ruleSet(rules []rbacv1.PolicyRule) map[string]bool {
	set := make(map[string]bool, len(rules))
	for _, rule := range rules {
		set[ruleKey(rule)] = true
	}
	return set
}

// ruleKey is equal for two rules exactly if they are written alike. Each list and each string has its length in front.
func ruleKey(rule rbacv1.PolicyRule) string {
	var key []byte
	for _, list := range [][]string{rule.Verbs, rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs} {
		key = binary.AppendUvarint(key, uint64(len(list)))
		for _, value := range list {
			key = binary.AppendUvarint(key, uint64(len(value)))
			key = append(key, value...)
		}
	}
	return string(key)
}
