package ownership

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// An update gives no owner to the fields that its endpoint ignores, such as the spec in a write to the status.
// The field manager still fails if they do not fit the schema. For most of a struct, its type rules that out.

// accepts reports whether the field manager would read a Go value. It looks only where the type leaves a doubt.
func (w *workspace) accepts(l *layout, v reflect.Value, depth int) bool {
	switch {
	case l.alwaysFits:
		return true
	case l.toJSON != nil || depth >= maxDepth:
	case l.kind == reflect.Pointer && !v.IsNil():
		return w.accepts(l.element, v.Elem(), depth)
	case l.kind == reflect.Struct && l.shape.allows(object):
		for i := range l.fields {
			field := &l.fields[i]
			if field.layout.alwaysFits {
				continue
			}
			if member := field.in(v); !field.omits(member) && !w.accepts(field.layout, member, depth+1) {
				return false
			}
		}
		return true
	case l.kind == reflect.Slice && l.identifiesItems():
		for i := range v.Len() {
			if !w.accepts(l.element, v.Index(i), depth+1) {
				return false
			}
		}
		return true
	}
	return w.readGo(&node{}, l, v, depth)
}

// fitsByType works out alwaysFits, from that of the parts. It is false for a type that contains itself.
func (l *layout) fitsByType(goType reflect.Type) bool {
	if l.toJSON != nil {
		return goType == reflect.TypeFor[resource.Quantity]() && l.shape.allows(text)
	}
	switch l.kind {
	case reflect.String:
		return l.shape.allows(text)
	case reflect.Bool:
		return l.shape.allows(boolean)
	case reflect.Int, reflect.Int32, reflect.Int64:
		return l.shape.allows(integer)
	case reflect.Pointer:
		return l.element.alwaysFits
	case reflect.Slice:
		return l.element.alwaysFits && l.identifiesItems()
	case reflect.Map:
		return l.element.alwaysFits && l.shape.allows(object)
	case reflect.Struct:
		return l.shape.allows(object) && !slices.ContainsFunc(l.fields, func(f structField) bool { return !f.layout.alwaysFits })
	default:
		return false
	}
}

// identifiesItems reports whether a slice is a list whose items need no element, or cannot fail to have one.
func (l *layout) identifiesItems() bool {
	switch {
	case !l.shape.allows(list):
		return false
	case !l.shape.splits(list):
		return true
	case l.element.toJSON != nil:
		return false
	case len(l.shape.keys) == 0:
		return l.element.kind == reflect.String
	}
	// One field of a key is enough.
	return l.element.kind == reflect.Struct && slices.ContainsFunc(l.shape.keys, func(k key) bool {
		return k.fallback != nil || slices.ContainsFunc(l.element.fields, func(f structField) bool {
			return f.element == k.element && !f.omitEmpty && f.isZero == nil
		})
	})
}
