package custom

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/kind"
)

// atLeast keeps a property from holding only because its fast path is never taken.
func atLeast(t *testing.T, counts map[string]int, least int, names ...string) {
	t.Helper()
	t.Log(counts)
	for _, name := range names {
		if counts[name] < least {
			t.Errorf("only %d cases were %s", counts[name], name)
		}
	}
}

func TestScreenAgreesWithTheLibrary(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	g.strict = true
	for range 1500 {
		root := g.object(g.IntN(3))
		internal, _, err := definitionOf(t, root).parseSchema()
		check(t, err)
		validator, err := newScreenedValidator(Environment{}, internal)
		check(t, err)
		library, _, err := schemavalidation.NewSchemaValidator(internal)
		check(t, err)
		for range 12 {
			value := g.value(&root)
			valid := library.Validate(value).IsValid()
			counts[map[bool]string{true: "valid", false: "invalid"}[valid]]++
			if validator.screen.passes(value) != valid {
				schema, _ := json.Marshal(root)
				t.Fatalf("the library says valid: %t, of %#v in %s", valid, value, schema)
			}
		}
	}
	atLeast(t, counts, 2000, "valid", "invalid")
}

func TestRegularMetadataSurvivesObjectMeta(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	var full map[string]any
	_, err := kind.UnmarshalJSON([]byte(`{"name": "a", "generateName": "a-", "namespace": "n", "uid": "u", "resourceVersion": "1", "generation": 2,
		"creationTimestamp": "2026-01-02T03:04:05Z", "labels": {"a": "b"}, "annotations": {"a": ""}, "finalizers": ["f"],
		"ownerReferences": [{"apiVersion": "v1", "kind": "K", "name": "o", "uid": "u", "controller": false, "blockOwnerDeletion": true}],
		"managedFields": [{"manager": "m", "operation": "Update", "apiVersion": "v1", "time": "2026-01-02T03:04:05Z", "fieldsType": "FieldsV1",
			"subresource": "status", "fieldsV1": {"f:a": {".": {}}}}]}`), &full, true)
	check(t, err)
	var spoil func(value any) any
	spoil = func(value any) any {
		if g.oneIn(30) {
			return oneOf[any](g, nil, "", int64(0), 1.0, true, []any{}, map[string]any{}, map[string]any{"unknown": "x"},
				"2026-01-02T03:04:05+01:00", "2026-01-02T3:04:05.Z", "2026-01-02T03:04:05.5Z", "0001-01-01T00:00:00Z")
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				value[name] = spoil(value[name])
				if g.oneIn(20) {
					delete(value, name)
				}
			}
		case []any:
			value[0] = spoil(value[0])
		}
		return value
	}
	for range 20_000 {
		metadata := spoil(runtime.DeepCopyJSON(full))
		if !isCanonicalMetadata(metadata) {
			counts["irregular"]++
			continue
		}
		counts["regular"]++
		obj := map[string]any{"metadata": metadata}
		typed, _, unknown, err := objectmeta.GetObjectMetaWithOptions(obj, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
		check(t, err)
		check(t, objectmeta.SetObjectMeta(obj, typed))
		if len(unknown) > 0 || !reflect.DeepEqual(obj["metadata"], metadata) {
			t.Fatalf("%#v becomes %#v, with the unknown fields %v", metadata, obj["metadata"], unknown)
		}
	}
	atLeast(t, counts, 2000, "regular", "irregular")
}

// history is the writes of some managers to one object, each made by the library and, if it will, by the shortcut.
type history struct {
	generator
	t       *testing.T
	root    props
	rules   *kind.Rules
	live    kind.Object
	applied map[string]map[string]any
	counts  map[string]int
}

func TestShortcutAgreesWithTheFieldManager(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	for range 800 {
		root := props{Type: "object", Properties: map[string]props{"spec": g.object(g.IntN(2)), "status": g.object(2)}}
		rules, err := definitionOf(t, root).rules.Get()
		check(t, err)
		h := &history{
			generator: g,
			t:         t,
			root:      root,
			rules:     rules,
			live:      rules.Endpoints[""].Codec.New(),
			applied:   map[string]map[string]any{},
			counts:    counts,
		}
		for range 14 {
			h.write()
		}
	}
	atLeast(t, counts, 30, "create", "create by apply", "update", "apply", "update of the status", "left to the library")
}

