package custom

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/kind/plainjson"
)

// stray puts a null or an unknown field into a few of a value's objects.
func (g generator) stray(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			g.stray(value[name])
		}
		if g.oneIn(10) {
			value[oneOf(g, "a", "unknown", "kind")] = oneOf[any](g, nil, "x", []any{nil, map[string]any{"a": nil}})
		}
	case []any:
		for _, item := range value {
			g.stray(item)
		}
	}
}

// outlineAgrees holds the outline's two verdicts to the library's, and counts them.
func outlineAgrees(t *testing.T, structural *structuralschema.Structural, fields map[string]any, counts map[string]int) {
	fail := func(format string, details any) {
		schema, _ := json.Marshal(structural.ToKubeOpenAPI())
		t.Fatalf("%#v in %s: "+format, fields, schema, details)
	}
	compiled, pruned := newOutline(structural), runtime.DeepCopyJSON(fields)
	pruning.Prune(pruned, structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(pruned, structural)
	switch unchanged := reflect.DeepEqual(pruned, fields); {
	case compiled.isPrunedObject(fields) && !unchanged:
		fail("the library prunes it to %#v", pruned)
	case compiled.isPrunedObject(fields):
		counts["passed as pruned"]++
	case !unchanged:
		counts["to be pruned"]++
	}
	switch duplicates := listtype.ValidateListSetsAndMaps(nil, structural, fields); {
	case compiled.hasDistinctItems(fields) && len(duplicates) > 0:
		fail("the library finds %v", duplicates)
	case compiled.hasDistinctItems(fields):
		counts["passed as distinct"]++
	case len(duplicates) > 0:
		counts["with duplicates"]++
	}
}

func (g generator) structural(t *testing.T) (props, *structuralschema.Structural) {
	root := g.object(g.IntN(2))
	if g.oneIn(5) {
		root.XPreserveUnknownFields = new(true)
	}
	_, structural, err := definitionOf(t, root).parseSchema()
	check(t, err)
	return root, structural
}

func TestOutlineAgreesWithTheLibrary(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	for range 800 {
		root, structural := g.structural(t)
		for range 15 {
			if fields, isObject := g.value(&root).(map[string]any); isObject {
				g.stray(fields)
				outlineAgrees(t, structural, fields, counts)
			}
		}
	}
	atLeast(t, counts, 5000, "passed as pruned", "passed as distinct")
	atLeast(t, counts, 50, "to be pruned", "with duplicates")
}

// The first input chooses the schema.
func FuzzOutlineAgreesWithTheLibrary(f *testing.F) {
	f.Add(uint64(1), []byte(`{"kind":"K","a":[{"name":"a","port":1},{"name":"a","port":2}],"b":{"a":null,"k":["a","b"]},"c.d":[1,2]}`))
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		if fields, plain := plainjson.Decode(data); plain {
			_, structural := generator{Rand: rand.New(rand.NewPCG(seed, 0))}.structural(t)
			outlineAgrees(t, structural, fields, map[string]int{})
		}
	})
}
