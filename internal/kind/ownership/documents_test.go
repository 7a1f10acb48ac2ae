package ownership_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/kind/ownership/ownershiptest"
	"github.com/coracle/coracle/internal/storage/store"
)

// podLike is a CRD that takes the same documents as a Pod does, and any others.
const podLike = `{"metadata": {"generation": 1}, "status": {"acceptedNames": {"kind": "Pod", "listKind": "PodList", "plural": "pods"},
"conditions": [{"type": "NamesAccepted", "status": "True"}]},
"spec": {"group": "example.com", "scope": "Cluster", "versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
"schema": {"openAPIV3Schema": {"type": "object", "properties": {"status": {"x-kubernetes-preserve-unknown-fields": true},
  "spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {
    "priority": {"type": "number", "default": 1}, "nodeSelector": {"type": "object", "x-kubernetes-map-type": "atomic", "additionalProperties": true},
    "containers": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": {"type": "object", "properties": {
      "name": {"x-kubernetes-int-or-string": true}, "image": {"type": "string", "nullable": true},
      "args": {"type": "array", "x-kubernetes-list-type": "set", "items": {"x-kubernetes-preserve-unknown-fields": true}},
      "ports": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["protocol", "containerPort"], "items": {
        "type": "object", "properties": {"containerPort": {"type": "number"}, "protocol": {"type": "string", "default": "TCP"}}}}}}}}}}}}}]}}`

