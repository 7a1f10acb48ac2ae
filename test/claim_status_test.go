package test

import (
	"fmt"
	"testing"

	"github.com/coracle/coracle"
)

const (
	deviceClaims = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims"
	deviceClaim  = "{metadata: {name: c, finalizers: [a.com/f]}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu}}]}}}"
	// allocatedOnNode gives deviceClaim a device of each of two drivers, on the node n1.
	allocatedOnNode = `{status: {allocation: {
  nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]},
  devices: {results: [{request: a, driver: a.com, pool: p, device: d}, {request: a, driver: b.com, pool: p, device: d}]}}}}`
)

func TestEachPartOfAClaimsStatusNeedsItsRight(t *testing.T) {
	t.Parallel()
	const status = deviceClaims + "/c/status"
	// account makes a service account that may patch the status, and returns the header that impersonates it.
	account := func(c *client, name, furtherRule string) string {
		const roles = "/apis/rbac.authorization.k8s.io/v1/clusterrole"
		c.expect(201, "POST", roles+"s", fmt.Sprintf(`{metadata: {name: %s}, rules: [{apiGroups: [resource.k8s.io], %s},
  {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}]}`, name, furtherRule))
		c.expect(201, "POST", roles+"bindings", fmt.Sprintf(`{metadata: {name: %s}, roleRef: {kind: ClusterRole, name: %[1]s},
  subjects: [{kind: ServiceAccount, namespace: default, name: %[1]s}]}`, name))
		return "Impersonate-User: system:serviceaccount:default:" + name
	}
	const localRule = `resources: [resourceclaims/driver], resourceNames: [a.com], verbs: ["associated-node:patch"]`
	const onNode = "Impersonate-Extra-authentication.kubernetes.io%2fnode-name: "
	reported := func(driver string) string { return "status: {devices: [{driver: " + driver + ", pool: p, device: d}]}" }

	_, c := ownServer(t, coracle.Config{})
	scheduler := account(c, "scheduler", "resources: [resourceclaims/binding], verbs: [patch]")
	updater := account(c, "updater", "resources: [resourceclaims/binding], verbs: [update]")
	local := account(c, "local", localRule)
	central := account(c, "central", `resources: [resourceclaims/driver], verbs: ["arbitrary-node:patch"]`)
	c.expect(201, "POST", deviceClaims, deviceClaim)
	expectBlamed(t, "a driver allocates", c.do("PATCH", status, allocatedOnNode, mergePatch, local), "status.allocation")
	expectBlamed(t, "another verb", c.do("PATCH", status, allocatedOnNode, mergePatch, updater), "status.allocation")
	c.expect(200, "PATCH", status, allocatedOnNode, mergePatch, scheduler)
	expectBlamed(t, "the scheduler reports", c.do("PATCH", status, reported("a.com"), mergePatch, scheduler), "status.devices")
	expectBlamed(t, "another node", c.do("PATCH", status, reported("a.com"), mergePatch, local, onNode+"n2"), "status.devices")
	expectBlamed(t, "another driver", c.do("PATCH", status, reported("b.com"), mergePatch, local, onNode+"n1"), "status.devices")
	c.expect(200, "PATCH", status, reported("a.com"), mergePatch, local, onNode+"n1")
	c.expect(200, "PATCH", status, reported("b.com"), mergePatch, central)
	c.expect(200, "PATCH", status, "status: {allocation: null}", mergePatch, scheduler)

	_, c = ownServer(t, coracle.Config{KubernetesVersion: "1.35"})
	c.expect(201, "POST", deviceClaims, deviceClaim)
	c.expect(200, "PATCH", status, allocatedOnNode, mergePatch, account(c, "local", localRule))
}

func TestDeletedClaimGetsNoNewConsumers(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		claims := "/apis/resource.k8s.io/v1/namespaces/" + c.id + "/resourceclaims"
		reserved := func(uid string) string { return "status: {reservedFor: [{resource: pods, name: p, uid: " + uid + "}]}" }
		state := func() string {
			return c.expect(200, "GET", claims+"/c", "", acceptTable).get("rows.0.cells.1").Str
		}
		c.expect(201, "POST", claims, deviceClaim)
		c.expect(200, "PATCH", claims+"/c/status", allocatedOnNode, mergePatch)
		c.expect(200, "PATCH", claims+"/c/status", reserved("u1"), mergePatch)
		c.expect(200, "DELETE", claims+"/c", "")
		equal(t, "the state in use", state(), "deleted,allocated,reserved")
		expectBlamed(t, "a new consumer", c.do("PATCH", claims+"/c/status", reserved("u2"), mergePatch), "status.reservedFor")
		c.expect(200, "PATCH", claims+"/c/status", "status: {reservedFor: null, allocation: null}", mergePatch)
		equal(t, "the state after the release", state(), "deleted")
	})
}