func (h *history) content() map[string]any {
	fields, _ := h.value(&h.root).(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	metadata := map[string]any{"name": "a"}
	maps.Copy(metadata, oneOf(h.generator, nil, nil, map[string]any{"labels": map[string]any{"a": "b"}, "finalizers": []any{"f"}},
		map[string]any{"ownerReferences": []any{map[string]any{"apiVersion": "v1", "kind": "K", "name": "o", "uid": "u"}}}))
	fields["metadata"] = metadata
	return fields
}

func (h *history) write() {
	manager, creating := oneOf(h.generator, "one", "one", "one", "two"), h.live.GetUID() == ""
	subresource := oneOf(h.generator, "", "", "status")
	if creating {
		subresource = ""
	}
	endpoint := h.rules.Endpoints[subresource]
	fields, err := endpoint.Fields()
	check(h.t, err)
	applying := h.oneIn(2) || (h.applied[manager+subresource] != nil && h.oneIn(2))
	wanted := h.wanted(manager+subresource, applying, creating)
	if applying && kind.CheckMergeable(h.live, wanted) != nil {
		return // the library may never answer
	}
	before := kind.Copy(h.live)
	var want runtime.Object
	var got kind.Object
	var took bool
	if applying {
		want, err = fields.Apply(kind.Copy(h.live), kind.Copy(wanted), manager, true)
		got, took = endpoint.Shortcut.Apply(h.live, kind.Copy(wanted), manager)
	} else {
		got = kind.Copy(wanted)
		want, err = fields.Update(kind.Copy(h.live), kind.Copy(wanted), manager)
		took = endpoint.Shortcut.Update(h.live, got, manager)
		if !took && !reflect.DeepEqual(got, wanted) {
			h.t.Fatalf("a shortcut that was not taken has changed the object: %v", got)
		}
	}
	if !reflect.DeepEqual(before, h.live) {
		h.t.Fatalf("the live object has changed: %v", h.live)
	}
	if took && (err != nil || h.text(got) != h.text(want)) {
		schema, _ := json.Marshal(h.root)
		h.t.Fatalf("manager %s, subresource %q, applying %t: %v\nschema   %s\nlive     %s\nwanted   %s\nlibrary  %s\nshortcut %s",
			manager, subresource, applying, err, schema, h.text(h.live), h.text(wanted), h.text(want), h.text(got))
	}
	h.count(took, creating, applying, subresource)
	if err == nil {
		h.store(want)
	}
}

func (h *history) count(took, creating, applying bool, subresource string) {
	name := map[[2]bool]string{
		{true, true}:   "create by apply",
		{true, false}:  "create",
		{false, true}:  "apply",
		{false, false}: "update",
	}[[2]bool{creating, applying}]
	if !took {
		name = "left to the library"
	} else if subresource != "" {
		name += " of the " + subresource
	}
	h.counts[name]++
}

// wanted returns what a manager sends: mostly what it did before, or what is live, with some other values.
func (h *history) wanted(who string, applying, creating bool) kind.Object {
	fields := h.content()
	if applying && h.applied[who] != nil && !h.oneIn(6) {
		fields = h.nudge(h.applied[who]).(map[string]any)
	} else if !applying && !creating {
		fields = runtime.DeepCopyJSON(content(h.live))
		part := oneOf(h.generator, "spec", "status")
		if strings.HasSuffix(who, "status") && !h.oneIn(5) {
			part = "status"
		}
		fields[part] = h.nudge(fields[part])
		if h.oneIn(3) {
			delete(metadataOf(fields), "managedFields")
		}
	}
	obj := &unstructured.Unstructured{Object: fields}
	obj.SetName("a")
	obj.SetGroupVersionKind(h.live.GetObjectKind().GroupVersionKind())
	if applying {
		h.applied[who] = runtime.DeepCopyJSON(fields)
		return obj
	}
	decoded, _, err := h.rules.Endpoints[""].Codec.Decode([]byte(h.encode(obj)), false)
	check(h.t, err)
	return decoded
}

// store makes an object the live one, with its times in the past so that a new one shows.
func (h *history) store(obj runtime.Object) {
	loaded, err := h.rules.Load(h.t.Context(), []byte(strings.ReplaceAll(h.text(obj), "now", "2001-01-01T00:00:00Z")))
	check(h.t, err)
	loaded.SetUID("uid")
	h.live = loaded
}

func (h *history) encode(obj runtime.Object) string {
	data, err := json.Marshal(content(obj))
	check(h.t, err)
	return string(data)
}

var recentTime = regexp.MustCompile(`"time":"20[2-9][^"]*"`)

func (h *history) text(obj runtime.Object) string {
	return recentTime.ReplaceAllString(h.encode(obj), `"time":"now"`)
}
