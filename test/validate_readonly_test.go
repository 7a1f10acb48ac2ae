package test

import (
	"context"
	"math/rand/v2"
	"os"
	"path"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
)

// fillAtRandom sets about two thirds of the fields, down to a depth. Its few words make names meet, and hit some enums.
func fillAtRandom(random *rand.Rand, v reflect.Value, depth int) {
	if depth == 0 || !v.CanSet() {
		return
	}
	switch field := v.Addr().Interface().(type) {
	case *resource.Quantity:
		*field = *resource.NewQuantity(random.Int64N(3), resource.DecimalSI)
		return
	case *metav1.Time:
		*field = metav1.Unix(1+random.Int64N(1000), 0)
		return
	case *intstr.IntOrString:
		*field = intstr.FromInt(random.IntN(3))
		return
	}
	switch v.Kind() {
	case reflect.String:
		words := []string{"a", "b", "cpu", "storage", "True", "Approved", "Always", "10.0.0.1", "a.io/b"}
		v.SetString(words[random.IntN(len(words))])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int32, reflect.Int64:
		v.SetInt(random.Int64N(4))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillAtRandom(random, v.Elem(), depth)
	case reflect.Slice:
		length := 1 + random.IntN(2)
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			fillAtRandom(random, v.Index(i), depth)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fillAtRandom(random, key, depth)
		fillAtRandom(random, value, depth)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for _, member := range v.Fields() {
			if random.IntN(3) > 0 {
				fillAtRandom(random, member, depth-1)
			}
		}
	}
}

func expectReadOnlyValidation(t *testing.T, name string, endpoint *kind.Endpoint, obj, old kind.Object) {
	t.Helper()
	write := kind.Write{Object: kind.Copy(obj)}
	if old != nil {
		write.Old = kind.Copy(old)
	}
	errs := must(endpoint.Validate(t.Context(), write))(t)
	if len(errs) == 0 && endpoint.Warnings != nil {
		endpoint.Warnings(write)
	}
	if !reflect.DeepEqual(write.Object, obj) || !reflect.DeepEqual(write.Old, old) {
		t.Errorf("%s: Validate changed the object:\n%s\nor the old one:\n%s",
			name, cmp.Diff(obj, write.Object), cmp.Diff(old, write.Old))
	}
}

// The objects skip Prepare, which would hide a change that Validate makes too.
func TestValidateChangesNoBuiltinObject(t *testing.T) {
	t.Parallel()
	subresources := 0
	unlabelled := func(context.Context, string) (map[string]string, error) { return nil, nil }
	for _, k := range builtin.Kinds(builtin.Environment{NamespaceLabels: unlabelled}) {
		endpoints := must(k.Rules.Get())(t).Endpoints
		// The scale subresource validates the whole object, so every endpoint takes the kind's own type.
		codec := endpoints[""].Codec
		generate := func(seed uint64) kind.Object {
			obj := codec.New()
			depth := 9
			if k.Collection.Resource == kind.Definitions {
				depth = 4 // which leaves out the schemas, whose type is recursive
			}
			fillAtRandom(rand.New(rand.NewPCG(seed, 0)), reflect.ValueOf(obj).Elem(), depth)
			codec.Default(obj)
			return obj
		}
		for subresource, endpoint := range endpoints {
			if endpoint.Validate == nil {
				continue // an action, such as an eviction, which writes no object of its own
			}
			t.Run(path.Join(k.APIVersion(), k.Resource, subresource), func(t *testing.T) {
				for seed := uint64(0); seed < 30 && !t.Failed(); seed++ {
					obj := generate(seed)
					expectReadOnlyValidation(t, "update", endpoint, obj, generate(seed+1))
					expectReadOnlyValidation(t, "update without a change", endpoint, obj, obj)
					if subresource == "" {
						expectReadOnlyValidation(t, "create", endpoint, obj, nil)
					}
				}
			})
			if subresource != "" {
				subresources++
			}
		}
		if k.Collection.Resource == kind.Definitions {
			text := must(yaml.YAMLToJSON(must(os.ReadFile("../crd/testdata/fleet/fleet.example.com_ferries.yaml"))(t)))(t)
			withSchemas, _, err := codec.Decode(text, false)
			equal(t, "the error of decoding a CRD", err, nil)
			expectReadOnlyValidation(t, "create of a CRD with schemas", endpoints[""], withSchemas, nil)
			expectReadOnlyValidation(t, "update of a CRD with schemas", endpoints[""], withSchemas, withSchemas)
		}
	}
	equal(t, "many subresources were tried", subresources > 30, true)
}
