package builtin_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/testbed/seeded"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// isCheap is the server's own check before it decodes a body. A quantity can otherwise take minutes.
func isCheap(data []byte, of kind.Object) bool {
	return bounds.MeasureJSON(data, bounds.ShapeOf(reflect.TypeOf(of))).Check(0, bounds.Cost{}) == nil
}

// filler gives random values to the fields of a Go struct, and to the fewer the deeper they are.
type filler struct {
	*rand.Rand
	// editing keeps most of the items and the scalars that are there.
	editing bool
}

func filled(random *rand.Rand, obj kind.Object) kind.Object {
	filler{Rand: random}.fill(obj)
	return obj
}

func (f filler) fill(obj kind.Object) {
	walker := &seeded.Filler{
		Rand: f.Rand, MaxItems: 2, MaxEntries: 3, EntryDepth: 1,
		Includes: func(_ reflect.Type, field reflect.StructField, depth int) bool {
			return depth < 2 || f.IntN(depth) == 0 || field.Type.Kind() == reflect.String
		},
		Text:   f.text,
		Bool:   func() bool { return true }, // false comes from intercept, as the zero value
		Ints:   []int64{1, 2, -1, 8080, math.MaxInt32, math.MinInt64},
		Floats: []float64{1, -0.5, 1e21, 1e-7},
	}
	walker.Intercept = func(value reflect.Value, depth int) bool { return f.intercept(walker, value, depth) }
	walker.Fill(reflect.ValueOf(obj).Elem(), 0)
}

// intercept deals with the values that are special, kept or zeroed. It leaves the others to the walker.
func (f filler) intercept(walker *seeded.Filler, value reflect.Value, depth int) bool {
	keeps := f.editing && f.IntN(5) > 0
	if special := f.special(value.Addr().Interface()); special != nil {
		if !keeps {
			value.Set(reflect.ValueOf(special))
		}
		return true
	}
	switch {
	case value.Kind() == reflect.Struct:
		return false
	case keeps && value.Kind() == reflect.Slice:
		for i := range value.Len() {
			walker.Fill(value.Index(i), depth)
		}
	case keeps && value.Kind() == reflect.Pointer && !value.IsNil():
		walker.Fill(value.Elem(), depth)
	case keeps:
	case f.IntN(8) == 0:
		value.SetZero()
	default:
		return false
	}
	return true
}

func (f filler) text() string {
	if f.IntN(8) == 0 {
		return oneOf(f.Rand, `"\`, "<&>", "é\u2028", "\n\t\x00\x7f", "a,", "$patch", "a/b", "\xff")
	}
	return oneOf(f.Rand, "a", "b", "c", "web", "example.com/a")
}

// special returns a value for a type that has its own JSON, or nil.
func (f filler) special(pointer any) any {
	instant := oneOf(f.Rand, time.Time{}, time.Unix(1767323045, 123456789), time.Unix(0, 0).In(time.FixedZone("east", 3600)))
	raw := []byte(oneOf(f.Rand, `{}`, `{"f:b":{},"f:a":{"k:{\"name\":\"a\"}":{".":{}}}}`, ` {"f:<é>": {}} `))
	if f.IntN(200) == 0 {
		raw = []byte(oneOf(f.Rand, `{"a":`, `{"a":"\x"}`, `{}{}`, ``))
	}
	switch pointer.(type) {
	case *metav1.Time:
		return metav1.NewTime(instant)
	case *metav1.MicroTime:
		return metav1.NewMicroTime(instant)
	case *resource.Quantity:
		return resource.MustParse(oneOf(f.Rand, "0", "100m", "1.5Gi", "1e3", "0.0001", "123456789012345678901"))
	case *intstr.IntOrString:
		return oneOf(f.Rand, intstr.FromInt32(80), intstr.FromString(f.text()))
	case *metav1.FieldsV1:
		return *metav1.NewFieldsV1(string(raw))
	case *runtime.RawExtension:
		return runtime.RawExtension{Raw: raw}
	case *apiextensionsv1.JSON:
		return apiextensionsv1.JSON{Raw: raw}
	}
	return nil
}
