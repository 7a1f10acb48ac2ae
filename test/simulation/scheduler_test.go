package simulation

import (
	"fmt"
	"testing"

	"github.com/coracle/coracle/coracletest"
)

func TestTheSchedulerSaysWhyAPodIsPendingAndPlacesItOnceItCan(t *testing.T) {
	t.Parallel()
	const onFirst = "nodeSelector: {kubernetes.io/hostname: node-1}, "
	const otherTwo = "2 node(s) didn't match Pod's node affinity/selector"
	term := func(kind, key string) string {
		return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: "+
			"[{topologyKey: %s, labelSelector: {matchLabels: {app: a}}}]}}", kind, key)
	}
	requesting := func(cpu string) string {
		return "containers: [{name: app, image: app, resources: {requests: {cpu: " + cpu + "}}}]"
	}
	const port = "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]"
	const region, zone = "topology.kubernetes.io/region", "topology.kubernetes.io/zone"
	removeFirst := []string{"delete", "pod", "first"}
	for name, each := range map[string]struct {
		// first is the spec of a Pod that is running already, and before a command that precedes the Pod in question.
		first        string
		before       []string
		spec, reason string
		remedy       []string
	}{
		"selector": {
			spec: "nodeSelector: {disk: ssd}", reason: "3 node(s) didn't match Pod's node affinity/selector",
			remedy: []string{"label", "node", "node-2", "disk=ssd"},
		},
		"taint": {
			before: []string{"taint", "node", "--all", "team=a:NoSchedule"}, reason: "3 node(s) had untolerated taint(s)",
			remedy: []string{"taint", "node", "node-2", "team-"},
		},
		"cordon": {
			before: []string{"cordon", "node-1"}, spec: onFirst, reason: "1 node(s) were unschedulable, " + otherTwo,
			remedy: []string{"uncordon", "node-1"},
		},
		"requests": {
			first: onFirst + requesting("60"), spec: onFirst + requesting("4001m"), reason: "1 Insufficient cpu, " + otherTwo, remedy: removeFirst,
		},
		"host port": {
			first: onFirst + port, spec: onFirst + port, remedy: removeFirst,
			reason: "1 node(s) didn't have free ports for the requested pod ports, " + otherTwo,
		},
		"affinity": {
			spec: term("podAffinity", zone), reason: "3 node(s) didn't match pod affinity rules",
			remedy: []string{"run", "friend", "--image", "app", "--labels", "app=a"},
		},
		"anti-affinity": {
			first: onFirst, spec: term("podAntiAffinity", region), reason: "3 node(s) didn't match pod anti-affinity rules", remedy: removeFirst,
		},
		"spread": {
			first: onFirst, reason: "1 node(s) didn't match pod topology spread constraints, " + otherTwo, remedy: removeFirst,
			spec: onFirst + "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + zone +
				", whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Ignore, labelSelector: {}}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t, coracletest.WithSimulation())
			if each.first != "" {
				c.apply(barePod("first", "labels: {app: a}", each.first))
				c.awaitSummary("first", "Running ready")
			}
			if each.before != nil {
				c.kubectl(each.before...)
			}
			c.apply(barePod("second", "", each.spec))
			c.awaitSummary("second", "Pending 0/3 nodes are available: "+each.reason+".")
			c.kubectl(each.remedy...)
			c.awaitSummary("second", "Running ready")
		})
	}
}

func TestTheSchedulerUsesAUsersNodeUpToItsSize(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(barePod("gated", "", "schedulingGates: [{name: wait}]") + barePod("foreign", "", "schedulerName: mine") +
		"---\n{apiVersion: v1, kind: Node, metadata: {name: small, labels: {size: small}}}")
	c.kubectl("patch", "node", "small", "--subresource=status", "-p", `{"status": {"allocatable": {"pods": "2"}}}`)
	const small = "nodeSelector: {size: small}"
	c.apply(barePod("a", "", small) + barePod("b", "", small) + barePod("c", "", small))
	c.awaitSummary("a", "Running ready")
	c.awaitSummary("b", "Running ready")
	c.awaitSummary("c", "Pending 0/4 nodes are available: 1 Too many pods, 3 node(s) didn't match Pod's node affinity/selector.")
	for _, name := range []string{"gated", "foreign"} {
		if node := c.podNamed(name).Spec.NodeName; node != "" {
			t.Errorf("the Pod %s was put on %s", name, node)
		}
	}
	c.kubectl("patch", "pod", "gated", "--type=merge", "-p", `{"spec": {"schedulingGates": null}}`)
	c.awaitSummary("gated", "Running ready")
	c.apply(barePod("zoned", "", "nodeSelector: {kubernetes.io/hostname: node-2}"))
	if zone := c.awaitSummary("zoned", "Running ready").Labels["topology.kubernetes.io/zone"]; zone != "zone-b" {
		t.Errorf("the Pod on node-2 is labelled with the zone %q", zone)
	}
}
