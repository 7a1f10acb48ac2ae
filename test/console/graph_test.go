package console

import (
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
