package controller

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/auth/rbac"
)

func TestOnlyChangesToItsMembersOutdateAnAggregation(t *testing.T) {
	role := func(name string, labels map[string]string) *rbacv1.ClusterRole {
		return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	}
	selected := map[string]string{"to": "all"}
	all := role("all", nil)
	all.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: selected}}}
	aggregation, err := rbac.NewAggregation(all, []*rbacv1.ClusterRole{all, role("member", selected), role("other", nil)})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		what, name     string
		now            *rbacv1.ClusterRole
		outdated, kept bool
	}{
		{"another role changes", "other", role("other", nil), false, true},
		{"another role goes", "other", nil, false, true},
		{"a role joins", "other", role("other", selected), true, false},
		{"a member leaves", "member", role("member", nil), true, false},
		{"a member goes", "member", nil, true, false},
		{"the role itself changes", "all", all, true, false},
		{"the role itself goes", "all", nil, false, false},
	} {
		known := aggregations{"all": aggregation}
		outdated := known.invalidate(c.name, c.now)
		want(t, c.what, []bool{outdated, len(known) == 1}, []bool{c.outdated, c.kept})
	}
}

func TestAnAggregatedRoleFollowsItsMembers(t *testing.T) {
	const role = "rbac.authorization.k8s.io/v1 ClusterRole"
	w := runningWorld(t)
	w.create(role, "all", "", `"aggregationRule":{"clusterRoleSelectors":[{"matchLabels":{"to":"all"}}]}`)
	w.create(role, "member", `"labels":{"to":"all"}`, `"rules":[{"verbs":["get"],"nonResourceURLs":["/x"]}]`)
	w.until("it has the rule", func() bool { return w.field(role, "all", "rules.0.nonResourceURLs.0") == "/x" })
	w.patch(role, "member", `"labels":null`)
	w.until("it has none", func() bool { return w.field(role, "all", "rules.0") == "" })
}
