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
	filler{Rand: random}.fill(reflect.ValueOf(obj).Elem(), 0)
	return obj
}

func (f filler) fill(value reflect.Value, depth int) {
	keeps := f.editing && f.IntN(5) > 0
	if special := f.special(value.Addr().Interface()); special != nil {
		if !keeps {
			value.Set(reflect.ValueOf(special))
		}
		return
	}
	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanSet() && (depth < 2 || f.IntN(depth) == 0 || field.Kind() == reflect.String) {
				f.fill(field, depth+1)
			}
		}
	case keeps && kind == reflect.Slice:
		for i := range value.Len() {
			f.fill(value.Index(i), depth)
		}
	case keeps && kind == reflect.Pointer && !value.IsNil():
		f.fill(value.Elem(), depth)
	case keeps:
	case f.IntN(8) == 0:
		value.SetZero()
	default:
		f.replace(value, depth)
	}
}

func (f filler) replace(value reflect.Value, depth int) {
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		f.fill(value.Elem(), depth)
	case reflect.Slice:
		length := f.IntN(3)
		value.Set(reflect.MakeSlice(value.Type(), length, length))
		for i := range length {
			f.fill(value.Index(i), depth)
		}
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		for range f.IntN(4) {
			element := reflect.New(value.Type().Elem()).Elem()
			f.fill(element, depth+1)
			value.SetMapIndex(reflect.ValueOf(f.text()).Convert(value.Type().Key()), element)
		}
	case reflect.String:
		value.SetString(f.text())
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Uint8:
		value.SetUint(f.Uint64N(256))
	case reflect.Float64:
		value.SetFloat(oneOf(f.Rand, 1, -0.5, 1e21, 1e-7))
	default:
		value.SetInt(oneOf[int64](f.Rand, 1, 2, -1, 8080, math.MaxInt32, math.MinInt64))
	}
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
