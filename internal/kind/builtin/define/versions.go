package define

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind"
)

// OtherVersion is the other version of a kind that has two.
type OtherVersion[T any] struct {
	codec     kind.Typed
	modelName string
	to        func(obj *T) kind.Object
	from      func(obj kind.Object) *T
}

// NewOtherVersion describes a second version by its defaults, which may be nil, and the conversions to it and back.
func NewOtherVersion[T, Other any, P object[Other]](
	version schema.GroupVersion, defaults func(*Other), to func(*T) *Other, from func(*Other) *T,
) *OtherVersion[T] {
	return &OtherVersion[T]{
		codec:     CodecOf[Other, P](version.WithKind(reflect.TypeFor[Other]().Name()), defaults),
		modelName: P(new(Other)).OpenAPIModelName(),
		to:        func(obj *T) kind.Object { return P(to(obj)) },
		from:      func(obj kind.Object) *T { return from(As[Other](obj)) },
	}
}
