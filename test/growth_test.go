package test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

func TestEveryNodePortCanBeHad(t *testing.T) {
	t.Parallel()
	const services, nodePorts = "/api/v1/namespaces/default/services", 2768
	_, c := ownServer(t, coracle.Config{})
	service := func(name string, count int) string {
		ports := make([]string, count)
		for i := range ports {
			ports[i] = fmt.Sprintf(`{"name":"p%d","port":%[1]d}`, i+1)
		}
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"type":"NodePort","ports":[%s]}}`, name, strings.Join(ports, ","))
	}
	taken := map[int64]bool{}
	var last int64
	for i, count := range []int{1000, 1000, 595, 170, 1, 1, 1} {
		for _, port := range c.expect(201, "POST", services, service(fmt.Sprint("s", i), count)).get("spec.ports.#.nodePort").Array() {
			last = port.Int()
			if low := last < 30000+nodePorts/16; taken[last] || last < 30000 || last > 32767 || low != (i >= 3) {
				t.Fatalf("Service %d got the node port %d", i, last)
			}
			taken[last] = true
		}
	}
	contains(t, c.expect(500, "POST", services, service("extra", 1)).get("message").Str, "range is full")
	c.expect(200, "DELETE", services+"/s6", "")
	equal(t, "the port that was freed", c.expect(201, "POST", services, service("extra", 1)).get("spec.ports.0.nodePort").Int(), last)
}

func TestEveryClusterIPCanBeHad(t *testing.T) {
	t.Parallel()
	const services, service = "/api/v1/namespaces/default/services", `{metadata: {generateName: s}, spec: {ports: [{port: 80}]}}`
	for _, text := range []string{"10.1.2.192/26", "fd00::1:ffc0/122"} {
		within := netip.MustParsePrefix(text)
		_, c := ownServer(t, coracle.Config{ServiceRange: within})
		free := map[string]bool{}
		for address := within.Addr().Next().Next(); within.Contains(address.Next()); address = address.Next() {
			free[address.String()] = true
		}
		for len(free) > 0 {
			address := c.expect(201, "POST", services, service).get("spec.clusterIP").Str
			if !free[address] {
				t.Fatalf("got %s, which is not a free address of %s", address, within)
			}
			delete(free, address)
		}
		contains(t, c.expect(500, "POST", services, service).get("message").Str, "range is full")
	}
}

func TestOnePortNumberHasOneNodePort(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	ports := c.expect(201, "POST", "/api/v1/namespaces/default/services", `{metadata: {name: dns}, spec: {type: NodePort, ports: [
		{name: a, port: 53}, {name: b, port: 53, protocol: UDP}, {name: c, port: 54}, {name: d, port: 54, protocol: UDP, nodePort: 30001}]}}`).
		get("spec.ports.#.nodePort").Array()
	equal(t, "picked", ports[0].Int(), ports[1].Int())
	equal(t, "asked for by a later port", ports[2].Int(), 30001)
}

func TestAuthorizationFollowsEachChangeToABinding(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		const group = "/apis/rbac.authorization.k8s.io/v1"
		c.createNamespace(c.id)
		c.expect(201, "POST", group+"/clusterroles", `{metadata: {name: `+c.id+`}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
		account := "system:serviceaccount:" + c.id + ":robot"
		wantAllowed := func(want string) {
			t.Helper()
			var got []string
			review := func() bool {
				got = nil
				for i, who := range []string{"user: " + c.id, "user: x, groups: [other, " + c.id + "]", "user: '" + account + "'"} {
					body := fmt.Sprintf(`{spec: {%s, resourceAttributes: {namespace: %s, verb: get, resource: pods}}}`, who, c.id)
					if c.expect(201, "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", body).get("status.allowed").Bool() {
						got = append(got, []string{"User", "Group", "ServiceAccount"}[i])
					}
				}
				return strings.Join(got, " ") == want
			}
			if c.name == "reference" {
				eventually(t, "kube-apiserver has caught up", review)
			} else if !review() {
				t.Fatalf("allowed %q, want %q", got, want)
			}
		}
		for _, bindings := range []string{group + "/clusterrolebindings", group + "/namespaces/" + c.id + "/rolebindings"} {
			c.expect(201, "POST", bindings, `{metadata: {name: `+c.id+`}, roleRef: {kind: ClusterRole, name: `+c.id+`}}`)
			for _, subject := range []string{"User, name: " + c.id, "Group, name: " + c.id, "ServiceAccount, name: robot, namespace: " + c.id} {
				c.expect(200, "PATCH", bindings+"/"+c.id, "subjects: [{kind: "+subject+"}]", mergePatch)
				kind, _, _ := strings.Cut(subject, ",")
				wantAllowed(kind)
			}
			c.expect(200, "DELETE", bindings+"/"+c.id, "")
			wantAllowed("")
		}
	})
}

func TestAnAggregatedRoleFollowsItsMembers(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		const roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
		whole, part, labels := roles+"/"+c.id, roles+"/"+c.id+"-part", "{"+c.id+": member}"
		rules := func(verb string) string {
			return `rules: [{apiGroups: [""], resources: [pods], verbs: [` + verb + `]}]`
		}
		awaitVerbs := func(want string) {
			t.Helper()
			eventually(t, "the role has "+want, func() bool { return c.expect(200, "GET", whole, "").get("rules.#.verbs.0").Raw == want })
		}
		c.expect(201, "POST", roles, "{metadata: {name: "+c.id+"-base, labels: "+labels+"}, "+rules("get")+"}")
		c.expect(201, "POST", roles, "{metadata: {name: "+c.id+"-part}, "+rules("list")+"}")
		c.expect(201, "POST", roles, "{metadata: {name: "+c.id+"}, aggregationRule: {clusterRoleSelectors: [{matchLabels: "+labels+"}]}}")
		awaitVerbs(`["get"]`)
		c.expect(200, "PATCH", part, "metadata: {labels: "+labels+"}", mergePatch)
		awaitVerbs(`["get","list"]`)
		c.expect(200, "PATCH", part, rules("watch"), mergePatch)
		awaitVerbs(`["get","watch"]`)
		c.expect(200, "PATCH", whole, rules("delete"), mergePatch)
		awaitVerbs(`["get","watch"]`)
		c.expect(200, "PATCH", part, "metadata: {labels: null}", mergePatch)
		awaitVerbs(`["get"]`)
	})
}
