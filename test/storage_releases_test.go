package test

import (
	"strings"
	"testing"

	"github.com/coracle/coracle"
)

// kube-apiserver is too old to judge the rules in this file, which come from the documentation of their fields.

func TestACSINodeReportsItsHealth(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{FeatureGates: map[string]bool{"CSIVolumeHealth": true}})
	const nodes = "/apis/storage.k8s.io/v1/csinodes"
	const degraded = "{status: StorageDegraded, reason: Slow}"
	health := func(conditions string) string {
		return "status: {storageHealth: [{name: example.com, healthConditions: [" + conditions + "]}]}"
	}
	created := c.expect(201, "POST", nodes, "metadata: {name: node}\n"+health(degraded))
	equal(t, "a create sets the status", created.get("status.storageHealth").Exists(), false)
	for conditions, blamed := range map[string]string{
		"{status: Fine, reason: Slow}":                             "[0].status",
		"{status: StorageDegraded}":                                "[0].reason",
		"{status: StorageDegraded, reason: Slow, accessMode: Any}": "[0].accessMode",
		"{status: StorageDegraded, reason: Slow, volumeMode: Any}": "[0].volumeMode",
		strings.Repeat(degraded+", ", 17):                          "",
	} {
		refusal := c.expect(422, "PATCH", nodes+"/node/status", health(conditions), mergePatch)
		equal(t, conditions, refusal.get("details.causes.#.field").Raw,
			`["status.storageHealth[0].healthConditions`+blamed+`"]`)
	}
	written := c.expect(200, "PATCH", nodes+"/node/status", health(degraded), mergePatch)
	equal(t, "the reason", written.get("status.storageHealth.0.healthConditions.0.reason").Str, "Slow")
}

func TestACSIDriverHasTheFieldsOfItsRelease(t *testing.T) {
	t.Parallel()
	const drivers = "/apis/storage.k8s.io/v1/csidrivers?dryRun=All"
	_, c := ownServer(t, coracle.Config{})
	c.expect(422, "POST", drivers, "{metadata: {name: d}, spec: {serviceAccountTokenInSecrets: true}}")
	created := c.expect(201, "POST", drivers,
		"{metadata: {name: d}, spec: {serviceAccountTokenInSecrets: true, tokenRequests: [{audience: a}]}}")
	equal(t, "the default", created.get("spec.preventPodSchedulingIfMissing").Raw, "false")
}

func TestAGateLetsAVolumesNodeAffinityChange(t *testing.T) {
	t.Parallel()
	const volumes = "/api/v1/persistentvolumes"
	affinity := func(zone string) string {
		term := "{matchExpressions: [{key: zone, operator: In, values: [" + zone + "]}]}"
		return "nodeAffinity: {required: {nodeSelectorTerms: [" + term + "]}}"
	}
	for on, code := range map[bool]int{false: 422, true: 200} {
		_, c := ownServer(t, coracle.Config{FeatureGates: map[string]bool{"MutablePVNodeAffinity": on}})
		const local = "capacity: {storage: 1}, accessModes: [ReadWriteOnce], local: {path: /a}, "
		c.expect(201, "POST", volumes, "{metadata: {name: v}, spec: {"+local+affinity("a")+"}}")
		c.expect(code, "PATCH", volumes+"/v", "spec: {"+affinity("b")+"}", mergePatch)
	}
}
