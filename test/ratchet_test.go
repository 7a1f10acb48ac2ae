package test

import (
	"errors"
	"strings"
	"testing"

	"github.com/coracle/coracle/internal/testbed"
)

func TestWhatTheReleaseStoredAndTheRulesRefuseStaysUsable(t *testing.T) {
	t.Parallel()
	released, err := releasedBinary()
	if errors.Is(err, testbed.ErrNoHistory) {
		t.Skip(err)
	}
	check(t, err)
	const in = "/namespaces/default/"
	invalid := []struct{ collection, fields, change, newFault string }{
		{"/apis/autoscaling/v2" + in + "horizontalpodautoscalers", "spec: {}", "spec: {maxReplicas: 3}", "spec: {minReplicas: -1}"},
		{
			"/apis/networking.k8s.io/v1" + in + "networkpolicies", "spec: {ingress: [{ports: [{port: 70000}]}]}",
			"spec: {ingress: [{ports: [{port: 80}]}, {ports: [{port: 70000}]}]}", "spec: {ingress: [{ports: [{port: 70001}]}]}",
		},
		{"/api/v1/persistentvolumes", "spec: {}", "spec: {storageClassName: other}", "spec: {storageClassName: Not A Name}"},
		{"/apis/storage.k8s.io/v1/storageclasses", `provisioner: "not a name"`, "allowVolumeExpansion: true", "provisioner: other"},
		{"/api/v1" + in + "limitranges", "spec: {limits: [{type: Made up}]}", "spec: {limits: [{type: Pod}, {type: Made up}]}", "spec: {limits: [{type: Other}]}"},
		{"/apis/discovery.k8s.io/v1" + in + "endpointslices", "addressType: Other", "ports: [{port: 80}]", "ports: [{name: Not A Name}]"},
		{"/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations", "spec: {}", "metadata: {annotations: {a: b}}", "spec: {type: Other}"},
		{"/apis/resource.k8s.io/v1" + in + "resourceclaims", "spec: {devices: {requests: [{}]}}", "metadata: {annotations: {a: b}}", "spec: {devices: null}"},
		{
			"/api/v1" + in + "pods", "spec: {volumes: [{name: v, rbd: {}}], containers: [{name: c, image: i}]}",
			"spec: {containers: [{name: c, image: other}]}", `spec: {containers: [{name: c, image: ""}]}`,
		},
	}
	dir := t.TempDir()
	first := must(testbed.StartCoracle(t.Context(), released, dir))(t)
	t.Cleanup(first.Kill)
	c := must(newServer("coracle", first.Config, first.Kubeconfig))(t).client(t)
	for _, each := range invalid {
		c.expect(201, "POST", each.collection, "{metadata: {name: old, finalizers: [example.com/f]}, "+each.fields+"}")
	}
	first.Kill()

	_, c = ownProcess(t, dir)
	for _, each := range invalid {
		path := each.collection + "/old"
		c.expect(422, "POST", each.collection, "{metadata: {name: new}, "+each.fields+"}")
		stored := c.expect(200, "GET", path, "")
		c.expect(200, "GET", each.collection, "", "Accept: application/json;as=Table;v=v1;g=meta.k8s.io")
		c.expect(200, "PUT", path, strings.Replace(string(stored.body), `"metadata":{`, `"metadata":{"labels":{"a":"b"},`, 1))
		if stored.get("status").Exists() {
			c.expect(200, "PATCH", path+"/status", "{}", mergePatch)
		}
		c.expect(200, "PATCH", path, each.change, mergePatch)
		c.expect(422, "PATCH", path, each.newFault, mergePatch)
		c.expect(200, "DELETE", path, "")
		c.expect(200, "PATCH", path, "metadata: {finalizers: null}", mergePatch)
		c.awaitGone(path)
	}
}
