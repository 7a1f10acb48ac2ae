package leastrole

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/coracle/coracle/trace"
)

// Options say how far the rules may be wider than the requests.
type Options struct {
	// Names holds each rule to the objects that were named. Without it, only verbs such as bind and impersonate are.
	Names bool
	// Cluster grants everything in all namespaces.
	Cluster bool
}

// widen returns the rights as they are to be granted, without those that another one covers.
func (r Rights) widen(options Options) Rights {
	wide := Rights{}
	for right := range r {
		if !options.Names && slices.Contains(objectVerbs(), right.Verb) {
			right.Name = ""
		}
		// A Role inside a namespace can grant access to the namespace itself, but not before that exists.
		if options.Cluster || (right.Group == "" && right.Resource == "namespaces") {
			right.Namespace = ""
		}
		wide[right] = true
	}
	least := maps.Clone(wide)
	for right := range wide {
		anyName, anywhere, both := right, right, right
		anyName.Name, anywhere.Namespace, both.Name, both.Namespace = "", "", "", ""
		for _, wider := range []trace.Action{anyName, anywhere, both} {
			if wider != right && wide[wider] {
				delete(least, right)
			}
		}
	}
	return least
}

// objectVerbs are the verbs on ordinary objects, whose names tend to differ from run to run. Rules list them in this order.
func objectVerbs() []string {
	return []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "history", "protect"}
}

// Rules returns the least rules that grant the rights, by namespace. Those of a ClusterRole are under the empty one.
func (r Rights) Rules(options Options) map[string][]rbacv1.PolicyRule {
	byNamespace := map[string][]trace.Action{}
	for right := range r.widen(options) {
		byNamespace[right.Namespace] = append(byNamespace[right.Namespace], right)
	}
	rules := map[string][]rbacv1.PolicyRule{}
	for namespace, rights := range byNamespace {
		rules[namespace] = gather(rights)
	}
	return rules
}

// gather joins rights into few rules that grant exactly those: first the verbs of each target, then the names
// that have the same verbs, and then the resources that have the same of both.
func gather(rights []trace.Action) []rbacv1.PolicyRule {
	rules := make([]rbacv1.PolicyRule, len(rights))
	for i, right := range rights {
		rules[i] = ruleFor(right)
	}
	rules = join(rules, func(rule *rbacv1.PolicyRule) *[]string { return &rule.Verbs })
	rules = join(rules, func(rule *rbacv1.PolicyRule) *[]string { return &rule.ResourceNames })
	rules = join(rules, func(rule *rbacv1.PolicyRule) *[]string { return &rule.Resources })
	rules = join(rules, func(rule *rbacv1.PolicyRule) *[]string { return &rule.NonResourceURLs })
	order := append(objectVerbs(), "")
	place := func(verb string) int { return (slices.Index(order, verb) + len(order)) % len(order) } // others come last
	for _, rule := range rules {
		slices.SortStableFunc(rule.Verbs, func(a, b string) int { return cmp.Compare(place(a), place(b)) })
	}
	return rules
}

func ruleFor(right trace.Action) rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{Verbs: []string{right.Verb}}
	if right.URL != "" {
		rule.NonResourceURLs = []string{right.URL}
		return rule
	}
	rule.APIGroups, rule.Resources = []string{right.Group}, []string{resourceOf(right)}
	if right.Name != "" {
		rule.ResourceNames = []string{right.Name}
	}
	return rule
}

// join merges the rules that differ only in one list, and sorts them. A rule whose list is empty stays apart.
func join(rules []rbacv1.PolicyRule, list func(*rbacv1.PolicyRule) *[]string) []rbacv1.PolicyRule {
	merged := map[string]*rbacv1.PolicyRule{}
	for _, rule := range rules {
		rest := rule
		if len(*list(&rest)) > 0 {
			*list(&rest) = []string{"\x02"}
		}
		key := keyOf(rest)
		if merged[key] == nil {
			merged[key] = &rule
		} else {
			*list(merged[key]) = append(*list(merged[key]), *list(&rule)...)
		}
	}
	var joined []rbacv1.PolicyRule
	for _, rule := range merged {
		slices.Sort(*list(rule))
		joined = append(joined, *rule)
	}
	slices.SortFunc(joined, func(a, b rbacv1.PolicyRule) int { return cmp.Compare(keyOf(a), keyOf(b)) })
	return joined
}

func keyOf(rule rbacv1.PolicyRule) string {
	var key strings.Builder
	for _, list := range [][]string{rule.NonResourceURLs, rule.APIGroups, rule.Resources, rule.ResourceNames, rule.Verbs} {
		key.WriteString(strings.Join(list, "\x01") + "\x00")
	}
	return key.String()
}

// Objects returns a role with the given name for each namespace's rules. With a user, each is followed by its binding.
func Objects(rules map[string][]rbacv1.PolicyRule, name, user string) (objects []any) {
	typeOf := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	subject := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}
	if namespace, account, err := serviceaccount.SplitUsername(user); err == nil {
		subject = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}
	}
	for _, namespace := range slices.Sorted(maps.Keys(rules)) {
		kind, metadata := "Role", metav1.ObjectMeta{Namespace: namespace, Name: name}
		if namespace == "" {
			kind = "ClusterRole"
		}
		objects = append(objects, rbacv1.Role{TypeMeta: typeOf(kind), ObjectMeta: metadata, Rules: rules[namespace]})
		if user != "" {
			objects = append(objects, rbacv1.RoleBinding{
				TypeMeta: typeOf(kind + "Binding"), ObjectMeta: metadata, Subjects: []rbacv1.Subject{subject},
				RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name},
			})
		}
	}
	return objects
}