const (
	livePod = `{"apiVersion":"VERSION","kind":"Pod","metadata":{"name":"a","uid":"u","labels":{"a":"b","c":"d"},"finalizers":["x","y"],"managedFields":[
{"manager":"one","operation":"Apply","apiVersion":"VERSION","time":"2001-01-01T00:00:00Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:a":{}},
"f:finalizers":{"v:\"x\"":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},"f:ports":{
"k:{\"containerPort\":443,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{}},"k:{\"containerPort\":80,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{}}}}}}}},
{"manager":"two","operation":"Update","apiVersion":"VERSION","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:nodeSelector":{},
"f:containers":{"k:{\"name\":\"a\"}":{"f:image":{}},"k:{\"name\":\"b\"}":{".":{},"f:name":{}}}},"f:status":{"f:phase":{}}}}]},
"spec":{"nodeSelector":{"a":"b"},"containers":[{"name":"b","args":["1"]},{"name":"a","image":"i","ports":[{"containerPort":80},{"containerPort":443}]}]},
"status":{"phase":"Pending"}}`
	wantedPod = `{"apiVersion":"VERSION","kind":"Pod","metadata":{"name":"a","labels":{"c":"e"},"finalizers":["z","y"]},
"spec":{"priority":2,"securityContext":{},"containers":[{"name":"a","image":"j","ports":[{"containerPort":443,"protocol":"TCP"}]},{"name":"c","args":null}]},
"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
)

// podEndpoints returns those of a built-in kind and of a custom one.
func podEndpoints(t testing.TB) (endpoints []*kind.Endpoint) {
	definition, err := custom.Parse(&store.Record{Value: []byte(podLike)}, nil, custom.Environment{})
	check(t, err)
	for _, k := range slices.Concat(builtin.Kinds(builtin.Environment{}), definition.Kinds) {
		if k.Kind == "Pod" {
			rules, err := k.Rules.Get()
			check(t, err)
			endpoints = append(endpoints, rules.Endpoints[""], rules.Endpoints["status"])
		}
	}
	if len(endpoints) != 4 {
		t.Fatalf("the two kinds have %d endpoints", len(endpoints))
	}
	return endpoints
}

// writeOf returns false for documents that a server would not get as far as tracking.
func writeOf(endpoint *kind.Endpoint, live, wanted string, apply bool) (w ownershiptest.Write, ok bool) {
	version := endpoint.Codec.New().GetObjectKind().GroupVersionKind().GroupVersion().String()
	inVersion := func(document string) []byte { return []byte(strings.ReplaceAll(document, "VERSION", version)) }
	w = ownershiptest.Write{Endpoint: endpoint, Live: endpoint.Codec.New(), Manager: "one", Apply: apply, Force: true}
	var err error
	if live != "" {
		if w.Live, _, err = endpoint.Codec.Decode(inVersion(live), false); err != nil {
			return w, false
		}
	}
	if apply {
		loose := &unstructured.Unstructured{}
		_, err = kind.UnmarshalJSON(inVersion(wanted), &loose.Object, false)
		w.Wanted = loose
	} else {
		w.Wanted, _, err = endpoint.Codec.Decode(inVersion(wanted), false)
	}
	return w, err == nil
}

func TestListsOfStructsAreComparedAsGoValues(t *testing.T) {
	const pod = `{"metadata":{"name":"a"},"status":{"containerStatuses":[{"name":"a"%s}]}}`
	w, _ := writeOf(podEndpoints(t)[1], fmt.Sprintf(pod, ""), fmt.Sprintf(pod, `,"volumeMounts":[]`), false)
	if got := w.Shortcut(t); got == nil || len(got.GetManagedFields()) != 1 {
		t.Errorf("an empty list in place of none gives %v; want one manager", got)
	}
}

func TestAnIgnoredFieldThatDoesNotFitIsLeftToTheLibrary(t *testing.T) {
	const pod = `{"metadata":{"name":"a"},"status":{"phase":"Running"},
		"spec":{"volumes":[{"ephemeral":{"volumeClaimTemplate":{"metadata":{"managedFields":[{"fieldsV1":%s}]}}}}]}}`
	for fields, fits := range map[string]bool{`{}`: true, `[]`: false} {
		w, _ := writeOf(podEndpoints(t)[1], livePod, fmt.Sprintf(pod, fields), false)
		if took := w.Shortcut(t) != nil; took != fits {
			t.Errorf("with the fieldsV1 %s in a template, the shortcut is taken: %t", fields, took)
		}
	}
}

func TestARepeatedApplyRemovesWhatTheLibraryDoes(t *testing.T) {
	const (
		pod   = `{"apiVersion":"VERSION","kind":"Pod","metadata":{"name":"a"%s},"spec":%s}`
		entry = `{"manager":%q,"operation":"Apply","apiVersion":"VERSION","fieldsType":"FieldsV1","fieldsV1":{"f:spec":%s}}`
		port  = `{"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},"f:ports":{
			"k:{\"containerPort\":80,\"protocol\":\"%s\"}":{".":{},"f:containerPort":{}}}}}}`
	)
	for name, c := range map[string]struct{ entries, live, applied string }{
		"an empty list": {fmt.Sprintf(entry, "one", `{}`), `{"priority":1,"containers":[]}`, `{}`},
		"a key without an owner": {
			fmt.Sprintf(entry+","+entry, "one", fmt.Sprintf(port, "TCP"), "two", fmt.Sprintf(port, "UDP")),
			`{"containers":[{"name":"a","ports":[{"containerPort":80},{"containerPort":80,"protocol":"UDP"}]}]}`,
			`{"containers":[{"name":"a","ports":[{"containerPort":80}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := fmt.Sprintf(pod, `,"managedFields":[`+c.entries+`]`, c.live)
			w, ok := writeOf(podEndpoints(t)[2], live, fmt.Sprintf(pod, "", c.applied), true)
			if !ok {
				t.Fatal("the objects do not decode")
			}
			w.Shortcut(t)
		})
	}
}

func FuzzShortcut(f *testing.F) {
	endpoints := podEndpoints(f)
	for i, endpoint := range endpoints {
		for _, apply := range []bool{false, true} {
			for _, live := range []string{"", livePod} {
				if w, ok := writeOf(endpoint, live, wantedPod, apply); !ok || w.Shortcut(f) == nil {
					f.Fatalf("the shortcut of endpoint %d declines a seed", i)
				}
				f.Add(uint8(i), live, wantedPod, "one", apply, true)
			}
		}
		f.Add(uint8(i), livePod, livePod, "two", false, false)
		// An item stays for another manager, but loses its key.
		shared := strings.Replace(livePod, `{"f:image":{}}`, `{".":{},"f:image":{}}`, 1)
		f.Add(uint8(i), shared, `{"apiVersion":"VERSION","kind":"Pod","metadata":{"name":"a"}}`, "one", true, true)
	}
	f.Fuzz(func(t *testing.T, endpoint uint8, live, wanted, manager string, apply, force bool) {
		if w, ok := writeOf(endpoints[int(endpoint)%len(endpoints)], live, wanted, apply); ok {
			w.Manager, w.Force = manager, force
			w.Shortcut(t)
		}
	})
}
