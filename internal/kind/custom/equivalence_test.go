package custom

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/ownership/ownershiptest"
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

func TestShortcutAgreesWithTheFieldManager(t *testing.T) {
	g, tally := newGenerator(t), ownershiptest.Tally{}
	for range 400 {
		history := &ownershiptest.History{T: t, Rand: g.Rand, Tally: tally}
		// Some objects outlive their schema, and keep entries that do not fit the next one.
		for range oneOf(g, 1, 1, 1, 2) {
			root := props{Type: "object", Properties: map[string]props{"spec": g.object(g.IntN(2)), "status": g.object(2)}}
			rules, err := definitionOf(t, root).rules.Get()
			check(t, err)
			history.Run(rules.Endpoints, 14, func() map[string]any { return g.content(&root) })
		}
	}
	tally.Check(t, 0.6, "create", "create by apply", "update", "apply", "update of a subresource", "apply to a subresource",
		"apply that takes fields", "apply that removes fields")
}
