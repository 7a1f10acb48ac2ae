package ownership_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/ownership/ownershiptest"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/testbed/seeded"
)

func TestShortcutAgreesForEveryBuiltinKind(t *testing.T) {
	g, tally := filler{seeded.Rand(t)}, ownershiptest.Tally{}
	paths := map[string]bool{}
	for _, minor := range []int{release.Oldest, release.Latest} {
		api, err := release.NewAPI(fmt.Sprint("1.", minor), nil)
		check(t, err)
		for _, k := range builtin.Kinds(builtin.Environment{API: api}) {
			if k.Withdrawn {
				continue
			}
			for _, endpoints := range endpointsByType(t, k) {
				names := slices.Sorted(maps.Keys(endpoints))
				codec := endpoints[names[0]].Codec
				for _, name := range names {
					paths[codec.New().GetObjectKind().GroupVersionKind().GroupKind().String()+"/"+name] = true
				}
				for range 2 * len(endpoints) {
					history := &ownershiptest.History{T: t, Rand: g.Rand, Tally: tally}
					history.Run(endpoints, 12, func() map[string]any { return g.object(t, codec) })
				}
			}
		}
	}
	tally.Check(t, 0.7, "create", "create by apply", "update", "apply", "update of a subresource", "apply to a subresource",
		"apply that takes fields", "apply that removes fields")
	tally.Check(t, 0, slices.Sorted(maps.Keys(paths))...)
}

// endpointsByType returns the endpoints that track fields: those of the kind's own type together, and each other alone.
func endpointsByType(t *testing.T, k *kind.Kind) []map[string]*kind.Endpoint {
	rules, err := k.Rules.Get()
	check(t, err)
	groups := []map[string]*kind.Endpoint{{}}
	for _, name := range slices.Sorted(maps.Keys(rules.Endpoints)) {
		switch endpoint := rules.Endpoints[name]; {
		case endpoint.Fields == nil:
		case endpoint.Codec.New().GetObjectKind().GroupVersionKind() == k.GroupVersionKind:
			groups[0][name] = endpoint
		default:
			groups = append(groups, map[string]*kind.Endpoint{name: endpoint})
		}
	}
	return groups
}

// filler makes random structs, from so few values that two of them have keys in common.
type filler struct{ *rand.Rand }

func oneOf[T any](g filler, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g filler) object(t *testing.T, codec kind.Codec) (fields map[string]any) {
	obj := codec.New()
	g.fill(obj)
	data, err := json.Marshal(obj)
	check(t, err)
	_, err = kind.UnmarshalJSON(data, &fields, false)
	check(t, err)
	return fields
}

func (g filler) text() string {
	if g.IntN(400) == 0 {
		return oneOf(g, "é", `"`, `\`, "<", "\n", "")
	}
	return oneOf(g, "a", "b", "c", "d", "e", "f", "g", "a b", "a!", "a/b", "ab", "{", "a,", "Z", "10", "9")
}

// special returns a value of a type that has a JSON form of its own, or nil.
func (g filler) special(of any) any {
	raw := []byte(oneOf(g, `{"a":{"b":1}}`, `{"a":[1.5,null]}`, `{}`, `[true]`, `"a"`))
	switch of.(type) {
	case metav1.Time:
		return metav1.Unix(int64(g.IntN(3)), 0)
	case metav1.MicroTime:
		return metav1.NewMicroTime(metav1.Unix(1, int64(1000*g.IntN(3))).Time)
	case resource.Quantity:
		return resource.MustParse(oneOf(g, "1", "1000m", "1Ki", "1024"))
	case intstr.IntOrString:
		return intstr.Parse(g.text())
	case runtime.RawExtension:
		return runtime.RawExtension{Raw: raw}
	case apiextensionsv1.JSON:
		return apiextensionsv1.JSON{Raw: raw}
	case metav1.FieldsV1:
		return *metav1.NewFieldsV1(`{"f:a":{}}`)
	}
	return nil
}

func (g filler) fill(obj kind.Object) {
	const maxDepth = 8
	walker := &seeded.Filler{
		Rand: g.Rand, MaxItems: 3, MaxEntries: 2,
		Intercept: func(value reflect.Value, _ int) bool {
			special := g.special(value.Interface())
			if special != nil {
				value.Set(reflect.ValueOf(special))
			}
			return special != nil
		},
		Includes: func(parent reflect.Type, field reflect.StructField, depth int) bool {
			// A wide or a deep struct gets few of its optional fields, which keeps objects small.
			rarity := 1 + depth/3 + parent.NumField()/6
			required := field.Type.Kind() == reflect.String && !strings.Contains(field.Tag.Get("json"), "omitempty")
			return depth < maxDepth && (required || g.IntN(rarity) == 0)
		},
		Text:   g.text,
		Bool:   func() bool { return g.IntN(2) == 0 },
		Ints:   []int64{-1, 0, 1, 2, 9, 80, 443, 8080},
		Floats: []float64{0, 1, 0.5},
	}
	walker.Fill(reflect.ValueOf(obj).Elem(), 0)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
