package test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	nodev1 "k8s.io/api/node/v1"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// afterTheRelease lets store write to the last release, and returns a client of today's server on the same data.
func afterTheRelease(t *testing.T, store func(c *client)) *client {
	released := releasedBinary(t)
	dir := t.TempDir()
	first, old := ownProcessOf(t, released, dir)
	store(old)
	first.Kill()
	_, c := ownProcess(t, dir)
	return c
}

func TestWhatTheReleaseStoredAndTheRulesRefuseStaysUsable(t *testing.T) {
	t.Parallel()
	const in = "/namespaces/default/"
	invalid := []struct{ collection, fields, change, newFault string }{
		{"/apis/autoscaling/v2" + in + "horizontalpodautoscalers", "spec: {}", "spec: {maxReplicas: 3}", "spec: {minReplicas: -1}"},
		{
			"/apis/networking.k8s.io/v1" + in + "networkpolicies", "spec: {ingress: [{ports: [{port: 70000}]}]}",
			"spec: {ingress: [{ports: [{port: 80}]}, {ports: [{port: 70000}]}]}", "spec: {ingress: [{ports: [{port: 70001}]}]}",
		},
		{"/api/v1/nodes", "status: {nodeInfo: {swap: {capacity: 0}}}", "spec: {unschedulable: true}", "spec: {podCIDR: x}"},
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
	c := afterTheRelease(t, func(c *client) {
		for _, each := range invalid {
			c.expect(201, "POST", each.collection, "{metadata: {name: old, finalizers: [example.com/f]}, "+each.fields+"}")
		}
	})
	for _, each := range invalid {
		path := each.collection + "/old"
		c.expect(422, "POST", each.collection, "{metadata: {name: new}, "+each.fields+"}")
		stored := c.expect(200, "GET", path, "")
		c.expect(200, "GET", each.collection, "", acceptTable)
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

// The release copied a claim template's dataSource to its dataSourceRef, and the other way round.
func TestAClaimTemplateThatTheReleaseStoredStillMatchesItsManifest(t *testing.T) {
	t.Parallel()
	const sets = "/apis/apps/v1/namespaces/default/statefulsets"
	const source = "{kind: PersistentVolumeClaim, name: origin}"
	claim := func(sources string) string {
		return "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, " + sources + "}"
	}
	set := func(name, sources string, replicas int) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s}, spec: {
  replicas: %d, selector: {matchLabels: {a: b}}, volumeClaimTemplates: [{metadata: {name: v}, spec: %s}],
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`, name, replicas, claim(sources))
	}
	pod := func(image string) string {
		return fmt.Sprintf(`{metadata: {name: p}, spec: {containers: [{name: c, image: %s}],
  volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: %s}}}]}}`, image, claim("dataSource: "+source))
	}
	manifests := map[string]string{"source": "dataSource: " + source, "ref": "dataSourceRef: " + source}
	c := afterTheRelease(t, func(c *client) {
		for name, sources := range manifests {
			c.expect(201, "PATCH", sets+"/"+name+"?fieldManager=m", set(name, sources, 1), applyPatch)
		}
		c.expect(201, "POST", defaultNamespace+"/pods", pod("i"))
	})
	for name, sources := range manifests {
		path := sets + "/" + name
		again := c.expect(200, "PATCH", path+"?fieldManager=m", set(name, sources, 1), applyPatch)
		equal(t, "the generation after the same manifest", again.get("metadata.generation").Int(), 1)
		c.expect(200, "PATCH", path+"?fieldManager=m", set(name, sources, 2), applyPatch)
		c.expect(200, "PATCH", path+"/scale", "spec: {replicas: 3}", mergePatch)
		c.expect(200, "PATCH", path+"/status", "status: {replicas: 3}", mergePatch)
		c.expect(200, "PUT", path, set(name, sources, 4))
		c.expect(422, "PUT", path, set(name, strings.Replace(sources, "origin", "other", 1), 4))
	}
	c.expect(200, "PUT", defaultNamespace+"/pods/p", pod("other"))

	// Where the user wrote both, to leave one out is a change.
	c.expect(201, "POST", sets, set("both", manifests["source"]+", "+manifests["ref"], 1))
	c.expect(422, "PUT", sets+"/both", set("both", manifests["source"], 1))
}

func TestAToleratedFaultHidesNoOther(t *testing.T) {
	t.Parallel()
	// The type declares that its handler is immutable. This kind's own rules find fault with any handler.
	row := define.Kind(define.Names{Version: nodev1.SchemeGroupVersion, Resource: "runtimeclasses"},
		func(define.Environment) define.Behavior[nodev1.RuntimeClass] {
			return define.Behavior[nodev1.RuntimeClass]{
				Validate: func(_ context.Context, check *define.Checker, class, _ *nodev1.RuntimeClass) {
					check.At("handler").Forbidden("")
					for key := range class.Labels {
						check.At("labels").Key(key).Required("")
					}
					if class.Overhead != nil {
						check.Strict().At("overhead").Forbidden("")
					}
				},
			}
		})
	endpoint := must(row(define.Environment{}).Rules.Get())(t).Endpoints[""]
	faults := func(class, stored string) string {
		var write [2]nodev1.RuntimeClass
		check(t, errors.Join(yaml.Unmarshal([]byte(class), &write[0]), yaml.Unmarshal([]byte(stored), &write[1])))
		var found []string
		for _, err := range must(endpoint.Validate(t.Context(), kind.Write{Object: &write[0], Old: &write[1]}))(t) {
			found = append(found, err.Field+": "+err.Type.String())
		}
		return strings.Join(found, ", ")
	}
	equal(t, "with no change", faults("handler: a", "handler: a"), "")
	equal(t, "a declared rule at the same field", faults("handler: b", "handler: a"), "handler: Invalid value")
	equal(t, "a strict rule", faults("{handler: a, overhead: {}}", "{handler: a, overhead: {}}"), "overhead: Forbidden")
	equal(t, "another key that starts with a digit",
		faults("{handler: a, metadata: {labels: {2a: x}}}", "{handler: a, metadata: {labels: {1a: x}}}"), "labels[2a]: Required value")
}

func TestAdmissionWorksWithWhatTheReleaseStored(t *testing.T) {
	t.Parallel()
	const classes, quota = "/apis/scheduling.k8s.io/v1/priorityclasses", defaultNamespace + "/resourcequotas/q"
	c := afterTheRelease(t, func(c *client) {
		c.expect(201, "POST", defaultNamespace+"/resourcequotas", "{metadata: {name: q}, spec: {hard: {secrets: 1, storage: -1}}}")
		c.expect(201, "POST", classes, "{metadata: {name: low}, value: 1, globalDefault: true}")
		c.expect(201, "POST", classes, "{metadata: {name: high}, value: 2, globalDefault: true}")
	})
	eventually(t, "the quota has a status", func() bool { return c.do("GET", quota, "").get("status.used.secrets").Str == "0" })
	c.expect(201, "POST", defaultNamespace+"/secrets", "metadata: {name: first}")
	c.expect(403, "POST", defaultNamespace+"/secrets", "metadata: {name: second}")
	c.expect(422, "PATCH", quota+"/status", "status: {hard: {other: 1}}", mergePatch)

	c.expect(200, "PATCH", classes+"/high", "description: d", mergePatch)
	c.expect(200, "PATCH", classes+"/high", "globalDefault: false", mergePatch)
	c.expect(403, "PATCH", classes+"/high", "globalDefault: true", mergePatch)
}
