package console

import (
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

func TestTheGraphFollowsReadinessAndFoldsLargeFamilies(t *testing.T) {
	c := start(t, coracle.Config{Simulate: true, SimulateRules: []string{"image=broken=crash"}})
	p := c.open("graph?ns=default")
	p.sees("[data-state=empty]", "No object here has an owner")
	c.kubectl("create", "deployment", "web", "--image=app", "--replicas=40")
	c.kubectl("create", "deployment", "worker", "--image=broken")
	p.sees(".node.ready", "Deployment", "web")
	p.sees(".fold", "40 × Pod", "40 ready")
	p.sees(".node.failed", "Pod", "worker")
	p.press(".node", "Deployment", "web")
	p.sees(".inspector", "A delete would take", "1 × ReplicaSet", "40 × Pod")
	p.sees(".fold", "40 go too")
	p.shoot("graph")
	p.press("button", "Unfold")
	p.await(`return find(".node.taken", ["Pod"]).length === 40`)
	c.kubectl("scale", "deployment/web", "--replicas=2")
	p.await(`return find(".node", ["Pod", "web"]).length === 2`)
}

// The collector is the judge of what the graph has foretold.
func TestTheGraphTellsWhatADeleteTakesAndWhatHoldsItUp(t *testing.T) {
	c := start(t, coracle.Config{})
	c.apply(c.configMap("root", "") + c.configMap("other", ""))
	c.apply(c.configMap("child", "", "root") + c.configMap("shared", "", "root", "other") +
		c.configMap("safe", "annotations: {coracle.dev/protect: 'true'}", "root"))
	c.apply(c.configMap("grandchild", "finalizers: [example.com/slow]", "child"))

	p := c.open("graph?resource=configmaps&namespace=default&name=root")
	p.sees(".inspector", "2 × ConfigMap", "safe: protected", "shared: has another owner")
	equal(t, "what goes too", p.texts(".node.taken .name"), "child|grandchild")
	p.press(".node", "safe")
	p.sees(".inspector", "A delete would be refused")
	p.press(".node", "root")

	c.kubectl("delete", "configmap", "root", "--cascade=foreground", "--wait=false")
	p.sees(".inspector .notice", "held up by", "grandchild: example.com/slow")
	p.sees(".node", "grandchild", "held by example.com/slow")
	p.shoot("held")
	c.kubectl("patch", "configmap", "grandchild", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	p.sees("[data-state=missing]")
	equal(t, "what is left", c.field("configmaps", ".items[*].metadata.name"), "other safe shared")

	c.apply(c.configMap("hen", "", "other"))
	c.apply(c.configMap("other", "", "hen"))
	p.visit("graph?resource=configmaps&namespace=default&name=hen")
	p.sees(".tree ul .node", "other")
}

func TestTheGraphClaimsNoMoreThanTheCollectorDoes(t *testing.T) {
	c := start(t, coracle.Config{})
	c.apply(c.configMap("root", ""))
	role := strings.Replace(c.configMap("wide", "", "root"), "v1\nkind: ConfigMap", "rbac.authorization.k8s.io/v1\nkind: ClusterRole", 1)
	loose := strings.Replace(c.configMap("loose", "finalizers: [example.com/idle]", "root"), "Deletion: true", "Deletion: false", 1)
	c.apply(role + loose + c.configMap("middle", "finalizers: [orphan]", "root") + c.configMap("slow", "finalizers: [example.com/slow]", "root"))
	c.apply(c.configMap("leaf", "", "middle"))

	p := c.open("graph?ns=default")
	p.sees(".inspector", "A delete of the namespace would be refused", "default: permanent")
	p.visit("graph?ns=*&find=root")
	p.press(".node", "root")
	p.sees(".inspector", "3 × ConfigMap", "wide: cannot have an owner in a namespace", "leaf: is orphaned")

	c.kubectl("delete", "configmap", "root", "--cascade=foreground", "--wait=false")
	p.sees(".node", "held by example.com/idle")
	p.sees(".inspector .notice", "slow: example.com/slow")
	p.loses(".inspector .notice", "loose")
	p.loses(".node", "middle")
	equal(t, "what is left", c.field("configmaps", ".items[*].metadata.name"), "leaf loose root slow")
	c.kubectl("get", "clusterrole", "wide")
}
